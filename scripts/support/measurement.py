"""Wall-clock time and resident memory measurements."""

import subprocess
import time
from collections.abc import Callable


def measure_seconds(function: Callable[[], object]) -> float:
    """Call `function` once and return the elapsed wall-clock time."""
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def measure_rss_mb(pid: int, *, include_children: bool = False) -> float:
    """Return a process's resident set size, as Linux's `ps` reports it.

    `include_children` requires that the process was started in a new session.
    """
    command = ["ps", "-o", "rss=", "-s" if include_children else "-p", str(pid)]
    sizes_kb = subprocess.run(command, capture_output=True).stdout.split()
    return sum(map(int, sizes_kb)) / 1024
