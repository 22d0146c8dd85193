"""A table with a known header: access to cells by column name, and the row parsing loop of all formats."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from itertools import islice
from sys import intern

from indexer.feeds.columns import ColumnSchema, normalize_header
from indexer.feeds.errors import ExcludedRowError, FeedError, RowError
from indexer.feeds.fields.text import normalize_text
from indexer.feeds.limits import MAX_KEY_LENGTH, MAX_ROWS
from indexer.feeds.readers.raw_table import RawRow, RawTable
from indexer.feeds.types import Cells, Feed, Record, RecordKey, RowIssue
from models.errors import NearwearError

SAMPLED_ROW_COUNT = 1000

KeyedCells = tuple[RecordKey, Cells]


class ShapeError(Enum):
    """Why a row's cells can't be trusted. The value is the message."""

    EXTRA_CELLS = "It has more cells than the header. Put quotes around a value that contains the separator."
    TRUNCATED = "The file ends in the middle of this row."
    NUL = "It contains a NUL character, which suggests damaged data. Remove it, or export the file again."


class Table:
    """The data rows of a `RawTable`. `name` is the file's name in messages."""

    def __init__(self, name: str, raw_table: RawTable, header_row: RawRow, schema: ColumnSchema) -> None:
        self.name = name
        self._raw_table = raw_table
        self._header_number, self.header = header_row
        self.schema = schema
        self.sheet_name = raw_table.sheet_name
        self.column_indices = schema.find_columns(self.header)
        self._check_row_count()

    def collect_values(self, *columns: str) -> set[str]:
        """Return the distinct values in `columns`."""
        indices = [self.column_indices[column] for column in columns if column in self.column_indices]
        if not indices:
            return set()
        cells = {values[index] for _, values in self.iter_raw_rows() for index in indices if index < len(values)}
        return {cell.replace("\0", "") for cell in cells} if self._raw_table.has_nul else cells

    def sample_unmatched_columns(self) -> dict[str, set[str]]:
        """Return the non-empty values in the first rows, for each header that is neither mapped nor known."""
        known_indices = self.schema.remove_overrides().find_columns(self.header).values()
        matched_headers = {self.header[index] for index in (*self.column_indices.values(), *known_indices)}
        rows = [values for _, values in islice(self.iter_raw_rows(), SAMPLED_ROW_COUNT)]
        return {
            header: {values[index] for values in rows if index < len(values) and values[index]}
            for index, header in enumerate(self.header)
            if header and header not in matched_headers
        }

    def add_prefixed_columns(self, prefix: str) -> list[str]:
        """Add a column named `prefix + suffix` for each unmatched header of that form. Return the suffixes."""
        prefix_regex = re.compile(re.sub("[ _]", "[ _]", prefix), re.IGNORECASE)
        indices_by_suffix = {
            header[match.end() :]: index
            for index, header in enumerate(self.header)
            if (match := prefix_regex.match(header)) and index not in self.column_indices.values()
        }
        self.column_indices |= {prefix + suffix: index for suffix, index in indices_by_suffix.items()}
        return list(indices_by_suffix)

    def iter_raw_rows(self) -> Iterator[RawRow]:
        """Yield the rows below the header, skipping empty rows and repetitions of the header."""
        for row_index, (number, values) in enumerate(self._raw_table.iter_rows()):
            if row_index > MAX_ROWS:
                raise self._build_row_limit_error()
            if number > self._header_number and any(values) and values != self.header:
                yield number, values

    def iter_well_formed_rows(self) -> Iterator[Cells]:
        """Yield the rows with no shape error. The cells of the others may be in the wrong columns."""
        return (cells for _, cells, shape_error in self._iter_checked_rows() if not shape_error)

    def parse_rows(self, key_columns: Sequence[str], parse_record: Callable[[Cells], Record]) -> Feed[Record]:
        """Parse one record from each row. The `key_columns` identify it, and must not be empty."""

        def split_row(cells: Cells) -> list[KeyedCells]:
            key = tuple([intern(cells[column]) for column in key_columns])
            if "" in key:
                raise RowError(f"It has no {key_columns[key.index('')]}.")
            return [(key, cells)]

        return self.parse_records(split_row, parse_record, key_name=" and ".join(key_columns))

    def parse_records(
        self,
        split_row: Callable[[Cells], Sequence[KeyedCells]],
        parse_record: Callable[[Cells], Record],
        key_name: str,
    ) -> Feed[Record]:
        """Parse any number of records from each row.

        `split_row` returns the key and the cells of each record in a row. An error from either callback becomes a
        `RowIssue`. Of records with the same key, the first is kept. `key_name` describes the key in messages.
        """
        feed: Feed[Record] = Feed(self.name, is_truncated=self._raw_table.is_truncated)
        records_by_key: dict[RecordKey, tuple[str, Record]] = {}
        exclusion_notes: dict[RowIssue, None] = {}  # An ordered set: one note for all variants of a product.
        record_count = 0
        for location, row_cells, shape_error in self._iter_checked_rows():
            if shape_error is ShapeError.TRUNCATED:
                feed.is_truncated = True
            try:
                keyed_cells = split_row(row_cells)
            except NearwearError as error:
                feed.rejected.append(RowIssue(location, shape_error.value if shape_error else str(error)))
                continue
            record_count += len(keyed_cells)
            if record_count > MAX_ROWS:  # One row can have many records.
                raise self._build_row_limit_error()
            if shape_error:
                feed.rejected.append(RowIssue(location, shape_error.value))
                feed.keys.update(key for key, _ in keyed_cells)
                continue
            for key, cells in keyed_cells:
                feed.keys.add(key)
                try:
                    if max(map(len, key)) > MAX_KEY_LENGTH:
                        raise RowError(f"Its {key_name} is longer than {MAX_KEY_LENGTH} characters.")
                    record = parse_record(cells)
                    first_location, first_record = records_by_key.setdefault(key, (location, record))
                    if first_record is not record and first_record != record:
                        raise RowError(f"It has the same {key_name} as {first_location}, which was kept.")
                except ExcludedRowError as error:
                    feed.excluded_ids.add(key[0])
                    exclusion_notes[RowIssue(normalize_text(error.external_id), str(error))] = None
                except NearwearError as error:
                    feed.rejected.append(RowIssue(location, str(error)))
        if self._raw_table.is_truncated:
            reason = "The file is cut off: everything after its last complete item is missing."
            feed.rejected.append(RowIssue(self.name, reason))
        feed.records = list(records_by_key.values())
        feed.notes = list(exclusion_notes)
        return feed

    def _iter_checked_rows(self) -> Iterator[tuple[str, Cells, ShapeError | None]]:
        """Yield each row's location, its cells, and its shape error if it has one."""
        repeated_indices = self._find_repeated_columns()
        has_nul = self._raw_table.has_nul
        header_width = len(self.header)
        previous_width = header_width
        rows = self.iter_raw_rows()
        next_row = next(rows, None)
        while next_row:
            number, values = next_row
            next_row = next(rows, None)
            width = len(values)
            shape_error = None
            if width > header_width and any(values[header_width:]):
                shape_error = ShapeError.EXTRA_CELLS
            elif next_row is None and self._raw_table.lacks_final_newline and width < previous_width:
                shape_error = ShapeError.TRUNCATED
            elif has_nul and any("\0" in value for value in values):
                shape_error = ShapeError.NUL
                values = [value.replace("\0", "") for value in values]  # So that a full import still sees its key.
            previous_width = width
            cells = {column: values[index] if index < width else "" for column, index in self.column_indices.items()}
            for column, indices in repeated_indices:
                cells[column] = "\n".join(values[index] for index in indices if index < width and values[index])
            yield f"{self._raw_table.row_label} {number}", cells, shape_error

    def _find_repeated_columns(self) -> list[tuple[str, list[int]]]:
        """Return each column whose header occurs several times, with its indices. Reject one that isn't repeatable."""
        indices_by_key = defaultdict(list)
        for index, header in enumerate(self.header):
            indices_by_key[normalize_header(header)].append(index)
        repeated_columns = []
        for column, index in self.column_indices.items():
            if len(indices := indices_by_key[normalize_header(self.header[index])]) > 1:
                if column not in self.schema.repeatable:
                    raise FeedError(f"{self.name} has two columns named {self.header[index]}. Remove or rename one.")
                repeated_columns.append((column, indices))
        return repeated_columns

    def _check_row_count(self) -> None:
        """Reject an oversized file before millions of rows are parsed into memory."""
        if self._raw_table.estimated_row_count <= MAX_ROWS:
            return
        if next(islice(self._raw_table.iter_rows(), MAX_ROWS + 1, None), None):
            raise self._build_row_limit_error()

    def _build_row_limit_error(self) -> FeedError:
        return FeedError(f"{self.name} has more than {MAX_ROWS:,} rows. Split it into several files.")
