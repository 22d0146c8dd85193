from datetime import datetime
from decimal import Decimal

import pytest
from sqlalchemy import select

from indexer.feeds.errors import UnmappedColumnsError
from indexer.feeds.formats.woocommerce_headers import HEADERS_BY_LANGUAGE
from search.catalogue.tables import Variant
from search.sizes import parse_size
from tests.support.feeds import FILE_ENCODERS, get_records, parse_csv, read_feed_file, to_csv
from tests.support.portal import PortalHarness, get_summary_counts

ENGLISH_HEADER = (
    "ID,Type,SKU,Name,Published,In stock?,Sale price,Regular price,Date sale price ends,Categories,Images,Parent,"
    "Attribute 1 name,Attribute 1 value(s),Attribute 2 name,Attribute 2 value(s)"
)
TRANSLATED_HEADERS = {
    "fr": "ID,Type,UGS,Nom,Publié,En stock\xa0?,Tarif promo,Tarif régulier,Date de fin de promo,Catégories,"
    "Images,Parent,Nom de l’attribut 1,Valeur(s) de l’attribut 1 ,Nom de l'attribut 2,Valeur(s) de l'attribut 2",
    "de": 'ID,Typ,Artikelnummer,Name,Veröffentlicht,Vorrätig?,Angebotspreis,Regulärer Preis,"Datum, an dem '
    'Angebotspreis endet",Kategorien,Bilder,Übergeordnetes Produkt,Attribut 1 Name,Attribut 1 Wert(e),Attribut 2 Name,'
    "Attribut 2 Wert(e)",
    "fi": "ID,Laji,Tuotetunnus (SKU),Nimi,Julkaistu,Varastossa?,Alennettu hinta,Normaali hinta,"
    "Alennuksen päättymispäivä,Osastot,Kuvat,Ylempi taso,Ominaisuus 1 nimi,Ominaisuus 1 arvo(t),Ominaisuus 2 nimi,"
    "Ominaisuus 2 arvo(t)",
}
UNKNOWN_HEADER = (
    "ID,Típus,Cikkszám,Név,Közzétéve,Raktáron?,Akciós ár,Normál ár,Akció vége,Kategóriák,Képek,Szülő,"
    "Tulajdonság (1) neve,Tulajdonság (1) értéke,Tulajdonság (2) neve,Tulajdonság (2) értéke"
)
ROWS = r"""
7,variation,,Robe - Rouge,1,backorder,"19,90","1.299,00",2027-01-31 9:05:00,,,id:9,Couleur,Rouge,Taille,"38\,5"
8,variation,R-B,Robe - Bleu,1,1,,"29,90",,,http://a/blue.jpg,id:9,Couleur,Bleu,Taille,
9,variable,,Robe,1,1,,,,"Sale, Women > Dresses","http://a/w,h/1.jpg, http://a/2.jpg",,Couleur,"Rouge, Bleu",,
10,simple,T,'+Tee,1,0,,10,,,http://a/t.jpg,,Color,Green,,
11,"simple, virtual",V,Voucher,1,1,,10,,,,,,,,
12,variable,D,Draft,-1,1,,,,,,,,,,
13,variation,D-1,Draft - 1,1,1,,10,,,,D,,,,
"""


@pytest.mark.parametrize("encode", FILE_ENCODERS.values(), ids=FILE_ENCODERS)
def test_product_export_is_parsed(write_feed, encode):
    feed = read_feed_file("products", write_feed(encode(parse_csv(ENGLISH_HEADER + ROWS))))
    rows = get_records(feed)
    assert [
        (row.external_id, row.group_id, row.title, row.colour, row.fields["size"], row.fields["sold_out"])
        for row in rows
    ] == [
        ("7", "9", "Robe", "Rouge", "38,5", True),
        ("R-B", "9", "Robe", "Bleu", None, False),
        ("T", "T", "+Tee", "Green", None, True),
    ]
    red, blue, _ = rows
    assert (red.image_source, red.additional_image_sources) == ("http://a/w,h/1.jpg", ("http://a/2.jpg",))
    assert (blue.image_source, blue.category) == ("http://a/blue.jpg", "Women > Dresses")
    sale_fields = [red.fields[name] for name in ("price", "sale_price", "sale_ends")]
    assert sale_fields == [1299, Decimal("19.90"), datetime(2027, 1, 31, 9, 5)]
    assert feed.excluded_ids == {"V", "D-1"}


