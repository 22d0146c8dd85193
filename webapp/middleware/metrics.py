"""Prometheus metrics and the `/metrics` endpoint. Labels name routes, never URLs, so they hold no shopper data."""

import secrets
import time
from collections.abc import Iterator

from apiflask import APIFlask
from flask import Response, g, request
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import generate_latest
from prometheus_client.registry import Collector
from pydantic import SecretStr

from search.errors import NotReadyError
from search.site import Site
from webapp.auth import find_api_key_account, get_bearer_token
from webapp.middleware.admission import QUEUED_AT_KEY
from webapp.middleware.policy import RoutePolicy, declare_policy
from webapp.middleware.security import mark_private
from webapp.services.accounts import require_operator
from webapp.services.errors import AuthenticationError
from webapp.services.status import CatalogueCounts, SiteStatus, get_status

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class SiteStatusCollector(Collector):
    """Reports the site's status as gauges, read at each scrape."""

    def __init__(self, site: Site) -> None:
        self._site = site

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            status = get_status(self._site)
        except NotReadyError:
            status = None
        yield GaugeMetricFamily("nearwear_database_up", "Whether the database is reachable.", status is not None)
        if status is not None:
            yield from _collect_catalogue_gauges(status.catalogue)
            yield from _collect_status_gauges(status)


def init_app(app: APIFlask, site: Site) -> None:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(SiteStatusCollector(site))
    request_counter = Counter("nearwear_requests", "Requests served.", ("route", "method", "status"), registry=registry)
    latency_histogram = Histogram(
        "nearwear_request_seconds", "Request latency, including queueing.", ("route", "method"), registry=registry
    )

    @app.before_request
    def start_timer() -> None:
        g.request_start_time = request.environ.get(QUEUED_AT_KEY, time.monotonic())

    @app.after_request
    def record_request(response: Response) -> Response:
        # Without a matching route the method is an arbitrary client string, which would make the labels unbounded.
        route, method = (request.url_rule.rule, request.method) if request.url_rule else ("unmatched", "any")
        request_counter.labels(route, method, response.status_code).inc()
        latency_histogram.labels(route, method).observe(time.monotonic() - g.request_start_time)
        return response

    @app.get("/metrics")
    @app.doc(hide=True)
    @declare_policy(RoutePolicy(redact_exceptions=False, compress=True))
    def get_metrics() -> Response:
        _authorize_scrape(site.settings.metrics_token)
        return mark_private(Response(generate_latest(registry), content_type=CONTENT_TYPE))


def _authorize_scrape(metrics_token: SecretStr | None) -> None:
    """Require `metrics_token` or an operator's API key.

    The client's address is ignored, because behind a proxy every client may appear to be on loopback.
    """
    bearer_token = get_bearer_token()
    expected_token = metrics_token.get_secret_value() if metrics_token else None
    if bearer_token and expected_token and secrets.compare_digest(bearer_token.encode(), expected_token.encode()):
        return
    account = find_api_key_account()
    if account is None:
        raise AuthenticationError(
            "Send NEARWEAR_METRICS_TOKEN or an operator's API key in the header `Authorization: Bearer KEY`."
        )
    require_operator(account)


def _collect_catalogue_gauges(counts: CatalogueCounts) -> Iterator[GaugeMetricFamily]:
    yield GaugeMetricFamily("nearwear_catalogue_retailers", "Number of retailers.", counts.retailer_count)
    yield GaugeMetricFamily(
        "nearwear_catalogue_awaiting_approval", "Number of retailers awaiting approval.", counts.pending_retailer_count
    )
    yield GaugeMetricFamily("nearwear_catalogue_stores", "Number of stores.", counts.store_count)
    yield GaugeMetricFamily("nearwear_catalogue_products", "Number of products.", counts.product_count)
    yield GaugeMetricFamily("nearwear_catalogue_items", "Number of product variants.", counts.variant_count)
    yield GaugeMetricFamily("nearwear_catalogue_pictures", "Number of images.", counts.image_count)
    yield GaugeMetricFamily(
        "nearwear_catalogue_unreadable_pictures", "Number of undecodable images.", counts.unreadable_image_count
    )


def _collect_status_gauges(status: SiteStatus) -> Iterator[GaugeMetricFamily]:
    if status.index:
        yield GaugeMetricFamily("nearwear_index_age_seconds", "Age of the index file.", status.index.age_seconds)
        yield GaugeMetricFamily("nearwear_index_bytes", "Size of the index file.", status.index.size_bytes)
    yield GaugeMetricFamily("nearwear_imports_under_way", "Imports queued or running.", status.active_import_count)
    yield GaugeMetricFamily(
        "nearwear_imports_awaiting_answer", "Imports that need a mapping or a confirmation.", status.paused_import_count
    )
    yield GaugeMetricFamily(
        "nearwear_failed_imports", "Recent failed imports with no later success.", len(status.failed_imports)
    )
    yield GaugeMetricFamily("nearwear_stale_feeds", "Scheduled feeds with no recent import.", len(status.stale_feeds))
    yield GaugeMetricFamily("nearwear_disk_free_bytes", "Free space on the home directory's disk.", status.free_bytes)
    yield GaugeMetricFamily("nearwear_on_gpu", "Whether inference runs on a GPU.", status.device == "cuda")
