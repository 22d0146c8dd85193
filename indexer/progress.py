"""Progress reporting, as a bar on standard error or through a callback."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

ProgressCallback = Callable[[str, int, int], None]
"""Receives the label, the completed count and the total."""

_progress_callback: ContextVar[ProgressCallback | None] = ContextVar("progress_callback", default=None)


@contextmanager
def report_progress_to(callback: ProgressCallback) -> Iterator[None]:
    """Send all progress that is tracked within this context to `callback`, instead of drawing bars."""
    token = _progress_callback.set(callback)
    try:
        yield
    finally:
        _progress_callback.reset(token)


@contextmanager
def track_progress(label: str, total: int, *, persistent: bool = False) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the progress by a count.

    By default the bar is drawn only on a terminal and erased at the end. A `persistent` bar remains, in logs too.
    """
    if total and (callback := _progress_callback.get()):
        completed_count = 0

        def advance(count: int) -> None:
            nonlocal completed_count
            completed_count += count
            callback(label, completed_count, total)

        advance(0)
        yield advance
    elif total and (persistent or sys.stderr.isatty()):
        with _draw_progress_bar(label, total, persistent) as advance_bar:
            yield advance_bar
    else:
        yield lambda _count: None


@contextmanager
def _draw_progress_bar(label: str, total: int, persistent: bool) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=not persistent, refresh_per_second=4) as progress:
        yield partial(progress.advance, progress.add_task(label, total=total))
