"""Compare the GPU code paths with the CPU's on the same machine: build, search, the top-k scan and k-means."""

import json
import os
from collections.abc import Hashable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import faiss
import numpy as np

from models.arrays import FloatArray
from models.kmeans import fit_kmeans
from scripts.benchmark.scale.catalogue import HierarchicalClusters
from scripts.support.command import run_nearwear
from scripts.support.datasets import list_shop_images
from scripts.support.measurement import measure_seconds
from scripts.support.options import data_directory_argument
from search.index.bitmaps import pack_bitmap
from search.index.quantization import QuantizedVectors, Scanner
from search.ranking.rerank import MIN_RERANK_DEPTH
from search.ranking.retrieval import SCAN_MARGIN, SCAN_OVERSAMPLING

DEVICES = ("cpu", "cuda")
TOP_K = 10
TEXT_QUERIES = ("red hoodie", "black leggings", "blue shorts", "floral dress", "green tank top")
VECTOR_DIMENSIONS = 512
VECTOR_BATCH_SIZE = 50_000
SCAN_QUERY_COUNT = 50
SCAN_DEPTH = SCAN_OVERSAMPLING * MIN_RERANK_DEPTH + SCAN_MARGIN
"""The number of rows that a search without a position requests from the scanner."""
SCAN_TOP_K = 20
ALLOWED_FRACTIONS = (1.0, 0.05)
KMEANS_CLUSTER_COUNT = 200


def run_on_device(device: str, home: Path, *arguments: object) -> str:
    os.environ["NEARWEAR_DEVICE"] = device
    return run_nearwear(home, *arguments)


def search_product_ids(device: str, home: Path, *arguments: object) -> list[list[str]]:
    """Return the ranked product ids for each query of one `nearwear search`."""
    output = run_on_device(device, home, "search", *arguments, "--limit", TOP_K, "--json")
    return [[result["id"] for result in json.loads(line)["results"]] for line in output.splitlines()]


def compute_overlap(rankings: Sequence[Sequence[Hashable]], reference_rankings: Sequence[Sequence[Hashable]]) -> float:
    """Return the mean fraction of each reference ranking that is also in the other."""
    pairs = zip(rankings, reference_rankings, strict=True)
    return float(np.mean([len(set(ranking) & set(reference)) / len(reference) for ranking, reference in pairs]))


def compare_build_and_search(data_directory: Path, work_directory: Path) -> None:
    """Build a site on each device, and search each site on each device."""
    catalogue_paths = list_shop_images(data_directory, "catalogue")
    query_paths = list_shop_images(data_directory, "street")
    target_ids = np.array([path.stem for path in query_paths])
    for device in DEVICES:
        run_on_device(device, work_directory, "describe", query_paths[0])  # Exports the networks that the CPU needs.
        summary = run_on_device(device, work_directory / device, "build", catalogue_paths[0].parent)
        print(f"build on {device}: {summary.splitlines()[-1]}", flush=True)

    photo_rankings = {
        (build_device, search_device): search_product_ids(search_device, work_directory / build_device, *query_paths)
        for build_device in DEVICES
        for search_device in DEVICES
    }
    for (build_device, search_device), rankings in photo_rankings.items():
        is_target = np.array(rankings) == target_ids[:, None]
        print(
            f"built on {build_device}, searched on {search_device}: recall@1 {is_target[:, 0].mean():.3f}, "
            f"recall@{TOP_K} {is_target.any(1).mean():.3f}, "
            f"top-{TOP_K} overlap with the CPU's {compute_overlap(rankings, photo_rankings['cpu', 'cpu']):.3f}",
            flush=True,
        )

    text_rankings = {
        device: [search_product_ids(device, work_directory / device, "--text", text)[0] for text in TEXT_QUERIES]
        for device in DEVICES
    }
    text_overlap = compute_overlap(text_rankings["cuda"], text_rankings["cpu"])
    print(f"text queries on cuda: top-{TOP_K} overlap with the CPU's {text_overlap:.3f}", flush=True)


def compare_scanners(vector_count: int) -> None:
    """Measure the GPU's exhaustive scan and the CPU's IVF-PQ scan on synthetic vectors, against exact scoring."""
    rng = np.random.default_rng(0)
    product_count = vector_count // 4
    variances = 1 / np.arange(1.0, VECTOR_DIMENSIONS + 1) ** 0.7
    clusters = HierarchicalClusters(rng, variances, {20: 0.2, product_count // 50: 0.3, product_count: 0.35})

    def sample_vectors(count: int) -> FloatArray:
        return clusters.sample_vectors(rng, rng.integers(product_count, size=count))

    vectors = QuantizedVectors.train(sample_vectors(VECTOR_BATCH_SIZE), vector_count)
    batch_count = vector_count // VECTOR_BATCH_SIZE
    vectors = vectors.with_codes([vectors.quantize(sample_vectors(VECTOR_BATCH_SIZE)) for _ in range(batch_count)])
    scanners = {"IVF-PQ on cpu": vectors.create_scanner(), "exhaustive on cuda": vectors.create_scanner("cuda")}
    queries = sample_vectors(SCAN_QUERY_COUNT)

    def find_top_rows(query: FloatArray, scanner: Scanner | None) -> list[int]:
        rows, scores, _ = vectors.search_top_k(query, filter_bitmap, SCAN_DEPTH, scanner)
        return rows[np.argsort(-scores)[:SCAN_TOP_K]].tolist()

    for allowed_fraction in ALLOWED_FRACTIONS:
        filter_bitmap = pack_bitmap(rng.random(len(vectors.codes)) < allowed_fraction)
        exact_rankings = [find_top_rows(query, None) for query in queries]
        for name, scanner in scanners.items():
            recall = compute_overlap([find_top_rows(query, scanner) for query in queries], exact_rankings)
            seconds = median(measure_seconds(partial(find_top_rows, query, scanner)) for query in queries)
            print(
                f"{len(vectors.codes):,} vectors, {allowed_fraction:.0%} allowed, {name}: "
                f"recall@{SCAN_TOP_K} {recall:.3f}, {1000 * seconds:.1f} ms",
                flush=True,
            )


def compare_kmeans() -> None:
    if not faiss.get_num_gpus():
        print("k-means: skipped, since this build of faiss has no GPU support. Run `make gpu`.")
        return
    samples = np.random.default_rng(0).standard_normal((VECTOR_BATCH_SIZE, 12), np.float32)
    for device in DEVICES:
        centroids = fit_kmeans(samples, KMEANS_CLUSTER_COUNT, use_gpu=device == "cuda")
        squared_distances, _ = faiss.knn(samples, centroids, 1)
        print(f"k-means on {device}: mean squared distance {squared_distances.mean():.4f}", flush=True)


@click.command(help=__doc__)
@data_directory_argument
@click.option("--vectors", "vector_count", type=click.IntRange(VECTOR_BATCH_SIZE), default=1_000_000, show_default=True)
def main(data_directory: Path, vector_count: int) -> None:
    with TemporaryDirectory() as work_directory:
        compare_build_and_search(data_directory, Path(work_directory))
    compare_kmeans()
    compare_scanners(vector_count)


if __name__ == "__main__":
    main()
