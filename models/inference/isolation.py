"""Calls a function in a subprocess, so that the memory of its data and imports is returned when it ends.

`multiprocessing` doesn't fit: the server's workers are daemonic, and may start no such process of their own.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from models.cpus import lower_process_priority


class SubprocessCallError(Exception):
    """The function raised an exception, or its process was killed. The message is the cause."""


def call_in_subprocess(function: Callable[..., None], *arguments: object, temporary_directory: Path) -> None:
    """Call a module-level function with picklable arguments. The subprocess exits as soon as this process does."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(temporary_directory)},
    ) as process:
        assert process.stdin
        assert process.stderr
        pickle.dump((function, arguments), process.stdin)
        process.stdin.flush()
        error_lines = process.stderr.read().decode(errors="replace").strip().splitlines()
        exit_code = process.wait()
    if exit_code < 0:
        raise SubprocessCallError(f"the process was killed by signal {-exit_code}, possibly for lack of memory")
    if exit_code:
        raise SubprocessCallError(error_lines[-1].rstrip(".") if error_lines else f"exit status {exit_code}")


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # Returns at end-of-file, once the parent's end of the pipe is closed.
    os._exit(1)


def _run_pickled_call() -> None:
    function, arguments = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    lower_process_priority()
    function(*arguments)


if __name__ == "__main__":
    _run_pickled_call()
