"""Bulk transfer of SQL columns into NumPy arrays.

The database aggregates each column into one string, which is many times faster than fetching a million rows.
Columns that are packed by the same query have their elements in the same order.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sqlalchemy import BigInteger, ColumnElement, String, cast, func

from models.arrays import IntArray

PAIR_RADIX = 2**32
HASH_PREFIX_DIGITS = 14
_HASH_PREFIX_BYTES = HASH_PREFIX_DIGITS // 2
_INT64_BYTES = 8


def pack_integers(column: Any) -> ColumnElement[str]:
    """Aggregate a non-null integer column into a space-separated string."""
    return func.aggregate_strings(cast(cast(column, BigInteger), String), " ")


def unpack_integers(texts: Iterable[str | None]) -> IntArray:
    """Parse and concatenate `pack_integers` results into an int64 array. None is the aggregate of no rows."""
    return np.fromstring(" ".join(filter(None, texts)), np.int64, sep=" ")


def pack_pair(high: Any, low: Any) -> ColumnElement[int]:
    """Combine two 32-bit columns into one for `pack_integers`, whose cost is mostly integer-to-text conversion."""
    return cast(high, BigInteger) * PAIR_RADIX + cast(low, BigInteger)


def unpack_pairs(texts: Iterable[str | None]) -> tuple[IntArray, IntArray]:
    """Parse `pack_integers(pack_pair(high, low))` results into the int64 arrays `high` and `low`."""
    return np.divmod(unpack_integers(texts), PAIR_RADIX)


def pack_hash_prefixes(column: Any) -> ColumnElement[str]:
    """Aggregate the first `HASH_PREFIX_DIGITS` digits of a hexadecimal column into one string."""
    return func.aggregate_strings(func.substr(column, 1, HASH_PREFIX_DIGITS), "")


def unpack_hash_prefixes(texts: Iterable[str | None]) -> IntArray:
    """Parse and concatenate `pack_hash_prefixes` results into an int64 array of the prefixes' values."""
    packed_bytes = bytes.fromhex("".join(filter(None, texts)))
    prefix_bytes = np.frombuffer(packed_bytes, np.uint8).reshape(-1, _HASH_PREFIX_BYTES)
    padded_bytes = np.zeros((len(prefix_bytes), _INT64_BYTES), np.uint8)
    padded_bytes[:, -_HASH_PREFIX_BYTES:] = prefix_bytes
    return padded_bytes.view(">i8")[:, 0].astype(np.int64)
