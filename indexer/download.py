"""HTTP downloads with retries, size and time limits, and protection against server-side request forgery."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, NamedTuple

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests_hardened import Config, HTTPSession
from requests_hardened.ip_filter import InvalidIPAddress

from indexer.feeds.limits import check_feed_size
from indexer.feeds.urls import is_url
from indexer.progress import track_progress
from models.decoding import check_file_size
from models.errors import NearwearError

USER_AGENT = "Nearwear/0.1 (catalogue import)"
FETCH_CONCURRENCY = 8
MAX_REDIRECTS = 10
READ_CHUNK_BYTES = 2**16

RETRY_POLICY = urllib3.Retry(total=8, other=3, backoff_factor=0.5)
"""Three retries after 0, 1 and 2 s, or up to eight at the times that the server's `Retry-After` specifies."""
MAX_RETRY_SECONDS = 60
"""No retry starts later than this. A feed's longer wait is left to its schedule, so that it blocks no other import."""
TRANSIENT_STATUSES = {
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.INTERNAL_SERVER_ERROR,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
}


class DownloadError(NearwearError):
    """The URL returned no file. If `is_transient`, a later attempt may succeed."""

    code = "download_failed"

    def __init__(self, message: str, *, is_transient: bool = False, retry_after_seconds: float | None = None) -> None:
        super().__init__(message)
        self.is_transient = is_transient
        self.retry_after_seconds = retry_after_seconds


class HttpResponse(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes
    retry_seconds: float = 0
    """The time spent on failed attempts and backoff."""


@dataclass(frozen=True)
class DownloadLimits:
    check_size: Callable[[int], None]
    """Raises if the number of decompressed bytes received so far exceeds the limit."""
    read_timeout_seconds: float
    total_timeout_seconds: float
    """Includes all retries."""


IMAGE_LIMITS = DownloadLimits(check_file_size, read_timeout_seconds=10, total_timeout_seconds=60)
FEED_LIMITS = DownloadLimits(check_feed_size, read_timeout_seconds=120, total_timeout_seconds=900)


def fetch_in_parallel(fetch: Callable[[str], None], sources: Collection[str]) -> None:
    """Call `fetch` on each image source in a thread pool, and report the progress."""
    with track_progress("Fetching pictures", len(sources)) as advance, ThreadPoolExecutor(FETCH_CONCURRENCY) as pool:
        for _ in pool.map(fetch, sources):
            advance(1)


def download_url(
    url: str, limits: DownloadLimits = IMAGE_LIMITS, private_origins: Collection[str] | None = None
) -> bytes:
    """Return the response body of `url`. See `send_request` for the arguments."""
    return send_request("GET", url, {}, limits, private_origins).body


def send_request(
    method: str, url: str, headers: Mapping[str, str], limits: DownloadLimits, private_origins: Collection[str] | None
) -> HttpResponse:
    """Return a response with a status below 400, retrying transient failures other than timeouts.

    Pass `private_origins` for an untrusted URL: then neither it nor a redirect can reach a private address outside
    those origins. With None, every address is allowed.
    """
    if not is_url(url):
        raise DownloadError("It isn't a web address. Use a URL that starts with https:// or http://.")
    deadline = time.monotonic() + limits.total_timeout_seconds
    future: Future[HttpResponse] = Future()

    def send_once() -> HttpResponse:
        with (
            _create_session(private_origins) as session,
            session.request(method, url, headers=headers, timeout=limits.read_timeout_seconds, stream=True) as response,
        ):
            return _read_response(response, limits, deadline)

    def run_request() -> None:
        try:
            future.set_result(_send_with_retries(send_once, deadline))
        except Exception as error:
            future.set_exception(error)

    # The thread can be abandoned, because no socket timeout stops a server that sends its headers byte by byte.
    threading.Thread(target=run_request, daemon=True).start()
    try:
        return future.result(limits.total_timeout_seconds)
    except TimeoutError as error:
        raise DownloadError(
            f"The server took too long to respond. The timeouts are {limits.read_timeout_seconds:g} s without data "
            f"and {limits.total_timeout_seconds:g} s in total.",
            is_transient=True,
        ) from error


def _send_with_retries(send_once: Callable[[], HttpResponse], deadline: float) -> HttpResponse:
    """Apply `RETRY_POLICY` to whole attempts.

    In an adapter it would not cover a connection that drops during the body, would sleep past `deadline`, and would
    read an error's body with no size limit.
    """
    retry = RETRY_POLICY
    start_time = time.monotonic()
    while True:
        retry_seconds = time.monotonic() - start_time
        try:
            with _translate_errors():
                return send_once()._replace(retry_seconds=retry_seconds)
        except DownloadError as error:
            if not error.is_transient:
                raise
            try:
                retry = retry.increment(error=None if error.retry_after_seconds else error)
            except urllib3.exceptions.MaxRetryError:
                raise error from None
            delay_seconds = error.retry_after_seconds or retry.get_backoff_time()
            if time.monotonic() + delay_seconds >= min(deadline, start_time + MAX_RETRY_SECONDS):
                raise
            time.sleep(delay_seconds)


@contextmanager
def _translate_errors() -> Iterator[None]:
    """Re-raise the HTTP libraries' errors as `TimeoutError` or `DownloadError`."""
    try:
        yield
    except InvalidIPAddress as error:
        raise DownloadError("The URL leads to a private address, which this site doesn't download from.") from error
    except (requests.Timeout, urllib3.exceptions.TimeoutError) as error:
        raise TimeoutError from error
    except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
        is_connection_error = isinstance(error, requests.ConnectionError | urllib3.exceptions.ProtocolError)
        raise DownloadError(
            f"It couldn't be downloaded ({type(error).__name__}). Check the URL.",
            is_transient=is_connection_error and not isinstance(error, requests.exceptions.SSLError),
        ) from error


def _read_response(response: requests.Response, limits: DownloadLimits, deadline: float) -> HttpResponse:
    if not response.ok:
        raise DownloadError(
            f"The server answered {response.status_code} {response.reason}.",
            is_transient=response.status_code in TRANSIENT_STATUSES,
            retry_after_seconds=_parse_retry_after(response),
        )
    body = bytearray()
    while chunk := response.raw.read1(READ_CHUNK_BYTES, decode_content=True):
        body += chunk
        limits.check_size(len(body))
        if time.monotonic() > deadline:
            raise TimeoutError
    return HttpResponse(response.status_code, response.headers, bytes(body))


def _parse_retry_after(response: requests.Response) -> float | None:
    with suppress(urllib3.exceptions.InvalidHeader):
        return RETRY_POLICY.get_retry_after(response.raw)
    return None


def _create_session(private_origins: Collection[str] | None) -> requests.Session:
    is_untrusted = private_origins is not None
    config = Config(
        ip_filter_enable=is_untrusted, ip_filter_allow_loopback_ips=False, never_redirect=False, default_timeout=None
    )
    session = HTTPSession(config)
    session.headers["User-Agent"] = USER_AGENT
    session.max_redirects = MAX_REDIRECTS
    session.hooks["response"].append(_discard_redirect_body)
    session.trust_env = not is_untrusted  # A proxy would bypass the IP filter, and .netrc has the operator's passwords.
    for origin in private_origins or ():
        session.mount(f"{origin.rstrip('/')}/", HTTPAdapter())  # A plain adapter has no IP filter.
    return session


def _discard_redirect_body(response: requests.Response, **_: Any) -> None:
    """Close a redirect's body, which Requests would read with no size limit."""
    if response.is_redirect:
        response.raw.close()
