"""The on-disk cache of exported ONNX models, which several processes may share."""

import hashlib
import logging
from contextlib import suppress
from functools import partial
from pathlib import Path

from models.inference.cache_files import create_cache_file_lock, ensure_cache_file
from models.inference.isolation import call_in_subprocess
from models.inference.quantization import quantize_network
from models.networks.specs import TEXT_ENCODER, NetworkSpec

logger = logging.getLogger(__name__)

EXPORT_VERSION = 4
"""Increment when a network's code or the export changes, so that cached files are exported again.

If the network's outputs change too, also increment `SEGMENTATION_VERSION` or `FEATURES_VERSION`.
"""


class OnnxCache:
    """A directory with one ONNX file per architecture, checkpoint and export version."""

    def __init__(self, directory: Path, export_version: int = EXPORT_VERSION) -> None:
        self._directory = directory
        self._export_version = export_version

    def ensure_exported(self, spec: NetworkSpec) -> Path:
        """Return the path of the network's file, exporting it first if needed. Concurrent callers export it once."""
        path = self._get_path(spec, self._export_version)
        if ensure_cache_file(path, _describe_network(spec), partial(_export_in_subprocesses, spec)):
            self._remove_superseded_exports(spec)
        return path

    def _get_path(self, spec: NetworkSpec, export_version: int) -> Path:
        cache_key = f"{export_version} {spec.architecture.cache_id} {spec.fingerprint}"
        return self._directory / f"{hashlib.sha256(cache_key.encode()).hexdigest()[:20]}.onnx"

    def _remove_superseded_exports(self, spec: NetworkSpec) -> None:
        """Delete the earlier export versions of the same architecture and checkpoint, on a best-effort basis.

        A process that has loaded such a file holds it in memory, and is unaffected. The empty lock files are kept:
        deleting one would let two processes lock different inodes under the same name.
        """
        for export_version in range(1, self._export_version):
            path = self._get_path(spec, export_version)
            # A file whose lock is held is skipped: filelock's Timeout is an OSError.
            with suppress(OSError):
                if path.exists():
                    with create_cache_file_lock(path).acquire(blocking=False):
                        path.unlink()


def _export_in_subprocesses(spec: NetworkSpec, path: Path) -> None:
    """Export and quantize in a process each: the server never holds torch, and the two peaks of memory don't add up."""
    logger.info("Exporting %s to ONNX. This happens once.", _describe_network(spec))
    if not spec.architecture.reduced_precision:
        call_in_subprocess(_export_network, spec, path, temporary_directory=path.parent)
        return
    float_path = path.with_name("float32.onnx")
    call_in_subprocess(_export_network, spec, float_path, temporary_directory=path.parent)
    call_in_subprocess(quantize_network, float_path, path, temporary_directory=path.parent)


def _export_network(spec: NetworkSpec, path: Path) -> None:
    from models.networks.onnx_export import export_network

    export_network(spec, path)


def _describe_network(spec: NetworkSpec) -> str:
    return f"the {'text model' if spec.architecture == TEXT_ENCODER else 'image network'} of {spec.fingerprint}"
