"""Runs one query against one inventory snapshot: filter, rank, and widen the radius if no match is good."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from sqlalchemy.orm import Session

from models.arrays import IntArray
from models.taxonomy import DEPARTMENT_BY_CODE, Region
from search.inventory.aggregation import ColourwayOffers
from search.inventory.currencies import CurrencySelection
from search.inventory.filters import CandidateFilter
from search.inventory.sizes import SizeRecord
from search.inventory.snapshot import InventorySnapshot
from search.query.encoding import EncodedQuery
from search.query.parameters import SearchQuery
from search.ranking.rerank import SearchHit, rank_products
from search.ranking.retrieval import compute_distance_penalty
from search.ranking.scoring import MatchLevel
from search.results import OfferBuilder, ResultBuilder
from search.schemas import GarmentResultsResponse, ResultResponse, SingleStoreResponse

GOOD_MATCH_SEARCH_DEPTH = 100
"""The number of top products that are examined for the nearest match, or for an outfit's single store."""
RADIUS_SHRINK_FACTOR = 0.999
"""Makes a radius just exclude the nearest hit so far."""


class GarmentSearch(NamedTuple):
    response: GarmentResultsResponse
    sizes: set[SizeRecord]
    """Those in which the results pass every filter but the size filter."""
    exempt_regions: set[Region]
    """The regions of the results to which the size filter doesn't apply."""


