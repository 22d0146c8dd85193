"""Worker processes for heavy tasks, which would otherwise hold the server's GIL and grow its memory."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from multiprocessing.connection import Connection

from indexer.console import configure_logging
from models.errors import NearwearError
from search.settings import Settings
from search.site import Site

logger = logging.getLogger(__name__)


class WorkerProcess:
    """Runs `task(site, *arguments)` in a new process, which exits when the server does, even if that is killed."""

    def __init__(self, name: str, task: Callable[..., object], settings: Settings, *arguments: str) -> None:
        context = multiprocessing.get_context("spawn")  # Forking a process with inference threads deadlocks the child.
        self._result_reader, result_writer = context.Pipe(duplex=False)
        self._process = context.Process(
            target=_run_task, name=name, args=(task, result_writer, settings, *arguments), daemon=True
        )
        with result_writer:
            self._process.start()
        self._failed_at: float | None = None

    @property
    def has_failed(self) -> bool:
        return bool(self._process.exitcode)

    @cached_property
    def result(self) -> object:
        """The task's return value, or None if it failed. Reading it blocks until the task has finished.

        The value must fit in the pipe's buffer, because callers read it only after the process has exited.
        """
        with self._result_reader, suppress(EOFError):
            return self._result_reader.recv()
        return None

    def is_running_or_in_backoff(self, backoff_seconds: float = 0) -> bool:
        """Return whether the process is running, or failed less than `backoff_seconds` ago and must not be retried."""
        exit_code = self._process.exitcode
        if exit_code is None:
            return True
        if exit_code == 0:
            return False
        if self._failed_at is None:
            self._failed_at = time.monotonic()
            if exit_code < 0:
                logger.warning(
                    "%s was killed by signal %d. Check that there is enough memory.", self._process.name, -exit_code
                )
        return time.monotonic() < self._failed_at + backoff_seconds

    def kill_process(self) -> None:
        self._process.kill()
        self._process.join()


def _run_task(task: Callable[..., object], result_writer: Connection, settings: Settings, *arguments: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server handles Ctrl+C, and then kills its workers.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    configure_logging()
    try:
        result_writer.send(task(Site(settings), *arguments))
    except NearwearError as error:
        process_name = multiprocessing.current_process().name
        logger.warning("%s failed and will be retried. %s", process_name, error.describe_for_operator())
        raise SystemExit(1) from error


def _exit_with_parent() -> None:
    """Exit as soon as the server has. An orphaned worker would hold its locks and block the next server."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
