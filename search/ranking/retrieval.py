"""First-stage retrieval: the top-k listings by similarity minus distance penalty, with upper-bound pruning.

A listing's score depends on the nearest store with a matching offer, which is expensive to find. Its upper bound
assumes that its retailer's nearest store has one. Offers are read only for listings whose bound could reach the top k.
"""

from typing import NamedTuple

import numpy as np

from models.arrays import FloatArray, IntArray
from search.index.index import SearchIndex
from search.inventory.filters import CandidateSet

PENALTY_HALF_DISTANCE_KM = 5.0
"""The distance at which the penalty reaches half of its maximum."""

SCAN_OVERSAMPLING = 4
SCAN_MARGIN = 700
"""Additional vectors that are scored exactly, since the IVF-PQ order is approximate."""
SCAN_MARGIN_WITH_POSITION = 1_700
"""Larger, since with a position many vectors turn out to be offered only at stores out of range."""
SCAN_GROWTH_FACTOR = 3

OFFER_LOOKUP_OVERSAMPLING = 5
OFFER_LOOKUP_GROWTH_FACTOR = 4
OFFER_LOOKUP_BATCH_SIZE = 10_000
"""Listings whose offers are read in one batch. This bounds memory use under a highly selective filter."""


class Candidates(NamedTuple):
    """Parallel arrays, in descending order of score."""

    listing_indices: IntArray
    distances_km: FloatArray
    scores: FloatArray

    def merge_top_k(self, other: "Candidates", k: int) -> "Candidates":
        """Return the top `k` distinct listings of both, where `other` has at most `k`."""
        if not len(self.scores):
            return other
        listing_indices = np.append(self.listing_indices, other.listing_indices)
        distances_km = np.append(self.distances_km, other.distances_km)
        scores = np.append(self.scores, other.scores)
        _, distinct = np.unique(listing_indices, return_index=True)
        order = distinct[np.argsort(-scores[distinct], kind="stable")[:k]]
        return Candidates(listing_indices[order], distances_km[order], scores[order])


def compute_distance_penalty(distances_km: FloatArray | float, distance_weight: float) -> FloatArray:
    """Return distance_weight × (1 − 2^(−distance / half distance)), which rises from 0 towards `distance_weight`."""
    return distance_weight * (1 - np.exp2(distances_km / -PENALTY_HALF_DISTANCE_KM))


def retrieve_candidates(
    index: SearchIndex,
    query_vector: FloatArray,
    region_bonuses: FloatArray | None,
    candidate_set: CandidateSet,
    distance_weight: float,
    k: int,
) -> Candidates:
    """Return the top `k` listings by inner product plus region bonus minus distance penalty.

    `region_bonuses` is indexed by `Region`. The scan deepens until no retailer can improve the top k.
    """
    retailer_distances_km = candidate_set.retailer_distances_km
    max_bonus = 0 if region_bonuses is None else region_bonuses.max()
    max_adjustments = max_bonus - compute_distance_penalty(retailer_distances_km, distance_weight)
    active_retailers = retailer_distances_km < np.inf
    scan_depth = SCAN_OVERSAMPLING * k + (SCAN_MARGIN_WITH_POSITION if retailer_distances_km.any() else SCAN_MARGIN)

    top_k = Candidates(np.zeros(0, int), np.zeros(0), np.zeros(0))
    while active_retailers.any():
        filter_bitmap = candidate_set.build_filter_bitmap(active_retailers)
        rows, similarities, upper_bound = index.vectors.search_top_k(
            query_vector, filter_bitmap, scan_depth, index.scanner
        )
        if region_bonuses is not None:
            similarities = similarities + region_bonuses.take(index.get_regions(rows))
        top_k = top_k.merge_top_k(select_top_listings(rows, similarities, candidate_set, distance_weight, k), k)

        # Continue only with retailers that are near enough for an unscanned, less similar image to enter the top k.
        threshold = top_k.scores[-1] if len(top_k.scores) == k else -np.inf
        active_retailers &= upper_bound + max_adjustments > threshold
        if active_retailers.any():
            active_retailers &= candidate_set.find_eligible_retailers()
        scan_depth *= SCAN_GROWTH_FACTOR
    return top_k


def select_top_listings(
    rows: IntArray, similarities: FloatArray, candidate_set: CandidateSet, distance_weight: float, k: int
) -> Candidates:
    """Return the exact top `k` among the listings of `rows`, by similarity minus distance penalty.

    `similarities` is parallel to `rows`. Listings with no offer that passes the filters are dropped.
    """
    listing_indices, listing_counts = candidate_set.listing_table.find_by_rows(rows)
    similarities = similarities.repeat(listing_counts)
    min_distances_km = candidate_set.retailer_distances_km.take(
        candidate_set.listing_table.retailer_indices.take(listing_indices)
    )
    upper_bounds = similarities - compute_distance_penalty(min_distances_km, distance_weight)

    cached_distances_km = np.full(len(listing_indices), np.nan)  # NaN until a listing's offers have been read.
    lookup_depth = OFFER_LOOKUP_OVERSAMPLING * k
    while True:
        examined = _find_top_k_indices(upper_bounds, lookup_depth)
        unread = examined[np.isnan(cached_distances_km[examined])]
        for start in range(0, len(unread), OFFER_LOOKUP_BATCH_SIZE):
            batch = unread[start : start + OFFER_LOOKUP_BATCH_SIZE]
            cached_distances_km[batch] = candidate_set.compute_distances_km(listing_indices[batch])

        distances_km = cached_distances_km[examined]
        penalties = compute_distance_penalty(distances_km, distance_weight)
        scores = np.where(distances_km < np.inf, similarities[examined] - penalties, -np.inf)
        best = np.argsort(-scores, kind="stable")[:k]
        # Stop once the k-th score is at least the upper bound of every listing that wasn't examined.
        if len(examined) == len(upper_bounds) or scores[best[-1]] >= upper_bounds[examined].min():
            best = best[distances_km[best] < np.inf]
            return Candidates(listing_indices[examined[best]], distances_km[best], scores[best])
        lookup_depth *= OFFER_LOOKUP_GROWTH_FACTOR


def _find_top_k_indices(values: FloatArray, k: int) -> IntArray:
    """Return the indices of the `k` largest values, unordered."""
    return np.arange(len(values)) if k >= len(values) else np.argpartition(values, -k)[-k:]
