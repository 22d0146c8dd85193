"""Latency and recall of filtered top-k search: Nearwear's first stage against Qdrant, LanceDB and faiss.

The task is the top 20 images by similarity minus distance penalty, among those in stock within the radius. Nearwear
runs with its fixed parameters. For each filter, a baseline gets its fastest parameters that reach the target recall
on the test queries themselves. It fetches the most similar images that pass the filter, which are then reranked.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from models.arrays import FloatArray, IntArray
from scripts.benchmark.scale.baselines import FaissBaseline, LanceDbBaseline, QdrantBaseline, VectorSearchBaseline
from scripts.benchmark.scale.catalogue import (
    IMAGES_PER_PRODUCT,
    QUERY_COUNT,
    QUERY_FILTERS,
    SIZES,
    QueryFilter,
    SyntheticCatalogue,
    SyntheticQuery,
)
from search.catalogue.database import get_max_stock_age
from search.index.storage import load_index
from search.inventory.cache import InventoryCache
from search.inventory.filters import CandidateFilter
from search.inventory.snapshot import InventorySnapshot
from search.query.parameters import SearchQuery
from search.ranking.retrieval import compute_distance_penalty, retrieve_candidates
from search.site import Site

TOP_K = 20
TARGET_RECALL = 0.99
ROUND_COUNT = 3
GROUND_TRUTH_DEPTH = 10_000
"""The exact top k is taken from this many of the most similar images that pass the filter."""
DISTANCE_WEIGHT = SearchQuery().distance_weight

SearchFunction = Callable[[SyntheticQuery], IntArray]


class Measurement(NamedTuple):
    recall: float
    latencies_ms: FloatArray

    @property
    def median_and_p95_ms(self) -> FloatArray:
        return np.percentile(self.latencies_ms, (50, 95))

    def __str__(self) -> str:
        if not self.recall:
            return "recall not reached"
        median_ms, p95_ms = self.median_and_p95_ms
        return f"{median_ms:.2f}/{p95_ms:.2f} ({self.recall:.3f})"


class Workload:
    """Queries with their exact top k, computed by brute force."""

    def __init__(
        self, catalogue: SyntheticCatalogue, queries: Sequence[SyntheticQuery], similarity_matrix: FloatArray
    ) -> None:
        self.candidate_counts = []
        self._queries = queries
        self._ground_truths = []
        similarity_ranks = []
        all_products = np.arange(catalogue.product_count)
        for query, similarities in zip(queries, similarity_matrix, strict=True):
            store_distances_km = catalogue.compute_store_distances_km(query)
            distances_km = catalogue.compute_product_distances_km(all_products, query.size_index, store_distances_km)
            distances_km = distances_km.repeat(IMAGES_PER_PRODUCT)
            candidates = np.flatnonzero(distances_km < np.inf)
            self.candidate_counts.append(len(candidates))
            candidates = candidates[np.argsort(-similarities[candidates])[:GROUND_TRUTH_DEPTH]]
            ranks = _rerank_top_k(similarities[candidates], distances_km[candidates])
            self._ground_truths.append(candidates[ranks])
            similarity_ranks.append(ranks)
        self._similarity_ranks = np.concatenate(similarity_ranks)

    def list_fetch_counts(self, recall: float) -> list[int]:
        """Return the fetch counts whose truncation alone causes 0%, 20% and 50% of the misses that `recall` allows."""
        quantiles = (1 - (1 - recall) * miss_budget_fraction for miss_budget_fraction in (0, 0.2, 0.5))
        return sorted({max(TOP_K, int(np.quantile(self._similarity_ranks, quantile)) + 1) for quantile in quantiles})

    def measure_search(self, search: SearchFunction, max_misses: float = np.inf) -> Measurement:
        """Run the queries, stopping early once more than `max_misses` ground-truth images are missed."""
        miss_count = 0
        latencies_ms = []
        for query, ground_truth in zip(self._queries, self._ground_truths, strict=True):
            start_time = perf_counter()
            images = search(query)
            latencies_ms.append(1000 * (perf_counter() - start_time))
            miss_count += len(np.setdiff1d(ground_truth, images))
            if miss_count > max_misses:
                break
        return Measurement(1 - miss_count / len(self._similarity_ranks), np.array(latencies_ms))

    def measure_if_accurate(self, search: SearchFunction, min_recall: float) -> Measurement | None:
        """Return None as soon as `search` cannot reach `min_recall`."""
        measurement = self.measure_search(search, max_misses=(1 - min_recall) * len(self._similarity_ranks) + 1e-6)
        return measurement if measurement.recall >= min_recall - 1e-9 else None


def _rerank_top_k(similarities: FloatArray, distances_km: FloatArray) -> IntArray:
    return np.argsort(compute_distance_penalty(distances_km, DISTANCE_WEIGHT) - similarities)[:TOP_K]


def generate_workloads(catalogue: SyntheticCatalogue) -> Iterator[tuple[QueryFilter, Workload]]:
    query_vectors = np.array([query.vector for query in catalogue.generate_queries(QUERY_COUNT, QueryFilter())])
    similarity_matrix = np.hstack(
        [query_vectors @ catalogue.vectors.dequantize(images).T for images in catalogue.split_images()]
    )
    for query_filter in QUERY_FILTERS:
        queries = catalogue.generate_queries(QUERY_COUNT, query_filter)
        yield query_filter, Workload(catalogue, queries, similarity_matrix)


def create_nearwear_search(site: Site) -> SearchFunction:
    index = load_index(site.paths.index_file).with_scanner()
    with site.database.read_transaction() as session:
        inventory = InventoryCache(site.paths.inventory_cache_file).refresh(session)
        snapshot = InventorySnapshot(session, index, inventory, get_max_stock_age(session))

    def search(query: SyntheticQuery) -> IntArray:
        size = None if query.size_index is None else SIZES[query.size_index]
        search_query = SearchQuery(position=query.position, radius_km=query.radius_km, size=size)
        candidate_filter = CandidateFilter(snapshot, search_query, datetime.now(UTC))
        candidates = retrieve_candidates(index, query.vector, None, candidate_filter, DISTANCE_WEIGHT, TOP_K)
        return snapshot.listing_table.rows[candidates.listing_indices]

    return search


def _search_baseline(
    catalogue: SyntheticCatalogue,
    baseline: VectorSearchBaseline,
    fetch_count: int,
    parameters: Any,
    query: SyntheticQuery,
) -> IntArray:
    if not query.position:
        images, _ = baseline.search_top_k(query.vector, None, query.size_index, fetch_count, parameters)
        return images[:TOP_K]
    store_distances_km = catalogue.compute_store_distances_km(query)
    stores = np.flatnonzero(store_distances_km < np.inf)
    if not len(stores):
        return np.zeros(0, int)
    images, similarities = baseline.search_top_k(query.vector, stores, query.size_index, fetch_count, parameters)
    products = images // IMAGES_PER_PRODUCT
    distances_km = catalogue.compute_product_distances_km(products, query.size_index, store_distances_km)
    return images[_rerank_top_k(similarities, distances_km)]


def tune_baseline(
    catalogue: SyntheticCatalogue, baseline: VectorSearchBaseline, workload: Workload, min_recall: float
) -> SearchFunction | None:
    """Return the baseline's fastest configuration that reaches `min_recall`, or None if none does."""
    median_ms_by_search: dict[SearchFunction, float] = {}
    for sweep in baseline.parameter_sweeps:
        sweep_end = len(sweep)
        for fetch_count in workload.list_fetch_counts(min_recall):
            # A larger fetch count can win only with cheaper parameters than the smaller one needed.
            for parameter_index in range(sweep_end):
                search = partial(_search_baseline, catalogue, baseline, fetch_count, sweep[parameter_index])
                if measurement := workload.measure_if_accurate(search, min_recall):
                    median_ms_by_search[search] = float(np.median(measurement.latencies_ms))
                    sweep_end = parameter_index
                    break
    return min(median_ms_by_search, key=median_ms_by_search.__getitem__, default=None)


