"""Adds to waitress in-memory bodies, bounded worker pools, connection eviction, JSON errors and a steppable event loop.

This is the only module that imports waitress. It relies on undocumented internals, so review it when waitress's
version range changes.
"""

import json
import logging
import socket
import sys
import time
from collections.abc import Callable, Collection, Iterable
from functools import partial
from http import HTTPStatus
from typing import Any, cast
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.proxy_headers import proxy_headers_middleware
from waitress.server import create_server
from waitress.task import ErrorTask, ThreadedTaskDispatcher, WSGITask
from waitress.utilities import Error

from webapp.errors import BYTES_PER_MB, build_http_error_body
from webapp.middleware.admission import QUEUED_AT_KEY, REJECTED_KEY
from webapp.middleware.request_limits import MAX_REQUEST_BYTES
from webapp.server.body_buffer import BodyBudget, BodyBuffer
from webapp.server.connections import (
    MIN_BYTES_PER_SECOND,
    ConnectionState,
    Phase,
    ProgressClock,
    select_connection_to_evict,
)
from webapp.server.trusted_proxies import FORWARDED_HEADERS, TrustedProxies
from webapp.server.workloads import Workload, classify_request, compute_pool_sizes
from webapp.services.preparation import Resource

QUEUE_TIMEOUT_SECONDS = 45
"""A pool is also full once its oldest request has waited this long, because a proxy usually times out at 60 s."""
MAX_HEADER_BYTES = 2**16
MAX_BODY_BYTES = 2 * MAX_REQUEST_BYTES
"""Above the application's photo and feed upload limits, so that it can reject either with a specific message."""
RECEIVE_BUFFER_BYTES = 2**17
MAX_UNSENT_BYTES = 2**15
"""Progress is measured at `send`. With megabytes queued in the kernel, a slow reader would seem to have stalled."""
TIMEOUT_CHECK_INTERVAL_SECONDS = 1
FULL_POLL_TIMEOUT_SECONDS = 0.1
"""While the server is full, it checks this often whether a connection has become evictable."""

WAITRESS_OPTIONS: dict[str, Any] = {
    "connection_limit": sys.maxsize,  # `WaitressServer` enforces the limit.
    "clear_untrusted_proxy_headers": False,  # `_apply_forwarded_headers` does.
    "channel_request_lookahead": 1,  # Detects clients that disconnect while queued, and skips their requests.
    "recv_bytes": RECEIVE_BUFFER_BYTES,
    "max_request_header_size": MAX_HEADER_BYTES,
    "max_request_body_size": MAX_BODY_BYTES,
    # Above these sizes waitress spools to disk. A request holds a shopper's photo, and the distances in a
    # response reveal their position. A chunked body can exceed its limit by one read before it is rejected.
    "inbuf_overflow": MAX_BODY_BYTES + RECEIVE_BUFFER_BYTES,
    "outbuf_overflow": MAX_BODY_BYTES,
}


class BufferedRequest(HTTPRequestParser):
    """waitress's request object, with a `BodyBuffer` and the dispatcher's admission decision."""

    path = ""

    def __init__(self, adj: Any, budget: BodyBudget, identify_client: Callable[[str], str]) -> None:
        """`identify_client` maps the X-Forwarded-For header to the client's key."""
        super().__init__(adj)
        self.body = BodyBuffer(budget)
        self.queued_at = time.monotonic()
        self.is_rejected = False
        self._identify_client = identify_client

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.body_rcv is not None:
            self.body.client_key = self._identify_client(self.headers.get("X_FORWARDED_FOR", ""))
            self.body.declared_bytes = self.content_length
            self.body_rcv.buf = self.body  # type: ignore[assignment]

    def received(self, data: bytes) -> int:
        consumed_bytes = super().received(data)
        self.body.is_complete = self.completed
        return consumed_bytes


