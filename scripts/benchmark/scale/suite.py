"""Runs the filtered search and server benchmarks on one synthetic catalogue."""

from pathlib import Path

from threadpoolctl import threadpool_limits

from scripts.benchmark.scale.catalogue import SyntheticCatalogue
from scripts.benchmark.scale.filtered_search import compare_with_baselines
from scripts.benchmark.scale.serving import measure_server
from scripts.benchmark.scale.site import SyntheticSite
from scripts.support.datasets import list_shop_images

SEED = 0
"""The search's parameters were tuned on a different seed."""


def benchmark_at_scale(data_directory: Path, cache_directory: Path, image_count: int) -> None:
    """Benchmark a catalogue of `image_count` images. `cache_directory` keeps the site and the baselines' indexes."""
    catalogue = SyntheticCatalogue(image_count, SEED)
    print(
        f"\n{image_count:,} synthetic images, {catalogue.store_count:,} stores, {len(catalogue.offer_stores):,} offers"
    )
    synthetic_site = SyntheticSite(catalogue, cache_directory / "home")
    with threadpool_limits(1, "blas"):
        compare_with_baselines(catalogue, synthetic_site.site, cache_directory)
    measure_server(catalogue, synthetic_site, list_shop_images(data_directory, "catalogue")[::5])
