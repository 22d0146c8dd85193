from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from indexer.feeds.errors import FeedError, UnmappedColumnsError
from indexer.feeds.formats.registry import FORMATS
from tests.support.feeds import FILE_ENCODERS, build_workbook, corrupt_bytes, get_records, read_feed_file, to_csv

EDGE_CASE_CELLS = st.sampled_from(
    ["", "a", "0", "-1", "1,299", "9e99", "nan", "variable", "variation", "id:", "Mo 9-5", "60.1"]
)
ROWS = [["id", "title", "image_link", "price"], ["12345678901234", "Tee", "a.jpg", "19.9"]]
RSS = """<?xml version="1.0" encoding="ISO-8859-1"?><rss xmlns:g="http://base.google.com/ns/1.0"><channel><item>
<g:id>1</g:id><title><![CDATA[Tee]]> &amp; top</title><g:image_link>a.jpg</g:image_link><g:price>9 EUR</g:price>
</item></channel></rss>"""
VALID_FILES = [RSS.encode(), *(encode(ROWS) for name, encode in FILE_ENCODERS.items() if name != "workbook")]


def test_format_names_match_those_in_saved_mappings():
    assert list(FORMATS) == [
        "stores",
        "products",
        "shopify-products",
        "woocommerce",
        "square",
        "lightspeed-x",
        "lightspeed-r",
        "stock",
        "shopify-inventory",
        "shopify-inventory-wide",
        "square-stock",
        "lightspeed-x-stock",
        "one-store-stock",
    ]


def test_missing_column_error_has_partial_header_mapping(write_feed):
    with pytest.raises(UnmappedColumnsError, match="no column id") as raised:
        read_feed_file("products", write_feed("Spring range\nNr,title\n1,Tee\n"))
    mapping = raised.value.header_mapping
    assert (mapping.format, mapping.columns["title"], mapping.columns["id"]) == ("products", "title", "")
    assert mapping.headers == {"Nr": ["1"], "title": ["Tee"]}


def test_products_file_needs_no_image_column(write_feed):
    (row,) = get_records(read_feed_file("products", write_feed("id,title,link,notes\n1,Tee,https://a.example/1,New\n")))
    assert (row.image_source, row.additional_image_sources) == ("", None)


@pytest.mark.parametrize("image", ["https://a.example/i/4711", "tee.JPG"])
def test_image_column_with_another_header_must_be_mapped_or_declined(write_feed, image):
    path = write_feed(f"id,title,Bild\n1,Tee,\n2,Top,{image}\n")
    with pytest.raises(UnmappedColumnsError, match="no column image_link") as raised:
        read_feed_file("products", path)
    assert raised.value.header_mapping.expected == ["image_link"]
    for header, expected in (("Bild", image), ("", "")):
        feed = read_feed_file("products", path, column_mappings=[("products", {"image_link": header})])
        assert get_records(feed)[1].image_source == expected


@pytest.mark.parametrize("image", ["https://a.example/1.jpg", ""])
def test_other_export_with_id_and_title_keeps_its_format(write_feed, image):
    feed = read_feed_file("products", write_feed(f"ID,Handle,Title,Image Src\n1,tee,Tee,{image}\n"))
    assert feed.header_mapping.format == "shopify-products"


def test_sheet_with_images_is_preferred_to_one_with_only_ids_and_titles(write_feed):
    workbook = build_workbook(Collections=[["id", "title"], ["1", "Spring"]], Products=ROWS)
    assert [row.title for row in get_records(read_feed_file("products", write_feed(workbook)))] == ["Tee"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"error": "Invalid key", "code": 401}', "is JSON.*Invalid key"),
        ('\ufeff[\n  {\n    "id": 1,\n    "title": "Tee"\n  }\n]', "is JSON"),
        ("[]", "is JSON"),
        ('<?xml version="1.0"?>\n<!DOCTYPE html><html><p>Log in</p></html>', "web page"),
        ("<!-- cached -->\n<HTML><BODY>Log in", "web page"),
        ("<br />\n<b>Fatal error</b>: out of memory, line 3", "web page"),
        ('<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>', "not an RSS or Atom feed.*AccessDenied"),
        ("Unauthorized", "no table.*Unauthorized"),
        ("Service unavailable\nTry later\n", "no table.*Service unavailable"),
        ("Sorry, the feed is being generated", "no table.*being generated"),
    ],
)
def test_server_error_fails_with_its_cause_and_is_not_offered_for_mapping(write_feed, content, cause):
    with pytest.raises(FeedError, match=cause) as raised:
        read_feed_file("products", write_feed(content))
    assert raised.value.code == "invalid_feed"


def test_quoted_server_error_omits_credentials(write_feed):
    with pytest.raises(FeedError) as raised:
        read_feed_file("products", write_feed('{"error": "Bad key ck_0123456789abcdef for /feed?pass=hunter2"}'))
    assert "Bad key … for /feed…" in str(raised.value)


def test_header_in_brackets_is_not_json(write_feed):
    assert get_records(read_feed_file("products", write_feed("[id],[title],[image_link]\n1,Tee,a.jpg\n")))


@pytest.mark.parametrize("feed_format", FORMATS.values(), ids=FORMATS)
@given(data=st.data())
def test_arbitrary_cells_give_records_or_row_issues(write_feed, feed_format, data):
    required_columns = [group[0] for group in feed_format.schema.required]
    extra_columns = data.draw(st.lists(st.sampled_from(list(feed_format.schema.aliases))))
    header = list(dict.fromkeys(required_columns + extra_columns))
    row_strategy = st.lists(EDGE_CASE_CELLS | st.text(max_size=5), min_size=len(header) - 1, max_size=len(header) + 1)
    rows = data.draw(st.lists(row_strategy, max_size=4))
    with suppress(FeedError):
        feed = read_feed_file(feed_format.kind, write_feed(to_csv([header, *rows])), store_names={"a": "A"})
        for location, reason in feed.rejected:
            assert location.startswith("line ")
            assert reason.endswith((".", "?"))


@given(st.sampled_from(VALID_FILES).flatmap(corrupt_bytes))
def test_corrupt_file_gives_records_or_complete_message(write_feed, content):
    try:
        messages = [issue.reason for issue in read_feed_file("products", write_feed(content)).rejected]
    except FeedError as error:
        messages = [str(error)]
    assert all(message.endswith((".", "?")) for message in messages)