@pytest.mark.parametrize("header", TRANSLATED_HEADERS.values(), ids=TRANSLATED_HEADERS)
def test_translated_export_is_read_like_english_one(write_feed, header):
    expected = read_feed_file("products", write_feed(ENGLISH_HEADER + ROWS))
    feed = read_feed_file("products", write_feed(header + ROWS))
    assert (feed.records, feed.excluded_ids) == (expected.records, expected.excluded_ids)


@pytest.mark.parametrize("language", HEADERS_BY_LANGUAGE)
def test_no_translation_is_taken_for_another_column(write_feed, language):
    headers = {"id": "ID", "type": "Type", "name": "Name", "images": "Images"} | {
        column.replace("#", "12"): text.split("|")[0].replace("#", "12")
        for column, text in HEADERS_BY_LANGUAGE[language].items()
    }
    mapping = read_feed_file("products", write_feed(to_csv([headers.values()]))).header_mapping
    assert {column: header for column, header in mapping.columns.items() if header} == headers


def test_unknown_language_asks_once_for_every_column_that_changes_the_result(write_feed):
    english_feed = read_feed_file("products", write_feed(ENGLISH_HEADER + ROWS))
    translations = dict(zip(ENGLISH_HEADER.split(","), UNKNOWN_HEADER.split(","), strict=True))
    headers = {column: translations.get(header, "") for column, header in english_feed.header_mapping.columns.items()}
    path = write_feed(UNKNOWN_HEADER + ROWS)
    with pytest.raises(UnmappedColumnsError) as raised:
        read_feed_file("products", path)
    mapping = raised.value.header_mapping
    assert (mapping.format, mapping.required[-2:]) == ("woocommerce", [["published"], ["parent"]])
    assert {"sku", "in_stock", "regular_price", "sale_price", "attribute_2_values"} <= set(mapping.expected)

    answer = {column: headers[column] for column in (*(group[0] for group in mapping.required), *mapping.expected)}
    assert read_feed_file("products", path, column_mappings=[("woocommerce", answer)]).excluded_ids == {"V", "D-1"}
    assert read_feed_file("products", path, column_mappings=[("woocommerce", headers)]).records == english_feed.records


@pytest.mark.parametrize("ignored_columns", [{}, {"published": "", "in_stock": "", "regular_price": ""}])
def test_partial_mapping_does_not_publish_drafts(write_feed, ignored_columns):
    overrides = {"type": "Típus", "sku": "Cikkszám", "name": "Név", "images": "Képek", **ignored_columns}
    with pytest.raises(UnmappedColumnsError, match="no column published, parent"):
        read_feed_file("products", write_feed(UNKNOWN_HEADER + ROWS), column_mappings=[("woocommerce", overrides)])


def test_translated_export_with_few_columns_needs_no_mapping(write_feed):
    content = "Typ,Artikelnummer,Name,Beschreibung,Bilder,Attribut 1 Sichtbar\nsimple,T,Tee,Weich,,1\n"
    assert len(get_records(read_feed_file("products", write_feed(content)))) == 1


def test_own_table_with_similar_headers_is_not_taken_for_an_export(write_feed):
    with pytest.raises(UnmappedColumnsError) as raised:
        read_feed_file("products", write_feed("Artikelnummer;Name;Typ;Bilder;Preis\n1;Aria;Kleid;a.jpg;49\n"))
    assert raised.value.header_mapping.format == "products"


