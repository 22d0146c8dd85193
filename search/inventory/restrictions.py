"""The stores of the implicit offers that hold at only some of their retailer's stores.

Such an offer holds at the stores that no full list covers for its variant, except those at which the variant has a
row. With a retailer's stores sorted by `last_full_list`, the former are a prefix, which many variants share: a store
group. The latter are listed per variant. Every operation is linear in the groups and those lists.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from models.arrays import FloatArray, IntArray, Mask, concatenate_ranges, repeat_group_indices
from search.catalogue.column_packing import PAIR_RADIX
from search.catalogue.tables import Store
from search.inventory.tables import MergedInventory

UNRESTRICTED = -1


class StoreRanking(NamedTuple):
    """The members of each store group that are in one query's range, nearest first."""

    member_ranks: IntArray
    """By member, its rank within its group. Members out of range have a rank above all others."""
    distances_km: FloatArray
    """By group and then by rank. Each group ends with an infinite distance."""
    group_starts: IntArray


class RestrictionTable:
    """A restriction is identified by its index in the inventory's `restrictions`."""

    def __init__(self, inventory: MergedInventory, stores: Collection[Store]) -> None:
        records = inventory.tables.restrictions
        store_ids = np.array([store.id for store in stores], int)
        store_keys = np.array([store.retailer_id * PAIR_RADIX + store.last_full_list for store in stores], int)
        store_order = store_keys.argsort()
        store_keys = store_keys[store_order]
        retailer_starts = store_keys.searchsorted(store_keys // PAIR_RADIX * PAIR_RADIX)
        self._store_positions = np.zeros(store_ids.max(initial=0) + 1, int)
        """By store id, its position among its retailer's sorted stores, and so in any group that contains it."""
        self._store_positions[store_ids[store_order]] = np.arange(len(store_ids)) - retailer_starts

        retailer_ids = inventory.retailer_ids.repeat(np.diff(inventory.offsets.restrictions))
        prefix_ends = store_keys.searchsorted(retailer_ids * PAIR_RADIX + records["first_full_list"])
        group_ends = np.flatnonzero(np.bincount(prefix_ends))
        self._group_indices = group_ends.searchsorted(prefix_ends)
        self._group_sizes = group_ends - retailer_starts[group_ends - 1]
        self._member_starts = self._group_sizes.cumsum() - self._group_sizes
        self._member_groups = repeat_group_indices(self._group_sizes)
        member_positions = concatenate_ranges(group_ends - self._group_sizes, self._group_sizes)
        self._member_store_ids = store_ids[store_order][member_positions]

        self._excluded_store_ids = inventory.tables.excluded_store_ids
        self._excluded_counts = records["excluded_store_count"].astype(int)
        self._excluded_starts = self._excluded_counts.cumsum() - self._excluded_counts
        # Larger ids are clipped to the extra last element.
        self._indices_by_variant_id = np.full(records["variant_id"].max(initial=0) + 2, UNRESTRICTED, np.int32)
        self._indices_by_variant_id[records["variant_id"]] = np.arange(len(records))

    def __len__(self) -> int:
        return len(self._group_indices)

    def find_restricted_offers(self, outlet_ids: IntArray, variant_ids: IntArray) -> tuple[IntArray, IntArray]:
        """Return the indices of the restricted offers among these, and the restriction of each."""
        (offer_indices,) = (outlet_ids < 0).nonzero()
        restrictions = self._indices_by_variant_id.take(variant_ids[offer_indices], mode="clip")
        is_restricted = restrictions != UNRESTRICTED
        return offer_indices[is_restricted], restrictions[is_restricted]

    def rank_stores(self, outlet_distances_km: FloatArray) -> StoreRanking:
        member_distances_km = outlet_distances_km.take(self._member_store_ids)
        members = np.flatnonzero(member_distances_km < np.inf)
        members = members[np.lexsort((member_distances_km[members], self._member_groups[members]))]
        groups = self._member_groups[members]
        slots = np.arange(len(members)) + groups
        group_lengths = np.bincount(groups, minlength=len(self._group_sizes)) + 1
        group_starts = group_lengths.cumsum() - group_lengths

        distances_km = np.full(group_lengths.sum(), np.inf)
        distances_km[slots] = member_distances_km[members]
        member_ranks = np.full(len(member_distances_km), len(self._store_positions))
        member_ranks[members] = slots - group_starts[groups]
        return StoreRanking(member_ranks, distances_km, group_starts)

    def compute_distances_km(self, restrictions: IntArray, ranking: StoreRanking) -> FloatArray:
        """Return each restriction's distance to its nearest store, or infinity if none is in range."""
        groups = self._group_indices[restrictions]
        counts = self._excluded_counts[restrictions]
        owners, positions = self._list_excluded_positions(restrictions)
        excluded_ranks = ranking.member_ranks[self._member_starts[groups][owners] + positions]

        # With n stores excluded, the lowest remaining rank is at most n, so n + 1 flags are enough to find it.
        flag_starts = (counts + 1).cumsum() - counts - 1
        is_remaining = np.ones(len(counts) + len(owners), bool)
        is_remaining[(flag_starts[owners] + excluded_ranks)[excluded_ranks < counts[owners]]] = False
        (remaining,) = is_remaining.nonzero()
        lowest_ranks = remaining[remaining.searchsorted(flag_starts)] - flag_starts
        return ranking.distances_km[ranking.group_starts[groups] + lowest_ranks]

    def list_stores(self, restrictions: IntArray) -> IntArray:
        """Return the ids of the stores that any of `restrictions` admits. All must be of one retailer."""
        groups = self._group_indices[restrictions]
        group_sizes = self._group_sizes[groups]
        member_counts = len(restrictions) - np.bincount(group_sizes).cumsum()[:-1]
        _, excluded_positions = self._list_excluded_positions(restrictions)
        (positions,) = (member_counts - np.bincount(excluded_positions, minlength=len(member_counts))).nonzero()
        return self._member_store_ids[self._member_starts[groups[group_sizes.argmax()]] + positions]

    def match_stores(self, restrictions: IntArray, store_ids: IntArray) -> Mask:
        """Return whether each restriction admits the corresponding store, which must be its retailer's."""
        distinct_restrictions, inverse = np.unique(restrictions, return_inverse=True)
        owners, excluded_positions = self._list_excluded_positions(distinct_restrictions)
        positions = self._store_positions[store_ids]
        is_excluded = np.isin(inverse * PAIR_RADIX + positions, owners * PAIR_RADIX + excluded_positions)
        return ~is_excluded & (positions < self._group_sizes[self._group_indices[restrictions]])

    def _list_excluded_positions(self, restrictions: IntArray) -> tuple[IntArray, IntArray]:
        """Return, for each store that one of `restrictions` excludes, an index into the latter and its position."""
        counts = self._excluded_counts[restrictions]
        store_ids = self._excluded_store_ids[concatenate_ranges(self._excluded_starts[restrictions], counts)]
        return repeat_group_indices(counts), self._store_positions[store_ids]