class QueryExecutor:
    """Serves one request. Every part of the response uses the same snapshot and timestamp."""

    def __init__(
        self,
        session: Session,
        snapshot: InventorySnapshot,
        query: SearchQuery,
        excluded_product_id: int | None,
        site_currency: str | None,
        *,
        has_no_clothes: bool,
    ) -> None:
        """With `has_no_clothes`, every hit is a loose match, however similar its image is to the photo."""
        self._session = session
        self._snapshot = snapshot
        self._query = query
        self._excluded_product_id = excluded_product_id
        self._has_no_clothes = has_no_clothes
        self._timestamp = datetime.now(UTC)
        self._offer_builder = OfferBuilder(snapshot.outlets.stores, query.position, self._timestamp)
        self.currency_selection = self._select_currency(site_currency)

    def search_garment(self, garment_index: int | None, encoded_query: EncodedQuery) -> GarmentSearch:
        candidate_filter = self._create_filter(self._query, encoded_query)
        hits = self._rank_products(encoded_query, candidate_filter, self._query)
        results = self._build_results(hits, _collect_offers(candidate_filter, hits, self._query.max_stores))
        # Results are scored by geodesic distance, which can reorder hits that ranking scored by its approximation.
        results.sort(key=lambda result: -result.score)
        no_good_match = all(result.match_level == MatchLevel.LOOSE for result in results)
        response = GarmentResultsResponse(
            garment_index=garment_index,
            results=results,
            no_good_match=no_good_match,
            nearest_match=self._find_nearest_match(encoded_query) if no_good_match and self._query.position else None,
        )
        sizes = candidate_filter.offer_filter.find_sizes(np.array([hit.colourway_id for hit in hits], int))
        return GarmentSearch(response, sizes, candidate_filter.find_exempt_regions(_get_listing_indices(hits)))

    def find_single_store(self, queries_by_garment: Mapping[int, EncodedQuery]) -> SingleStoreResponse | None:
        """Find the store with a good match for the most garments of an outfit. Ties go to the highest total score."""
        hits_by_store: dict[int, dict[int, SearchHit]] = defaultdict(dict)
        filters = {index: self._create_filter(self._query, query) for index, query in queries_by_garment.items()}
        for garment_index, candidate_filter in filters.items():
            hits = self._find_good_matches(queries_by_garment[garment_index], candidate_filter)
            batch = candidate_filter.find_matching_offers(_get_listing_indices(hits))
            for hit_index, store_ids in candidate_filter.offer_filter.find_stores(batch).items():
                for store_id in store_ids:
                    hits_by_store[store_id].setdefault(garment_index, hits[hit_index])
        if not hits_by_store:
            return None
        distances_km = next(iter(filters.values())).offer_filter.outlet_distances_km

        def score_store(store_id: int) -> tuple[int, float]:
            penalty = float(compute_distance_penalty(distances_km[store_id], self._query.distance_weight))
            store_hits = hits_by_store[store_id].values()
            return len(store_hits), sum(hit.similarity - hit.department_penalty - penalty for hit in store_hits)

        best_store_id = max(hits_by_store, key=score_store)
        hits_by_garment = hits_by_store[best_store_id]
        offers_by_colourway: dict[int, ColourwayOffers] = {}
        for garment_index, hit in hits_by_garment.items():
            offers_by_colourway |= _collect_offers(filters[garment_index], [hit], 1, best_store_id)
        results = self._build_results(list(hits_by_garment.values()), offers_by_colourway)
        return SingleStoreResponse(garment_indices=list(hits_by_garment), results=results)

    def _select_currency(self, site_currency: str | None) -> CurrencySelection:
        if not self._query.has_price_filter:
            return CurrencySelection(currency=None, comparable_currencies=())
        # Closed stores count too, so that the currency doesn't change with the time of day.
        distances_km = self._snapshot.outlets.compute_distances_km(
            replace(self._query, open_now=False), self._timestamp
        )
        return self._snapshot.offers.currencies.select_currency(self._query.currency, site_currency, distances_km)

    def _find_nearest_match(self, encoded_query: EncodedQuery) -> ResultResponse | None:
        """Return the nearest good match at any distance, with its nearest offer."""
        unbounded_filter = self._create_filter(replace(self._query, radius_km=np.inf), encoded_query)
        hits = self._find_good_matches(encoded_query, unbounded_filter)
        nearest_hit = None
        # The most similar hits needn't include the nearest good one, so shrink the radius until none is left.
        while hits:
            nearest_hit = min(hits, key=lambda hit: hit.distance_km)
            if not nearest_hit.distance_km:
                break
            narrower_query = replace(self._query, radius_km=RADIUS_SHRINK_FACTOR * nearest_hit.distance_km)
            hits = self._find_good_matches(encoded_query, self._create_filter(narrower_query, encoded_query))
        if nearest_hit is None:
            return None
        return self._build_results([nearest_hit], _collect_offers(unbounded_filter, [nearest_hit], max_stores=1))[0]

    def _find_good_matches(self, encoded_query: EncodedQuery, candidate_filter: CandidateFilter) -> list[SearchHit]:
        """Return the hits whose match level is better than loose, most similar first."""
        query = replace(self._query, limit=GOOD_MATCH_SEARCH_DEPTH, distance_weight=0)
        hits = self._rank_products(encoded_query, candidate_filter, query)
        return [hit for hit in hits if hit.match_level != MatchLevel.LOOSE]

    def _rank_products(
        self, encoded_query: EncodedQuery, candidate_filter: CandidateFilter, query: SearchQuery
    ) -> list[SearchHit]:
        hits = rank_products(self._snapshot.index, encoded_query, candidate_filter, query)
        return [replace(hit, match_level=MatchLevel.LOOSE) for hit in hits] if self._has_no_clothes else hits

    def _create_filter(self, query: SearchQuery, encoded_query: EncodedQuery) -> CandidateFilter:
        currencies = self.currency_selection.comparable_currencies
        return CandidateFilter(
            self._snapshot, query, self._timestamp, self._excluded_product_id, encoded_query.region, currencies
        )

    def _build_results(
        self, hits: Sequence[SearchHit], offers_by_colourway: Mapping[int, ColourwayOffers]
    ) -> list[ResultResponse]:
        builder = ResultBuilder(self._session, offers_by_colourway, self._offer_builder, self._query.size)
        department_codes = self._snapshot.listing_table.get_department_codes(_get_listing_indices(hits))
        return [
            builder.build_result(hit, DEPARTMENT_BY_CODE[code], self._query.distance_weight)
            for hit, code in zip(hits, department_codes.tolist(), strict=True)
        ]


def _collect_offers(
    candidate_filter: CandidateFilter, hits: Sequence[SearchHit], max_stores: int, store_id: int | None = None
) -> dict[int, ColourwayOffers]:
    """Return the hits' matching offers by colourway id."""
    batch = candidate_filter.find_matching_offers(_get_listing_indices(hits))
    offers_by_hit = candidate_filter.offer_filter.collect_offers(batch, max_stores, store_id)
    return {hits[hit_index].colourway_id: offers for hit_index, offers in offers_by_hit.items()}


def _get_listing_indices(hits: Sequence[SearchHit]) -> IntArray:
    return np.array([hit.listing_index for hit in hits], int)
