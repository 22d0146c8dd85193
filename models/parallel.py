"""Data parallelism over CPU cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

from models.cpus import count_usable_cpus

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `function(item)` in input order, computed by one thread per core.

    BLAS is limited to one thread meanwhile: one core per item has a higher throughput than all cores on each item.
    """
    pool = ThreadPoolExecutor(count_usable_cpus())
    try:
        with threadpool_limits(1, "blas"):
            yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)
