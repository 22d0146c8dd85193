import pytest

from tests.support.feeds import get_records, read_feed_file, to_csv


@pytest.fixture
def read_row(write_feed):
    """A function that reads a feed of one product with the given extra cells."""

    def read_cells(**cells):
        row = {"id": "1", "title": "Tee", "image_link": "a.jpg", **cells}
        return read_feed_file("products", write_feed(to_csv([list(row), row.values()])), currency="EUR")

    return read_cells


@pytest.mark.parametrize(
    ("link", "expected"),
    [("https://a.example/1", "https://a.example/1"), ("a.example/1", "https://a.example/1"), ("javascript:go()", None)],
)
def test_product_link_is_http_url_or_dropped(read_row, link, expected):
    (row,) = get_records(read_row(link=link))
    assert row.fields["link"] == expected


@pytest.mark.parametrize(
    ("cells", "expected_stock", "is_sold_out"),
    [
        ({"quantity": "5"}, {"availability": "in_stock", "quantity": 5}, False),
        ({"Qty": "0"}, {"availability": "out_of_stock", "quantity": 0}, True),
        ({"quantity": "0", "availability": "in_stock"}, {"availability": "out_of_stock", "quantity": 0}, True),
        ({"quantity": "9", "availability": "preorder"}, {"availability": "out_of_stock", "quantity": 9}, True),
        ({"quantity": ""}, None, False),
        ({"availability": "in_stock"}, None, False),
        ({"availability": "out_of_stock"}, None, True),
    ],
)
def test_quantity_is_stock_but_availability_is_not(read_row, cells, expected_stock, is_sold_out):
    feed = read_row(**cells)
    (row,) = get_records(feed)
    assert (row.stock, row.fields["sold_out"], feed.is_web_shop) == (expected_stock, is_sold_out, False)


def test_quantity_column_can_be_mapped(write_feed):
    path = write_feed("id,title,Bestand\n1,Tee,2\n")
    (row,) = get_records(read_feed_file("products", path, column_mappings=[("products", {"quantity": "Bestand"})]))
    assert row.stock == {"availability": "limited_availability", "quantity": 2}


def test_rows_of_one_variant_give_its_stock_at_each_store(write_feed):
    feed = read_feed_file("products", write_feed("id,title,store_code,quantity\n1,Tee,N,0\n1,Tee,S,4\n1,Cap,W,4\n"))
    ((_, row),) = feed.records
    assert {code: stock["quantity"] for code, stock in row.stock_by_store.items()} == {"N": 0, "S": 4}
    assert (row.stock, row.fields["sold_out"], feed.keys) == (None, False, {("1",)})
    assert [issue.location for issue in feed.rejected] == ["line 4"]


@pytest.mark.parametrize(
    ("cells", "is_listed"),
    [
        ({"expiration_date": "2020-07-11T11:07+0100"}, False),
        ({"expiration_date": "2020-07-11"}, False),
        ({"expiration_date": "2999-01-01"}, True),
        ({"pause": "ads"}, False),
        ({"pause": "All"}, False),
        ({"pause": "false"}, True),
        ({"excluded_destination": "Free_local_listings"}, False),
        ({"excluded_destination": "Display ads, Local inventory ads"}, False),
        ({"excluded_destination": "Local_inventory_ads", "included_destination": "Local_inventory_ads"}, False),
        ({"excluded_destination": "Shopping_ads,Free_listings"}, True),
        ({"expiration_date": "", "pause": "", "excluded_destination": ""}, True),
    ],
)
def test_expired_paused_or_locally_excluded_product_is_not_listed(read_row, cells, is_listed):
    feed = read_row(**cells)
    assert (len(get_records(feed)), feed.excluded_ids) == ((1, set()) if is_listed else (0, {"1"}))


def test_repeated_columns_are_read(write_feed):
    header = "id,title,additional_image_link,image_link,Additional Image Link,product_type,product_type"
    rows = "1,Tee,b.jpg,a.jpg,c.jpg,Women > Tops,Sale\n2,Cap,,a.jpg,c.jpg,,Hats"
    records = get_records(read_feed_file("products", write_feed(f"{header}\n{rows}\n")))
    assert [(row.additional_image_sources, row.category) for row in records] == [
        (("b.jpg", "c.jpg"), "Women > Tops"),
        (("c.jpg",), "Hats"),
    ]


def test_several_urls_in_image_link_are_main_and_additional_images(read_row):
    (row,) = get_records(read_row(image_link="http://a/1.jpg|http://a/2.jpg", additional_image_link="http://a/3.jpg"))
    assert (row.image_source, row.additional_image_sources) == ("http://a/1.jpg", ("http://a/2.jpg", "http://a/3.jpg"))


def test_entities_are_decoded_in_text_but_not_in_ids_or_urls(read_row):
    url = "https://a.example/?a=1&amp;copy=2"
    text_cells = dict.fromkeys(("title", "color", "size", "product_type"), "A&amp;B")
    (row,) = get_records(read_row(id="A&amp;B", sku="A&amp;B", link=url, image_link=url, **text_cells))
    assert {row.title, row.colour, row.fields["size"], row.category} == {"A&B"}
    assert (row.external_id, row.fields["sku"], row.fields["link"], row.image_source) == ("A&amp;B",) * 2 + (url,) * 2


def test_size_system_and_price_findings_are_passed_on(read_row):
    feed = read_row(size="38", size_system="EU", price="20", sale_price="35")
    assert (get_records(feed)[0].fields["size_system"], len(feed.notes)) == ("EU", 1)
    assert [question[:2] for question in read_row(price="$20").questions] == [("currency", "$")]


@pytest.mark.parametrize("external_id", ["6.41235E+12", "6,41235E+12"])
def test_id_that_a_spreadsheet_rounded_is_rejected(read_row, external_id):
    (issue,) = read_row(id=external_id).rejected
    assert "rounded by a spreadsheet" in issue.reason
