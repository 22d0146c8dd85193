"""Servers on the loopback interface: a stub HTTP server, PostgreSQL and Nearwear itself."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest

from scripts.support.server import run_server
from search.geo.gazetteer import Gazetteer
from search.settings import Settings

WAIT_TIMEOUT_SECONDS = 300
POLL_INTERVAL_SECONDS = 0.1


def find_executable(package, *names, directories=()):
    """Return the path of the first of `names` that is installed. Otherwise skip the test, or fail it in CI."""
    search_path = os.pathsep.join([*map(str, directories), os.environ["PATH"]])
    for name in names:
        if path := shutil.which(name, path=search_path):
            return Path(path)
    end_test = pytest.fail if os.environ.get("CI") else pytest.skip
    return end_test(f"requires {names[0]}: apt-get install {package}")


def wait_until(condition):
    """Poll `condition` until it returns a truthy value, and return that value."""
    deadline = time.monotonic() + WAIT_TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"The condition was not met within {WAIT_TIMEOUT_SECONDS} s."
        time.sleep(POLL_INTERVAL_SECONDS)
    return result


class _StubServer(ThreadingHTTPServer):
    request_queue_size = 128  # An import opens more parallel connections than the default backlog of 5.


@contextmanager
def run_http_server(respond):
    """Serve GET requests with `respond(request) -> (status, headers, body)`. Yield the URL and the requested paths."""
    requested_paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested_paths.append(self.path)
            status, headers, body = respond(self)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with _StubServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requested_paths
        finally:
            server.shutdown()


def run_nearwear_server(harness, *arguments, **variables):
    """Return a context manager for `nearwear ARGUMENTS` on the harness's site, with extra environment variables."""
    Gazetteer(Settings().model_cache).ensure_database()  # Or else every short-lived server would start to build it.
    return run_server({**harness.environment, **variables}, *arguments)


@contextmanager
def run_postgres_server():
    """Start a temporary server, and yield a function that creates a database and returns its URL."""
    initdb = find_executable("postgresql", "initdb", directories=Path("/usr/lib/postgresql").glob("*/bin"))
    bin_directory = initdb.resolve().parent
    user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL does not run as root.

    def run_program(program, *arguments):
        command = [bin_directory / program, "-D", data_directory, *arguments]
        subprocess.run(command, user=user, cwd=data_directory, check=True, stdout=subprocess.DEVNULL)

    def create_database():
        name = f"test_{uuid4().hex}"
        with psycopg.connect(f"postgresql://nearwear@127.0.0.1:{port}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql://nearwear@127.0.0.1:{port}/{name}"

    with tempfile.TemporaryDirectory() as data_directory:
        if user:
            shutil.chown(data_directory, user)
        run_program("initdb", "--username=nearwear", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        # Choose the port as late as possible, because another process may bind it before the server does.
        with socket.create_server(("127.0.0.1", 0)) as free_socket:
            port = free_socket.getsockname()[1]
        # The connection limit is high because earlier tests' connections stay open until they are garbage-collected.
        server_options = f"-h 127.0.0.1 -p {port} -k {data_directory} -F -N 500"
        run_program("pg_ctl", "start", "-l", f"{data_directory}/log", "-o", server_options)
        try:
            yield create_database
        finally:
            run_program("pg_ctl", "stop", "-m", "immediate")
