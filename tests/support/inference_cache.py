"""Shares loaded networks and their outputs between the tests of one process.

Hundreds of tests create a site and analyse the same few images. Each distinct input still runs through the real network
once, and all of Nearwear's own code runs every time.
"""

from contextlib import contextmanager
from functools import cache
from pathlib import Path

import onnxruntime
import pytest
import xxhash

MAX_CACHED_OUTPUTS = 500


class _MemoizedSession:
    def __init__(self, session):
        self._session = session
        self._outputs_by_key = {}
        self.get_inputs = session.get_inputs

    def run(self, output_names, inputs):
        key = tuple((name, array.shape, xxhash.xxh3_128_digest(array.tobytes())) for name, array in inputs.items())
        outputs = self._outputs_by_key.get(key) or self._session.run(output_names, inputs)
        if len(self._outputs_by_key) < MAX_CACHED_OUTPUTS:
            self._outputs_by_key[key] = outputs
        return [array.copy() for array in outputs]


@contextmanager
def share_inference_sessions(model_cache):
    """Load each network in `model_cache` once, on one thread: the other cores run other tests."""
    create_session = onnxruntime.InferenceSession

    @cache
    def load_shared_session(model_path):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return _MemoizedSession(create_session(model_path, options, providers=["CPUExecutionProvider"]))

    def load_session(model_path, *arguments, **options):
        if isinstance(model_path, Path) and model_path.parent == model_cache:
            return load_shared_session(model_path)
        return create_session(model_path, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(onnxruntime, "InferenceSession", load_session)
        yield