class WorkerPool(ThreadedTaskDispatcher):
    """A thread pool that reports when its queue is full. A queued request occupies no thread."""

    def __init__(self, thread_count: int, queue_capacity: int | None = None) -> None:
        super().__init__()
        self.set_thread_count(thread_count)
        self._max_request_count = None if queue_capacity is None else thread_count + queue_capacity

    @property
    def is_full(self) -> bool:
        if self._max_request_count is None:
            return False
        with self.lock:
            request_count = self.active_count + len(self.queue)
            return self._get_longest_wait_seconds() > QUEUE_TIMEOUT_SECONDS or request_count >= self._max_request_count

    def _get_longest_wait_seconds(self) -> float:
        if not self.queue:
            return 0
        oldest_channel: Any = self.queue[0]
        return time.monotonic() - oldest_channel.requests[0].queued_at


class WorkloadDispatcher:
    """Routes each request to its workload's pool, in place of waitress's single queue."""

    def __init__(self, max_waiting: int, list_pending_resources: Callable[[], Collection[Resource]]) -> None:
        self._list_pending_resources = list_pending_resources
        self._pools = {
            workload: WorkerPool(size.thread_count, size.queue_capacity)
            for workload, size in compute_pool_sizes(max_waiting).items()
        }

    def add_task(self, channel: Any) -> None:
        request: BufferedRequest = channel.requests[0]
        request.queued_at = time.monotonic()
        if request.error:
            workload = Workload.PAGE
        else:
            workload = classify_request(str(request.command), request.path, request.body, self._list_pending_resources)
        request.is_rejected = request.body.is_discarded or self._pools[workload].is_full
        # The application renders the 503, as JSON or HTML, which costs no more than a page.
        self._pools[Workload.PAGE if request.is_rejected else workload].add_task(channel)


class ApplicationTask(WSGITask):
    """Passes the queueing time and the admission decision to the application."""

    def get_environment(self) -> dict[str, Any]:
        request = cast(BufferedRequest, self.request)
        return super().get_environment() | {REJECTED_KEY: request.is_rejected, QUEUED_AT_KEY: request.queued_at}


class JsonError(Error):
    """One of waitress's own errors, rendered in the application's JSON error format."""

    def __init__(self, error: Error) -> None:
        super().__init__(error.body)
        self.code = error.code
        self.reason = error.reason

    def to_response(self, ident: str | None = None) -> tuple[str, list[tuple[str, str]], Any]:
        if self.code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            message = f"The request is larger than {MAX_BODY_BYTES // BYTES_PER_MB} MB. Send less at a time."
        else:
            message = f"{self.reason}: {self.body}"
        body = json.dumps(build_http_error_body(self.code, message)).encode()
        return f"{self.code} {self.reason}", [("Content-Type", "application/json")], body


class JsonErrorTask(ErrorTask):
    """Answers a request that never reaches the application, such as a malformed or oversized one."""

    def execute(self) -> None:
        request: Any = self.request
        request.error = JsonError(request.error)
        super().execute()


class RequestTimeout(Error):
    code = HTTPStatus.REQUEST_TIMEOUT.value
    reason = HTTPStatus.REQUEST_TIMEOUT.phrase


