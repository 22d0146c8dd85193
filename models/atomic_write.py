"""Atomic, durable file replacement: readers see the old file or the new one, even after a power failure."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from uuid import uuid4

from models.errors import DiskFullError

TEMPORARY_SUFFIX = ".draft"
SPACE_PROBE_BYTES = 2**20


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, and rename it to `path` if the block succeeds.

    Missing parent directories are created. Raises `DiskFullError` if the disk or the quota is full.
    """
    temporary_path = path.with_name(f"{path.name}.{uuid4().hex}{TEMPORARY_SUFFIX}")
    with translate_disk_full_errors():
        created_directories = [directory for directory in path.parents if not directory.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary_path
            with temporary_path.open("r+b") as file:
                os.fsync(file.fileno())
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)
    for created_path in (path, *created_directories):
        _sync_directory(created_path.parent)


@contextmanager
def translate_disk_full_errors() -> Iterator[None]:
    """Re-raise an `OSError` about disk space, a quota or a file size limit as `DiskFullError`."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise DiskFullError(f"The disk is full ({error.strerror}). Try again when there is free space.") from error


def is_disk_full(directory: Path) -> bool:
    """Return whether a trial write fails for lack of space. The free byte count would miss quotas and inodes."""
    try:
        with suppress(OSError), translate_disk_full_errors(), TemporaryFile(dir=directory) as file:
            file.write(os.urandom(SPACE_PROBE_BYTES))  # Random, because a file system may compress zeros.
    except DiskFullError:
        return True
    return False


def _sync_directory(directory: Path) -> None:
    with suppress(OSError):  # Not every platform supports fsync on a directory.
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
