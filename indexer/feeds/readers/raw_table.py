"""The output of every container reader: rows of text cells, before the header is known."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

HEADER_SEARCH_ROWS = 30

RawRow = tuple[int, list[str]]
"""A row's number in the file, and its values. A plain tuple, because millions are created."""


@dataclass(frozen=True)
class RawTable:
    header_candidates: Sequence[RawRow]
    """The first rows, one of which should be the header."""
    iter_rows: Callable[[], Iterator[RawRow]]
    """Parses all rows again on each call, so that a large file is never in memory as cells."""
    row_label: str = "line"
    """The word for a row of this file in messages: line, row or item."""
    sheet_name: str = ""
    lacks_final_newline: bool = False
    has_nul: bool = False
    is_truncated: bool = False
    estimated_row_count: int = 0
    """A count of line breaks, which is cheap but may be too high."""
