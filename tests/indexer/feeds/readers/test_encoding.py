import pytest

from indexer.feeds.errors import FeedError
from indexer.feeds.readers.encoding import ENCODINGS, check_encoding
from tests.support.feeds import get_records, read_feed_file

TITLE = "Żółta sukienka, śliczna"
CSV_TEXT = f"id;title;image_link\n1;{TITLE};a.jpg\n"


def test_assumed_encoding_is_named(write_feed):
    assert read_feed_file("products", write_feed(CSV_TEXT.encode("cp1250"))).encoding == "windows-1252"


@pytest.mark.parametrize(
    ("file_encoding", "chosen_encoding", "expected_encoding"),
    [
        ("cp1250", "windows-1250", "windows-1250"),
        ("latin2", "iso-8859-2", "iso-8859-2"),
        ("utf-16-le", "utf-16-le", "utf-16-le"),
        ("utf-8", None, "utf-8"),
        ("utf-8", "windows-1250", "utf-8"),
        ("utf-16", "windows-1250", "utf-16"),
    ],
)
def test_chosen_encoding_applies_unless_file_is_unicode(write_feed, file_encoding, chosen_encoding, expected_encoding):
    feed = read_feed_file("products", write_feed(CSV_TEXT.encode(file_encoding)), encoding=chosen_encoding)
    assert (get_records(feed)[0].title, feed.encoding) == (TITLE, expected_encoding)


@pytest.mark.parametrize(
    ("encoding", "cause"),
    [("utf-8", "line 2: the text isn't utf-8"), ("polish", "unknown"), ("zlib", "unknown"), ("punycode", "unknown")],
)
def test_unusable_encoding_is_rejected(write_feed, encoding, cause):
    with pytest.raises(FeedError, match=cause):
        read_feed_file("products", write_feed(CSV_TEXT.encode("cp1250")), encoding=encoding)


def test_offered_encodings_are_accepted():
    for encoding in ENCODINGS:
        check_encoding(encoding)
