"""What updates, full lists and products files do to the stock that shoppers see."""

from datetime import datetime
from decimal import Decimal

import pytest
from sqlalchemy import select

from indexer.feeds.errors import FeedError, UnmatchedLocationsError
from indexer.imports.transaction import ConfirmationRequiredError
from search.catalogue.tables import Offer, Variant
from tests.support.site import SiteHarness
from tests.support.stock import IN_STOCK, LIMITED, UNKNOWN, load_shopper_stock

SHOPIFY_PRODUCTS = (
    "Handle,Title,Image Src,Variant Inventory Tracker,Variant Inventory Qty\n"
    "tee,Tee,,shopify,{}\ncap,Cap,,shopify,0\nbag,Bag,,,\n"
)
WOOCOMMERCE_PRODUCTS = (
    "ID,Type,SKU,Name,Images,In stock?,Stock\n1,simple,tee,Tee,,1,{}\n2,simple,cap,Cap,,0,\n3,simple,bag,Bag,,,\n"
)
SPREADSHEET = "id,title,image_link,quantity\ntee,Tee,,5\ncap,Cap,,0\nbag,Bag,,\n"


@pytest.fixture
def harness(tmp_path):
    """Only SQLite: the other import tests run the same statements on PostgreSQL."""
    return SiteHarness(tmp_path)


def import_products(harness, *external_ids, **options):
    return harness.import_products(*({"id": external_id, "image_link": ""} for external_id in external_ids), **options)


def get_notes(summary):
    return "\n".join(map(str, summary.notes))


def test_update_changes_only_its_rows(harness):
    harness.import_stores(a=1, b=2)
    import_products(harness, "tee", "cap")
    harness.import_stock(("tee", "a", 0))
    assert load_shopper_stock(harness.site) == dict.fromkeys([("tee", "b"), ("cap", "a"), ("cap", "b")], UNKNOWN)


def test_full_list_is_complete_for_its_stores_and_for_existing_products(harness):
    harness.import_stores(a=1, b=2)
    import_products(harness, "tee", "cap")
    summary = harness.import_stock(("tee", "a", 5), full=True)
    assert [note.location for note in summary.notes] == ["B (b)"]
    import_products(harness, "bag")
    expected = {("tee", "a"): IN_STOCK} | {(external_id, "b"): UNKNOWN for external_id in ("tee", "cap", "bag")}
    assert load_shopper_stock(harness.site) == expected | {("bag", "a"): UNKNOWN}
    harness.import_stock(("tee", "a", 5), full=True)
    assert load_shopper_stock(harness.site) == expected


def test_rejected_rows_and_an_empty_full_list_change_nothing(harness):
    harness.import_stores(a=1, b=2)
    import_products(harness, "tee", "cap", "bag")
    harness.import_stock(("bag", "a", 1))
    rows = ("tee", "a", 5), ("cap", "a", "?"), ("bag", "a", "?"), ("tee", "b", "?")
    expected = load_shopper_stock(harness.site) | {("tee", "a"): IN_STOCK}
    assert len(harness.import_stock(*rows, full=True).rejected) == 3
    assert load_shopper_stock(harness.site) == expected
    with pytest.raises(ConfirmationRequiredError, match="has no rows"):
        harness.import_feed("stock", "id,store_code,quantity\n", full=True)
    assert len(harness.import_feed("stock", "id,store_code,quantity\n", full=True, confirmed=True).notes) == 2
    assert load_shopper_stock(harness.site) == expected


def test_content_that_was_already_imported_only_fills_gaps(harness):
    stated_at = datetime(2020, 1, 1)
    harness.import_stores(a=1)
    import_products(harness, "tee", "cap", "bag")
    harness.import_stock(("tee", "a", 0))
    summary = harness.import_stock(("tee", "a", 5), ("cap", "a", 5), full=True, stock_stated_at=stated_at)
    assert summary.counts == {"unchanged": 1, "added": 1}
    assert load_shopper_stock(harness.site) == {("cap", "a"): UNKNOWN, ("bag", "a"): UNKNOWN}


