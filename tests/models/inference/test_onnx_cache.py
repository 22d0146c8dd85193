"""The cache's file management. The export subprocess is replaced, because a real export takes many seconds."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from filelock import FileLock
from onnx import TensorProto, helper

from models.errors import ModelError
from models.inference import onnx_cache
from models.inference.onnx_cache import OnnxCache
from models.inference.runtime import InferenceRuntime
from models.networks import specs
from models.networks.specs import Architecture, NetworkSpec

SPEC = NetworkSpec(specs.DINOV2_BACKBONE, Path("unused"), "facebook/dinov2-small@ed25f3a31f01")


def build_identity_model():
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "identity", [x], [y])
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)]).SerializeToString()


@pytest.fixture(autouse=True)
def exported_paths(monkeypatch):
    paths = []

    def export_identity_model(spec, path):
        paths.append(path)
        path.write_bytes(build_identity_model())

    monkeypatch.setattr(onnx_cache, "_export_in_subprocesses", export_identity_model)
    return paths


def test_cache_file_name_is_stable(tmp_path):
    assert OnnxCache(tmp_path, export_version=4).ensure_exported(SPEC).name == "73fa443c08af765b6dd4.onnx"


def test_architectures_have_distinct_cache_ids():
    architectures = [value for value in vars(specs).values() if isinstance(value, Architecture)]
    assert len({architecture.cache_id for architecture in architectures}) == len(architectures) > 1


def test_concurrent_callers_export_once(tmp_path, exported_paths):
    with ThreadPoolExecutor(4) as pool:
        paths = set(pool.map(lambda _: OnnxCache(tmp_path).ensure_exported(SPEC), range(8)))
    assert len(exported_paths) == len(paths) == 1


def test_export_removes_only_earlier_versions_of_the_same_network_and_checkpoint(tmp_path):
    newer_version = OnnxCache(tmp_path, export_version=9).ensure_exported(SPEC)
    old_cache = OnnxCache(tmp_path, export_version=2)
    superseded = old_cache.ensure_exported(SPEC)
    other_network = old_cache.ensure_exported(replace(SPEC, architecture=specs.DINOV2_ROI_BACKBONE))
    other_checkpoint = old_cache.ensure_exported(replace(SPEC, fingerprint="another@0"))
    assert superseded.exists()

    current = OnnxCache(tmp_path, export_version=4).ensure_exported(SPEC)

    assert set(tmp_path.glob("*.onnx")) == {current, newer_version, other_network, other_checkpoint}


def test_export_keeps_a_superseded_file_whose_lock_is_held(tmp_path):
    superseded = OnnxCache(tmp_path, export_version=3).ensure_exported(SPEC)
    with FileLock(superseded.with_suffix(".lock")):
        current = OnnxCache(tmp_path, export_version=4).ensure_exported(SPEC)
    assert set(tmp_path.glob("*.onnx")) == {current, superseded}


def test_failed_export_keeps_the_superseded_file(tmp_path, monkeypatch):
    def fail_export(spec, path):
        raise ModelError("The export failed.")

    superseded = OnnxCache(tmp_path, export_version=3).ensure_exported(SPEC)
    monkeypatch.setattr(onnx_cache, "_export_in_subprocesses", fail_export)
    with pytest.raises(ModelError):
        OnnxCache(tmp_path, export_version=4).ensure_exported(SPEC)
    assert superseded.exists()


def test_runtime_exports_again_when_the_file_is_deleted_before_it_is_opened(tmp_path, monkeypatch, exported_paths):
    ensure_exported = OnnxCache.ensure_exported

    def delete_first_export(cache, spec):
        path = ensure_exported(cache, spec)
        if len(exported_paths) == 1:
            path.unlink()
        return path

    monkeypatch.setattr(OnnxCache, "ensure_exported", delete_first_export)
    InferenceRuntime(tmp_path, "cpu").load_session(SPEC)
    assert len(exported_paths) == 2


def test_export_of_one_network_does_not_block_loading_another(tmp_path, monkeypatch):
    export_started, other_loaded = threading.Event(), threading.Event()

    def export_after_other_network(spec, path):
        if spec.architecture == specs.TEXT_ENCODER:
            export_started.set()
            assert other_loaded.wait(60)
        path.write_bytes(build_identity_model())

    monkeypatch.setattr(onnx_cache, "_export_in_subprocesses", export_after_other_network)
    runtime = InferenceRuntime(tmp_path, "cpu")
    with ThreadPoolExecutor(1) as pool:
        text_session = pool.submit(runtime.load_session, replace(SPEC, architecture=specs.TEXT_ENCODER))
        assert export_started.wait(60)
        runtime.load_session(SPEC)
        other_loaded.set()
        assert text_session.result()


def test_damaged_export_is_reported_by_its_path(tmp_path):
    path = OnnxCache(tmp_path).ensure_exported(SPEC)
    path.write_bytes(b"damaged")
    with pytest.raises(ModelError, match=f"{path} is damaged"):
        InferenceRuntime(tmp_path, "cpu").load_session(SPEC)
