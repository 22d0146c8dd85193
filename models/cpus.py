"""The number of CPUs that this process can use, the native libraries' thread limits, and its priority.

It imports only the standard library, because those libraries size their thread pools when they are imported.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

CPU_COUNT_VARIABLE = "NEARWEAR_CPUS"
THREAD_COUNT_VARIABLES = (
    "OMP_NUM_THREADS",  # torch, faiss, OpenBLAS and MKL.
    "VECLIB_MAXIMUM_THREADS",  # Apple's BLAS.
    "OPENCV_FOR_THREADS_NUM",
    "RAYON_NUM_THREADS",  # tokenizers.
)
NICENESS_INCREMENT = 5
CGROUP_MEMBERSHIP_FILE = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")


def count_usable_cpus() -> int:
    """Return `NEARWEAR_CPUS`, or else the lowest of the CPU affinity and the cgroup quotas, rounded up."""
    if configured_count := _read_count_variable(CPU_COUNT_VARIABLE):
        return configured_count
    affinity_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min([affinity_count, *_read_cgroup_quotas()]))


def limit_library_threads() -> None:
    """Cap the thread pools of the libraries that this process or its subprocesses import later."""
    cpu_count = count_usable_cpus()
    for name in THREAD_COUNT_VARIABLES:
        os.environ[name] = str(min(cpu_count, _read_count_variable(name) or cpu_count))


def lower_process_priority() -> None:
    """Give searches priority over this process."""
    if hasattr(os, "nice"):
        os.nice(NICENESS_INCREMENT)


def _read_count_variable(name: str) -> int | None:
    """Return None unless the variable is a positive integer. `Settings` reports an invalid `NEARWEAR_CPUS`."""
    with suppress(ValueError):
        return max(0, int(os.environ.get(name, ""))) or None
    return None


def _read_cgroup_quotas() -> Iterator[float]:
    """Yield the quota, in CPUs, of this process's cgroup and of each ancestor that has one."""
    try:
        memberships = CGROUP_MEMBERSHIP_FILE.read_text().splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, cgroup_path = membership.split(":", 2)
        if not controllers:
            hierarchy_root, file_names = CGROUP_ROOT, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            hierarchy_root, file_names = CGROUP_ROOT / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        # A container may see the host's path here, but has its own cgroup mounted as the hierarchy's root.
        relative_path = Path(cgroup_path.lstrip("/"))
        for directory in (relative_path, *relative_path.parents):
            with suppress(OSError, ValueError):  # No quota is "max" in cgroup v2, and -1 in v1.
                contents = " ".join((hierarchy_root / directory / name).read_text() for name in file_names)
                quota_us, period_us = map(int, contents.split())
                if quota_us > 0:
                    yield quota_us / period_us