@pytest.mark.parametrize("template", [SHOPIFY_PRODUCTS, WOOCOMMERCE_PRODUCTS], ids=["shopify", "woocommerce"])
def test_web_shop_stock_counts_once_its_store_is_named(harness, template):
    harness.import_stores(a=1)
    summary = harness.import_feed("products", template.format(5))
    assert [question.topic for question in summary.questions] == ["shelf_store"]
    assert load_shopper_stock(harness.site) == {("tee", "a"): UNKNOWN, ("bag", "a"): UNKNOWN}

    summary = harness.import_feed("products", template.format(5), shelf_store_code="a")
    assert (summary.questions, summary.counts) == ([], {"updated": 1, "unchanged": 2})
    assert load_shopper_stock(harness.site) == {("tee", "a"): IN_STOCK, ("bag", "a"): UNKNOWN}
    assert harness.import_feed("products", template.format(1)).questions == []
    assert load_shopper_stock(harness.site)["tee", "a"] == LIMITED


def test_store_that_is_no_longer_the_shelf_follows_the_feed_and_is_not_asked_about(harness):
    harness.import_stores(a=1)
    harness.import_feed("products", SHOPIFY_PRODUCTS.format(5), shelf_store_code="a")
    harness.import_feed("products", SHOPIFY_PRODUCTS.format(0))
    assert ("tee", "a") not in load_shopper_stock(harness.site)
    harness.import_feed("products", SHOPIFY_PRODUCTS.format(5), shelf_store_code="")
    assert harness.import_feed("products", SHOPIFY_PRODUCTS.format(5)).questions == []
    assert load_shopper_stock(harness.site)["tee", "a"] == UNKNOWN


@pytest.mark.parametrize("new_shelf_code", ["", "b"])
def test_former_shelf_store_is_no_longer_in_stock(harness, new_shelf_code):
    harness.import_stores(a=1, b=2)
    harness.import_feed("products", SHOPIFY_PRODUCTS.format(5), shelf_store_code="a")
    harness.import_feed("products", SHOPIFY_PRODUCTS.format(5), shelf_store_code=new_shelf_code)
    stock = load_shopper_stock(harness.site)
    assert (stock["tee", "a"], stock["tee", "b"]) == (UNKNOWN, IN_STOCK if new_shelf_code else UNKNOWN)


@pytest.mark.parametrize("has_store_first", [True, False])
def test_spreadsheet_quantity_is_stock_at_the_only_store(harness, has_store_first):
    if has_store_first:
        harness.import_stores(a=1)
    assert harness.import_feed("products", SPREADSHEET).questions == []
    harness.import_stores(a=1)
    assert load_shopper_stock(harness.site) == {("tee", "a"): IN_STOCK, ("bag", "a"): UNKNOWN}


def test_spreadsheet_quantity_needs_a_store_code_with_several_stores(harness):
    harness.import_stores(a=1, b=2)
    assert [question.subject for question in harness.import_feed("products", SPREADSHEET).questions] == ["quantity"]
    assert set(load_shopper_stock(harness.site).values()) == {UNKNOWN}

    rows = "id,title,image_link,quantity,store_code\ntee,Tee,,5,b\ncap,Cap,,0,a\nbag,Bag,,1,c\n"
    assert "No store has the code 'c'" in get_notes(harness.import_feed("products", rows))
    harness.import_stores(c=3)
    stock = load_shopper_stock(harness.site)
    assert [stock.get(pair) for pair in [("tee", "a"), ("tee", "b"), ("cap", "a"), ("cap", "b"), ("bag", "c")]] == [
        UNKNOWN,
        IN_STOCK,
        None,
        UNKNOWN,
        LIMITED,
    ]


