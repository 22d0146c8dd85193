"""The entry point of feed parsing: detects a file's format and header row, then runs that format's parser."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from indexer.feeds.columns import ColumnSchema, UnmappedColumns
from indexer.feeds.errors import EmptyFeedError, FeedError, UnmappedColumnsError
from indexer.feeds.formats.registry import FORMATS, SINGLE_STORE_STOCK, WOOCOMMERCE, FeedFormat, list_formats
from indexer.feeds.formats.woocommerce_columns import PRODUCT_TYPE_REGEX
from indexer.feeds.header_mapping import HeaderMapping
from indexer.feeds.readers.container import read_raw_tables
from indexer.feeds.readers.non_feeds import build_non_feed_error
from indexer.feeds.readers.raw_table import RawRow, RawTable
from indexer.feeds.table import Table
from indexer.feeds.types import Feed, ParseOptions

SAMPLE_ROW_COUNT = 3
MAX_SAMPLE_LENGTH = 80
MIN_HEADER_COLUMNS = 2
HEADER_LIKE_CELL_REGEX = re.compile(r"[^\d\t;][^\t;]{0,60}")


class _Candidate(NamedTuple):
    """A file, read as one format."""

    feed_format: FeedFormat
    table: Table
    unmapped: UnmappedColumns

    @classmethod
    def from_table(cls, feed_format: FeedFormat, table: Table) -> Self:
        return cls(feed_format, table, feed_format.find_unmapped_columns(table))

    def list_missing_columns(self) -> list[str]:
        """Return the columns that need a header before the file can be parsed."""
        schema = self.table.schema
        unanswered = [column for column in self.unmapped.expected if column not in schema.overrides]
        return [*schema.find_missing_columns(self.table.header), *self.unmapped.required, *unanswered]

    def is_conclusive(self) -> bool:
        """Return False if a later format may fit better. Other exports also have an `id` and a `title`."""
        is_generic = self.feed_format is FORMATS["products"] and "image_link" not in self.table.column_indices
        return not self.list_missing_columns() and (not is_generic or bool(self.table.schema.overrides))


def read_feed(kind: str, path: Path, options: ParseOptions, name: str | None = None) -> Feed[Any]:
    """Parse a file with the first format of `kind` whose header it has. Messages use `name`, or else the path."""
    name = name or str(path)
    raw_tables, encoding = read_raw_tables(path, name, options.encoding)
    candidates = _find_candidates(kind, name, raw_tables, options)
    sheet_names = [candidate.table.sheet_name for candidate in candidates if candidate.table.sheet_name]
    if len(sheet_names) > 1:
        raise FeedError(
            f"{name} has {kind} on the sheets {' and '.join(sheet_names)}. Merge them, or hide all but one."
        )
    candidate = candidates[0] if candidates else _guess_candidate(kind, name, raw_tables, options)
    if candidate.list_missing_columns():
        raise _build_unmapped_error(candidate)
    feed = candidate.feed_format.parse(candidate.table, options)
    feed.encoding = encoding
    feed.header_mapping = _build_header_mapping(candidate)
    feed.shorten_messages()
    return feed


def _find_candidates(kind: str, name: str, raw_tables: Sequence[RawTable], options: ParseOptions) -> list[_Candidate]:
    """Return the tables that match the first format conclusively, or else those that match the first format at all."""
    fallback_candidates: list[_Candidate] = []
    for feed_format, schema in _iter_schemas(kind, options):
        tables = [Table(name, raw, row, schema) for raw in raw_tables if (row := _find_header_row(raw, schema))]
        candidates = [_Candidate.from_table(feed_format, table) for table in tables if feed_format.is_plausible(table)]
        if conclusive_candidates := list(filter(_Candidate.is_conclusive, candidates)):
            return conclusive_candidates
        fallback_candidates = fallback_candidates or candidates
    return fallback_candidates


def _iter_schemas(kind: str, options: ParseOptions) -> Iterator[tuple[FeedFormat, ColumnSchema]]:
    """Yield each format with each of the retailer's mappings for it, and then with its default schema."""
    for feed_format in list_formats(kind, options):
        for format_name, overrides in options.column_mappings:
            if format_name == feed_format.name:
                yield feed_format, feed_format.schema.apply_overrides(overrides)
        yield feed_format, feed_format.schema


