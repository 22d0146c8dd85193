"""Classifies requests by cost. Each workload has its own worker pool, so slow requests never delay fast ones."""

from collections.abc import Callable, Collection
from enum import Enum, auto
from typing import NamedTuple

from models.cpus import count_usable_cpus
from webapp.server.body_buffer import BodyBuffer
from webapp.services.preparation import Resource

MIN_CPU_BOUND_THREADS = 2
MAX_CPU_BOUND_THREADS = 8
IO_BOUND_THREADS = 4
SEARCH_QUEUE_FACTOR = 4
"""Searches without a photo are much faster, so this many times more of them may wait."""

SEARCH_PATH = "api/v1/search"
TOWNS_PATH = "api/v1/towns"
LOOKUP_PATHS = ("product", "api/v1/product", TOWNS_PATH, "api/v1/counts")


class Workload(Enum):
    PHOTO_SEARCH = auto()
    SEARCH = auto()
    """Searches without a photo, and shoppers' other lookups."""
    AWAITING_TEXT_MODEL = auto()
    """Requests that block until the text model is exported, and so must not occupy the threads of other searches."""
    AWAITING_TOWNS = auto()
    WRITE = auto()
    """Edits and exports. All of them may be waiting for the database's write lock, behind a large import."""
    THUMBNAIL = auto()
    """CPU-bound, because a thumbnail is generated on the first request for it."""
    PAGE = auto()


class PoolSize(NamedTuple):
    thread_count: int
    queue_capacity: int | None
    """None is unbounded."""


def compute_pool_sizes(max_waiting: int) -> dict[Workload, PoolSize]:
    cpu_thread_count = min(max(MIN_CPU_BOUND_THREADS, count_usable_cpus()), MAX_CPU_BOUND_THREADS)
    return {
        Workload.PHOTO_SEARCH: PoolSize(cpu_thread_count, max_waiting),
        Workload.SEARCH: PoolSize(cpu_thread_count, SEARCH_QUEUE_FACTOR * max_waiting),
        Workload.AWAITING_TEXT_MODEL: PoolSize(MIN_CPU_BOUND_THREADS, max_waiting),
        Workload.AWAITING_TOWNS: PoolSize(MIN_CPU_BOUND_THREADS, max_waiting),
        Workload.WRITE: PoolSize(IO_BOUND_THREADS, max_waiting),
        Workload.THUMBNAIL: PoolSize(cpu_thread_count, None),
        Workload.PAGE: PoolSize(IO_BOUND_THREADS, None),
    }


def classify_request(
    method: str, path: str, body: BodyBuffer, list_pending_resources: Callable[[], Collection[Resource]]
) -> Workload:
    """Classify a request that is not parsed yet. The body is scanned only if the result depends on it."""
    relative_path = path.lstrip("/")
    if relative_path == SEARCH_PATH or relative_path in LOOKUP_PATHS:
        pending_resources = list_pending_resources()
        if Resource.TEXT_MODEL in pending_resources and body.may_contain_field("text"):
            return Workload.AWAITING_TEXT_MODEL
        if Resource.TOWNS in pending_resources and (relative_path == TOWNS_PATH or body.may_contain_field("town")):
            return Workload.AWAITING_TOWNS
        return Workload.PHOTO_SEARCH if relative_path == SEARCH_PATH and body.may_contain_file() else Workload.SEARCH
    if method not in ("GET", "HEAD") or relative_path.endswith("/export"):
        return Workload.WRITE
    return Workload.THUMBNAIL if relative_path.startswith("pictures/") else Workload.PAGE