def test_only_location_is_asked_about_once_unless_it_matches_the_store(harness):
    inventory = "Handle,Location,Available\ntee,{},5\n"
    harness.import_stores(high=1)
    import_products(harness, "tee")
    with pytest.raises(UnmatchedLocationsError, match="Warehouse"):
        harness.import_feed("stock", inventory.format("Warehouse"))
    harness.import_feed("stock", inventory.format("Warehouse"), locations={"Warehouse": ""})
    assert "Warehouse" in get_notes(harness.import_feed("stock", inventory.format("Warehouse")))
    assert load_shopper_stock(harness.site) == {("tee", "high"): UNKNOWN}
    assert harness.import_feed("stock", inventory.format("High")).counts == {"added": 1}


def test_full_list_that_drops_most_of_a_small_shop_requires_confirmation(harness):
    harness.import_stores(a=1)
    import_products(harness, *range(9))

    def assert_is_held(message, import_function, *arguments, **options):
        with pytest.raises(ConfirmationRequiredError, match=message):
            import_function(*arguments, full=True, **options)

    assert_is_held("withdraw 9 of the 9", import_products, harness, "other")
    assert_is_held("withdraw 5 of the 9", import_products, harness, *range(4))
    assert_is_held("withdraw 1 of the 1", harness.import_stores, b=2)
    assert_is_held("hide 8 of the 9 products", harness.import_stock, (0, "a", 5))
    harness.import_stock(*((number, "a", 5) for number in range(8)), full=True)
    assert_is_held("withdraw 7 of the 8", harness.import_stock, (0, "a", 5))
    assert harness.import_stock(*((number, "a", 5) for number in range(5)), full=True).counts["withdrawn"] == 3
    assert import_products(harness, *range(6), full=True).counts["withdrawn"] == 3


def test_withdrawing_one_product_in_many_sizes_needs_no_confirmation(harness):
    harness.import_products(*({"id": size, "item_group_id": "tee", "image_link": ""} for size in range(6)))
    import_products(harness, "cap")
    assert import_products(harness, "cap", full=True).counts["withdrawn"] == 6


@pytest.mark.parametrize(
    ("kind", "table", "row"),
    [
        ("products", Variant, {"id": "tee", "title": "Tee", "image_link": ""}),
        ("stock", Offer, {"id": "tee", "store_code": "a"}),
    ],
)
def test_only_a_changed_price_ends_a_sale(harness, kind, table, row):
    harness.import_stores(a=1)
    import_products(harness, "tee")
    sale = {"price": "50 EUR", "sale_price": "35 EUR"}
    steps = [(sale, 35), ({"price": "50.00 EUR"}, 35), ({}, 35), ({"price": "45 EUR"}, None)]
    steps += [(sale, 35), ({"price": "50 SEK"}, None), (sale, 35), (sale | {"sale_price": ""}, None)]
    for quantity, (prices, expected) in enumerate(steps):
        harness.import_feed(kind, [row | prices | {"quantity": quantity}])
        with harness.site.database.read_transaction() as session:
            assert session.scalars(select(table.sale_price)).one() == (expected and Decimal(expected)), prices


def test_examples_show_the_decimals_of_each_currency(harness):
    prices = ("4900 JPY", "7.250 KWD", "24.90 EUR")
    summary = harness.import_products(*({"id": price[-3:], "price": price, "image_link": ""} for price in prices))
    assert tuple(example.split(" · ")[-1] for example in summary.examples) == prices


def test_summary_reports_a_new_retailer_and_a_similar_name(harness):
    assert str(harness.import_stores("Birch Lane", a=1)).endswith("A new retailer was created with this name.")
    assert "new retailer" not in str(harness.import_stores("birch  lane", a=1))
    with pytest.raises(FeedError, match="Did you mean Birch Lane"):
        harness.import_stock(("tee", "a", 1), retailer="Brich Lane")
    assert "Did you mean Birch Lane?" in str(harness.import_stores("Brich Lane", a=1))
    assert "Did you mean" not in str(harness.import_stores("Second Snow", a=1))
