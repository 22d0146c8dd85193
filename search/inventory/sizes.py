"""The sizes that retailers use, and one query's size filter over them."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple
from zlib import crc32

import numpy as np

from models.arrays import IntArray, Mask, repeat_group_indices
from models.taxonomy import Region
from search.inventory.tables import MergedInventory, dictionary_encode
from search.sizes import Size, get_size_sort_key, list_size_choices, parse_size, split_size_list

SIZE_FILTER_BITS = 32
MAX_CACHED_MATCHES = 128
MAX_CACHED_LABEL_LISTS = 4096

SizeLabels = tuple[str, ...]


class SizeRecord(NamedTuple):
    """A variant's size as it is stored. It is parsed only for a search, so the cache doesn't depend on the parser."""

    label: str | None
    system: str | None
    region: int
    """The product's stated `Region`, or 0."""

    def parse(self) -> Size:
        return _parse_for_region(self.label, self.system, self.region)

    def matches(self, requested_label: str) -> bool:
        return self.parse().matches(_parse_for_region(requested_label, None, self.region))


class SizeFilter(NamedTuple):
    """One requested size, resolved against the inventory for one query garment."""

    label: str
    record_mask: Mask
    """By index in the inventory's `sizes`, whether the size matches."""
    retailer_bits: IntArray
    """By retailer index, the bits of its matching sizes in a summary's `size_bits`."""
    exempt_regions: Mask
    """By `Region`, whether its listings pass in any size."""


class SizeTable:
    def __init__(self, inventory: MergedInventory) -> None:
        self._records = inventory.tables.sizes
        self._record_counts = np.diff(inventory.offsets.sizes)
        self._matches_by_label: dict[str, tuple[Mask, IntArray]] = {}

    def create_filter(self, label: str, garment_region: Region | None) -> SizeFilter:
        """Return the filter for a search for a garment of `garment_region`, which is None if it is unknown.

        If the size applies to that garment, every result must come in it. Otherwise the regions to which it doesn't
        apply are exempt, so that under M a search for shoes finds shoes, and still no dress that lacks M.
        """
        if (matches := self._matches_by_label.get(label)) is None:
            if len(self._matches_by_label) >= MAX_CACHED_MATCHES:
                self._matches_by_label = {}
            matches = self._matches_by_label[label] = self._match_label(label)
        if garment_region and _is_applicable(label, garment_region):
            return SizeFilter(label, *matches, exempt_regions=np.zeros(len(Region), bool))
        return SizeFilter(label, *matches, np.array([not _is_applicable(label, region) for region in Region]))

    def get_records(self, record_indices: IntArray) -> set[SizeRecord]:
        return set(map(SizeRecord._make, self._records[np.unique(record_indices)]))

    def _match_label(self, label: str) -> tuple[Mask, IntArray]:
        records, record_ids = self._distinct_records
        is_match = np.array([record.matches(label) for record in records], bool)
        bits = compute_size_bits(record.label for record in records) * is_match
        retailer_bits = np.zeros(len(self._record_counts), np.uint32)
        np.bitwise_or.at(retailer_bits, repeat_group_indices(self._record_counts), bits[record_ids])
        return is_match[record_ids], retailer_bits

    @cached_property
    def _distinct_records(self) -> tuple[list[SizeRecord], IntArray]:
        return dictionary_encode(map(SizeRecord._make, self._records))


@lru_cache(maxsize=MAX_CACHED_LABEL_LISTS)
def list_size_labels(record: SizeRecord, requested_label: str | None = None) -> SizeLabels:
    """Return the retailer's label for each size that `record` lists: only those that match, if any does."""
    labels = tuple(split_size_list(record.label or ""))
    if not requested_label:
        return labels
    return tuple(label for label in labels if record._replace(label=label).matches(requested_label)) or labels


@lru_cache(maxsize=MAX_CACHED_MATCHES)
def list_filter_choices(records: frozenset[SizeRecord]) -> SizeLabels:
    """Return the values that a size filter offers for `records`."""
    return tuple(list_size_choices(record.parse() for record in sorted(records, key=str)))


@lru_cache(maxsize=MAX_CACHED_LABEL_LISTS)
def merge_size_labels(variant_labels: tuple[SizeLabels, ...]) -> SizeLabels:
    """Return the distinct labels of several variants, from small to large."""
    return tuple(sorted(dict.fromkeys(chain.from_iterable(variant_labels)), key=get_size_sort_key))


def compute_size_bits(labels: Iterable[str | None]) -> IntArray:
    """Return each label's bit in a summary's `size_bits`, which is the same in every process."""
    hashes = (crc32((label or "").encode(errors="replace")) for label in labels)
    return np.array([1 << label_hash % SIZE_FILTER_BITS for label_hash in hashes], np.uint32)


def _is_applicable(label: str, region: Region) -> bool:
    # On a dress, `32/34` may be a double size. On shoes, it is far more likely to be the shopper's jeans.
    return parse_size(label, None, region if region.is_clothing else None).applies_to(region)


def _parse_for_region(label: str | None, system: str | None, region: int) -> Size:
    return parse_size(label, system, Region(region) if region else None)
