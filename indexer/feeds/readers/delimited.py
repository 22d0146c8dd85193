"""Streaming reader for CSV, TSV and other delimited text."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from indexer.feeds.errors import FeedError
from indexer.feeds.formula_escaping import unescape_formulas
from indexer.feeds.limits import MAX_FEED_BYTES, MAX_ROW_BYTES, MAX_ROW_CELLS, MEGABYTE
from indexer.feeds.readers.raw_table import HEADER_SEARCH_ROWS, RawRow, RawTable

DELIMITERS = ("\t", ";", ",", "|", "~")
HEADER_SEARCH_CHARACTERS = 100_000

csv.field_size_limit(MAX_FEED_BYTES)


def read_delimited_text(text: str, name: str) -> list[RawTable]:
    """Return one table per delimiter. Format detection selects the one in which it finds a header."""
    data = unescape_formulas(text).encode(errors="replace")
    first_lines = io.StringIO(text[:HEADER_SEARCH_CHARACTERS], newline="").readlines()[:HEADER_SEARCH_ROWS]
    line_break_count = max(data.count(b"\n"), data.count(b"\r"))
    has_nul = "\0" in text
    return [
        RawTable(
            header_candidates=[
                (index + 1, _parse_first_row(first_lines[index:], delimiter)) for index in range(len(first_lines))
            ],
            iter_rows=partial(_iter_rows, data, delimiter, name),
            lacks_final_newline=not text.endswith(("\n", "\r")),
            has_nul=has_nul,
            estimated_row_count=line_break_count,
        )
        for delimiter in DELIMITERS
    ]


def _parse_first_row(lines: list[str], delimiter: str) -> list[str]:
    """Parse the row that starts at `lines[0]`. It spans several lines if a quoted header contains a line break."""
    return [cell.strip() for cell in next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))]


def _iter_rows(data: bytes, delimiter: str, name: str) -> Iterator[RawRow]:
    is_quoted = delimiter != "\t" or _is_quoted_tsv(data, name)
    return _parse_rows(data, delimiter, name, is_quoted=is_quoted)


def _is_quoted_tsv(data: bytes, name: str) -> bool:
    """Return whether quotes in tab-separated data enclose cells.

    Spreadsheets quote TSV cells but feed generators don't, and in their output an unpaired quote would merge rows.
    """
    if b'"' in data:
        with suppress(FeedError):
            rows = _parse_rows(data, "\t", name, is_quoted=True)
            return not any("\t" in value and "\n" in value for _, values in rows for value in values)
    return False


def _parse_rows(data: bytes, delimiter: str, name: str, *, is_quoted: bool) -> Iterator[RawRow]:
    line_number = 1
    remaining_row_length = MAX_ROW_BYTES

    def build_row_size_error() -> FeedError:
        limits = f"{MAX_ROW_BYTES // MEGABYTE} MB or {MAX_ROW_CELLS:,} cells"
        return FeedError(f"{name}, line {line_number}: the row has more than {limits}. Check for an unclosed quote.")

    def iter_lines() -> Iterator[str]:
        """Enforce the row size limit while reading, because a row takes eight times its size as cells."""
        nonlocal remaining_row_length
        file = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
        while line := file.readline(remaining_row_length + 1):
            remaining_row_length -= len(line)
            if remaining_row_length < 0:
                raise build_row_size_error()
            yield line

    reader = csv.reader(
        iter_lines(),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    try:
        for values in reader:
            if len(values) > MAX_ROW_CELLS:
                raise build_row_size_error()
            yield line_number, list(map(str.strip, values))
            line_number = reader.line_num + 1
            remaining_row_length = MAX_ROW_BYTES
    except csv.Error as error:
        raise FeedError(
            f"{name}, line {line_number}: a quote is unclosed or misplaced. "
            "Close it, double any quote inside a value, and check that the file isn't cut off."
        ) from error
