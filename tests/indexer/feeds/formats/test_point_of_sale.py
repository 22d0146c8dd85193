import pytest

from indexer.feeds.errors import FeedError, UnmatchedLocationsError
from tests.support.feeds import get_records, read_feed_file

STORE_NAMES = {"1": "High Street", "2": "Mall"}
SQUARE_CSV = """\
Token,Item Name,Variation Name,SKU,Categories,Item Type,Price,Online Sale Price,Archived,Option Name 1,Option Value 1,\
Enabled High Street,Current Quantity High Street,New Quantity High Street,Price High Street,\
Enabled Mall,Current Quantity Mall,New Quantity Mall,Price Mall
T1,Aria dress,S,A-S,"Sale, Women > Dresses",Physical good,59.00,40.00,N,Size,S,Y,5,99,,Y,0,,55.00
T2,Tee,"Red, M",,,,20.00,,N,,,Y,,,,N,3,,
T3,Cap,Blue,,,,variable,,N,,,Y,1,,,Y,,,
T4,Cap,Blue,,,,12.00,,N,,,Y,,,,Y,,,
T5,Old coat,Regular,,,,90.00,,Y,,,Y,,,,Y,,,
T6,Hemming,Regular,,,Service,9.00,,N,,,Y,,,,Y,,,
"""
X_SERIES_CSV = """\
id,handle,sku,composite_sku,name,product_category,variant_option_one_name,variant_option_one_value,\
variant_option_two_name,variant_option_two_value,supply_price,retail_price,active,track_inventory,\
inventory_High_Street,reorder_point_High_Street,inventory_Mall
u1,aria,A-S,,Aria dress,Dresses,Colour,Red,Size,S,20,59,1,1,5,2,0
u2,aria,A-M,,,,Colour,Red,Size,M,20,59,1,0,0,,0
u2,aria,A-M,BELT,,,,,,,,,,,,,
u3,coat,C,,Old coat,,,,,,40,90,0,1,1,,1
"""


def get_quantities(row):
    return {store_code: stock["quantity"] for store_code, stock in row.stock_by_store.items()}


def test_square_export_gives_products_with_stock_and_prices_by_store(write_feed):
    feed = read_feed_file("products", write_feed(SQUARE_CSV), store_names=STORE_NAMES, currency="USD")
    rows = get_records(feed)
    assert [
        (row.group_id, row.colour, row.fields["size"], row.fields["price"], get_quantities(row)) for row in rows
    ] == [
        ("Aria dress", "", "S", 59, {"1": 5, "2": 0}),
        ("Tee", "Red", "M", 20, {"2": 0}),
        ("Cap", "Blue", None, None, {"1": 1}),
        ("T4", "Blue", None, 12, {}),
    ]
    dress = rows[0]
    assert (dress.external_id, dress.fields["sku"], dress.category) == ("T1", "A-S", "Women > Dresses")
    assert [stock["price"] for stock in dress.stock_by_store.values()] == [None, 55]
    assert (feed.excluded_ids, feed.questions, feed.is_web_shop) == ({"T5", "T6"}, [], False)


def test_square_answer_about_variation_names_applies_only_where_values_are_unclear(write_feed):
    path = write_feed("Token,Item Name,Variation Name\nT1,Tee,Alpha\nT2,Cap,Blue\n")
    assert [question.subject for question in read_feed_file("products", path).questions] == ["Variation 1"]
    rows = get_records(read_feed_file("products", path, option_roles={"Variation 1": "size"}))
    assert [(row.colour, row.fields["size"]) for row in rows] == [("", "Alpha"), ("Blue", None)]


@pytest.mark.parametrize("separator", ["_", " "])
def test_x_series_export_gives_products_with_stock_by_store(write_feed, separator):
    path = write_feed(X_SERIES_CSV.replace("_", separator))
    feed = read_feed_file("products", path, store_names=STORE_NAMES, currency="USD")
    assert [
        (row.external_id, row.group_id, row.title, row.colour, row.fields["size"], get_quantities(row))
        for row in get_records(feed)
    ] == [("u1", "aria", "Aria dress", "Red", "S", {"1": 5, "2": 0}), ("u2", "aria", "Aria dress", "Red", "M", {})]
    assert feed.excluded_ids == {"u3"}


def test_r_series_export_gives_products_with_stock(write_feed):
    header = "System ID,UPC,Custom SKU,Manufact. SKU,Item,Qty.,Price,MSRP,Category,Subcategory 1"
    path = write_feed(f"{header}\n210000000001,,A-S,X,Aria dress Red S,2,$59.00,$70.00,Women,Dresses\n")
    (row,) = get_records(read_feed_file("products", path, currency="USD"))
    assert (row.external_id, row.category, row.stock["quantity"]) == ("210000000001", "Women > Dresses", 2)
    assert (row.fields["sku"], row.fields["price"]) == ("A-S", 59)


@pytest.mark.parametrize("content", [SQUARE_CSV, X_SERIES_CSV], ids=["square", "x-series"])
def test_export_also_serves_as_stock_file(write_feed, content):
    rows = get_records(read_feed_file("stock", write_feed(content), store_names=STORE_NAMES))
    assert [(row.sku, row.store_code, row.fields["availability"]) for row in rows[:2]] == [
        ("A-S", "1", "in_stock"),
        ("A-S", "2", "out_of_stock"),
    ]
    assert rows[2].fields["availability"] == "unknown"
    assert {"T5", "T6", "u3"}.isdisjoint(row.external_id for row in rows)


def test_unknown_location_must_be_mapped_to_its_own_store_or_skipped(write_feed):
    path = write_feed(SQUARE_CSV)
    store_names = {"1": "High Street"}
    with pytest.raises(UnmatchedLocationsError, match="Mall"):
        read_feed_file("products", path, store_names=store_names)
    with pytest.raises(FeedError, match="one store"):
        read_feed_file("products", path, store_names=store_names, location_store_codes={"Mall": "1"})
    feed = read_feed_file("products", path, store_names=store_names, location_store_codes={"Mall": ""})
    assert get_quantities(get_records(feed)[0]) == {"1": 5}


@pytest.mark.parametrize("store_names", [{}, {"1": "High Street"}])
def test_only_location_is_only_store(write_feed, store_names):
    path = write_feed("Token,Item Name,Variation Name,Current Quantity Birch Ltd\nT1,Tee,Regular,4\n")
    (row,) = get_records(read_feed_file("products", path, store_names=store_names))
    assert (row.stock["quantity"], row.stock_by_store) == (4, {})
