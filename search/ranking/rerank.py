"""Reranks the retrieved candidates with every signal, and keeps the best listing of each product.

score = similarity − department penalty − distance weight × (1 − 2^(−distance / half distance))
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.arrays import FloatArray, IntArray
from models.taxonomy import Department
from search.index.bitmaps import list_rows
from search.index.index import SearchIndex, get_image_hash_prefix
from search.inventory.departments import match_department_codes
from search.inventory.filters import CandidateSet
from search.inventory.listings import ListingTable
from search.query.encoding import EncodedQuery
from search.query.parameters import SearchQuery
from search.ranking.retrieval import compute_distance_penalty, retrieve_candidates, select_top_listings
from search.ranking.scoring import (
    REGION_SIMILARITY,
    MatchLevel,
    Signals,
    build_query_vectors,
    classify_match_level,
    compute_signal_weights,
    compute_signals,
    get_match_thresholds,
)
from search.vocabulary import find_department

MIN_RERANK_DEPTH = 300
RERANK_GROWTH_FACTOR = 4
RETRIEVAL_COLOUR_FACTOR = 0.4
"""Retrieval is linear, so an image query's colour is scaled by a good match's typical embedding similarity."""
RETRIEVAL_REGION_FACTOR = 0.4
"""At part of its weight, the region keeps other garment types out of the top k, yet admits a misclassified one."""
KIDS_PENALTY = 0.3
"""It puts children's clothes behind adults' of the same kind, and mostly ahead of other kinds."""
MAX_DEMOTION_DEPTH = 4_000
"""Retrieval deepens to about this many images in search of adults' clothes, which a children's shop doesn't have."""


@dataclass(frozen=True)
class SearchHit:
    """A ranked product, represented by the best image of its best colourway."""

    listing_index: int
    colourway_id: int
    image_hash_prefix: str
    similarity: float
    department_penalty: float
    match_level: MatchLevel
    description: str
    distance_km: float


class ScoredListings(NamedTuple):
    """Parallel arrays, with the final similarity of each listing."""

    listing_indices: IntArray
    distances_km: FloatArray
    similarities: FloatArray


Scorer = Callable[[int], ScoredListings]
"""Retrieves the top k listings, for its argument k, and computes their final similarities."""


def rank_products(
    index: SearchIndex, encoded_query: EncodedQuery, candidate_set: CandidateSet, query: SearchQuery
) -> list[SearchHit]:
    """Return at most `query.limit` distinct products, in descending order of score."""
    create_scorer = _create_visual_word_scorer if query.uses_visual_words_only else _create_fused_scorer
    score_top_k = create_scorer(index, encoded_query, candidate_set, query.distance_weight)
    listing_table = candidate_set.listing_table
    rerank_depth = max(MIN_RERANK_DEPTH, 2 * query.limit)
    min_image_count = 2 * rerank_depth // 3

    while True:
        listing_indices, distances_km, similarities = score_top_k(rerank_depth)
        penalties = _compute_department_penalties(listing_table, listing_indices, similarities, encoded_query, query)
        scores = similarities - penalties - compute_distance_penalty(distances_km, query.distance_weight)
        # Ties are broken by catalogue order, so that results don't depend on the order of the index's rows.
        order = np.lexsort((listing_table.get_colourway_ids(listing_indices), -scores))
        _, best_rank_per_product = np.unique(listing_table.get_product_ids(listing_indices[order]), return_index=True)
        top_candidates = order[np.sort(best_rank_per_product)[: query.limit]]
        is_diverse = (
            len(best_rank_per_product) >= query.limit
            and len(np.unique(listing_table.rows[listing_indices])) >= min_image_count
        )
        may_lack_adults = penalties[top_candidates].any() and rerank_depth < MAX_DEMOTION_DEPTH
        if (is_diverse and not may_lack_adults) or len(order) < rerank_depth:
            break
        # A few products with many images, a few images of many colourways, or children's clothes filled the top k.
        rerank_depth *= RERANK_GROWTH_FACTOR

    hits = []
    for candidate in top_candidates:
        listing_index = listing_indices[candidate]
        row = listing_table.rows[listing_index]
        similarity = float(similarities[candidate])
        hits.append(
            SearchHit(
                listing_index=int(listing_index),
                colourway_id=int(listing_table.get_colourway_ids(listing_index)),
                image_hash_prefix=get_image_hash_prefix(int(index.keys[row])),
                similarity=similarity,
                department_penalty=float(penalties[candidate]),
                match_level=classify_match_level(similarity, encoded_query, int(index.get_regions(row)), query.method),
                description=listing_table.describe_listing(listing_index),
                distance_km=float(distances_km[candidate]),
            )
        )
    return hits


def _compute_department_penalties(
    listing_table: ListingTable,
    listing_indices: IntArray,
    similarities: FloatArray,
    encoded_query: EncodedQuery,
    query: SearchQuery,
) -> FloatArray:
    """Demote children's clothes, unless they are very close or the shopper has asked for them."""
    if query.department or (query.text and find_department(query.text) == Department.KIDS):
        return np.zeros(len(similarities))
    is_very_close = similarities >= get_match_thresholds(encoded_query, query.method).very_close
    is_for_kids = match_department_codes(listing_table.get_department_codes(listing_indices), Department.KIDS)
    return KIDS_PENALTY * (is_for_kids & ~is_very_close)


def _create_fused_scorer(
    index: SearchIndex, query: EncodedQuery, candidate_set: CandidateSet, distance_weight: float
) -> Scorer:
    """Retrieve by embedding, colour and region, then rerank by the weighted sum of all signals."""
    weights = compute_signal_weights(query)
    named_weights = Signals(*weights)
    region_weight = RETRIEVAL_REGION_FACTOR * named_weights.region
    region_bonuses = (region_weight * REGION_SIMILARITY[query.region or 0]).astype(np.float32)
    colour_weight = named_weights.colour * (RETRIEVAL_COLOUR_FACTOR if query.is_image_only else 1)
    embedding_and_colour_weights = np.array([named_weights.embedding, colour_weight])
    query_vector = (embedding_and_colour_weights @ build_query_vectors(index, query)).astype(np.float32)

    def score_top_k(k: int) -> ScoredListings:
        candidates = retrieve_candidates(index, query_vector, region_bonuses, candidate_set, distance_weight, k)
        signals = compute_signals(index, query, candidate_set.listing_table, candidates.listing_indices)
        return ScoredListings(candidates.listing_indices, candidates.distances_km, signals @ weights)

    return score_top_k


def _create_visual_word_scorer(
    index: SearchIndex, query: EncodedQuery, candidate_set: CandidateSet, distance_weight: float
) -> Scorer:
    """Rank by histogram intersection alone. The posting lists are traversed once, however often k grows."""
    assert query.features
    similarities = index.inverted_file.score_all(index.vocabulary.compute_histograms([query.features])[0])
    retailer_mask = (candidate_set.retailer_distances_km < np.inf) & candidate_set.find_eligible_retailers()
    rows = list_rows(candidate_set.build_filter_bitmap(retailer_mask))

    def score_top_k(k: int) -> ScoredListings:
        listing_indices, distances_km, _ = select_top_listings(
            rows, similarities[rows], candidate_set, distance_weight, k
        )
        return ScoredListings(
            listing_indices, distances_km, similarities[candidate_set.listing_table.rows[listing_indices]]
        )

    return score_top_k
