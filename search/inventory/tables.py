"""The inventory's record types, and its tables for one retailer or for all of them.

The byte layout of these records is the format of the inventory cache file: see `cache.MANIFEST_KEY`.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, Self, TypeVar

import numpy as np

from models.arrays import Array, IntArray
from search.inventory.prices import PRICE_RECORD_LENGTH

ValueT = TypeVar("ValueT", bound=Hashable)

OFFER_DTYPE = np.dtype([("outlet_id", "i4"), ("variant_id", "i4"), ("confirmed_at", "u4"), ("terms_index", "i4")])
"""A variant at an outlet. `confirmed_at` is in Unix seconds, and 0 for an implicit offer."""

RESTRICTION_DTYPE = np.dtype([("variant_id", "i4"), ("first_full_list", "i4"), ("excluded_store_count", "i4")])
"""Limits a variant's implicit offer to some of its retailer's stores: see `restrictions`."""

TERMS_DTYPE = np.dtype(
    [
        ("size_index", "u4"),
        ("availability_rank", "u2"),
        ("stale_rank", "u2"),
        ("list_price", "f8", (PRICE_RECORD_LENGTH,)),
        ("store_price", "f8", (PRICE_RECORD_LENGTH,)),
    ]
)
"""An offer's terms. Many offers share the same ones, so they are dictionary-encoded."""

COLOURWAY_DTYPE = np.dtype([("id", "i4"), ("offer_count", "i4")])
"""Offers are grouped by colourway, in the order of these records."""

SUMMARY_DTYPE = np.dtype(
    [("size_bits", "u4"), ("in_stock_at", "u4"), ("offered_at", "u4"), ("min_price", "f4"), ("max_price", "f4")]
)
"""A conservative summary of a colourway's offers, by which a filter rejects most colourways without reading them.

It holds a Bloom filter of their sizes, the latest in-stock confirmation, and their price range with or without a sale.
Once `offered_at` is stale, all of the offers are out of stock.
"""
NEVER_EXPIRES = np.iinfo(np.uint32).max

LISTING_DTYPE = np.dtype(
    [
        ("entry_key", "i8"),
        ("colourway_id", "i4"),
        ("product_id", "i4"),
        ("colour_index", "i4"),
        ("region", "u2"),
        ("department_code", "u1"),
        ("category_code", "u1"),
        ("summary", SUMMARY_DTYPE),
    ]
)
"""One image of one colourway. A retailer's listings are sorted by key, whatever order the database returns.

The region and the two codes are those that the feed states, or 0.
"""

CURRENCY_COUNT_DTYPE = np.dtype([("outlet_id", "i4"), ("currency_id", "u4"), ("offer_count", "i4")])
"""The number of an outlet's offers that have a price in one currency."""


class InventoryTables(NamedTuple):
    """A `terms_index`, `size_index` or `colour_index` is relative to its own retailer's tables."""

    offers: Array
    terms: Array
    colourways: Array
    listings: Array
    restrictions: Array
    excluded_store_ids: Array
    """In the order of `restrictions`."""
    currency_counts: Array
    sizes: Array
    """The retailer's distinct sizes, as objects: lists of the fields of a `SizeRecord`."""
    colourway_names: Array
    """The retailer's colourway names, as objects: see `ListingColumns`."""


EMPTY_TABLES = InventoryTables(
    offers=np.zeros(0, OFFER_DTYPE),
    terms=np.zeros(0, TERMS_DTYPE),
    colourways=np.zeros(0, COLOURWAY_DTYPE),
    listings=np.zeros(0, LISTING_DTYPE),
    restrictions=np.zeros(0, RESTRICTION_DTYPE),
    excluded_store_ids=np.zeros(0, np.int32),
    currency_counts=np.zeros(0, CURRENCY_COUNT_DTYPE),
    sizes=np.zeros(0, object),
    colourway_names=np.zeros(0, object),
)


class RetailerVersion(NamedTuple):
    retailer_id: int
    inventory_version: int


class MergedInventory:
    """The tables of many retailers, concatenated.

    `offsets` holds, for each table, where each retailer's part starts and then the table's length. `by_retailer`
    holds views of those parts.
    """

    def __init__(
        self, versions: Sequence[RetailerVersion], tables: InventoryTables, lengths: Sequence[Sequence[int]]
    ) -> None:
        """`lengths[i][j]` is the length of retailer i's part of table j."""
        bounds = np.cumsum([[0] * len(tables), *lengths], axis=0)
        self.tables = tables
        self.retailer_ids = np.array([version.retailer_id for version in versions], int)
        self.offsets = InventoryTables._make(bounds.T)
        self.by_retailer: dict[RetailerVersion, InventoryTables] = {}
        for version, starts, ends in zip(versions, bounds[:-1].tolist(), bounds[1:].tolist(), strict=True):
            views = (table[start:end] for table, start, end in zip(tables, starts, ends, strict=True))
            self.by_retailer[version] = InventoryTables._make(views)

    @classmethod
    def from_retailers(cls, by_retailer: Mapping[RetailerVersion, InventoryTables]) -> Self:
        parts_by_table = zip(EMPTY_TABLES, *by_retailer.values(), strict=True)
        tables = InventoryTables._make(map(_concatenate_records, parts_by_table))
        return cls(list(by_retailer), tables, [list(map(len, part)) for part in by_retailer.values()])


def dictionary_encode(values: Iterable[ValueT]) -> tuple[list[ValueT], IntArray]:
    """Return the distinct values, and the index of each value among them."""
    ids_by_value: dict[ValueT, int] = {}
    value_ids = np.array([ids_by_value.setdefault(value, len(ids_by_value)) for value in values], int)
    return list(ids_by_value), value_ids


def _concatenate_records(parts: Sequence[Array]) -> Array:
    dtype = parts[0].dtype
    if not dtype.names:
        return np.concatenate(parts)
    # As bytes, since NumPy would copy a structured array one field at a time.
    return np.concatenate([part.view(np.uint8) for part in parts]).view(dtype)
