"""Aggregates the offers of a colourway's variants into one offer per store."""

from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from models.arrays import IntArray, concatenate_ranges, repeat_group_indices
from search.catalogue.availability import AVAILABILITY_ORDER
from search.catalogue.tables import Availability
from search.inventory.availability import is_in_stock
from search.inventory.offers import ResolvedOffers
from search.inventory.prices import Price
from search.inventory.restrictions import RestrictionTable

STORE_ID_BITS = 32
ALL_STORES = 0
"""Stands for the store id of an implicit offer in a lookup key."""


class StoreOffer(NamedTuple):
    """One colourway at one store."""

    availability: Availability
    variant_ids: list[int]
    price: Price
    """The lowest among the variants."""
    confirmed_at: datetime | None
    """The oldest confirmation among the variants. None if the store never reported their stock."""


class ColourwayOffers(NamedTuple):
    """The offers of one colourway that pass a query's filters."""

    representative_variant_id: int
    """The first variant that a listed store offers. Its title and link represent the colourway."""
    fallback_price: Price
    """For a retailer without stores."""
    store_offers: dict[int, StoreOffer]
    """By store id, nearest first."""
    store_count: int
    """Includes the stores beyond the limit on `store_offers`."""


def join_offers_to_stores(
    offers: ResolvedOffers, colourway_indices: IntArray, store_ids: IntArray, restrictions: RestrictionTable
) -> tuple[IntArray, IntArray]:
    """Join each pair of a colourway index and a store id to the offers that hold there, reported or implicit.

    Return the offer index and the pair index of each match, in the order of the pairs.
    """
    offer_keys = offers.colourway_indices << STORE_ID_BITS | offers.outlet_ids.clip(ALL_STORES)
    order = offer_keys.argsort()
    sorted_keys = offer_keys[order]
    target_stores = np.column_stack([store_ids, np.full_like(colourway_indices, ALL_STORES)])
    target_keys = colourway_indices[:, None] << STORE_ID_BITS | target_stores
    starts = np.searchsorted(sorted_keys, target_keys, "left")
    counts = np.searchsorted(sorted_keys, target_keys, "right") - starts
    offer_indices = order[concatenate_ranges(starts.ravel(), counts.ravel())]
    pair_indices = repeat_group_indices(counts.sum(1))
    if not restrictions:
        return offer_indices, pair_indices

    matches, restriction_indices = restrictions.find_restricted_offers(
        offers.outlet_ids[offer_indices], offers.variant_ids[offer_indices]
    )
    rejected = matches[~restrictions.match_stores(restriction_indices, store_ids[pair_indices[matches]])]
    return np.delete(offer_indices, rejected), np.delete(pair_indices, rejected)


def aggregate_store_offers(offers: ResolvedOffers, offer_indices: IntArray, pair_indices: IntArray) -> list[StoreOffer]:
    """Return a `StoreOffer` for each pair of `join_offers_to_stores`. Each pair must have an offer."""
    # Keep the variants in stock, or else those of the best rank: a size on display mustn't be listed as in stock.
    ranks = offers.availability_ranks[offer_indices]
    best_ranks = np.minimum.reduceat(ranks, _find_group_starts(pair_indices))
    is_included = (ranks == best_ranks[pair_indices]) | is_in_stock(ranks)
    offer_indices = offer_indices[is_included]
    pair_indices = pair_indices[is_included]
    pair_starts = _find_group_starts(pair_indices)

    variant_ids = offers.variant_ids[offer_indices]
    sorted_variant_ids = variant_ids[np.lexsort((variant_ids, pair_indices))].tolist()
    price_order = np.lexsort((variant_ids, offers.prices.amounts[offer_indices], pair_indices))
    lowest_prices = offers.prices.get_prices(offer_indices[price_order][pair_starts])
    timestamps = np.minimum.reduceat(offers.confirmed_at[offer_indices], pair_starts).tolist()
    datetimes = {
        timestamp: datetime.fromtimestamp(timestamp, UTC) if timestamp else None for timestamp in set(timestamps)
    }
    spans = pairwise([*pair_starts.tolist(), len(offer_indices)])
    return [
        StoreOffer(AVAILABILITY_ORDER[rank], sorted_variant_ids[start:end], price, datetimes[timestamp])
        for rank, (start, end), price, timestamp in zip(
            best_ranks.tolist(), spans, lowest_prices, timestamps, strict=True
        )
    ]


def _find_group_starts(group_indices: IntArray) -> IntArray:
    return np.flatnonzero(np.diff(group_indices, prepend=-1))
