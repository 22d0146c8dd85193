"""Looks up the offers of colourways, and resolves their availability and price."""

from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from models.arrays import Array, FloatArray, IntArray, Mask, concatenate_ranges, repeat_group_indices
from search.catalogue.availability import OUT_OF_STOCK_RANK
from search.inventory.availability import clear_unknown_confirmations, expire_ranks
from search.inventory.currencies import CurrencyTable
from search.inventory.outlets import OutletTable
from search.inventory.prices import ResolvedPrices, can_match_currencies
from search.inventory.restrictions import RestrictionTable
from search.inventory.sizes import SizeTable
from search.inventory.tables import MergedInventory


class OfferBatch(NamedTuple):
    """Offers as parallel arrays, grouped by colourway."""

    records: Array
    terms_indices: IntArray
    """Indices into the terms of all retailers."""
    colourway_indices: IntArray
    """Indices into the colourway ids that were looked up."""
    distances_km: FloatArray

    def filter_by_mask(self, mask: Mask) -> "OfferBatch":
        (indices,) = mask.nonzero()
        return OfferBatch._make(column.take(indices) for column in self)


class ResolvedOffers(NamedTuple):
    """Offers as parallel arrays, with their availability and price at one time."""

    colourway_indices: IntArray
    outlet_ids: IntArray
    variant_ids: IntArray
    availability_ranks: IntArray
    confirmed_at: IntArray
    prices: ResolvedPrices


class OfferTable:
    """The offers of all retailers, indexed by colourway id. Timestamps are Unix seconds."""

    def __init__(self, inventory: MergedInventory, outlets: OutletTable, max_stock_age: timedelta) -> None:
        self.outlets = outlets
        self.restrictions = RestrictionTable(inventory, outlets.stores.values())
        self.sizes = SizeTable(inventory)
        self.currencies = CurrencyTable(inventory)
        self._offers = inventory.tables.offers
        self._terms = inventory.tables.terms
        self._terms_offsets = inventory.offsets.terms
        self._max_stock_age_seconds = max_stock_age.total_seconds()
        # Contiguous copies of the fields that filters read most.
        size_offsets = inventory.offsets.sizes[:-1].repeat(np.diff(self._terms_offsets))
        self._size_indices = self._terms["size_index"] + size_offsets
        self._availability_ranks = self._terms["availability_rank"].astype(np.uint8)
        self._stale_ranks = self._terms["stale_rank"].astype(np.uint8)
        self.has_expiring_offers = OUT_OF_STOCK_RANK in self._stale_ranks
        """Whether any offer is out of stock once it is stale."""

        colourway_ids = inventory.tables.colourways["id"]
        offer_counts = inventory.tables.colourways["offer_count"]
        offer_starts = offer_counts.cumsum() - offer_counts
        terms_offsets = self._terms_offsets[:-1].repeat(np.diff(inventory.offsets.colourways))
        # One row per colourway id. Larger ids are clipped to the extra last row, which has no offers.
        self._colourway_lookup = np.zeros((colourway_ids.max(initial=0) + 2, 3), np.int32)
        self._colourway_lookup[colourway_ids] = np.column_stack([offer_starts, offer_counts, terms_offsets])

    def get_stale_cutoff(self, timestamp: float) -> float:
        """Return the time before which a stock confirmation is stale at `timestamp`."""
        return timestamp - self._max_stock_age_seconds

    def find_retailers(self, size_mask: Mask | None, currencies: Collection[str | None]) -> Mask:
        """Return, by retailer index, whether a retailer has an offer in a selected size and one of `currencies`.

        A missing `size_mask` and empty `currencies` select everything.
        """
        matches = np.full(len(self._terms), True) if size_mask is None else size_mask.take(self._size_indices)
        if currencies:
            matches &= can_match_currencies(currencies, self._terms["list_price"], self._terms["store_price"])
        return np.diff(np.flatnonzero(matches).searchsorted(self._terms_offsets)) > 0

    def look_up_offers(self, colourway_ids: IntArray, outlet_distances_km: FloatArray) -> OfferBatch:
        """Return all offers of these colourways. An implicit one gets its retailer's distance, even if restricted."""
        offer_starts, offer_counts, terms_offsets = self._colourway_lookup.take(colourway_ids, 0, mode="clip").T
        records = self._offers.take(concatenate_ranges(offer_starts, offer_counts))
        colourway_indices = repeat_group_indices(offer_counts)
        return OfferBatch(
            records=records,
            terms_indices=records["terms_index"] + terms_offsets[colourway_indices],
            colourway_indices=colourway_indices,
            distances_km=outlet_distances_km.take(records["outlet_id"]),
        )

    def get_size_indices(self, batch: OfferBatch) -> IntArray:
        """Return each offer's index in the inventory's `sizes`."""
        return self._size_indices.take(batch.terms_indices)

    def resolve_offers(self, batch: OfferBatch, timestamp: float) -> ResolvedOffers:
        reported_ranks = self._availability_ranks.take(batch.terms_indices)
        return ResolvedOffers(
            colourway_indices=batch.colourway_indices,
            outlet_ids=batch.records["outlet_id"],
            variant_ids=batch.records["variant_id"],
            availability_ranks=self.resolve_availability_ranks(batch, timestamp),
            confirmed_at=clear_unknown_confirmations(reported_ranks, batch.records["confirmed_at"]),
            prices=self.resolve_prices(batch, timestamp),
        )

    def resolve_availability_ranks(self, batch: OfferBatch, timestamp: float) -> IntArray:
        reported_ranks = self._availability_ranks.take(batch.terms_indices)
        stale_ranks = self._stale_ranks.take(batch.terms_indices)
        return expire_ranks(
            reported_ranks, stale_ranks, batch.records["confirmed_at"], self.get_stale_cutoff(timestamp)
        )

    def resolve_prices(self, batch: OfferBatch, timestamp: float) -> ResolvedPrices:
        terms = self._terms.take(batch.terms_indices)
        return ResolvedPrices(terms["list_price"], terms["store_price"], timestamp)
