"""Measures a real server on a synthetic site: start-up time, memory, HTTP search latency and update visibility."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import requests
from sqlalchemy import func, literal_column, select

from scripts.benchmark.scale.catalogue import (
    QUERY_COUNT,
    QUERY_FILTERS,
    SIZES,
    QueryFilter,
    SyntheticCatalogue,
    SyntheticQuery,
)
from scripts.benchmark.scale.site import SyntheticSite
from scripts.benchmark.timing import LABEL_WIDTH, print_header, print_timing
from scripts.support.command import build_environment, run_nearwear
from scripts.support.measurement import measure_rss_mb, measure_seconds
from scripts.support.server import Server, run_server
from search.catalogue.tables import StoredGarment, Variant
from search.engine import SearchEngine
from search.settings import Settings
from search.site import Site
from webapp.api.search_tokens import encode_search_token
from webapp.app import create_app

NEW_PRODUCT_COUNT = 100
NEW_PRODUCT_SIZE = "new"
"""Only the added products have this size, so a search for it shows whether they are indexed."""
POLL_INTERVAL_SECONDS = 0.1


class ServerBenchmark:
    """Searches with tokens, so that everything but the networks is timed: HTTP, both ranking stages, SQL and JSON."""

    def __init__(
        self, catalogue: SyntheticCatalogue, synthetic_site: SyntheticSite, site: Site, server: Server
    ) -> None:
        """`site` is the copy of `synthetic_site` that `server` serves."""
        self._catalogue = catalogue
        self._synthetic_site = synthetic_site
        self._site = site
        self._server = server
        self._app = create_app(site, SearchEngine(site))
        self._http_session = requests.Session()
        (self._unfiltered_query,) = catalogue.generate_queries(1, QueryFilter())

    def report_search_latency(self) -> None:
        for query_filter in QUERY_FILTERS:
            queries = self._catalogue.generate_queries(QUERY_COUNT, query_filter)
            latencies_ms = [1000 * measure_seconds(self._prepare_search(query)) for query in queries]
            median_ms, p95_ms = np.percentile(latencies_ms, (50, 95))
            print(f"{f'search, {query_filter.label}':<{LABEL_WIDTH}}{median_ms:.1f}/{p95_ms:.1f} ms (median/p95)")

    def report_memory(self, label: str) -> None:
        print(f"{label:<{LABEL_WIDTH}}{measure_rss_mb(self._server.pid):>8.0f} MB")

    def report_stock_change(self, label: str, retailer_index: int) -> None:
        """Time one stock change at a retailer together with the next search."""
        retailer_id = retailer_index + 1
        with self._site.database.read_transaction() as session:
            variant_id = session.scalars(select(Variant.external_id).filter_by(retailer_id=retailer_id).limit(1)).one()
        store_code = int(np.searchsorted(self._catalogue.store_retailers, retailer_index)) + 1
        body = {"rows": [{"id": variant_id, "store_code": store_code, "quantity": 0}]}
        auth_headers = self._server.create_auth_headers(str(retailer_id))
        send_search = self._prepare_search(self._unfiltered_query)
        start_time = time.perf_counter()
        requests.post(f"{self._server.url}/api/v1/stock", json=body, headers=auth_headers).raise_for_status()
        send_search()
        print_timing(f"stock change and search, {label}", time.perf_counter() - start_time)

    def report_indexing_delay(self, image_paths: Sequence[Path]) -> None:
        """Import new products, and time from the end of their analysis until a search finds them."""
        has_results = self._prepare_search(self._unfiltered_query, size=NEW_PRODUCT_SIZE)
        expected_row_id = self._get_last_analysis_row_id() + NEW_PRODUCT_COUNT
        feed_path = self._site.paths.home / "new.csv"
        rows = [f"{index},Item,{NEW_PRODUCT_SIZE},{path}" for index, path in enumerate(image_paths[:NEW_PRODUCT_COUNT])]
        feed_path.write_text("\n".join(["id,title,size,image_link", *rows]))
        run_nearwear(self._site.paths.home, "import", "products", feed_path, "--retailer", "Newcomer")
        _wait_until(lambda: self._get_last_analysis_row_id() >= expected_row_id)
        delay_seconds = measure_seconds(partial(_wait_until, has_results))
        print_timing(f"{NEW_PRODUCT_COUNT} new products, from analysed to searchable", delay_seconds)

    def _prepare_search(self, query: SyntheticQuery, **extra_fields: str) -> Callable[[], bool]:
        """Encode a search request, and return a function that sends it and returns whether it has results."""
        with self._app.app_context():
            token = encode_search_token(self._synthetic_site.build_query_features(query))
        fields: dict[str, object] = {"token": token, "limit": 20}
        if query.position:
            fields |= {"lat": query.position.latitude, "lon": query.position.longitude, "radius_km": query.radius_km}
        if query.size_index is not None:
            fields["size"] = SIZES[query.size_index]
        parts = {name: (None, str(value)) for name, value in (fields | extra_fields).items()}
        url = f"{self._server.url}/api/v1/search"
        return lambda: bool(self._http_session.post(url, files=parts).json()["results"])

    def _get_last_analysis_row_id(self) -> int:
        with self._site.database.read_transaction() as session:
            return session.scalars(select(func.max(literal_column("rowid"))).select_from(StoredGarment)).one()


def _wait_until(condition: Callable[[], bool]) -> None:
    while not condition():
        time.sleep(POLL_INTERVAL_SECONDS)


@contextmanager
def _run_timed_server(home: Path, label: str) -> Iterator[Server]:
    """Start a server, print the time until it is healthy, and wait until it is idle."""
    start_time = time.perf_counter()
    with run_server(build_environment(home)) as server:
        requests.get(f"{server.url}/healthz").raise_for_status()
        print_timing(label, time.perf_counter() - start_time)
        run_nearwear(home, "build")  # Blocks until the server's own start-up build has finished.
        yield server


def measure_server(
    catalogue: SyntheticCatalogue, synthetic_site: SyntheticSite, new_image_paths: Sequence[Path]
) -> None:
    """Run the measurements on a temporary copy of `synthetic_site`, because they modify it."""
    print_header("Server")
    source_home = synthetic_site.site.paths.home
    with tempfile.TemporaryDirectory(dir=source_home.parent) as temporary_directory:
        home = Path(temporary_directory) / "home"
        shutil.copytree(source_home, home)
        site = Site(Settings(home=home, database_url=None))
        site.paths.inventory_cache_file.unlink(missing_ok=True)
        with _run_timed_server(home, "start-up, without the inventory cache"):
            pass
        with _run_timed_server(home, "start-up") as server:
            benchmark = ServerBenchmark(catalogue, synthetic_site, site, server)
            print_timing("build, no changes", measure_seconds(partial(run_nearwear, home, "build")))
            benchmark.report_search_latency()
            benchmark.report_memory("memory, including models")
            benchmark.report_stock_change("independent store", retailer_index=0)
            benchmark.report_stock_change("largest chain", int(np.bincount(catalogue.product_retailers).argmax()))
            benchmark.report_indexing_delay(new_image_paths)
            benchmark.report_memory("memory, after the updates")
