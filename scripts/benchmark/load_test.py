"""Run concurrent shoppers against a server while products and stock are imported and its index is swapped.

It fails on any error response but a 503 with Retry-After, on a traceback, on memory growth, or if no swap happens.
"""

import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from itertools import count
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import click
import numpy as np
import requests

from indexer.demo.synthetic.designs import generate_designs
from indexer.demo.synthetic.rendering import render_query_photo, render_studio_image
from scripts.support.chain_retailer import RETAILER_NAME, ChainRetailer
from scripts.support.command import build_environment, run_nearwear
from scripts.support.measurement import measure_rss_mb
from scripts.support.server import REQUEST_TIMEOUT_SECONDS, Server, run_server
from search.paths import SitePaths

STORE_COUNT = 50
SIZES = range(30, 50)
INITIAL_PRODUCT_COUNT = 60
PRODUCTS_PER_IMPORT = 5
QUERY_PHOTO_COUNT = 12
THUMBNAILS_PER_SEARCH = 4
IMPORT_INTERVAL_SECONDS = 15
EDIT_INTERVAL_SECONDS = 2
MONITOR_INTERVAL_SECONDS = 0.5
MEMORY_PERIOD_COUNT = 5
MAX_MEMORY_GROWTH_RATIO = 1.1
DESIGNS = [design for colourways in generate_designs(INITIAL_PRODUCT_COUNT) for design in colourways]


class RequestRecord(NamedTuple):
    outcome: str
    """Either "ok", "busy" or an error status code."""
    seconds: float


def import_products(retailer: ChainRetailer, product_count: int) -> None:
    """Import new products, each with a unique image, and then new quantities for all the stock."""
    image_paths = []
    for product_id in range(retailer.product_count, retailer.product_count + product_count):
        image_path = retailer.directory / f"{product_id}.jpg"
        render_studio_image(DESIGNS[product_id % len(DESIGNS)]).save(image_path, comment=str(product_id))
        image_paths.append(image_path)
    retailer.add_products(image_paths, SIZES)
    run_nearwear(retailer.home, *retailer.prepare_stock_import(seed=retailer.product_count))