def measure_interleaved(workload: Workload, searches: dict[str, SearchFunction | None]) -> dict[str, Measurement]:
    """Run the searches in turn for `ROUND_COUNT` rounds. A query's latency is its median over the rounds."""
    unavailable = Measurement(0, np.full(1, np.nan))
    rounds_by_name = defaultdict(list)
    for _ in range(ROUND_COUNT):
        for name, search in searches.items():
            rounds_by_name[name].append(workload.measure_search(search) if search else unavailable)
    return {
        name: Measurement(rounds[0].recall, np.median([measurement.latencies_ms for measurement in rounds], 0))
        for name, rounds in rounds_by_name.items()
    }


def _print_result_row(label: str, workload: Workload, measurements: dict[str, Measurement]) -> None:
    latencies_ms = {name: measurement.median_and_p95_ms for name, measurement in measurements.items()}
    faster_database_ms = np.fmin(latencies_ms["Qdrant"], latencies_ms["LanceDB"])
    ratios = [baseline_ms / latencies_ms["Nearwear"] for baseline_ms in (faster_database_ms, latencies_ms["faiss"])]
    print(
        f"{label:<20}{np.median(workload.candidate_counts):>10,.0f}",
        *(f"{measurement!s:>22}" for measurement in measurements.values()),
        *(f"{median_ratio:>7.2f}×/{p95_ratio:.2f}×" for median_ratio, p95_ratio in ratios),
        flush=True,
    )


def compare_with_baselines(catalogue: SyntheticCatalogue, site: Site, cache_directory: Path) -> None:
    nearwear_search = create_nearwear_search(site)
    baselines: dict[str, VectorSearchBaseline] = {
        "Qdrant": QdrantBaseline(catalogue, cache_directory / "qdrant"),
        "LanceDB": LanceDbBaseline(catalogue, cache_directory / "lancedb"),
        "faiss": FaissBaseline(catalogue, cache_directory / "faiss"),
    }
    print(f"\nTop {TOP_K}: median/p95 in ms (recall). The ratios are to the faster database, and to faiss.")
    print(f"{'':<20}{'candidates':>10}", *(f"{name:>22}" for name in ("Nearwear", *baselines)))
    latencies_by_bucket = defaultdict(list)
    for query_filter, workload in generate_workloads(catalogue):
        nearwear_recall = workload.measure_search(nearwear_search).recall
        searches: dict[str, SearchFunction | None] = {"Nearwear": nearwear_search}
        for name, baseline in baselines.items():
            min_recall = max(TARGET_RECALL, nearwear_recall) if name == "faiss" else TARGET_RECALL
            searches[name] = tune_baseline(catalogue, baseline, workload, min_recall)
        measurements = measure_interleaved(workload, searches)
        _print_result_row(query_filter.label, workload, measurements)
        for count, latency_ms in zip(workload.candidate_counts, measurements["Nearwear"].latencies_ms, strict=True):
            next_power_of_ten = 10 ** len(str(max(count, 100)))
            latencies_by_bucket[next_power_of_ten].append(latency_ms)
    summaries = (f"under {bound:,}: {np.median(values):.2f}" for bound, values in sorted(latencies_by_bucket.items()))
    print("Nearwear's median ms by candidate count:", "; ".join(summaries))
