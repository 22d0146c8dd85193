"""Starts the server and its background jobs."""

import gc
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

from indexer.demo.examples import DemoExamples
from indexer.jobs.scheduler import JobScheduler
from models.errors import NearwearError
from models.inference.device import resolve_device
from search.engine import SearchEngine
from search.site import Site
from webapp.app import create_app
from webapp.context import EXTENSION_NAME, AppContext
from webapp.server.connections import MAX_CONNECTIONS, compute_connection_limit, raise_open_file_limit
from webapp.server.event_loop import EventLoop
from webapp.server.trusted_proxies import TrustedProxies
from webapp.server.waitress_adapter import WaitressServer, WorkloadDispatcher

logger = logging.getLogger(__name__)

STARTUP_WAIT_SECONDS = 5
"""Enough to load the models from the cache. If they have to be exported, the server answers meanwhile."""


def open_listener(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or "").split(" (while")[0]  # The rest repeats the address.
        raise NearwearError(f"Can't listen on {host}:{port}: {cause}. Choose another --port or --host.") from error


def run_server(site: Site, listener: socket.socket, demo_examples: DemoExamples | None = None) -> None:
    """Serve `site` on `listener`, and run its background jobs, until SIGINT or SIGTERM."""
    resolve_device(site.settings.device)  # An unusable device fails at start-up, not on a request.
    max_connections = compute_connection_limit(raise_open_file_limit())
    if max_connections < MAX_CONNECTIONS:
        logger.warning("The hard limit on open files (ulimit -Hn) allows only %d connections.", max_connections)
    app = create_app(site, SearchEngine(site), demo_examples)
    context: AppContext = app.extensions[EXTENSION_NAME]
    if not site.paths.index_file.exists():
        logger.warning("There is no index yet. The server builds it by itself, once there are products.")
    context.preparer.start_thread(STARTUP_WAIT_SECONDS)

    dispatcher = WorkloadDispatcher(site.settings.max_waiting, context.preparer.list_pending_resources)
    server = WaitressServer(app, listener, dispatcher, TrustedProxies(site.settings.trusted_proxy), max_connections)
    event_loop = EventLoop(server)  # Before the log line, so that whoever reads it can already stop the server.
    logger.info("Nearwear is at %s (stop it with Ctrl+C)", _format_url(listener))

    scheduler = JobScheduler(site, context.event_counter.flush_counts)
    with scheduler.run_in_background(), tune_process_for_serving():
        event_loop.run_until_stopped()


@contextmanager
def tune_process_for_serving() -> Iterator[None]:
    """Tune garbage collection and BLAS for request latency. Enter it once the models and the index are loaded."""
    gc.collect()
    gc.freeze()  # Otherwise a request occasionally waits for a full collection over every library's objects.
    with threadpool_limits(1, "blas"):  # Idle BLAS threads would spin on the cores that inference needs.
        yield


def _format_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
