from indexer.feeds.formats.merchant import parse_stock_rows
from indexer.feeds.types import ParseOptions
from tests.support.feeds import get_records, read_feed_file


def test_stock_rows_without_store_column_apply_to_only_store(write_feed):
    feed = read_feed_file("stock", write_feed("id,quantity\nA,4\n"), store_names={"centre": "Centre"})
    assert [(row.external_id, row.store_code) for row in get_records(feed)] == [("A", "centre")]
    assert feed.keys == {("A", "centre")}


def test_in_memory_stock_rows_are_numbered_from_one():
    rows = [["A", "centre", "4"], ["B", "centre", "many"]]
    feed = parse_stock_rows("The request", ["id", "store_code", "quantity"], rows, ParseOptions())
    assert [(location, row.fields["quantity"]) for location, row in feed.records] == [("row 1", 4)]
    assert [issue.location for issue in feed.rejected] == ["row 2"]
