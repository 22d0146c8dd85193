"""A model cache that can't be written, through the API and `nearwear prepare`."""

import errno
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from models.errors import ModelError
from models.inference import cache_files, onnx_cache
from models.inference.checkpoints import SIGLIP_MODEL
from models.inference.runtime import InferenceRuntime
from models.pipeline import GarmentAnalyser
from search.engine import SearchEngine
from search.geo import gazetteer
from search.site import Site
from webapp.api import health
from webapp.app import create_app
from webapp.cli.maintenance import prepare_command
from webapp.context import EXTENSION_NAME
from webapp.services import preparation


@pytest.fixture
def site(indexed_harness, tmp_path, monkeypatch):
    """The indexed site with an empty model cache. Exports and the town list are placeholders, and nothing is loaded."""
    monkeypatch.setattr(onnx_cache, "_export_in_subprocesses", lambda _, path: path.touch())
    monkeypatch.setattr(gazetteer, "_build_in_subprocess", lambda path: path.touch())
    monkeypatch.setattr(InferenceRuntime, "load_session", InferenceRuntime.export_network)
    return Site(indexed_harness.site.settings.model_copy(update={"model_cache": tmp_path, "device": "cpu"}))


def make_cache_read_only(monkeypatch):
    def raise_read_only(path):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    monkeypatch.setattr(cache_files, "create_cache_file_lock", raise_read_only)  # File modes don't restrict root.


def create_client_and_preparer(site):
    app = create_app(site, SearchEngine(site))
    return app.test_client(), app.extensions[EXTENSION_NAME].preparer


def test_read_only_cache_is_named_until_prepare_has_filled_it(site, tmp_path, monkeypatch):
    monkeypatch.setattr(preparation, "RETRY_DELAY_FACTOR", 0)
    monkeypatch.setattr(preparation, "MIN_RETRY_DELAY_SECONDS", 0)
    client, preparer = create_client_and_preparer(site)
    with monkeypatch.context() as patch:
        make_cache_read_only(patch)
        preparer.prepare_pending_resources()
        for response in (client.get("/healthz"), client.post("/api/v1/towns", data={"name": "Turku"})):
            assert (response.status_code, response.json["code"]) == (503, "model_unavailable")
            assert f"{tmp_path} lacks" in response.json["error"]

    environment = {"NEARWEAR_HOME": str(site.paths.home), "NEARWEAR_MODEL_CACHE": str(tmp_path)}
    assert str(tmp_path) in CliRunner().invoke(prepare_command, env=environment, catch_exceptions=False).output
    make_cache_read_only(monkeypatch)
    preparer.prepare_pending_resources()
    assert client.get("/healthz").json == {"status": "ok", "has_index": True, "preparing": []}


def test_text_model_is_prepared_without_loading_it(site, tmp_path, monkeypatch):
    analyser = GarmentAnalyser(InferenceRuntime(tmp_path, "cpu"), SIGLIP_MODEL)
    with monkeypatch.context() as patch:
        make_cache_read_only(patch)
        with pytest.raises(ModelError, match=f"{tmp_path} lacks the text model"):
            analyser.prepare_text_encoder()
    analyser.prepare_text_encoder()
    assert len(list(tmp_path.glob("*.onnx"))) == 1


@pytest.mark.parametrize("blocks_image_models", [True, False])
def test_health_check_fails_only_while_image_models_are_exported(site, monkeypatch, blocks_image_models):
    monkeypatch.setattr(health, "MODEL_LOADING_TIMEOUT_SECONDS", 0)
    export_started, health_checked = threading.Event(), threading.Event()

    def export_after_health_check(*arguments):
        export_started.set()
        assert health_checked.wait(60)
        arguments[-1].touch()

    if blocks_image_models:
        monkeypatch.setattr(onnx_cache, "_export_in_subprocesses", export_after_health_check)
    else:
        monkeypatch.setattr(gazetteer, "_build_in_subprocess", export_after_health_check)
    client, preparer = create_client_and_preparer(site)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(preparer.prepare_pending_resources)
        assert export_started.wait(60)
        response = client.get("/healthz")
        health_checked.set()
    if blocks_image_models:
        assert (response.status_code, response.json["code"]) == (503, "not_ready")
    else:
        assert response.json["preparing"] == ["towns", "text_model"]
    assert client.get("/healthz").json["preparing"] == []
