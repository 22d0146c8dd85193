import gzip
import socket
import threading
import time
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest

from indexer.download import FEED_LIMITS, IMAGE_LIMITS, RETRY_POLICY, DownloadError, download_url
from models.decoding import MAX_FILE_BYTES
from models.errors import ImageTooLargeError
from tests.support.servers import run_http_server


def test_private_address_is_rejected_directly_and_through_redirects():
    with run_http_server(lambda _: (200, {}, b"private")) as (private_url, private_requests):
        port = private_url.rpartition(":")[2]
        redirects = {"/address": private_url, "/name": f"http://localhost:{port}/", "/file": "file:///nothing"}

        def respond(request):
            if request.path in redirects:
                return 302, {"Location": redirects[request.path]}, b""
            return 200, {}, b"open"

        with run_http_server(respond) as (allowed_url, _):
            assert download_url(f"{allowed_url}/a", private_origins=[allowed_url]) == b"open"
            rejected_urls = (
                private_url,
                f"http://2130706433:{port}/",  # 127.0.0.1 as an integer.
                f"{allowed_url}@127.0.0.1:{port}/",  # The allowed origin as user info.
                f"{allowed_url}/address",
                f"{allowed_url}/name",
            )
            for url in rejected_urls:
                with pytest.raises(DownloadError, match="private address"):
                    download_url(url, private_origins=[allowed_url])
            with pytest.raises(DownloadError, match="InvalidSchema"):
                download_url(f"{allowed_url}/file", private_origins=[allowed_url])
        assert private_requests == []
        assert download_url(private_url) == b"private", "the operator's own imports may use private addresses"


def test_size_limit_applies_to_decompressed_body():
    body = gzip.compress(bytes(MAX_FILE_BYTES + 1), 1)
    with (
        run_http_server(lambda _: (200, {"Content-Encoding": "gzip"}, body)) as (url, _),
        pytest.raises(ImageTooLargeError),
    ):
        download_url(url)


@pytest.mark.parametrize(
    ("prefix", "repeated_bytes", "timeouts"),
    [
        pytest.param(b"", b"", {"read_timeout_seconds": 0.1}, id="no response"),
        pytest.param(b"HTTP/1.1 200 OK\r\nX-Slow: ", b"a", {"total_timeout_seconds": 0.2}, id="slow headers"),
        pytest.param(b"HTTP/1.1 200 OK\r\n\r\n", b"a", {"total_timeout_seconds": 0.2}, id="slow body"),
    ],
)
def test_download_times_out_when_server_is_slow(prefix, repeated_bytes, timeouts):
    def send_slow_response():
        with suppress(OSError), server.accept()[0] as connection:
            connection.sendall(prefix)
            for _ in range(100):
                time.sleep(0.05)
                connection.sendall(repeated_bytes)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=send_slow_response, daemon=True).start()
        with pytest.raises(DownloadError, match="too long") as raised:
            download_url(f"http://127.0.0.1:{server.getsockname()[1]}/", replace(IMAGE_LIMITS, **timeouts))
    assert raised.value.is_transient


@pytest.fixture
def recorded_delays(monkeypatch):
    """The durations of all sleeps, which return immediately."""
    delays = []
    monkeypatch.setattr("indexer.download.time", SimpleNamespace(sleep=delays.append, monotonic=time.monotonic))
    return delays


@pytest.mark.parametrize(
    ("failure", "failure_count", "expected_delays"),
    [
        pytest.param((503, {}, b""), 3, [0, 1, 2], id="503"),
        pytest.param((429, {"Retry-After": "7"}, b""), 5, [7] * 5, id="429"),
        pytest.param((429, {"Retry-After": "soon"}, b""), 1, [0], id="invalid Retry-After"),
        pytest.param((200, {"Content-Length": 100}, b"partial"), 1, [0], id="dropped during body"),
        pytest.param((0, {}, b""), 1, [0], id="invalid status line"),
    ],
)
def test_transient_failure_is_retried_with_backoff(recorded_delays, failure, failure_count, expected_delays):
    responses = iter([*[failure] * failure_count, (200, {}, b"complete")])
    with run_http_server(lambda _: next(responses)) as (url, _):
        assert download_url(url, private_origins=[url]) == b"complete"
    assert recorded_delays == expected_delays


@pytest.mark.usefixtures("recorded_delays")
@pytest.mark.parametrize(
    ("status", "headers", "request_count", "is_transient", "retry_after_seconds"),
    [
        (404, {}, 1, False, None),
        (503, {}, RETRY_POLICY.other + 1, True, None),
        (429, {"Retry-After": "1"}, RETRY_POLICY.total + 1, True, 1),
        pytest.param(429, {"Retry-After": "3600"}, 1, True, 3600, id="Retry-After beyond deadline"),
    ],
)
def test_retries_are_limited_and_error_states_whether_it_is_transient(
    status, headers, request_count, is_transient, retry_after_seconds
):
    with (
        run_http_server(lambda _: (status, headers, b"")) as (url, requested_paths),
        pytest.raises(DownloadError, match=str(status)) as raised,
    ):
        download_url(url)
    assert len(requested_paths) == request_count
    assert (raised.value.is_transient, raised.value.retry_after_seconds) == (is_transient, retry_after_seconds)


def test_feed_download_does_not_wait_minutes_for_a_retry(recorded_delays):
    with run_http_server(lambda _: (503, {"Retry-After": "120"}, b"")) as (url, _), pytest.raises(DownloadError):
        download_url(url, FEED_LIMITS)
    assert recorded_delays == []
