"""The brand, department, category and colour that each format states."""

import pytest

from indexer.feeds.formats.photo_bundle import add_photo_products, read_photo_bundle
from search.vocabulary import ProductLabels, classify_product
from tests.support.feeds import build_zip, get_records, read_feed_file

GOOGLE_XML = """<rss xmlns:g="http://base.google.com/ns/1.0"><channel><item><g:id>1</g:id><title>Aria</title>
<g:brand>A &amp; B</g:brand><g:gender>female</g:gender><g:age_group>adult</g:age_group><g:color>Red</g:color>
<g:google_product_category>2271</g:google_product_category></item></channel></rss>"""
SHOPIFY_METAFIELDS = (
    "Zielgeschlecht (product.metafields.shopify.target-gender),Farbe (product.metafields.shopify.color-pattern)"
)


def read_rows(write_feed, content):
    return get_records(read_feed_file("products", write_feed(content)))


def classify_row(row):
    return classify_product(row.title or "", ProductLabels(row.category, **row.labels))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (GOOGLE_XML, ("A & B", "women", "dress", "Red")),
        ("id,title,google_product_category,gender,brand\n1,Aria,5.424,female,N/A", ("", "kids", "dress", None)),
        ("id,title,category,gender\n1,Aria,2271,n/a", (None, None, None, None)),
        ("id;title;Marke;Geschlecht;Kategorie;Farbe\n1;Aria;Acme;Damen;Röcke;Rot", ("Acme", "women", "skirt", "Rot")),
        ("id,title,Sukupuoli,Tuoteryhmä,Väri\n1,Aria,Miehet,Housut,Musta", (None, "men", "trousers", "Musta")),
        ("id,title,Department,Gender,Tags,Tags\n1,Aria,Kids,F,sale,coats", (None, "kids", "coat", None)),
        ("Handle,Title,Image Src,Vendor,Type,Tags\na,Aria,,Acme,Shirts,men", ("Acme", "men", "shirt", None)),
        (
            f"Handle,Title,Image Src,{SHOPIFY_METAFIELDS},Google Shopping / Gender\na,Aria,,male,light-blue; floral,",
            (None, "men", None, "Light blue"),
        ),
        (
            "Handle,Title,Image Src,Product Category,Google Shopping / Google Product Category,"
            "Google Shopping / Age Group\na,Aria,,,1581,kids",
            (None, "kids", "skirt", None),
        ),
        (
            'ID,Type,Name,Images,Brands,Categories\n1,simple,Aria,,Acme,"Men, Women > Sale > New, Hoodies"',
            ("Acme", "unisex", "hoodie", None),
        ),
        (
            "ID,Type,Name,Images,Attribute 1 name,Attribute 1 value(s),Attribute 2 name,Attribute 2 value(s)\n"
            "1,simple,Robe,,Sexe,Femme,Marque,Acme",
            ("Acme", "women", "dress", ""),
        ),
        ("Token,Item Name,Variation Name,Categories\nT,Aria,Regular,Boys > Shorts", (None, "kids", "shorts", "")),
        (
            "id,handle,name,retail_price,brand_name,tags\n1,a,Aria,5,Acme,Ladies;Boots",
            ("Acme", "women", "shoes", None),
        ),
        ("System ID,Item,Brand,Vendor,Category\n1,Aria,Acme,Depot,Mens Coats", ("Acme", "men", "coat", None)),
    ],
)
def test_format_gives_brand_department_category_and_colour(write_feed, content, expected):
    (row,) = read_rows(write_feed, content + "\n")
    department, category, *_ = classify_row(row)
    assert (row.labels.get("brand"), department, category, row.colour) == expected


@pytest.mark.parametrize(("other_initial", "expected"), [("F", "men"), ("H", "women"), ("", None)])
def test_initial_m_is_read_by_the_other_values_of_its_column(write_feed, other_initial, expected):
    row, _ = read_rows(write_feed, f"id,title,gender\n1,Aria,M\n2,Aria,{other_initial}\n")
    assert classify_row(row).department == expected


def test_oversized_label_is_truncated_and_rejects_no_row(write_feed):
    (row,) = read_rows(write_feed, f'id,title,brand,tags\n1,Aria,{"x" * 501},"{"menthol," * 2000}"\n')
    assert (row.labels["brand"], set(row.labels["tags"].split(","))) == ("", {"menthol"})


@pytest.mark.parametrize("is_archive", [False, True])
def test_subdirectories_of_photos_are_the_category_if_they_name_one(tmp_path, is_archive):
    files = dict.fromkeys(("Damen/Kleider/1.jpg", "raw/2.jpg", "3.jpg"), b"")
    path = tmp_path / "men"
    if is_archive:
        path.write_bytes(build_zip(**files))
    else:
        for name in files:
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).touch()
    feed = read_photo_bundle(path, "photos", read_sheet=None)
    add_photo_products(feed, feed.image_files)
    categories = {row.external_id: row.category for row in get_records(feed)}
    assert categories == {"1": "Damen > Kleider", "2": None, "3": None}
