"""Retrieval with a distance penalty, compared with brute force."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.arrays import l2_normalize
from search.index.index import LABEL_COUNT, SearchIndex
from search.index.quantization import MIN_IVFPQ_VECTORS, QuantizedVectors
from search.inventory.filters import CandidateSet
from search.inventory.listings import ListingTable
from search.inventory.tables import LISTING_DTYPE
from search.ranking.retrieval import compute_distance_penalty, retrieve_candidates

LARGE_INDEX_SIZE = 40_000
TRAINING_SAMPLE_SIZE = 5_000
REGION_BONUSES = np.array([0.04, 0], np.float32)


@cache
def build_synthetic_index(size, device=None):
    """Index clustered vectors whose variance decays across dimensions, as that of real embeddings does."""
    rng = np.random.default_rng(size)
    centroids = rng.normal(size=(200, 256))
    decay = (np.arange(256) + 5) ** -0.6
    clustered = centroids[rng.integers(0, 200, size)] + rng.normal(size=(size, 256))
    raw_vectors = l2_normalize(clustered * decay).astype(np.float32)

    sample = raw_vectors[:TRAINING_SAMPLE_SIZE]
    vectors = QuantizedVectors.train(sample, size)
    for half in (raw_vectors[: size // 2], raw_vectors[size // 2 :]):
        vectors = vectors.with_codes([vectors.quantize(half)])
    np.testing.assert_allclose(vectors.dequantize(np.arange(len(sample))), sample, atol=0.01)

    label_codes = rng.integers(0, 2, (size, LABEL_COUNT), np.uint8)
    return SearchIndex(None, None, None, np.arange(size), label_codes, vectors, None).with_scanner(device)


class RandomCandidateSet(CandidateSet):
    """Retailers at random distances that share some rows. Offers are often further away than the nearest store."""

    def __init__(self, rng, index, in_range_fraction):
        size = len(index)
        record_counts = rng.multinomial(size, rng.dirichlet(np.ones(rng.integers(1, 60))))
        rows = np.where(rng.random(size) < 0.9, np.arange(size), rng.integers(-1, size, size))
        super().__init__(ListingTable(index, rows, np.zeros(size, LISTING_DTYPE), record_counts, []))

        retailer_count = len(record_counts)
        is_in_range = rng.random(retailer_count) < in_range_fraction
        self.retailer_distances_km = np.where(is_in_range, rng.exponential(8, retailer_count), np.inf)
        retailer_indices = self.listing_table.retailer_indices
        detours_km = rng.choice([0, 2, 20, np.inf], len(retailer_indices))
        self.listing_distances_km = self.retailer_distances_km[retailer_indices] + detours_km

    def compute_distances_km(self, listing_indices):
        return self.listing_distances_km[listing_indices]


def compute_retrieved_and_expected_scores(index, seed, in_range_fraction, distance_weight, k):
    rng = np.random.default_rng(seed)
    candidate_set = RandomCandidateSet(rng, index, in_range_fraction)
    mixture = index.vectors.dequantize(rng.integers(len(index), size=2)).T @ (1, 0.5)
    query_vector = 0.7 * l2_normalize(mixture).astype(np.float32)
    retrieved = retrieve_candidates(index, query_vector, REGION_BONUSES, candidate_set, distance_weight, k)

    rows = candidate_set.listing_table.rows
    distances_km = candidate_set.listing_distances_km
    similarities = index.vectors.dequantize(rows) @ query_vector + REGION_BONUSES[index.get_regions(rows)]
    scores = similarities - compute_distance_penalty(distances_km, distance_weight)
    assert len(set(retrieved.listing_indices)) == len(retrieved.listing_indices)
    np.testing.assert_array_equal(retrieved.distances_km, distances_km[retrieved.listing_indices])
    np.testing.assert_allclose(retrieved.scores, scores[retrieved.listing_indices], atol=1e-5)
    return retrieved.scores, np.sort(scores[distances_km < np.inf])[::-1][:k]


@given(
    seed=st.integers(0, 10**6),
    size=st.sampled_from([1, 40, MIN_IVFPQ_VECTORS - 1]),
    in_range_fraction=st.sampled_from([0, 0.05, 0.5, 1]),
    distance_weight=st.sampled_from([0, 0.05, 0.3, 1]),
    k=st.sampled_from([1, 20, 300]),
)
def test_retrieval_equals_brute_force_on_small_index(seed, size, in_range_fraction, distance_weight, k):
    index = build_synthetic_index(size)
    retrieved, expected = compute_retrieved_and_expected_scores(index, seed, in_range_fraction, distance_weight, k)
    np.testing.assert_allclose(retrieved, expected, atol=1e-5)


@pytest.mark.parametrize(("in_range_fraction", "distance_weight"), [(0.05, 0.03), (0.5, 1), (1, 0.03)])
def test_ivfpq_retrieval_reaches_99_percent_recall(in_range_fraction, distance_weight):
    index = build_synthetic_index(LARGE_INDEX_SIZE)
    runs = [
        compute_retrieved_and_expected_scores(index, seed, in_range_fraction, distance_weight, 20) for seed in range(12)
    ]
    assert all(len(retrieved) == len(expected) for retrieved, expected in runs)
    assert np.mean(np.concatenate([retrieved >= expected[-1:] - 1e-5 for retrieved, expected in runs])) >= 0.99


def test_retrieval_stops_deepening_when_no_retailer_is_eligible():
    index = build_synthetic_index(LARGE_INDEX_SIZE)
    examined_listings = []

    def reject_listings(listing_indices):
        examined_listings.extend(listing_indices)
        return np.full(len(listing_indices), np.inf)

    candidate_set = RandomCandidateSet(np.random.default_rng(0), index, 1)
    candidate_set.find_eligible_retailers = lambda: np.full(candidate_set.listing_table.retailer_count, False)
    candidate_set.compute_distances_km = reject_listings
    retrieved = retrieve_candidates(index, index.vectors.dequantize(np.array([0]))[0], None, candidate_set, 0.03, 20)
    assert len(retrieved.listing_indices) == 0
    assert 0 < len(examined_listings) < LARGE_INDEX_SIZE / 10


def test_torch_scanner_retrieval_equals_brute_force():
    index = build_synthetic_index(LARGE_INDEX_SIZE, "cpu")
    for seed in range(3):
        np.testing.assert_allclose(*compute_retrieved_and_expected_scores(index, seed, 1, 0.03, 20), atol=1e-5)
