"""Column schemas, and the matching of their columns to a file's headers."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple, Self
from unicodedata import normalize

from babel.numbers import is_currency

MAX_HEADER_LENGTH = 200
"""Longer headers are truncated before they are compared."""
METAFIELD_PREFIX = "(product.metafields."


class CurrencyHeader(NamedTuple):
    name: str
    currency: str


class UnmappedColumns(NamedTuple):
    """Columns that a file's header lacks, but that its values suggest it has under other headers."""

    required: Sequence[str] = ()
    expected: Sequence[str] = ()
    """The retailer may answer that the file has no such column."""


@lru_cache(maxsize=4096)
def normalize_header(header: str) -> str:
    """Return a comparison key that ignores case, spaces, punctuation and Google's `g:` prefix.

    Of a Shopify metafield's header only the key counts, because the name before it is translated.
    """
    truncated = header[max(header.find(METAFIELD_PREFIX), 0) :][:MAX_HEADER_LENGTH]
    return re.sub(r"^g:|[\W_]", "", normalize("NFC", truncated).casefold()) or truncated


@lru_cache(maxsize=4096)
def split_currency_suffix(header: str) -> CurrencyHeader:
    """Split `Price (EUR)` into `Price` and `EUR`. The currency is empty if the header has no such suffix."""
    match = re.fullmatch(r"(.*price)[\W_]+([a-z]{3})\W*", header[:MAX_HEADER_LENGTH], re.IGNORECASE)
    if match and is_currency(match[2].upper()):
        return CurrencyHeader(match[1], match[2].upper())
    return CurrencyHeader(header, "")


@dataclass(frozen=True)
class ColumnSchema:
    """The columns of a format. Column names appear in `--column`, in the API and in saved mappings."""

    aliases: Mapping[str, Sequence[str]]
    """Every column, with its alternative headers."""
    required: Sequence[Sequence[str]]
    """Groups of columns. A file needs at least one column of each group."""
    overrides: Mapping[str, str] = field(default_factory=dict)
    """Headers that the retailer chose, which replace a column's name and aliases. An empty one ignores the column."""
    repeatable: Collection[str] = ()
    """Columns whose header may occur several times. Their cells are joined with line breaks."""

    def apply_overrides(self, overrides: Mapping[str, str]) -> Self:
        """Return a copy that uses the headers in `overrides`, and requires each that isn't empty."""
        overridden = [[column] for column, header in overrides.items() if header]
        return replace(self, required=[*self.required, *overridden], overrides=overrides)

    def remove_overrides(self) -> Self:
        return replace(self, overrides={})

    def find_columns(self, header: Sequence[str]) -> dict[str, int]:
        """Return the index in `header` of each column that it has. A column's own name precedes its aliases."""
        # `Price (EUR)` matches `price` only if no other header reduces to the same key.
        suffixless_keys = [normalize_header(split_currency_suffix(cell).name) for cell in header]
        key_counts = Counter(suffixless_keys)
        index_by_key = {key: index for index, key in enumerate(suffixless_keys) if key and key_counts[key] == 1}
        index_by_key |= {normalize_header(cell): index for index, cell in enumerate(header) if cell}

        column_indices = {}
        for column, aliases in self.aliases.items():
            names = [self.overrides[column]] if column in self.overrides else [column, *aliases]
            for key in map(normalize_header, names):
                if key in index_by_key:
                    column_indices[column] = index_by_key[key]
                    break
        return column_indices

    def find_missing_columns(self, header: Sequence[str]) -> list[str]:
        """Return each required group that `header` lacks, formatted like `availability or quantity`."""
        present_columns = self.find_columns(header).keys()
        return [" or ".join(group) for group in self.required if present_columns.isdisjoint(group)]
