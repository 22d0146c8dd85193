"""The interface of a loaded network, and its CPU implementation on ONNX Runtime."""

from pathlib import Path
from typing import Protocol

import numpy as np

from models.arrays import Array

_LOG_SEVERITY_ERROR = 3


class InferenceSession(Protocol):
    """A loaded network. It is safe to use from several threads."""

    def run_batch(self, *inputs: Array) -> list[Array]:
        """Run the network. The first axis of every input and output is the batch."""


class OnnxSession:
    """Runs an exported network on the CPU."""

    def __init__(self, model_path: Path, thread_count: int) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count
        options.log_severity_level = _LOG_SEVERITY_ERROR
        # The networks run in sequence, and one's idle threads must not spin on the cores that the next one needs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(model_path, options, providers=["CPUExecutionProvider"])
        self._input_names = [node.name for node in self._session.get_inputs()]

    def run_batch(self, *inputs: Array) -> list[Array]:
        # Dynamic int8 ranges are computed per call, so one sample per call keeps results independent of the batch.
        sample_outputs = [
            self._session.run(None, {name: array[None] for name, array in zip(self._input_names, sample, strict=True)})
            for sample in zip(*inputs, strict=True)
        ]
        return [np.concatenate(arrays) for arrays in zip(*sample_outputs, strict=True)]
