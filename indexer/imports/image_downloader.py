"""Downloads and revalidates the image URLs of one import, and stops requesting from a host that keeps failing."""

import threading
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from http import HTTPStatus
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from indexer.download import FETCH_CONCURRENCY, IMAGE_LIMITS, DownloadError, HttpResponse, send_request
from search.catalogue.tables import get_utc_now

REVALIDATION_INTERVAL = timedelta(days=1)
REDOWNLOAD_INTERVAL = timedelta(days=7)
"""For a URL without validators, whose only reliable check is a download."""
MAX_EARLY_REVALIDATIONS = 500
"""The number of URLs that one import checks before they are due."""
MAX_VALIDATOR_LENGTH = 500

MAX_CONSECUTIVE_FAILURES = 16
MAX_LOST_SECONDS = 300 * FETCH_CONCURRENCY
"""The time that all threads together may spend on one host's failures and backoff."""


class UrlState(NamedTuple):
    """A URL's cache validators, and when it was last checked. The fields are columns of `ColourwayImage`."""

    etag: str | None = None
    last_modified: str | None = None
    checked_at: datetime | None = None

    @classmethod
    def from_json(cls, values: Sequence[str | None]) -> Self:
        etag, last_modified, checked_at = values
        return cls(etag, last_modified, datetime.fromisoformat(checked_at) if checked_at else None)

    def to_json(self) -> list[str | None]:
        return [self.etag, self.last_modified, self.checked_at.isoformat() if self.checked_at else None]

    @property
    def conditional_headers(self) -> dict[str, str]:
        headers = {"If-None-Match": self.etag, "If-Modified-Since": self.last_modified}
        return {name: value for name, value in headers.items() if value}

    @property
    def is_due(self) -> bool:
        interval = REVALIDATION_INTERVAL if self.conditional_headers else REDOWNLOAD_INTERVAL
        return self.checked_at is None or get_utc_now() - self.checked_at >= interval


class ImageDownload(NamedTuple):
    data: bytes | None
    """None if the stored image is current."""
    state: UrlState


@dataclass
class _HostHealth:
    consecutive_failure_count: int = 0
    lost_seconds: float = 0
    last_error: str = ""


def select_urls_to_revalidate(states: Mapping[str, UrlState]) -> list[str]:
    """Return the URLs that are due, then up to `MAX_EARLY_REVALIDATIONS` others, each least recently checked first."""
    urls = sorted(states, key=lambda url: states[url].checked_at or datetime.min)
    early_urls = [url for url in urls if not states[url].is_due]
    return [url for url in urls if states[url].is_due] + early_urls[:MAX_EARLY_REVALIDATIONS]


class ImageDownloader:
    """A thread-safe client with a circuit breaker for each host. `private_origins` is as in `send_request`."""

    def __init__(self, private_origins: Collection[str] | None) -> None:
        self._private_origins = private_origins
        self._health_by_host: dict[str, _HostHealth] = defaultdict(_HostHealth)
        self._lock = threading.Lock()

    def download_image(self, url: str) -> tuple[bytes, UrlState]:
        response = self._send_request("GET", url, {})
        return response.body, _read_url_state(response)

    def revalidate_image(self, url: str, state: UrlState, stored_size: int) -> ImageDownload:
        """Download `url` if it has changed. Without validators, and until it is due, only its size is compared."""
        if not state.conditional_headers and not state.is_due and not self._has_other_size(url, stored_size):
            return ImageDownload(None, state)
        response = self._send_request("GET", url, state.conditional_headers)
        if response.status == HTTPStatus.NOT_MODIFIED:
            return ImageDownload(None, state._replace(checked_at=get_utc_now()))
        return ImageDownload(response.body, _read_url_state(response))

    def _has_other_size(self, url: str, stored_size: int) -> bool:
        try:
            response = self._send_request("HEAD", url, {"Accept-Encoding": "identity"})
        except DownloadError:  # Many servers, and signed URLs, allow only GET.
            return False
        return response.headers.get("Content-Length", "0") not in ("0", str(stored_size))

    def _send_request(self, method: str, url: str, headers: Mapping[str, str]) -> HttpResponse:
        with self._lock:
            health = self._health_by_host[_get_host(url)]
        if health.consecutive_failure_count >= MAX_CONSECUTIVE_FAILURES or health.lost_seconds >= MAX_LOST_SECONDS:
            cause = health.last_error or "It limits the request rate."
            raise DownloadError(f"Skipped until the next import, because its server keeps failing. {cause}")
        start_time = time.monotonic()
        try:
            response = send_request(method, url, headers, IMAGE_LIMITS, self._private_origins)
        except DownloadError as error:
            if error.is_transient:
                with self._lock:
                    health.consecutive_failure_count += 1
                    health.lost_seconds += time.monotonic() - start_time
                    health.last_error = str(error)
            raise
        with self._lock:
            health.consecutive_failure_count = 0
            health.lost_seconds += response.retry_seconds
        return response


def _get_host(url: str) -> str:
    try:
        return urlsplit(url).netloc.lower()
    except ValueError:  # The request reports the malformed URL.
        return url


def _read_url_state(response: HttpResponse) -> UrlState:
    etag, last_modified = (
        value if value and value.isprintable() and len(value) <= MAX_VALIDATOR_LENGTH else None
        for value in map(response.headers.get, ("ETag", "Last-Modified"))
    )
    return UrlState(etag, last_modified, get_utc_now())