@pytest.mark.parametrize(
    ("in_stock", "stock", "parent_stock", "expected"),
    [
        ("1", "", "", ("in_stock", None)),
        ("1", "7", "", ("in_stock", 7)),
        ("1", "1", "", ("limited_availability", 1)),
        ("", "4", "", ("in_stock", 4)),
        ("0", "", "9", ("out_of_stock", None)),
        ("backorder", "", "", ("out_of_stock", None)),
        ("1", "'-2", "", ("out_of_stock", 0)),
        ("1", "parent", "9", ("in_stock", None)),
        ("1", "parent", "2", ("limited_availability", None)),
        ("1", "parent", "0", ("out_of_stock", None)),
        ("", "", "9", None),
    ],
)
def test_stock_follows_status_and_quantity(write_feed, in_stock, stock, parent_stock, expected):
    rows = f"variable,P,Tee,,,1,{parent_stock}\nvariation,V,,,P,{in_stock},{stock}\n"
    feed = read_feed_file("products", write_feed(f"Type,SKU,Name,Images,Parent,In stock?,Stock\n{rows}"))
    (row,) = get_records(feed)
    assert feed.is_web_shop
    assert (row.stock and tuple(row.stock.values())) == expected
    assert row.fields["sold_out"] == (expected is not None and expected[0] == "out_of_stock")


@pytest.mark.parametrize(
    ("parent_attributes", "attributes", "expected"),
    [
        ('Color,"Red, Blue",Size,"S, M, L"', "Color,Red,Size,", ("Red", "S, M, L")),
        ('Color,"Red, Blue",Size,"S, M, L"', "Size,M,Color,", ("", "M")),
        ('Color,"Red, Blue",Size,"S, M, L"', "Color,Blue,,", ("Blue", "S, M, L")),
        ('Waist,"30, 32",Length,"32, 34"', "Waist,32,Length,34", ("", "W32 L34")),
        ('Waist,"30, 32",Length,"32, 34"', "Waist,30,Length,", ("", "W30 L32, W30 L34")),
        (None, 'Size,"S, M, L",Material,"Wool, Silk"', ("", "S, M, L")),
        (None, r'Pointure,"38\,5, 39",Shade,Black &amp; White', ("Black & White", "38,5, 39")),
    ],
)
def test_blank_or_multi_valued_size_covers_each_size(write_feed, parent_attributes, attributes, expected):
    header = "Type,SKU,Name,Images,Parent,Attribute 1 name,Attribute 1 value(s),Attribute 2 name,Attribute 2 value(s)"
    rows = f"variable,P,Tee,,,{parent_attributes}\nvariation,V,,,P," if parent_attributes else "simple,V,Tee,,,"
    (row,) = get_records(read_feed_file("products", write_feed(f"{header}\n{rows}{attributes}\n")))
    assert (row.colour, row.fields["size"]) == expected
    assert all(parse_size(expected[1]).matches(parse_size(size)) for size in expected[1].split(", "))


def test_sale_ends_in_retailer_time_zone_and_entities_are_decoded(write_feed):
    row = "1,simple,T,Men&#039;s tee &#8211; Salt &amp; Pine,1,1,15,20,2027-01-31 23:59:59,Tops &amp; tees,,,,,,"
    path = write_feed(f"{ENGLISH_HEADER}\n{row}\n")
    (record,) = get_records(read_feed_file("products", path, time_zone="America/Los_Angeles"))
    assert (record.title, record.category) == ("Men's tee – Salt & Pine", "Tops & tees")
    assert record.fields["sale_ends"] == datetime(2027, 2, 1, 7, 59, 59)


