"""Creates the files of the model cache, which several processes may share and which may be read-only."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from models.atomic_write import TEMPORARY_SUFFIX, write_atomically
from models.errors import ModelError
from models.inference.isolation import SubprocessCallError


def ensure_cache_file(path: Path, description: str, create_file: Callable[[Path], None]) -> bool:
    """Create `path` unless it exists, and return whether this call did. Concurrent callers create it once.

    `create_file` receives the path to write, in a scratch directory. `description` names the file in a `ModelError`.
    """
    if os.path.exists(path):  # noqa: PTH110 - `Path.exists` raises for a directory without search permission.
        return False
    scratch_directory = path.with_suffix(TEMPORARY_SUFFIX)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with create_cache_file_lock(path):
            if path.exists():
                return False
            shutil.rmtree(scratch_directory, ignore_errors=True)  # A killed process leaves it behind.
            scratch_directory.mkdir()
            try:
                create_file(scratch_directory / path.name)
                with write_atomically(path) as temporary_path:
                    (scratch_directory / path.name).replace(temporary_path)
            finally:
                shutil.rmtree(scratch_directory, ignore_errors=True)
    except OSError as error:
        raise ModelError(
            f"The model cache {path.parent} lacks {description}, and can't be written ({error.strerror}). "
            "Run `nearwear prepare` where it can, or set NEARWEAR_MODEL_CACHE to a writable directory."
        ) from error
    except SubprocessCallError as error:
        raise ModelError(f"Preparing {description} in the model cache {path.parent} failed: {error}.") from error
    return True


def create_cache_file_lock(path: Path) -> FileLock:
    return FileLock(path.with_suffix(".lock"))


def create_damaged_file_error(path: Path, cause: Exception) -> ModelError:
    return ModelError(
        f"{path} is damaged or unreadable ({type(cause).__name__}). Delete it, and run `nearwear prepare`."
    )
