import io

import pytest
from openpyxl import Workbook

from indexer.feeds.errors import FeedError
from tests.support.feeds import build_workbook, read_feed_file

ROWS = [["id", "title", "image_link", "price"], ["12345678901234", "Tee", "a.jpg", "19.9"]]


def build_maximal_sparse_workbook():
    workbook = Workbook()
    workbook.active["A1"] = "x"
    workbook.active["XFD1048576"] = "x"
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


def test_numbers_are_read_as_displayed_and_error_cells_are_rejected(write_feed):
    feed = read_feed_file("products", write_feed(build_workbook(Sheet=[*ROWS, ["007", "Top", "b.jpg", "#DIV/0!"]])))
    assert [(row.external_id, str(row.fields["price"])) for _, row in feed.records] == [("12345678901234", "19.9")]
    assert [(location, "#DIV/0!" in reason) for location, reason in feed.rejected] == [("row 3", True)]


@pytest.mark.parametrize(
    ("build_content", "cause"),
    [
        (build_maximal_sparse_workbook, "million cells"),
        (lambda: build_workbook(Women=ROWS, Men=ROWS), "Women and Men"),
        (lambda: build_workbook(Sheet=[]), "empty"),
        (lambda: build_workbook(Sheet=ROWS)[:-50], "damaged"),
    ],
)
def test_invalid_workbook_is_rejected_with_its_cause(write_feed, build_content, cause):
    with pytest.raises(FeedError, match=cause):
        read_feed_file("products", write_feed(build_content()))
