"""Decompresses a feed file and selects its reader from the content, regardless of the file name."""

import gzip
import io
import re
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

from indexer.feeds.errors import EmptyFeedError, FeedError
from indexer.feeds.limits import MAX_FEED_BYTES, check_feed_size
from indexer.feeds.readers.delimited import read_delimited_text
from indexer.feeds.readers.encoding import decode_text
from indexer.feeds.readers.non_feeds import check_is_feed
from indexer.feeds.readers.raw_table import RawTable
from indexer.feeds.readers.workbook import read_workbook
from indexer.feeds.readers.xml_feed import read_xml_feed

GZIP_SIGNATURE = b"\x1f\x8b"
ZIP_SIGNATURE = b"PK\x03\x04"
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
WORKBOOK_MEMBERS = {"[Content_Types].xml", "content.xml"}
"""The zip members that identify an XLSX or an ODS file."""
XML_START_REGEX = re.compile(r"\s*<[?!a-zA-Z]")


class FileContent(NamedTuple):
    raw_tables: list[RawTable]
    """Every interpretation of the file as a table: one per sheet or delimiter."""
    encoding: str | None
    """None for a workbook."""


def read_raw_tables(path: Path, name: str, encoding: str | None = None) -> FileContent:
    """Read a file of any supported type. Messages use `name`. `encoding` is the retailer's choice for text."""
    try:
        check_feed_size(path.stat().st_size, name)
        data = _decompress_file(path.read_bytes(), name)
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise FeedError(f"{name} is a damaged, password-protected or cut-off archive. Save it as CSV.") from error
    except OSError as error:
        raise FeedError(f"{name} can't be read: {error.strerror}.") from error
    if data.startswith((ZIP_SIGNATURE, XLS_SIGNATURE)):
        return FileContent(read_workbook(data, name), encoding=None)

    text, used_encoding = decode_text(data, name, encoding)
    del data  # Frees one copy of the file before parsing.
    if not text or text.isspace():
        raise EmptyFeedError(name)
    check_is_feed(text, name)
    raw_tables = [read_xml_feed(text, name)] if XML_START_REGEX.match(text) else read_delimited_text(text, name)
    return FileContent(raw_tables, used_encoding)


def _decompress_file(data: bytes, name: str) -> bytes:
    if data.startswith(GZIP_SIGNATURE):
        return _decompress_gzip(data, name)
    if data.startswith(ZIP_SIGNATURE):
        return _extract_zip(data, name)
    return data


def _decompress_gzip(data: bytes, name: str) -> bytes:
    with gzip.open(io.BytesIO(data)) as file:
        check_feed_size(file.seek(MAX_FEED_BYTES + 1), name)  # Seeking measures the content without storing it.
        file.rewind()
        return file.read()


def _extract_zip(data: bytes, name: str) -> bytes:
    """Return the archive's only file. A workbook is also a zip archive, and is returned unchanged."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_feed_size(sum(member.file_size for member in archive.infolist()), name)
        if not WORKBOOK_MEMBERS.isdisjoint(archive.namelist()):
            return data
        members = [member for member in archive.infolist() if member.file_size and "__MACOSX" not in member.filename]
        if len(members) != 1:
            raise FeedError(f"{name} contains {len(members)} files, expected 1. Extract and import them separately.")
        (member,) = members
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Python decompresses the other methods without a limit, whatever size the archive declares.
            raise FeedError(f"{name} uses an unsupported compression method. Use a standard (deflate) zip, or gzip.")
        with archive.open(member) as file:
            return file.read(member.file_size)
