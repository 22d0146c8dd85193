"""Chooses the device, and loads and runs networks on it: ONNX Runtime on a CPU, torch on a GPU."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from models.arrays import Array
from models.cpus import count_usable_cpus
from models.inference.cache_files import create_damaged_file_error
from models.inference.device import Device, resolve_device
from models.inference.onnx_cache import OnnxCache
from models.inference.sessions import InferenceSession, OnnxSession
from models.networks.specs import NetworkSpec


class InferenceRuntime:
    """Holds one lazily created session per network.

    `thread_count` is the number of cores that one call may use. The default, all of them, minimizes the latency of a
    query. Use 1 when many images are analysed in parallel.
    """

    def __init__(self, onnx_cache_directory: Path, device: Device = "auto", thread_count: int | None = None) -> None:
        self._onnx_cache = OnnxCache(onnx_cache_directory)
        self._device: Device = device
        self._thread_count = thread_count or count_usable_cpus()
        self._sessions: dict[NetworkSpec, InferenceSession] = {}
        self._loading_locks: dict[NetworkSpec, threading.Lock] = {}

    @property
    def uses_gpu(self) -> bool:
        return resolve_device(self._device) == "cuda"

    def export_network(self, spec: NetworkSpec) -> None:
        """Put the network in the ONNX cache, unless it is there already or runs on a GPU, which needs no export."""
        if not self.uses_gpu:
            self._onnx_cache.ensure_exported(spec)

    def load_session(self, spec: NetworkSpec) -> InferenceSession:
        """Return the network's session, creating it on first use. Only callers of the same network wait for that."""
        with self._loading_locks.setdefault(spec, threading.Lock()):
            if spec not in self._sessions:
                self._sessions[spec] = self._create_session(spec)
            return self._sessions[spec]

    def run_network(self, spec: NetworkSpec, inputs: Sequence[Sequence[Array]]) -> list[tuple[Array, ...]]:
        """Map each sample's unbatched input arrays to its output arrays, batching the samples of equal shape."""
        indices_by_shape = defaultdict(list)
        for index, sample in enumerate(inputs):
            indices_by_shape[sample[0].shape].append(index)
        outputs: dict[int, tuple[Array, ...]] = {}
        for indices in indices_by_shape.values():
            samples = [inputs[index] for index in indices]
            batch_inputs = [np.stack(arrays) for arrays in zip(*samples, strict=True)]
            batch_outputs = self.load_session(spec).run_batch(*batch_inputs)
            outputs.update(zip(indices, zip(*batch_outputs, strict=True), strict=True))
        return [outputs[index] for index in range(len(inputs))]

    def _create_session(self, spec: NetworkSpec) -> InferenceSession:
        if self.uses_gpu:
            from models.networks.torch_session import TorchSession

            return TorchSession(spec, "cuda")
        model_path = self._onnx_cache.ensure_exported(spec)
        try:
            return OnnxSession(model_path, self._thread_count)
        except Exception as error:  # ONNX Runtime's exception types have no common base class.
            if model_path.exists():
                raise create_damaged_file_error(model_path, error) from error
        # A newer release that shares the cache deleted the file as superseded before it could be opened.
        return OnnxSession(self._onnx_cache.ensure_exported(spec), self._thread_count)
