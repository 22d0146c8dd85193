"""Builders for feed files in the encodings and containers that retailers use, and shortcuts for reading them."""

import csv
import gzip
import io
import re
import zipfile

from hypothesis import strategies as st
from openpyxl import Workbook

from indexer.feeds.detection import read_feed
from indexer.feeds.types import ParseOptions


def read_feed_file(kind, path, **parse_options):
    return read_feed(kind, path, ParseOptions(**parse_options))


def get_records(feed):
    """Return the feed's records, asserting that no row was rejected."""
    assert feed.rejected == []
    return [record for _, record in feed.records]


def to_csv(rows, delimiter=",", line_ending="\r\n"):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter, lineterminator=line_ending).writerows(rows)
    return output.getvalue()


def parse_csv(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def build_workbook(**sheets):
    """Return an .xlsx file with a sheet of rows per keyword. Numbers and booleans are typed, as in a spreadsheet."""
    workbook = Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append([_to_typed_cell(cell) for cell in row])
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def _to_typed_cell(cell):
    if isinstance(cell, str) and re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", cell):
        return float(cell)
    return {"true": True, "false": False, "": None}.get(cell, cell)


def build_zip(method=zipfile.ZIP_DEFLATED, **files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            # A bare ZipInfo has a fixed timestamp, so the bytes are the same in every run.
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


@st.composite
def corrupt_bytes(draw, content):
    """Draw `content` with a few byte ranges overwritten, inserted or deleted, and possibly truncated."""
    content = content.encode() if isinstance(content, str) else content
    for _ in range(draw(st.integers(1, 3))):
        offset = draw(st.integers(0, len(content)))
        inserted = draw(st.binary(max_size=6))
        deleted_length = draw(st.just(len(inserted)) | st.integers(0, 40))
        content = content[:offset] + inserted + content[offset + deleted_length :]
    return content[: draw(st.none() | st.integers(0, len(content)))]


FILE_ENCODERS = {
    "bom": lambda rows: to_csv(rows).encode("utf-8-sig"),
    "windows": lambda rows: to_csv(rows, ";").encode("cp1252", "replace"),
    "unicode text": lambda rows: to_csv(rows, "\t").encode("utf-16"),
    "title and gaps": lambda rows: to_csv([["Spring range, 2027"], [], *rows[:2], [""] * len(rows[0]), *rows[2:]]),
    "upper case": lambda rows: to_csv([[cell.upper() for cell in rows[0]], *rows[1:]], line_ending="\n").rstrip("\n"),
    "workbook": lambda rows: build_workbook(Notes=[["Read me"]], Data=[["Spring range"], [], *rows]),
    "gzip": lambda rows: gzip.compress(to_csv(rows).encode(), mtime=0),
    "zip": lambda rows: build_zip(export=to_csv(rows)),
}
"""Functions from rows to file content, one for each way in which spreadsheet programs and exports save a table."""