def _find_header_row(raw_table: RawTable, schema: ColumnSchema) -> RawRow | None:
    for number, values in raw_table.header_candidates:
        if len(values) >= MIN_HEADER_COLUMNS and not schema.find_missing_columns(values):
            return number, values
    return None


def _guess_candidate(kind: str, name: str, raw_tables: Sequence[RawTable], options: ParseOptions) -> _Candidate:
    """Return the most likely header and format of a file that matches none, for the retailer to map."""
    rows = [(raw_table, row) for raw_table in raw_tables for row in raw_table.header_candidates if any(row[1])]
    if not rows:
        raise EmptyFeedError(name)
    raw_table, header_row = max(rows, key=lambda entry: _score_header_row(entry[1], FORMATS[kind].schema))
    header_number, header = header_row
    data_rows = [values for number, values in raw_table.header_candidates if number > header_number and any(values)]
    if len(header) < MIN_HEADER_COLUMNS or not data_rows:
        first_lines = (" ".join(values) for _, values in raw_tables[0].header_candidates)
        raise build_non_feed_error(name, f"has no table of {kind} with a header and rows", " ".join(first_lines))

    feed_format = _guess_format(kind, data_rows[:SAMPLE_ROW_COUNT], options)
    schema = feed_format.schema.apply_overrides(
        {column: cell for column, cell in options.column_overrides.items() if column in feed_format.schema.aliases}
    )
    return _Candidate.from_table(feed_format, Table(name, raw_table, header_row, schema))


def _score_header_row(row: RawRow, schema: ColumnSchema) -> tuple[bool, bool, int, int]:
    """Return a sort key that prefers rows with known columns, several cells, more header-like cells, a lower number."""
    number, values = row
    has_known_columns = len(schema.find_columns(values)) >= MIN_HEADER_COLUMNS
    header_like_count = sum(bool(HEADER_LIKE_CELL_REGEX.fullmatch(value)) for value in set(values))
    return has_known_columns, len(values) >= MIN_HEADER_COLUMNS, header_like_count, -number


def _guess_format(kind: str, sample_rows: Sequence[Sequence[str]], options: ParseOptions) -> FeedFormat:
    typed_row_count = sum(any(map(PRODUCT_TYPE_REGEX.fullmatch, row)) for row in sample_rows)
    if kind == "products" and 2 * typed_row_count > len(sample_rows):
        return WOOCOMMERCE
    if kind == "stock" and len(options.store_names) == 1:
        return SINGLE_STORE_STOCK
    return FORMATS[kind]


def _build_unmapped_error(candidate: _Candidate) -> UnmappedColumnsError:
    table = candidate.table
    missing = dict.fromkeys(table.schema.overrides.get(column) or column for column in candidate.list_missing_columns())
    header_mapping = _build_header_mapping(candidate)
    message = f"{table.name} has no column {', '.join(missing)}."
    message += f" Its header needs: {', '.join(' or '.join(group) for group in header_mapping.required)}."
    if header_mapping.expected:
        message += " Any other that it doesn't have can be mapped to an empty header."
    return UnmappedColumnsError(message, header_mapping)


def _build_header_mapping(candidate: _Candidate) -> HeaderMapping:
    feed_format, table, unmapped = candidate
    sample_rows = [values for _, values in islice(table.iter_raw_rows(), SAMPLE_ROW_COUNT)]
    return HeaderMapping(
        format=feed_format.name,
        columns={
            column: table.header[table.column_indices[column]] if column in table.column_indices else ""
            for column in table.schema.aliases
        },
        required=[*map(list, feed_format.schema.required), *([column] for column in unmapped.required)],
        expected=list(unmapped.expected),
        headers={
            heading: [
                row[index][:MAX_SAMPLE_LENGTH].replace("\0", "")
                for row in sample_rows
                if index < len(row) and row[index]
            ]
            for index, heading in enumerate(table.header)
            if heading
        },
    )
