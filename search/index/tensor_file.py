"""Checksummed safetensors files, replaced atomically so that a reader sees either the old tensors or the new."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file
from xxhash import xxh3_128

from models.arrays import Array
from models.atomic_write import write_atomically
from search.errors import NotReadyError

CHECKSUM_KEY = "checksum"
DAMAGED_INDEX_MESSAGE = "The index is damaged or from another version. Run `nearwear build`."


def write_tensors(tensors: Mapping[str, Array], path: Path) -> None:
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    with write_atomically(path) as temporary_path:
        # safetensors makes its file readable by the owner only, but another user may run the server.
        temporary_path.touch()
        default_mode = temporary_path.stat().st_mode
        try:
            save_file(tensors | {CHECKSUM_KEY: _compute_checksum(tensors)}, temporary_path)
        except SafetensorError as error:
            raise NotReadyError(f"The index can't be written to {path.parent}: {error}.") from error
        temporary_path.chmod(default_mode)


def read_tensors(path: Path) -> dict[str, Array]:
    """Read and verify a file from `write_tensors`. Raise `NotReadyError` if it is missing or damaged."""
    try:
        # Not memory-mapped: truncating a mapped file would kill the process with SIGBUS.
        tensors = load_file(path, backend="pread")
    except FileNotFoundError:
        raise NotReadyError("There is no index yet. Make one with `nearwear build PHOTO_DIRECTORY`.") from None
    except (SafetensorError, TypeError, ValueError) as error:
        raise NotReadyError(DAMAGED_INDEX_MESSAGE) from error
    stored_checksum = tensors.pop(CHECKSUM_KEY, ())
    if not np.array_equal(stored_checksum, _compute_checksum(tensors)):
        raise NotReadyError(DAMAGED_INDEX_MESSAGE)
    return tensors


def _compute_checksum(tensors: Mapping[str, Array]) -> Array:
    digest = xxh3_128()
    for name in sorted(tensors):
        digest.update(f"{name} {tensors[name].dtype} {tensors[name].shape}".encode())
        digest.update(tensors[name].data)
    return np.frombuffer(digest.digest(), np.uint8)
