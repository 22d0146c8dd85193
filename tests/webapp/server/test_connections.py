"""Timeouts and eviction on real sockets from one address. The tests step the event loop and the clock."""

import resource
import select
import socket
from contextlib import ExitStack

import pytest

from webapp.server import waitress_adapter
from webapp.server.connections import (
    MAX_CONNECTIONS,
    MAX_TRANSFERS_PER_CLIENT,
    ConnectionState,
    Phase,
    compute_connection_limit,
    raise_open_file_limit,
    select_connection_to_evict,
)
from webapp.server.trusted_proxies import TrustedProxies
from webapp.server.waitress_adapter import WaitressServer, WorkloadDispatcher

CONNECTION_LIMIT = 4
UPLOAD_BYTES = 200_000
UPLOAD_HEADERS = b"POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % UPLOAD_BYTES
GET_REQUEST = b"GET / HTTP/1.1\r\n\r\n"
POLL_TIMEOUT_SECONDS = 0.002
MAX_POLL_COUNT = 30_000


def respond_with_zeros(environ, start_response):
    body = bytes(int(environ["QUERY_STRING"] or 0))
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]


class SteppedServer:
    def __init__(self, stack, dispatcher):
        self._stack = stack
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._address = listener.getsockname()
        self.waitress = WaitressServer(respond_with_zeros, listener, dispatcher, TrustedProxies(()), CONNECTION_LIMIT)

    def open_connection(self, data=b""):
        connection = self._stack.enter_context(socket.create_connection(self._address))
        self.send_data(connection, data)
        return connection

    def send_data(self, connection, data):
        connection.sendall(data)
        self.run_iterations()

    def run_iterations(self):
        for _ in range(5):
            self.waitress.poll_sockets(POLL_TIMEOUT_SECONDS)

    def read_response(self, connection):
        """Return the first bytes that arrive, which are none if the server has closed the connection."""
        for _ in range(MAX_POLL_COUNT):
            if is_readable(connection):
                return connection.recv(1000)
            self.waitress.poll_sockets(POLL_TIMEOUT_SECONDS)
        return pytest.fail("The server neither responded nor closed the connection.")


def is_readable(connection):
    poller = select.poll()
    poller.register(connection, select.POLLIN)
    return bool(poller.poll(0))


@pytest.fixture(scope="module")
def dispatcher():
    return WorkloadDispatcher(8, list)


@pytest.fixture
def server(clock, dispatcher, monkeypatch):
    monkeypatch.setattr(waitress_adapter, "TIMEOUT_CHECK_INTERVAL_SECONDS", 0)
    with ExitStack() as stack:
        yield SteppedServer(stack, dispatcher)


@pytest.mark.parametrize("sent_data", [b"", b"GET / HTTP/1.1\r\nX-Slow: ", UPLOAD_HEADERS + bytes(1000)])
def test_full_server_evicts_stalled_connections_but_not_a_slow_upload(server, clock, sent_data):
    upload = server.open_connection(UPLOAD_HEADERS)
    stalled_connections = [server.open_connection(sent_data) for _ in range(CONNECTION_LIMIT - 1)]
    for _ in range(6):
        clock.advance(1)
        server.send_data(upload, bytes(1000))

    assert server.read_response(server.open_connection(GET_REQUEST)).startswith(b"HTTP/1.1 200")
    assert sum(map(is_readable, stalled_connections)) == 1
    server.send_data(upload, bytes(UPLOAD_BYTES - 6000))
    assert server.read_response(upload).startswith(b"HTTP/1.1 200")


def test_new_connection_waits_while_all_others_make_progress(server):
    uploads = [server.open_connection(UPLOAD_HEADERS) for _ in range(CONNECTION_LIMIT)]
    waiting_connection = server.open_connection(GET_REQUEST)
    assert not any(map(is_readable, [*uploads, waiting_connection]))
    uploads[0].close()
    assert server.read_response(waiting_connection).startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize("sent_data", [b"GET / HTTP/1.1\r\nX-Slow: ", UPLOAD_HEADERS + bytes(100_000)])
def test_trickling_request_times_out_and_slow_upload_does_not(server, clock, sent_data):
    trickling_connection = server.open_connection(sent_data)
    upload = server.open_connection(UPLOAD_HEADERS)
    for step in range(10):
        if step < 3:
            server.send_data(trickling_connection, b"x")
        clock.advance(25)
        server.send_data(upload, bytes(UPLOAD_BYTES // 10))
    assert server.read_response(trickling_connection).split()[1] == b"408"
    assert server.read_response(upload).startswith(b"HTTP/1.1 200")


def test_idle_connection_and_unread_response_time_out(server, clock):
    idle_connection = server.open_connection()
    server.read_response(server.open_connection(b"GET /?15000000 HTTP/1.1\r\n\r\n"))
    while server.waitress.count_busy_connections():
        clock.advance(121)
        server.run_iterations()
    assert server.read_response(idle_connection) == b""


@pytest.mark.parametrize(
    ("states", "expected_index"),
    [
        ([("a", Phase.PROCESSING, 900), ("a", Phase.IDLE, 0.1), ("a", Phase.SENDING, 2)], None),
        ([("a", Phase.RECEIVING_BODY, 50), ("a", Phase.IDLE, 1), ("a", Phase.IDLE, 2)], 2),
        ([("a", Phase.IDLE, 90), ("b", Phase.IDLE, 1), ("b", Phase.PROCESSING, 0)], 1),
        ([("a", Phase.RECEIVING_BODY, 2), *[("b", Phase.RECEIVING_BODY, 0)] * MAX_TRANSFERS_PER_CLIENT], None),
        ([("a", Phase.RECEIVING_BODY, 2), *[("b", Phase.RECEIVING_BODY, 0)] * (MAX_TRANSFERS_PER_CLIENT + 1)], 1),
    ],
)
def test_eviction_order(states, expected_index):
    assert select_connection_to_evict(list(map(ConnectionState._make, states))) == expected_index


@pytest.mark.parametrize(
    ("limits", "expected_soft_limit", "expected_connection_limit"),
    [
        ((256, resource.RLIM_INFINITY), 4096, MAX_CONNECTIONS),
        ((256, 1024), 1024, 448),
        ((256, 256), 256, 64),
        ((65_536, 65_536), 65_536, MAX_CONNECTIONS),
    ],
)
def test_open_file_limit_is_raised_or_respected(monkeypatch, limits, expected_soft_limit, expected_connection_limit):
    limit_history = [limits]
    monkeypatch.setattr(resource, "getrlimit", lambda _: limit_history[-1])
    monkeypatch.setattr(resource, "setrlimit", lambda _, new_limits: limit_history.append(new_limits))
    assert compute_connection_limit(raise_open_file_limit()) == expected_connection_limit
    assert limit_history[-1] == (expected_soft_limit, limits[1])
