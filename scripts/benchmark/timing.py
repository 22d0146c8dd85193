"""Interleaved timing of competing implementations, and the table that reports it."""

import time
from collections.abc import Callable, Sequence
from statistics import median

from scripts.support.measurement import measure_seconds

COOLDOWN_SECONDS = 0.2
"""Pause before each call, because the previous call's thread pool busy-waits for a while."""
LABEL_WIDTH = 52


def time_interleaved(rounds: Sequence[Sequence[Callable[[], object]]]) -> list[float]:
    """Return the median seconds of each implementation. A round has one call per implementation.

    The first round is a warm-up and is not counted.
    """
    seconds_by_round = [[_time_after_cooldown(call) for call in calls] for calls in rounds]
    return [median(seconds) for seconds in zip(*seconds_by_round[1:], strict=True)]


def _time_after_cooldown(call: Callable[[], object]) -> float:
    time.sleep(COOLDOWN_SECONDS)
    return measure_seconds(call)


def print_header(title: str, baseline_name: str = "") -> None:
    baseline_columns = f"{baseline_name:>12}   ratio" if baseline_name else ""
    print(f"\n{title:<{LABEL_WIDTH}}{'Nearwear':>10}{baseline_columns}", flush=True)


def print_timing(label: str, seconds: float, baseline_seconds: float | None = None) -> None:
    baseline_columns = f"{baseline_seconds:>10.3f} s{baseline_seconds / seconds:>7.2f}×" if baseline_seconds else ""
    print(f"{label:<{LABEL_WIDTH}}{seconds:>8.3f} s{baseline_columns}", flush=True)