def render_query_photos(scratch_path: Path) -> list[bytes]:
    photos = []
    for design in DESIGNS[:: len(DESIGNS) // QUERY_PHOTO_COUNT]:
        render_query_photo(design).save(scratch_path)
        photos.append(scratch_path.read_bytes())
    return photos


class LoadTest:
    """The client threads, and the measurements that they record."""

    def __init__(self, server: Server, retailer: ChainRetailer, query_photos: list[bytes]) -> None:
        self._server = server
        self._retailer = retailer
        self._query_photos = query_photos
        self._index_path = SitePaths(retailer.home).index_file
        self._auth_headers = server.create_auth_headers(RETAILER_NAME)
        self._stop_event = threading.Event()
        self._records_by_label: defaultdict[str, list[RequestRecord]] = defaultdict(list)
        self._rss_samples_mb: list[float] = []
        self._index_mtimes = {self._index_path.stat().st_mtime_ns}
        self._import_count = 0

    def run_clients(self, shopper_count: int, duration_seconds: float) -> None:
        background_tasks = (self._import_periodically, self._edit_stock_periodically, self._monitor_server)
        with ThreadPoolExecutor(shopper_count + len(background_tasks)) as pool:
            futures = [pool.submit(task) for task in background_tasks]
            futures += [pool.submit(self._simulate_shopper, seed) for seed in range(shopper_count)]
            try:
                time.sleep(duration_seconds)
            finally:
                self._stop_event.set()
            for future in futures:
                future.result()

    def print_report(self) -> None:
        print(f"{'':<14}{'median':>9}{'p99':>9}{'max':>9}  seconds")
        for label, records in sorted(self._records_by_label.items()):
            percentiles = np.percentile([record.seconds for record in records], (50, 99, 100))
            latency_columns = "".join(f"{seconds:9.3f}" for seconds in percentiles)
            outcome_counts = Counter(record.outcome for record in records)
            outcomes = ", ".join(f"{total:,} {outcome}" for outcome, total in outcome_counts.items())
            print(f"{label:<14}{latency_columns}  {outcomes}")
        print(
            f"Median RSS in MB over {MEMORY_PERIOD_COUNT} equal periods:",
            *map(round, self._compute_rss_by_period()),
            f"(peak {max(self._rss_samples_mb):.0f})",
        )
        print(f"{self._import_count} product and stock imports, {len(self._index_mtimes) - 1} index swaps")

    def find_failures(self) -> list[str]:
        failures = []
        if "Traceback" in self._server.output:
            failures.append("The server's log has a traceback.")
        for label, records in sorted(self._records_by_label.items()):
            error_statuses = {record.outcome for record in records} - {"ok", "busy"}
            failures += [f"A {label} request got status {status}." for status in error_statuses]
        _, warm_mb, *_, final_mb = self._compute_rss_by_period()  # The first period is the warm-up.
        if final_mb > MAX_MEMORY_GROWTH_RATIO * warm_mb:
            failures.append(f"RSS grew from {warm_mb:.0f} to {final_mb:.0f} MB (limit {MAX_MEMORY_GROWTH_RATIO}×).")
        if len(self._index_mtimes) == 1:
            failures.append("The index was never swapped.")
        return failures

    def _compute_rss_by_period(self) -> list[float]:
        return [float(np.median(samples)) for samples in np.array_split(self._rss_samples_mb, MEMORY_PERIOD_COUNT)]

    def _send_request(self, label: str, method: str, path: str, **options: Any) -> requests.Response | None:
        """Send and record a request. Return the response, or None if it is an error. Honour Retry-After."""
        start_time = time.perf_counter()
        response = requests.request(method, self._server.url + path, timeout=REQUEST_TIMEOUT_SECONDS, **options)
        is_busy = response.status_code == HTTPStatus.SERVICE_UNAVAILABLE and "Retry-After" in response.headers
        outcome = "ok" if response.ok else "busy" if is_busy else str(response.status_code)
        self._records_by_label[label].append(RequestRecord(outcome, time.perf_counter() - start_time))
        if is_busy:
            self._stop_event.wait(int(response.headers["Retry-After"]))
        return response if response.ok else None

    def _simulate_shopper(self, seed: int) -> None:
        """Repeatedly search with a photo, fetch the first thumbnails, filter by size and open a product."""
        rng = Random(seed)
        while not self._stop_event.is_set():
            position = {"lat": rng.uniform(60.15, 60.25), "lon": rng.uniform(24.85, 25)}
            files = {"photo": rng.choice(self._query_photos)}
            response = self._send_request("photo", "POST", "/api/v1/search", data=position, files=files)
            if response is None:
                continue
            body = response.json()
            for result in body["results"][:THUMBNAILS_PER_SEARCH]:
                self._send_request("thumbnail", "GET", result["picture"])
            form = {**position, "token": body["token"], "size": rng.choice(SIZES)}
            self._send_request("refine", "POST", "/api/v1/search", data=form)
            self._send_request("product", "POST", "/api/v1/product", data={**position, "id": body["results"][0]["id"]})

    def _import_periodically(self) -> None:
        while not self._stop_event.is_set():
            import_products(self._retailer, PRODUCTS_PER_IMPORT)
            self._import_count += 1
            self._stop_event.wait(IMPORT_INTERVAL_SECONDS)

    def _edit_stock_periodically(self) -> None:
        for quantity in count():
            rows = [{"id": f"0-{SIZES[0]}", "store_code": 0, "quantity": quantity}]
            self._send_request("edit", "POST", "/api/v1/stock", json={"rows": rows}, headers=self._auth_headers)
            if self._stop_event.wait(EDIT_INTERVAL_SECONDS):
                return

    def _monitor_server(self) -> None:
        while not self._stop_event.wait(MONITOR_INTERVAL_SECONDS):
            for path in ("/", "/login", "/healthz"):
                self._send_request(f"GET {path}", "GET", path)
            self._rss_samples_mb.append(measure_rss_mb(self._server.pid))
            self._index_mtimes.add(self._index_path.stat().st_mtime_ns)


@click.command(help=__doc__)
@click.option("--seconds", "duration_seconds", type=click.IntRange(10), default=600, show_default=True)
@click.option("--shoppers", "shopper_count", type=click.IntRange(1), default=32, show_default=True)
def main(duration_seconds: int, shopper_count: int) -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        retailer = ChainRetailer(Path(temporary_directory), STORE_COUNT)
        import_products(retailer, INITIAL_PRODUCT_COUNT)
        run_nearwear(retailer.home, "build")
        query_photos = render_query_photos(retailer.directory / "photo.jpg")
        with run_server(build_environment(retailer.home)) as server:
            load_test = LoadTest(server, retailer, query_photos)
            load_test.run_clients(shopper_count, duration_seconds)
    load_test.print_report()
    if failures := load_test.find_failures():
        raise click.ClickException(" ".join(failures))


if __name__ == "__main__":
    main()
