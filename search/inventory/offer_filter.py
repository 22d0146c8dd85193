"""Finds the offers of colourways that pass one query's filters, and the stores at which they hold."""

from collections.abc import Collection
from datetime import datetime
from functools import cached_property
from itertools import chain, islice

import numpy as np

from models.arrays import IntArray, Mask
from models.taxonomy import Region
from search.catalogue.availability import OUT_OF_STOCK_RANK
from search.inventory.aggregation import ColourwayOffers, aggregate_store_offers, join_offers_to_stores
from search.inventory.availability import is_in_stock
from search.inventory.offers import OfferBatch, OfferTable
from search.inventory.restrictions import StoreRanking
from search.inventory.sizes import SizeRecord
from search.query.parameters import SearchQuery


class OfferFilter:
    """One query's filters on stores and offers, at `timestamp`. All of them must hold for the same offer."""

    def __init__(
        self,
        offer_table: OfferTable,
        query: SearchQuery,
        timestamp: datetime,
        garment_region: Region | None = None,
        currencies: Collection[str | None] = (),
    ) -> None:
        """`garment_region` is the query garment's. `currencies` are those that a price filter is compared with."""
        self._offer_table = offer_table
        self._restrictions = offer_table.restrictions
        self._query = query
        self._timestamp = timestamp.timestamp()
        self._currencies = currencies
        self.size_filter = offer_table.sizes.create_filter(query.size, garment_region) if query.size else None
        self.outlet_distances_km = offer_table.outlets.compute_distances_km(query, timestamp)

    def find_eligible_retailers(self, *, ignore_size: bool = False) -> Mask:
        """Return, by retailer index, whether a retailer has any offer in the query's size and currency."""
        size_mask = self.size_filter.record_mask if self.size_filter and not ignore_size else None
        return self._offer_table.find_retailers(size_mask, self._currencies)

    def find_matching_offers(self, colourway_ids: IntArray, is_size_exempt: Mask | None = None) -> OfferBatch:
        """Return the matching offers of these colourways, each with the distance to its nearest store in range.

        `is_size_exempt` selects the colourways that pass in any size.
        """
        offer_table = self._offer_table
        batch = offer_table.look_up_offers(colourway_ids, self.outlet_distances_km)
        matches = batch.distances_km < np.inf
        if self.size_filter:
            has_size = self.size_filter.record_mask.take(offer_table.get_size_indices(batch))
            matches &= has_size if is_size_exempt is None else has_size | is_size_exempt.take(batch.colourway_indices)
        if self._query.in_stock:
            matches &= is_in_stock(offer_table.resolve_availability_ranks(batch, self._timestamp))
        elif offer_table.has_expiring_offers:
            matches &= offer_table.resolve_availability_ranks(batch, self._timestamp) != OUT_OF_STOCK_RANK
        batch = batch.filter_by_mask(matches)
        if self._query.has_price_filter:  # After the others, since it is more expensive.
            prices = offer_table.resolve_prices(batch, self._timestamp)
            batch = batch.filter_by_mask(prices.match_price_range(*self._query.price_range, self._currencies))
        return self._apply_restrictions(batch)

    def find_sizes(self, colourway_ids: IntArray) -> set[SizeRecord]:
        """Return the sizes in which these colourways pass every filter but the size filter."""
        batch = self.find_matching_offers(colourway_ids, is_size_exempt=np.full(len(colourway_ids), True))
        return self._offer_table.sizes.get_records(self._offer_table.get_size_indices(batch))

    def find_stores(self, batch: OfferBatch) -> dict[int, list[int]]:
        """Return, by colourway index, the ids of the stores at which its offers in `batch` hold, nearest first."""
        return {index: self._list_stores(batch, span) for index, span in _find_spans(batch).items()}

    def collect_offers(
        self, batch: OfferBatch, max_stores: int, store_id: int | None = None
    ) -> dict[int, ColourwayOffers]:
        """Return, by colourway index, its offers in `batch` at the nearest `max_stores` stores, or at `store_id`."""
        offers = self._offer_table.resolve_offers(batch, self._timestamp)
        spans = _find_spans(batch)
        all_stores = {index: self._list_stores(batch, span) for index, span in spans.items()}
        returned_stores = {index: all_stores[index][:max_stores] if store_id is None else [store_id] for index in spans}

        pair_colourway_indices = np.array([index for index, stores in returned_stores.items() for _ in stores], int)
        pair_store_ids = np.array(list(chain.from_iterable(returned_stores.values())), int)
        offer_indices, pair_indices = join_offers_to_stores(
            offers, pair_colourway_indices, pair_store_ids, self._restrictions
        )
        store_offers = iter(aggregate_store_offers(offers, offer_indices, pair_indices))
        is_returned = np.zeros(len(offers.variant_ids), bool)
        is_returned[offer_indices] = True

        offers_by_colourway = {}
        for index, span in spans.items():
            store_ids = returned_stores[index]
            variant_ids = offers.variant_ids[span]
            implicit_offer_indices = span.start + np.flatnonzero(offers.outlet_ids[span] < 0)
            offers_by_colourway[index] = ColourwayOffers(
                representative_variant_id=int((variant_ids[is_returned[span]] if store_ids else variant_ids).min()),
                fallback_price=offers.prices.get_lowest_price(implicit_offer_indices),
                store_offers=dict(zip(store_ids, islice(store_offers, len(store_ids)), strict=True)),
                store_count=len(all_stores[index]),
            )
        return offers_by_colourway

    def _apply_restrictions(self, batch: OfferBatch) -> OfferBatch:
        """Give each restricted offer the distance to its own nearest store, and drop it if none is in range."""
        if not (self._restrictions and (self._query.position or self._query.open_now)):
            return batch
        offer_indices, restrictions = self._find_restricted_offers(batch)
        if not len(offer_indices):
            return batch
        batch.distances_km[offer_indices] = self._restrictions.compute_distances_km(restrictions, self._store_ranking)
        return batch.filter_by_mask(batch.distances_km < np.inf)

    @cached_property
    def _store_ranking(self) -> StoreRanking:
        return self._restrictions.rank_stores(self.outlet_distances_km)

    def _find_restricted_offers(self, batch: OfferBatch, span: slice = slice(None)) -> tuple[IntArray, IntArray]:
        records = batch.records[span]
        return self._restrictions.find_restricted_offers(records["outlet_id"], records["variant_id"])

    def _list_stores(self, batch: OfferBatch, span: slice) -> list[int]:
        """Return the ids of the stores in range at which one colourway's offers hold, nearest first."""
        outlet_ids = batch.records["outlet_id"][span]
        if self._restrictions:
            offer_indices, restrictions = self._find_restricted_offers(batch, span)
            if len(offer_indices):
                restricted_store_ids = self._restrictions.list_stores(restrictions)
                outlet_ids = np.concatenate([np.delete(outlet_ids, offer_indices), restricted_store_ids])
        return self._offer_table.outlets.expand_to_stores(outlet_ids, self.outlet_distances_km)


def _find_spans(batch: OfferBatch) -> dict[int, slice]:
    """Return, by colourway index, the slice of `batch` that holds its offers."""
    colourway_indices, starts, counts = np.unique(batch.colourway_indices, return_index=True, return_counts=True)
    return {
        colourway_index: slice(start, start + count)
        for colourway_index, start, count in zip(
            colourway_indices.tolist(), starts.tolist(), counts.tolist(), strict=True
        )
    }
