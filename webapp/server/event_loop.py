"""The server's event loop, with graceful shutdown on SIGINT and SIGTERM."""

import logging
import signal
import time
from collections.abc import Callable

from webapp.server.waitress_adapter import WaitressServer

logger = logging.getLogger(__name__)

SHUTDOWN_TIMEOUT_SECONDS = 25
POLL_TIMEOUT_SECONDS = 1
DRAIN_POLL_TIMEOUT_SECONDS = 0.05


class EventLoop:
    """Handles signals from its construction on: the first starts a graceful shutdown, the second ends it at once."""

    def __init__(self, server: WaitressServer) -> None:
        self._server = server
        self._signal_count = 0
        _set_signal_handler(self._request_shutdown)

    def run_until_stopped(self) -> None:
        while not self._signal_count:
            self._server.poll_sockets(POLL_TIMEOUT_SECONDS)
        self._server.poll_sockets(0)
        self._server.close_listener()
        logger.info("Stopping, once the requests under way are answered.")
        self._drain_connections()
        _set_signal_handler(signal.default_int_handler)  # The cleanup that follows can be interrupted too.

    def _drain_connections(self) -> None:
        deadline = time.monotonic() + SHUTDOWN_TIMEOUT_SECONDS
        self._server.poll_sockets(DRAIN_POLL_TIMEOUT_SECONDS)
        while self._server.count_busy_connections() and self._signal_count == 1 and time.monotonic() < deadline:
            self._server.poll_sockets(DRAIN_POLL_TIMEOUT_SECONDS)
        if unanswered_count := self._server.count_busy_connections():
            logger.warning("Stopped with %d requests still unanswered.", unanswered_count)

    def _request_shutdown(self, *_signal_arguments: object) -> None:
        self._signal_count += 1
        self._server.interrupt_poll()


def _set_signal_handler(handler: Callable[..., object]) -> None:
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, handler)
