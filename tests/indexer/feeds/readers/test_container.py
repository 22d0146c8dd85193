import gzip
import zipfile

import pytest

from indexer.feeds import limits
from indexer.feeds.errors import FeedError
from indexer.feeds.readers import container
from tests.support.feeds import build_zip, read_feed_file


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param("", "empty", id="empty file"),
        pytest.param(build_zip(a="1", b="2"), "2 files", id="zip of two files"),
        pytest.param(build_zip(zipfile.ZIP_BZIP2, a="1"), "unsupported compression method", id="bzip2 zip"),
        pytest.param(b"PK\x03\x04\x00\x00\x08\x00", "Save it as CSV", id="truncated zip"),
        pytest.param(gzip.compress(b"id,title" * 99)[:-9], "cut-off", id="truncated gzip"),
        pytest.param(b"\x89PNG\r\n\x1a\n\0\0", "not a table", id="binary file"),
        pytest.param("<!DOCTYPE html><p>Log in", "web page", id="html"),
    ],
)
def test_invalid_file_is_rejected_with_its_cause(write_feed, content, cause):
    with pytest.raises(FeedError, match=cause):
        read_feed_file("products", write_feed(content))


@pytest.mark.parametrize(
    "compress", [bytes, gzip.compress, lambda data: build_zip(**{"content.xml": data})], ids=["plain", "gzip", "zip"]
)
def test_size_limit_applies_to_decompressed_content(write_feed, monkeypatch, compress):
    for module in (limits, container):
        monkeypatch.setattr(module, "MAX_FEED_BYTES", 2**20)
    with pytest.raises(FeedError, match="more than 1 MB"):
        read_feed_file("products", write_feed(compress(b"a" * (2**20 + 1))))
