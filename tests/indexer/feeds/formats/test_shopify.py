from decimal import Decimal
from unicodedata import normalize

import pytest
from sqlalchemy import func, select

from indexer.feeds.errors import FeedError, UnmatchedLocationsError
from search.catalogue.tables import ColourwayImage, Offer, Product, Variant
from tests.support.feeds import FILE_ENCODERS, get_records, parse_csv, read_feed_file, to_csv
from tests.support.images import render_product_image

LEGACY_HEADER = (
    "Handle,Title,Published,Status,Option1 Name,Option1 Value,Option2 Name,Option2 Value,Variant SKU,"
    "Variant Inventory Tracker,Variant Inventory Qty,Variant Price,Variant Compare At Price,Image Src,Variant Image"
)
CURRENT_HEADER = (
    "URL handle,Title,Published on online store,Status,Option1 name,Option1 value,Option2 name,Option2 value,SKU,"
    "Inventory tracker,Inventory quantity,Price,Compare-at price,Product image URL,Variant image URL"
)
PRODUCT_ROWS = """
aria,Aria dress,true,Active,Farbe,Red,Größe,S,'0041,shopify,2,59.5,80,blue.jpg,red.jpg
aria,,,,,Red,,M,,shopify,-1,59.5,,red.jpg,
aria,,,,,Blue,,S,,,0,55,50,back.jpg,blue.jpg
aria,,,,,,,,,,,,,detail.jpg,
cap,Cap,,,Title,Default Title,,,,,,10,,cap.jpg,
till,Socks,false,active,Title,Default Title,,,,,,5,,socks.jpg,
soon,Coat,true,draft,Title,Default Title,,,,,,99,,coat.jpg,
"""
PRODUCT_CSV = LEGACY_HEADER + PRODUCT_ROWS

STORE_NAMES = {"1": "High Street", "2": "Mall"}
VARIANT_HEADER = ["Handle", "Title", "Option1 Name", "Option1 Value", "Option2 Name", "Option2 Value", "SKU"]
VARIANT_HEADER += ["HS Code", "COO"]
DRESS_VARIANT = ["aria", "Aria", "Farbe", "Red", "Größe", "S", "0041", "", ""]
CAP_VARIANT = ["cap", "", "", "Default Title", "", "", "", "", ""]


def build_long_inventory(on_hand_header, available_header):
    return [
        [*VARIANT_HEADER, "Location", on_hand_header, available_header],
        [*DRESS_VARIANT, "High Street", 99, 5],
        [*DRESS_VARIANT, "mall", 99, "not stocked"],
        [*CAP_VARIANT, "High Street", 99, 1],
        [*CAP_VARIANT, "mall", 99, -2],
    ]


@pytest.mark.parametrize("header", [LEGACY_HEADER, CURRENT_HEADER], ids=["legacy", "current"])
@pytest.mark.parametrize("encode", FILE_ENCODERS.values(), ids=FILE_ENCODERS)
def test_product_export_is_parsed(write_feed, header, encode):
    path = write_feed(encode(parse_csv(header + PRODUCT_ROWS)))
    feed = read_feed_file("products", path, currency="EUR", website="https://a.example/")
    rows = get_records(feed)
    assert [
        (row.external_id, row.group_id, row.colour, row.fields["size"], row.fields["sold_out"]) for row in rows
    ] == [
        ("aria/Red/S", "aria", "Red", "S", False),
        ("aria/Red/M", "aria", "Red", "M", True),
        ("aria/Blue/S", "aria", "Blue", "S", False),
        ("cap", "cap", "", None, False),
    ]
    assert [row.image_source for row in rows] == ["red.jpg", "red.jpg", "blue.jpg", "cap.jpg"]
    red_small, red_medium, blue, _ = rows
    assert red_small.additional_image_sources == blue.additional_image_sources == ("back.jpg", "detail.jpg")
    assert (red_small.fields["price"], red_small.fields["sale_price"]) == (80, Decimal("59.5"))
    assert (blue.fields["price"], blue.fields["sale_price"]) == (55, None)
    assert (red_medium.title, red_small.fields["sku"], red_small.fields["currency"]) == ("Aria dress", "0041", "EUR")
    assert red_small.fields["link"] == "https://a.example/products/aria"
    assert feed.excluded_ids == {note.location for note in feed.notes} == {"till", "soon"}


def test_invalid_boolean_rejects_row_instead_of_excluding_it(write_feed):
    feed = read_feed_file("products", write_feed(PRODUCT_CSV.replace("false", "maybe")))
    assert feed.excluded_ids == {"soon"}
    assert [issue.reason for issue in feed.rejected] == ["Its Published is 'maybe'. Write true or false."]


def test_records_are_independent_of_unicode_normalization_form(write_feed):
    expected = read_feed_file("products", write_feed(PRODUCT_CSV)).records
    assert read_feed_file("products", write_feed(normalize("NFD", PRODUCT_CSV))).records == expected


def test_unpublished_product_is_kept_when_retailer_includes_unpublished(write_feed):
    assert read_feed_file("products", write_feed(PRODUCT_CSV), include_unpublished=True).excluded_ids == {"soon"}


def test_missing_columns_produce_no_fields(write_feed):
    (row,) = get_records(read_feed_file("products", write_feed("Handle,Title,Image Src\ncap,Cap,\n")))
    assert (row.colour, row.category, row.fields) == (None, None, {})


