import pytest

from indexer.feeds import table
from indexer.feeds.errors import FeedError
from tests.support.feeds import get_records, read_feed_file, to_csv

HEADER = "id,title,image_link\n"


def test_each_invalid_row_is_rejected_with_its_reason_and_others_are_kept(write_feed):
    feed = read_feed_file("products", write_feed(HEADER + "1,A,a\n,B,b\n1,C,c\n3,,d\n4,E,e,f\n5,F,f\n6,G"))
    assert [row.external_id for _, row in feed.records] == ["1", "5"]
    assert [issue.location for issue in feed.rejected] == ["line 3", "line 4", "line 5", "line 6", "line 8"]
    causes = ["no id", "same id as line 2", "no title", "more cells", "ends in the middle"]
    assert all(cause in issue.reason for cause, issue in zip(causes, feed.rejected, strict=True))


def test_duplicate_header_rejects_file(write_feed):
    with pytest.raises(FeedError, match="two columns"):
        read_feed_file("products", write_feed("id,title,image_link,Title\n"))


def test_file_is_rejected_when_row_count_exceeds_limit(write_feed, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 3)
    assert len(get_records(read_feed_file("products", write_feed(HEADER + "1,Tee,a.jpg\n" * 3)))) == 1
    with pytest.raises(FeedError, match="more than 3 rows"):
        read_feed_file("products", write_feed(HEADER + "1,Tee,a.jpg\n" * 4))


def test_each_location_counts_toward_row_limit_even_in_duplicate_rows(write_feed, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 5)
    path = write_feed("Handle,Option1 Value,SKU,A,B\n" + "tee,M,,1,1\n" * 3)
    with pytest.raises(FeedError, match="more than 5 rows"):
        read_feed_file("stock", path, store_names={"a": "A", "b": "B"})


@pytest.mark.parametrize("bad_row", ["2,T\0op,b", "2\0,Top,b", "2,Top,b" + "\0" * 50])
def test_nul_rejects_only_its_row_and_keeps_its_key(write_feed, bad_row):
    feed = read_feed_file("products", write_feed(f"{HEADER}1,Tee,a\n{bad_row}\n3,Cap,c\n"))
    assert [row.external_id for _, row in feed.records] == ["1", "3"]
    assert [(issue.location, "NUL" in issue.reason) for issue in feed.rejected] == [("line 3", True)]
    assert ("2",) in feed.keys


@pytest.mark.parametrize(
    ("kind", "column", "limit"),
    [
        ("products", "id", 500),
        ("products", "title", 1000),
        ("products", "item_group_id", 500),
        ("products", "color", 500),
        ("products", "size", 2000),
        ("products", "size_system", 500),
        ("products", "sku", 500),
        ("products", "product_type", 2000),
        ("products", "link", 8000),
        ("products", "image_link", 8000),
        ("products", "additional_image_link", 8000),
        ("stores", "name", 500),
        ("stores", "unit", 500),
        ("stores", "phone", 500),
        ("stores", "address", 2000),
        ("stores", "website", 8000),
    ],
)
def test_field_over_its_limit_rejects_only_its_row(write_feed, kind, column, limit):
    cells = {"title": "Tee", "image_link": "", "name": "Shop", "latitude": "60.17", "longitude": "24.94"}
    rows = [
        cells | {"id": key, "store_code": key, column: "https://a.example/".ljust(length, "a")}
        for key, length in (("1", limit), ("2", limit + 1))
    ]
    feed = read_feed_file(kind, write_feed(to_csv([list(rows[0]), *(row.values() for row in rows)])))
    (issue,) = feed.rejected
    assert (len(feed.records), issue.location) == (1, "line 3")
    assert f"{limit:,}" in issue.reason


def test_rejection_quotes_only_part_of_a_long_cell(write_feed):
    (issue,) = read_feed_file("stock", write_feed(f"id,store_code,quantity\n1,a,{'x' * 50_000}\n")).rejected
    assert len(issue.reason) < 1000
    assert issue.reason.endswith("isn't a whole number.")
