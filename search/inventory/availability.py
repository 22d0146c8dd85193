"""The vectorized form of `search.catalogue.availability.resolve_availability`, against which it is tested.

Availabilities are ranks in `AVAILABILITY_ORDER`, and times are Unix seconds. The part of the rule that depends on the
catalogue is applied at load time, and `expire_ranks` applies the part that depends on the clock.

A row of the offer table is a reported offer. One implicit offer stands for all the stores at which a variant has no
row and is still `unknown`, so that nothing grows with variants × stores.
"""

from typing import NamedTuple

import numpy as np

from models.arrays import IntArray, Mask
from search.catalogue.availability import MAX_IN_STOCK_RANK, OUT_OF_STOCK_RANK, UNKNOWN_RANK
from search.inventory.columns import NO_FULL_LIST, OfferColumns, StoreColumns, VariantColumns, find_indices

NEVER_CONFIRMED = 0


class ImplicitOffers(NamedTuple):
    """The implicit offers of one retailer."""

    variant_indices: IntArray
    restricted_variant_indices: IntArray
    """The variants whose implicit offer holds at only some of the retailer's stores, in ascending order."""
    excluded_store_counts: IntArray
    """For each restricted variant, the number of stores at which it has a row and that no full list covers."""
    excluded_store_ids: IntArray
    """Those stores, concatenated."""


def select_reported_offers(offers: OfferColumns) -> Mask:
    """Return the reported offers that are not out of stock, at least while they are fresh."""
    return (offers.variant_indices >= 0) & (offers.ranks != OUT_OF_STOCK_RANK)


def select_implicit_offers(variants: VariantColumns, offers: OfferColumns, stores: StoreColumns) -> ImplicitOffers:
    """Find the variants that are `unknown` at some store without having a row there."""
    uncovered_store_counts = np.sort(stores.last_full_lists).searchsorted(variants.first_full_lists)
    uncovered_store_counts[variants.sold_out] = 0

    # A withdrawn variant or store is found at -1, which selects the appended element.
    rows = np.flatnonzero(np.append(uncovered_store_counts, 0)[offers.variant_indices])
    last_full_lists = np.append(stores.last_full_lists, NO_FULL_LIST)[find_indices(stores.ids, offers.store_ids[rows])]
    rows = rows[last_full_lists < variants.first_full_lists[offers.variant_indices[rows]]]
    excluded_store_counts = np.bincount(offers.variant_indices[rows], minlength=len(variants.ids))

    store_counts = uncovered_store_counts - excluded_store_counts
    is_restricted = (store_counts > 0) & (store_counts < len(stores.ids))
    rows = rows[is_restricted[offers.variant_indices[rows]]]
    rows = rows[np.lexsort((offers.store_ids[rows], offers.variant_indices[rows]))]
    return ImplicitOffers(
        variant_indices=np.flatnonzero(store_counts if len(stores.ids) else _select_without_stores(variants, offers)),
        restricted_variant_indices=np.flatnonzero(is_restricted),
        excluded_store_counts=excluded_store_counts[is_restricted],
        excluded_store_ids=offers.store_ids[rows],
    )


def _select_without_stores(variants: VariantColumns, offers: OfferColumns) -> Mask:
    """Return the variants that a retailer with no open store offers: those that were never tied to a store's stock."""
    has_rows = np.isin(np.arange(len(variants.ids)), offers.variant_indices)
    return ~variants.sold_out & ~has_rows & (variants.first_full_lists == NO_FULL_LIST)


def clear_unknown_confirmations(ranks: IntArray, confirmed_at: IntArray) -> IntArray:
    """Return `confirmed_at` with `NEVER_CONFIRMED` for unknown offers, whose time is only that of writing the row."""
    return np.where(ranks == UNKNOWN_RANK, NEVER_CONFIRMED, confirmed_at)


def compute_stale_ranks(sold_out: Mask) -> IntArray:
    """Return the rank that an offer has once it is stale, by its variant's sold-out flag."""
    return np.where(sold_out, OUT_OF_STOCK_RANK, UNKNOWN_RANK)


def expire_ranks(ranks: IntArray, stale_ranks: IntArray, confirmed_at: IntArray, stale_before: float) -> IntArray:
    """Return `ranks`, with `stale_ranks` for the offers that were last confirmed before `stale_before`."""
    return np.where(confirmed_at < stale_before, stale_ranks, ranks)


def is_in_stock(ranks: IntArray) -> Mask:
    return ranks <= MAX_IN_STOCK_RANK