@pytest.mark.parametrize(
    ("rows", "stored_skus", "expected"),
    [
        (["25,simple,,Cap,,", "31,simple,25,Tee,,"], {}, [("25", "25"), ("id:31", "id:31")]),
        (["12,simple,25,Tee,,", "25,simple,,Cap,,"], {}, [("25", "25"), ("id:25", "id:25")]),
        (["25,simple,,Cap,,", "31,simple,25,Tee,,"], {"25": "31"}, [("id:25", "id:25"), ("25", "25")]),
        (["25,simple,,Cap,,"], {"25": "31"}, [("id:25", "id:25")]),
        (["25,simple,,Cap,,"], {"id:25": "25"}, [("id:25", "id:25")]),
        (["25,simple,,Cap,,", "26,simple,40,Tee,,"], {"25": "25", "40": "19"}, [("25", "25"), ("40", "40")]),
        (
            ["12,variable,25,Tee,,", "13,variation,,,,25", "25,variable,,Cap,,", "26,variation,,,,id:25"],
            {},
            [("13", "25"), ("26", "id:25")],
        ),
    ],
)
def test_sku_that_equals_another_id_gives_two_products_and_keeps_stored_ids(write_feed, rows, stored_skus, expected):
    path = write_feed("\n".join(["ID,Type,SKU,Name,Images,Parent", *rows, ""]))
    records = get_records(read_feed_file("products", path, load_stored_skus=lambda: stored_skus))
    assert [(row.external_id, row.group_id) for row in records] == expected


def test_variation_is_rejected_when_parent_is_missing(write_feed):
    (issue,) = read_feed_file("products", write_feed(ENGLISH_HEADER + ROWS[: ROWS.index("8,variation")])).rejected
    assert "parent isn't in the file" in issue.reason


def test_parent_image_is_shared_by_all_colours_unless_a_variation_uses_it(write_feed):
    rows = """
    1,variable,G,Dress,1,1,,,,,"http://a/red.jpg, http://a/side.jpg",,Color,"Red, Blue",,
    2,variation,RS,,1,1,,9,,,http://a/red.jpg,G,Color,Red,Size,S
    3,variation,RM,,1,1,,9,,,,G,Color,Red,Size,M
    4,variation,BS,,1,1,,9,,,,G,Color,Blue,Size,S
    """
    records = get_records(read_feed_file("products", write_feed(ENGLISH_HEADER + rows)))
    red = "http://a/red.jpg"
    side = "http://a/side.jpg"
    assert [[row.image_source, *row.additional_image_sources] for row in records] == [[red, side], [red, side], [side]]


def test_missing_columns_produce_no_fields(write_feed):
    (row,) = get_records(read_feed_file("products", write_feed("Type,SKU,Name,Images\nsimple,T,Tee,\n")))
    assert (row.colour, row.category, row.fields) == (None, None, {})


def test_later_export_does_not_overwrite_product_whose_sku_equals_its_id(harness):
    for row in ("31,simple,25,Tee,", "25,simple,,Cap,", "25,simple,,Cap,\n31,simple,25,Tee,"):
        harness.import_feed("products", f"ID,Type,SKU,Name,Images\n{row}\n")
    with harness.site.database.read_transaction() as session:
        assert dict(session.execute(select(Variant.external_id, Variant.title)).all()) == {"25": "Tee", "id:25": "Cap"}


def test_answer_for_unknown_language_is_reused_including_absent_columns(tmp_path):
    api = PortalHarness(tmp_path).sign_up()
    content = "ID,Típus,Név,Képek,Közzétéve,Kiemelt?\n1,simple,Póló,,1,0\n2,simple,Vázlat,,-1,0\n"
    job = api.import_feed("products", content)
    assert job["mapping"]["understood"]["expected"] == ["in_stock"]
    columns = {"type": "Típus", "name": "Név", "images": "Képek", "published": "Közzétéve", "in_stock": ""}
    assert get_summary_counts(api.submit_mapping(job, columns=columns)) == {"added": 1}
    assert get_summary_counts(api.import_feed("products", content)) == {"unchanged": 1}