class Channel(HTTPChannel):
    """A client connection that tracks its progress, and uses this module's request and task classes."""

    task_class = ApplicationTask
    error_task_class = JsonErrorTask
    request: Any
    requests: Any
    requests_lock: Any
    server: Any

    def __init__(self, budget: BodyBudget, proxies: TrustedProxies, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        identify_client = partial(proxies.identify_client, self.addr[0])
        self.parser_class = partial(BufferedRequest, budget=budget, identify_client=identify_client)  # type: ignore[assignment]
        self._peer_key = identify_client()
        self._restart_clock()

    def received(self, data: bytes) -> bool:
        is_accepted = super().received(data)
        if self.request is None or self._clock_phase is not self._get_phase():
            self._restart_clock()
        self._clock.record_bytes(len(data))
        return is_accepted

    def send(self, data: bytes, do_close: bool = True) -> int:
        sent_bytes = super().send(data, do_close)
        self._clock.record_bytes(sent_bytes)
        return sent_bytes

    def read_state(self) -> ConnectionState:
        if self._clock_phase is not self._get_phase():  # A worker thread has moved the connection on.
            self._restart_clock()
        client_key = self.request.body.client_key if self.request else ""
        return ConnectionState(client_key or self._peer_key, self._clock_phase, self._clock.lag_seconds)

    def close_if_timed_out(self) -> None:
        """Answer an unfinished request with 408, and close any other connection that has timed out."""
        state = self.read_state()
        if not state.has_timed_out:
            return
        if state.phase not in (Phase.RECEIVING_HEADERS, Phase.RECEIVING_BODY) or self.close_when_flushed:
            self.handle_close()
            return
        with self.requests_lock:
            request, self.request = self.request, None
            request.body.discard()
            request.error = RequestTimeout(
                f"The request arrived at less than {MIN_BYTES_PER_SECOND} bytes a second. Send it again."
            )
            self.requests.append(request)
            self.server.add_task(self)

    def _get_phase(self) -> Phase:
        if self.total_outbufs_len:
            return Phase.SENDING
        if self.requests:
            return Phase.PROCESSING
        if self.request is None:
            return Phase.IDLE
        return Phase.RECEIVING_BODY if self.request.headers_finished else Phase.RECEIVING_HEADERS

    def _restart_clock(self) -> None:
        self._clock = ProgressClock()
        self._clock_phase = self._get_phase()


class WaitressServer:
    """A waitress server whose event loop the caller runs, so that it can drain connections on shutdown."""

    def __init__(
        self,
        app: WSGIApplication,
        listener: socket.socket,
        dispatcher: WorkloadDispatcher,
        proxies: TrustedProxies,
        max_connections: int,
    ) -> None:
        server: Any = create_server(
            _apply_forwarded_headers(app, proxies),
            sockets=[listener],
            _dispatcher=dispatcher,  # type: ignore[arg-type]
            **WAITRESS_OPTIONS,
        )
        if hasattr(socket, "TCP_NOTSENT_LOWAT"):
            unsent_limit = socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, MAX_UNSENT_BYTES
            server.adj.socket_options = [*server.adj.socket_options, unsent_limit]
        server.channel_class = partial(Channel, BodyBudget(), proxies)
        self._server = server
        self._max_connections = max_connections
        self._next_timeout_check_time = 0.0
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns whenever a request has to wait.

    def poll_sockets(self, timeout_seconds: float) -> None:
        """Run one iteration of the event loop, which accepts at most one connection."""
        # At the limit, one more is accepted if another can be evicted. Otherwise it waits in the listen backlog.
        free_count = self._max_connections - len(self._server.active_channels)
        self._server.accepting = free_count > 0 or (free_count == 0 and self._select_channel_to_evict() is not None)
        if not self._server.accepting:
            timeout_seconds = min(timeout_seconds, FULL_POLL_TIMEOUT_SECONDS)
        wasyncore.loop(timeout_seconds, use_poll=True, map=self._server._map, count=1)

        if len(self._server.active_channels) > self._max_connections and (channel := self._select_channel_to_evict()):
            channel.handle_close()
        if time.monotonic() >= self._next_timeout_check_time:
            self._next_timeout_check_time = time.monotonic() + TIMEOUT_CHECK_INTERVAL_SECONDS
            for channel in self._list_channels():
                channel.close_if_timed_out()

    def interrupt_poll(self) -> None:
        self._server.pull_trigger()

    def close_listener(self) -> None:
        """Close the listening socket only. Worker threads still need the server's trigger to send their responses."""
        wasyncore.dispatcher.close(self._server)

    def count_busy_connections(self) -> int:
        """Count the connections that are receiving a request, waiting for a worker or sending a response."""
        return sum(channel.read_state().phase is not Phase.IDLE for channel in self._list_channels())

    def _list_channels(self) -> list[Channel]:
        return list(self._server.active_channels.values())

    def _select_channel_to_evict(self) -> Channel | None:
        channels = self._list_channels()
        index = select_connection_to_evict([channel.read_state() for channel in channels])
        return None if index is None else channels[index]


def _apply_forwarded_headers(app: WSGIApplication, proxies: TrustedProxies) -> WSGIApplication:
    """Apply a trusted proxy's headers, and remove anyone else's. waitress's own option takes one literal address."""
    proxied_app = proxy_headers_middleware(app, trusted_proxy="*", trusted_proxy_headers=set(FORWARDED_HEADERS))
    direct_app = proxy_headers_middleware(app)

    def dispatch_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return (proxied_app if environ["REMOTE_ADDR"] in proxies else direct_app)(environ, start_response)

    return dispatch_request
