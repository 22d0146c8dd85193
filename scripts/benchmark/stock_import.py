"""Times stock imports under continuous search load, and the delay until a stock change is visible in search.

The site has one chain retailer with every variant in each of 100 stores.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import click
import requests
from PIL import Image

from scripts.support.chain_retailer import RETAILER_NAME, ChainRetailer
from scripts.support.command import NEARWEAR_EXECUTABLE, build_environment, run_nearwear
from scripts.support.server import REQUEST_TIMEOUT_SECONDS, Server, run_server

ROW_COUNTS = (100_000, 1_000_000)
STORE_COUNT = 100
IMAGE_COUNT = 24
SIZES = ("XS", "S", "M", "L", "XL")
SENTINEL_SIZE = "Probe"
"""Only product 0 has this size, so a search for it shows whether that variant is in stock."""
MAXRSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


class ResourceUsage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_rss_mb: float


class TimedSearch(NamedTuple):
    seconds: float
    result_count: int


def create_retailer(directory: Path, row_count: int) -> ChainRetailer:
    """Create an indexed site whose full stock feed has `row_count` rows."""
    image_paths = [directory / f"{index}.jpg" for index in range(IMAGE_COUNT)]
    for index, path in enumerate(image_paths):
        Image.new("RGB", (300, 400), tuple(Random(index).randbytes(3))).save(path)
    product_count = row_count // STORE_COUNT // len(SIZES)
    retailer = ChainRetailer(directory, STORE_COUNT)
    retailer.add_products(image_paths[:1], [SENTINEL_SIZE, *SIZES[1:]])
    retailer.add_products(islice(cycle(image_paths), 1, product_count), SIZES)
    run_nearwear(retailer.home, "build")
    return retailer


def measure_command(home: Path, arguments: Sequence[str]) -> ResourceUsage:
    start_time = time.perf_counter()
    command = [str(NEARWEAR_EXECUTABLE), *arguments]
    with subprocess.Popen(command, env=build_environment(home), stdout=subprocess.DEVNULL) as process:
        _, wait_status, usage = os.wait4(process.pid, 0)
    if wait_status:
        exit_code = os.waitstatus_to_exitcode(wait_status)
        raise click.ClickException(f"`nearwear {' '.join(arguments)}` exited with status {exit_code}.")
    return ResourceUsage(
        wall_seconds=time.perf_counter() - start_time,
        cpu_seconds=usage.ru_utime + usage.ru_stime,
        peak_rss_mb=usage.ru_maxrss * MAXRSS_UNIT_BYTES / 10**6,
    )


def post_request(server: Server, endpoint: str, **options: Any) -> Any:
    response = requests.post(f"{server.url}/api/v1/{endpoint}", timeout=REQUEST_TIMEOUT_SECONDS, **options)
    response.raise_for_status()
    return response.json()


def time_search(server: Server, photo_path: Path, size: str = "") -> TimedSearch:
    start_time = time.perf_counter()
    form = {"lat": 60.17, "lon": 24.94, "size": size}
    response = post_request(server, "search", data=form, files={"photo": photo_path.read_bytes()})
    return TimedSearch(time.perf_counter() - start_time, len(response["results"]))


def time_import_under_load(server: Server, retailer: ChainRetailer, photo_path: Path, label: str, seed: int) -> None:
    arguments = [*retailer.prepare_stock_import(seed, min_quantity=1), "--full"]
    import_finished = threading.Event()

    def search_until_finished() -> list[float]:
        latencies = []
        while not import_finished.is_set():
            latencies.append(time_search(server, photo_path).seconds)
        return latencies

    with ThreadPoolExecutor(1) as pool:
        search_future = pool.submit(search_until_finished)
        try:
            usage = measure_command(retailer.home, arguments)
        finally:
            import_finished.set()
    latencies = search_future.result()
    print(
        f"  {label:<16}{usage.wall_seconds:6.1f} s{usage.cpu_seconds:6.1f} s CPU{usage.peak_rss_mb:6.0f} MB   "
        f"{len(latencies)} searches, median {statistics.median(latencies):.2f} s, max {max(latencies):.2f} s",
        flush=True,
    )


def time_stock_change(server: Server, photo_path: Path) -> None:
    """Print the time from sending a stock change to receiving the first search response that reflects it."""
    search_seconds = statistics.median(time_search(server, photo_path, SENTINEL_SIZE).seconds for _ in range(5))
    auth_headers = server.create_auth_headers(RETAILER_NAME)
    delays = []
    for quantity in (0, 5, 0, 5):
        rows = [{"id": f"0-{SENTINEL_SIZE}", "store_code": code, "quantity": quantity} for code in range(STORE_COUNT)]
        start_time = time.perf_counter()
        post_request(server, "stock", json={"rows": rows}, headers=auth_headers)
        result_count = time_search(server, photo_path, SENTINEL_SIZE).result_count
        if bool(result_count) != bool(quantity):
            raise click.ClickException(f"The search after setting quantity={quantity} had {result_count} results.")
        delays.append(time.perf_counter() - start_time)
    print(
        f"  stock change visible after: median {statistics.median(delays):.2f} s, max {max(delays):.2f} s; "
        f"search alone {search_seconds:.2f} s"
    )


def benchmark_stock_import() -> None:
    for row_count in ROW_COUNTS:
        with tempfile.TemporaryDirectory() as temporary_directory:
            retailer = create_retailer(Path(temporary_directory), row_count)
            photo_path = retailer.directory / "0.jpg"
            print(f"\n{row_count:,} stock rows", flush=True)
            with run_server(build_environment(retailer.home)) as server:
                time_search(server, photo_path)  # Warm-up.
                time_import_under_load(server, retailer, photo_path, "all new", seed=1)
                time_import_under_load(server, retailer, photo_path, "most changed", seed=2)
                time_stock_change(server, photo_path)
