"""Applies one query's filters to the inventory, in two stages.

A filter bitmap first excludes most index rows from retrieval. Offers are then checked exactly, but only for the
listings that could reach the top k.
"""

from collections.abc import Collection
from datetime import datetime
from typing import Self

import numpy as np

from models.arrays import FloatArray, IntArray, Mask
from models.taxonomy import Region
from search.index.bitmaps import Bitmap
from search.index.index import SearchIndex
from search.inventory.listings import ListingTable
from search.inventory.offer_filter import OfferFilter
from search.inventory.offers import OfferBatch
from search.inventory.snapshot import InventorySnapshot
from search.inventory.tables import LISTING_DTYPE
from search.query.parameters import SearchQuery


class CandidateSet:
    """The listings that ranking may return. This base class admits all of them, at distance 0."""

    def __init__(self, listing_table: ListingTable) -> None:
        self.listing_table = listing_table
        self.retailer_distances_km: FloatArray = np.zeros(listing_table.retailer_count)
        """By retailer index, to its nearest store. Infinite if it has none in range."""

    @classmethod
    def from_rows(cls, index: SearchIndex, rows: IntArray, product_ids: IntArray) -> Self:
        """Admit these index rows, without a database. A hit's `colourway_id` is its position in `rows`."""
        records = np.zeros(len(rows), LISTING_DTYPE)
        records["colourway_id"] = np.arange(len(rows))
        records["product_id"] = product_ids
        colourway_names = [np.array([""], object)]
        return cls(ListingTable(index, rows, records, np.array([len(rows)]), colourway_names))

    def build_filter_bitmap(self, retailer_mask: Mask) -> Bitmap:
        """Return the selected retailers' rows, except those that can be excluded without reading their offers."""
        return self.listing_table.retailer_bitmaps.compute_union(retailer_mask)

    def find_eligible_retailers(self) -> Mask:
        """Return the retailers that could have a matching offer, judging by the sizes and currencies that they use."""
        return np.full(self.listing_table.retailer_count, True)

    def compute_distances_km(self, listing_indices: IntArray) -> FloatArray:
        """Return each listing's distance to the nearest offer that passes every filter, or infinity if none does."""
        return np.zeros(len(listing_indices))


class CandidateFilter(CandidateSet):
    """The listings that pass one query's filters at `timestamp`. All filters must hold for the same offer."""

    def __init__(
        self,
        snapshot: InventorySnapshot,
        query: SearchQuery,
        timestamp: datetime,
        excluded_product_id: int | None = None,
        garment_region: Region | None = None,
        currencies: Collection[str | None] = (),
    ) -> None:
        """See `OfferFilter` for `garment_region` and `currencies`."""
        super().__init__(snapshot.listing_table)
        self._snapshot = snapshot
        self._query = query
        self._stale_before = snapshot.offers.get_stale_cutoff(timestamp.timestamp())
        self._excluded_product_id = excluded_product_id
        self.offer_filter = OfferFilter(snapshot.offers, query, timestamp, garment_region, currencies)
        self.retailer_distances_km = self.offer_filter.outlet_distances_km[-snapshot.retailer_ids]
        size_filter = self.offer_filter.size_filter
        self._exempt_regions = size_filter.exempt_regions if size_filter and size_filter.exempt_regions.any() else None

    def build_filter_bitmap(self, retailer_mask: Mask) -> Bitmap:
        query = self._query
        bitmap = super().build_filter_bitmap(retailer_mask)
        if size_filter := self.offer_filter.size_filter:
            bitmap &= self.listing_table.get_size_bitmap(size_filter)
        if query.in_stock:
            bitmap &= self.listing_table.get_in_stock_bitmap(self._stale_before)
        if query.has_price_filter:
            bitmap &= self.listing_table.get_price_bitmap(*query.price_range)
        if query.colour:
            bitmap &= self.listing_table.get_colour_bitmap(query.colour)
        if query.department:
            bitmap &= self.listing_table.get_department_bitmap(query.department)
        if category := query.attributes.category:
            bitmap &= self.listing_table.get_category_bitmap(category)
        if any(image_attributes := query.attributes._replace(category=None)):
            for attribute_index, code in enumerate(image_attributes.to_codes()):
                if code:
                    bitmap &= self.listing_table.get_attribute_bitmap(attribute_index, code)
        return bitmap

    def find_eligible_retailers(self) -> Mask:
        is_eligible = self.offer_filter.find_eligible_retailers()
        if self._exempt_regions is not None:
            has_exempt_listing = self.listing_table.find_retailers_by_regions(self._exempt_regions)
            is_eligible |= has_exempt_listing & self.offer_filter.find_eligible_retailers(ignore_size=True)
        return is_eligible

    def find_exempt_regions(self, listing_indices: IntArray) -> set[Region]:
        """Return the regions of those listings that pass in any size."""
        if self._exempt_regions is None:
            return set()
        regions = self.listing_table.get_regions(listing_indices)
        return set(map(Region, regions[self._exempt_regions[regions]].tolist()))

    def find_matching_offers(self, listing_indices: IntArray) -> OfferBatch:
        """Return the offers that pass the filters. Their `colourway_indices` index `listing_indices`."""
        colourway_ids = self.listing_table.get_colourway_ids(listing_indices)
        if self._exempt_regions is None:
            return self.offer_filter.find_matching_offers(colourway_ids)
        is_size_exempt = self._exempt_regions.take(self.listing_table.get_regions(listing_indices))
        return self.offer_filter.find_matching_offers(colourway_ids, is_size_exempt)

    def compute_distances_km(self, listing_indices: IntArray) -> FloatArray:
        query = self._query
        if query.position or query.has_offer_filters:
            batch = self.find_matching_offers(listing_indices)
            distances_km = np.full(len(listing_indices), np.inf)
            np.minimum.at(distances_km, batch.colourway_indices, batch.distances_km)
        else:
            distances_km = np.zeros(len(listing_indices))
            if self._snapshot.offers.has_expiring_offers:
                distances_km[self.listing_table.match_expired(listing_indices, self._stale_before)] = np.inf
        # These bitmaps are not enough, since listings whose feeds state different things can share a row.
        if query.colour:
            distances_km[~self.listing_table.match_colour(listing_indices, query.colour)] = np.inf
        if query.department:
            distances_km[~self.listing_table.match_department(listing_indices, query.department)] = np.inf
        if category := query.attributes.category:
            distances_km[~self.listing_table.match_category(listing_indices, category)] = np.inf
        if self._excluded_product_id:
            distances_km[self.listing_table.get_product_ids(listing_indices) == self._excluded_product_id] = np.inf
        return distances_km
