"""On-disk memoization of expensive steps, so that an interrupted run can resume."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


def load_or_compute(cache_path: Path, compute: Callable[[], Result]) -> Result:
    """Return the result pickled at `cache_path`. If there is none, call `compute` and pickle its result there."""
    if cache_path.exists():
        with cache_path.open("rb") as file:
            cached_result: Result = pickle.load(file)
        return cached_result
    print(f"Computing {cache_path.stem}", flush=True)
    result = compute()
    cache_path.parent.mkdir(parents=True, exist_ok=True)
    with cache_path.open("wb") as file:
        pickle.dump(result, file, protocol=5)
    return result
