"""A real server process: under overload, behind a proxy and during shutdown."""

import json
import signal
from contextlib import closing
from http.client import HTTPConnection
from typing import NamedTuple

import pytest
import requests

from search.catalogue.database import CacheScope
from tests.support.images import render_query_photo
from tests.support.portal import STORE_FIELDS, PortalHarness
from tests.support.servers import run_nearwear_server, wait_until
from webapp.server.waitress_adapter import MAX_BODY_BYTES

PROXY_ADDRESS = "127.0.0.1"
UNTRUSTED_ADDRESS = "127.0.0.2"
TIMEOUT_SECONDS = 300


class JsonResponse(NamedTuple):
    status: int
    retry_after: str | None
    body: dict


def open_connection(url, source_address=PROXY_ADDRESS):
    return HTTPConnection(url.removeprefix("http://"), timeout=TIMEOUT_SECONDS, source_address=(source_address, 0))


def start_post(url, path, source_address=PROXY_ADDRESS, unsent_bytes=0, **options):
    """Send a POST, except its last `unsent_bytes`, on a new connection. Return that without reading the response."""
    request = requests.Request("POST", url + path, **options).prepare()
    connection = open_connection(url, source_address)
    connection.request("POST", path, request.body[: len(request.body) - unsent_bytes], request.headers)
    return connection


def read_response(connection):
    with closing(connection):
        response = connection.getresponse()
        return JsonResponse(response.status, response.getheader("Retry-After"), json.loads(response.read()))


@pytest.fixture(scope="module")
def server_url(indexed_harness):
    variables = {
        "NEARWEAR_MAX_WAITING": "2",
        "NEARWEAR_SEARCHES_PER_MINUTE": "15",
        "NEARWEAR_TRUSTED_PROXY": "localhost",
    }
    with run_nearwear_server(indexed_harness, "serve", **variables) as server:
        yield server.url


def test_photo_searches_beyond_queue_capacity_are_rejected_and_the_rest_succeed(server_url):
    files = {"photo": render_query_photo("red-dress")}
    connections = [start_post(server_url, "/api/v1/search", files=files) for _ in range(15)]
    assert read_response(start_post(server_url, "/api/v1/product", data={"id": "red-dress"})).status == 200

    responses = [read_response(connection) for connection in connections]
    assert {(response.status, response.retry_after) for response in responses} == {(200, None), (503, "5")}
    top_ids = [response.body["results"][0]["id"] for response in responses if response.status == 200]
    assert top_ids[:4] == ["red-dress"] * 4
    for response in responses:
        if response.status == 503:
            assert "busy" in response.body["error"]
            assert response.body["code"] == "server_busy"


def test_search_rate_limit_trusts_forwarded_address_only_from_proxy(server_url):
    def send_search(source_address, forwarded_for):
        options = {"data": {"like": "?"}, "headers": {"X-Forwarded-For": forwarded_for}}
        return read_response(start_post(server_url, "/api/v1/search", source_address, **options))

    expected_rejections = [False] * 15 + [True]
    # A proxy appends the address that it saw to whatever the client claims.
    proxied_responses = [send_search(PROXY_ADDRESS, f"192.0.2.{host}, 198.51.100.1") for host in range(16)]
    assert [response.status == 429 for response in proxied_responses] == expected_rejections
    assert send_search(PROXY_ADDRESS, "198.51.100.2").status != 429

    direct_responses = [send_search(UNTRUSTED_ADDRESS, f"192.0.2.{host}") for host in range(16)]
    assert [response.status == 429 for response in direct_responses] == expected_rejections
    response = send_search(UNTRUSTED_ADDRESS, "192.0.2.99")
    assert 0 < int(response.retry_after) <= 60
    assert "too many searches" in response.body["error"]
    assert response.body["code"] == "rate_limited"


@pytest.mark.parametrize(
    ("headers", "expected_status", "expected_code"),
    [
        ({"Content-Length": str(MAX_BODY_BYTES + 1)}, 413, "request_too_large"),
        ({"Content-Length": "many"}, 400, "bad_request"),
        ({"Transfer-Encoding": "gzip"}, 501, "not_implemented"),
    ],
)
def test_request_rejected_by_waitress_gets_json_error(server_url, headers, expected_status, expected_code):
    connection = open_connection(server_url)
    connection.request("POST", "/api/v1/search", headers=headers)
    response = read_response(connection)
    assert response.body.keys() == {"error", "code"}
    assert (response.status, response.body["code"]) == (expected_status, expected_code)


def test_writes_blocked_on_database_delay_no_reads_and_complete_before_shutdown(tmp_path):
    portal = PortalHarness(tmp_path)
    api = portal.sign_up()
    with run_nearwear_server(portal, "serve", NEARWEAR_MAX_WAITING="8") as server:

        def start_store_creation(store_code, **options):
            store = STORE_FIELDS | {"store_code": store_code}
            return start_post(server.url, "/api/v1/stores", json=store, headers=api.headers, **options)

        with portal.site.database.write_transaction(invalidates=CacheScope.ALL):
            blocked_connections = [start_store_creation(f"s{index}") for index in range(12)]
            assert requests.get(f"{server.url}/api/v1/stores", headers=api.headers).json() == []
            rejection = read_response(start_store_creation("rejected"))
            assert (rejection.status, rejection.retry_after) == (503, "5")
            page_response = requests.post(f"{server.url}/login")
            assert page_response.status_code == 503
            assert 'role="alert">The site is busy' in page_response.text

            incomplete_connection = start_store_creation("late", unsent_bytes=1)
            assert requests.get(server.url).status_code == 200
            server.process.send_signal(signal.SIGTERM)
            wait_until(lambda: "Stopping" in server.output)
        assert [read_response(connection).status for connection in blocked_connections] == [201] * 12
        incomplete_connection.send(b"}")
        assert read_response(incomplete_connection).status == 201
        assert server.process.wait(TIMEOUT_SECONDS) == 0
    assert len(api.get("stores")) == 13
    assert server.output.count("POST /api/v1/stores 201") == 13
