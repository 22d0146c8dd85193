import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.feeds.errors import FeedError
from tests.support.feeds import get_records, read_feed_file, to_csv

ROWS = [["id", "title", "image_link", "size"], ["007", "Größe, „groß“", "a.jpg", "M"], ["1e3", "Tee", "b.jpg", ""]]
CELL_TEXTS = st.text(st.sampled_from('abcÄö€09 ,;|"\n'), min_size=1, max_size=20).map(str.strip).filter(bool)


@pytest.mark.parametrize(
    "content",
    [
        to_csv(ROWS).encode("utf-8-sig"),
        to_csv(ROWS, ";").encode("cp1252"),
        to_csv(ROWS, "\t").encode("utf-16"),
        to_csv(ROWS, "|", "\r"),
        to_csv([["Spring range, 2027"], [], *ROWS[:2], ["", "", "", ""], ROWS[2]]),
        "sep=;\n" + to_csv(ROWS, ";"),
        to_csv([[" ID", "Title ", "Image Link", "g:size"], *ROWS[1:]]),
        to_csv([row[::-1] for row in ROWS]).rstrip(),
        to_csv([["Our\nnotes", "id", "title", "Image\nlink", "size"], *(["", *row] for row in ROWS[1:])]),
        b"Caf\xe9 range\n" + to_csv(ROWS).encode(),
        to_csv([[*ROWS[0], "notes"], *([*row, "für"] for row in ROWS[1:])]).encode("utf-8-sig")[:-4],
    ],
)
def test_records_are_independent_of_encoding_and_dialect(write_feed, content):
    expected = get_records(read_feed_file("products", write_feed(to_csv(ROWS))))
    assert [(row.external_id, row.title) for row in expected] == [("007", "Größe, „groß“"), ("1e3", "Tee")]
    assert get_records(read_feed_file("products", write_feed(content))) == expected


@given(st.dictionaries(CELL_TEXTS, CELL_TEXTS, min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_cell_text_round_trips_with_any_delimiter(write_feed, titles, delimiter):
    rows = [["id", "title", "image_link"], *([external_id, title, "a.jpg"] for external_id, title in titles.items())]
    records = get_records(read_feed_file("products", write_feed(to_csv(rows, delimiter))))
    expected = {external_id: " ".join(title.split()) for external_id, title in titles.items()}
    assert {row.external_id: row.title for row in records} == expected


def test_unpaired_quote_in_tsv_does_not_merge_rows(write_feed):
    content = f'id\ttitle\timage_link\tdescription\n1\t"Big\ta.jpg\t{"x" * 200_000}\n2\tWaist 27"\tb.jpg\t\n'
    records = get_records(read_feed_file("products", write_feed(content)))
    assert [row.title for row in records] == ['"Big', 'Waist 27"']


@pytest.mark.parametrize(
    ("build_body", "cause"),
    [
        (lambda: "," * 20_000, "line 2: the row has more than"),
        (lambda: '1,"' + ("a" * 1023 + "\n") * 2**14, "line 2: the row has more than 16 MB"),
        (lambda: '1,"Tee,a.jpg\n2,Top,b.jpg\n', "line 2: a quote"),
    ],
)
def test_malformed_row_rejects_file_with_line_number(write_feed, build_body, cause):
    with pytest.raises(FeedError, match=cause):
        read_feed_file("products", write_feed("id,title,image_link\n" + build_body()))