@pytest.mark.parametrize(
    "title_row",
    ["Aria, long,true,Active,Farbe,Red,Größe,S,,,,9,,a.jpg,a.jpg", "Aria,true,Aktiv,Farbe,Red,Größe,S,,,,9,,a.jpg,"],
)
def test_invalid_title_row_withdraws_no_variant_of_its_product(write_feed, title_row):
    header = LEGACY_HEADER.replace("Published", "Vendor")
    feed = read_feed_file("products", write_feed(f"{header}\naria,{title_row}\naria,,,,,Red,,M,,,,9,,,\n"))
    assert (feed.excluded_ids, len(feed.rejected)) == (set(), 2)
    assert ("aria/Red/M",) in feed.keys


def test_handle_without_skus_is_one_product_and_is_withdrawn_when_archived(harness):
    front = harness.write_image(render_product_image("red-dress"))
    back = harness.write_image(render_product_image("blue-dress"))
    rows = [f"d,Dress,,active,Size,S,,,,,,9,,{front},", "d,,,,,M,,,,,,9,,,", "d,,,,,L,,,,,,9,,,", f"d{',' * 13}{back},"]
    content = "\n".join([LEGACY_HEADER, *rows, ""])
    assert harness.import_feed("products", content).counts == {"added": 3}
    with harness.site.database.read_transaction() as session:
        tables = (Product, Variant, ColourwayImage)
        assert [session.scalar(select(func.count()).select_from(table)) for table in tables] == [1, 3, 2]
    assert harness.import_feed("products", content.replace("active", "archived")).counts == {"withdrawn": 3}


@pytest.mark.parametrize(
    "rows",
    [
        [[*VARIANT_HEADER, "High Street", "mall"], [*DRESS_VARIANT, 5, "Not stocked"], [*CAP_VARIANT, 1, -2]],
        build_long_inventory("On hand (current)", "Available (not editable)"),
        build_long_inventory("On hand", "Available"),
    ],
)
def test_inventory_export_is_parsed_when_every_location_matches_a_store(write_feed, rows):
    path = write_feed(to_csv(rows))
    records = get_records(read_feed_file("stock", path, store_names=STORE_NAMES))
    assert [(row.external_id, row.store_code, row.fields["quantity"]) for row in records] == [
        ("aria/Red/S", "1", 5),
        ("aria/Red/S", "2", 0),
        ("cap", "1", 1),
        ("cap", "2", 0),
    ]
    with pytest.raises(UnmatchedLocationsError, match="'mall'"):
        read_feed_file("stock", path, store_names={"1": "High Street"})


def test_inventory_matches_variant_by_options_then_by_sku(harness):
    harness.import_stores(a=1)
    harness.import_feed("products", PRODUCT_CSV)
    inventory = to_csv([[*VARIANT_HEADER, "a"], ["renamed", *DRESS_VARIANT[1:], 5], [*CAP_VARIANT, 1]])
    assert harness.import_feed("stock", inventory).counts == {"added": 2}
    assert harness.import_stock(("0041", "a", 7), ("cap", "a", 1), full=True).counts == {"updated": 1, "unchanged": 1}
    with harness.site.database.read_transaction() as session:
        quantities = dict(session.execute(select(Variant.external_id, Offer.quantity).join(Offer)).all())
    assert quantities == {"aria/Red/S": 7, "cap": 1}


def test_product_export_is_rejected_as_inventory(write_feed):
    with pytest.raises(FeedError, match="Import it as products"):
        read_feed_file("stock", write_feed(PRODUCT_CSV), store_names=STORE_NAMES)


def test_only_tracked_quantities_are_stock(write_feed):
    feed = read_feed_file("products", write_feed(PRODUCT_CSV))
    assert feed.is_web_shop
    assert [row.stock for row in get_records(feed)] == [
        {"availability": "limited_availability", "quantity": 2},
        {"availability": "out_of_stock", "quantity": 0},
        None,
        None,
    ]


def test_entities_are_decoded_in_text_but_not_in_ids(write_feed):
    content = (
        "Handle,Title,Type,Option1 Name,Option1 Value,Image Src\ntee,Men&#039;s,A &amp; B,Color,Salt &amp; Pine,\n"
    )
    (row,) = get_records(read_feed_file("products", write_feed(content)))
    assert (row.title, row.category, row.colour) == ("Men's", "A & B", "Salt & Pine")
    assert row.external_id == "tee/Salt &amp; Pine"


def test_options_are_identified_by_name_values_or_answer(write_feed):
    path = write_feed(
        "Handle,Title,Option1 Name,Option1 Value,Option2 Name,Option2 Value,Variant Price,Image Src\n"
        "jeans,Jeans,Waist,32,Length,34,90,\ncap,Cap,Title,Default Title,,,9,\ntee,Tee,Edition,Alpha,,,20,\n"
    )
    feed = read_feed_file("products", path)
    assert [row.fields["size"] for row in get_records(feed)] == ["W32 L34", None, None]
    assert [question[:2] for question in feed.questions] == [("currency", ""), ("option", "Edition")]
    feed = read_feed_file("products", path, currency="EUR", option_roles={"Edition": "size"})
    assert (get_records(feed)[2].fields["size"], feed.questions) == ("Alpha", [])


def test_price_without_compare_at_column_leaves_stored_sale_alone(write_feed):
    (row,) = get_records(read_feed_file("products", write_feed("Handle,Title,Image Src,Price\ncap,Cap,,9\n")))
    assert "sale_price" not in row.fields
