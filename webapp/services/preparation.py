"""Prepares the models and the town list before a request needs them: for `nearwear prepare`, and in a server."""

import logging
import threading
import time
from enum import StrEnum
from typing import NamedTuple

from indexer.pipeline.encoder_choice import get_site_encoder
from models.errors import ModelError, NearwearError
from models.inference.runtime import InferenceRuntime
from models.pipeline import GarmentAnalyser
from search.engine import SearchEngine
from search.geo.gazetteer import Gazetteer
from search.index.storage import read_index_encoder
from search.paths import FileSignature
from search.site import Site

logger = logging.getLogger(__name__)

POLL_INTERVAL_SECONDS = 1
MIN_RETRY_DELAY_SECONDS = 15
RETRY_DELAY_FACTOR = 20
"""The retry delay as a multiple of the failed attempt's duration, so that a failing export can't occupy a core."""


class Resource(StrEnum):
    """In the order of preparation. The values appear in the response of `/healthz`."""

    IMAGE_MODELS = "image_models"
    TOWNS = "towns"
    TEXT_MODEL = "text_model"


class _Failure(NamedTuple):
    error: NearwearError
    index_signature: FileSignature
    """A new index file may remove the cause, so it makes the failure obsolete."""
    retry_time: float


def prepare_model_cache(site: Site) -> None:
    """Download and export all that the site needs to run offline, with a read-only model cache."""
    runtime = InferenceRuntime(site.settings.model_cache, site.settings.device)
    # After a change of encoder, searches use the index's until the next build has finished.
    encoders = {get_site_encoder(site), read_index_encoder(site.paths.index_file)}
    for encoder in sorted(filter(None, encoders)):
        analyser = GarmentAnalyser(runtime, encoder)
        analyser.export_networks()
        analyser.prepare_text_encoder()
    Gazetteer(site.settings.model_cache).ensure_database()


class BackgroundPreparer:
    """Prepares a server's resources in a thread of its own. Only `wait_for_image_models` waits for that thread.

    The text model is exported but not loaded, so that it takes memory only on a site that is searched by text.
    """

    def __init__(self, site: Site, engine: SearchEngine, gazetteer: Gazetteer) -> None:
        self._paths = site.paths
        self._index_loader = engine.index_loader
        self._gazetteer = gazetteer
        self._prepared_feature_spaces: dict[Resource, str | None] = {}
        self._failures: dict[Resource, _Failure] = {}
        self._first_pass_finished = threading.Event()
        self._image_models_idle = threading.Event()
        self._image_models_idle.set()

    def start_thread(self, wait_seconds: float) -> None:
        """Start the thread, and wait up to `wait_seconds` for its first pass over the resources."""
        threading.Thread(target=self._run_loop, name="background-preparer", daemon=True).start()
        self._first_pass_finished.wait(wait_seconds)

    def list_pending_resources(self) -> list[Resource]:
        """Return the resources that are not prepared yet. A site without an index needs no models."""
        has_index = self._index_loader.feature_space or self._paths.index_file.exists()
        return [
            resource
            for resource in (Resource if has_index else [Resource.TOWNS])
            if resource not in self._prepared_feature_spaces
            or self._prepared_feature_spaces[resource] != self._get_feature_space(resource)
        ]

    def wait_for_image_models(self, timeout_seconds: float) -> bool:
        """Return False if the image models are still being exported or loaded after the timeout."""
        return self._image_models_idle.wait(timeout_seconds)

    def find_error(self) -> NearwearError | None:
        """Return the error of the first pending resource whose last attempt failed."""
        failures = filter(None, map(self._get_failure, self.list_pending_resources()))
        return next((failure.error for failure in failures), None)

    def prepare_pending_resources(self) -> None:
        for resource in self.list_pending_resources():
            failure = self._get_failure(resource)
            if failure is None or time.monotonic() >= failure.retry_time:
                self._attempt_preparation(resource)

    def _run_loop(self) -> None:
        while True:
            self.prepare_pending_resources()
            self._first_pass_finished.set()
            time.sleep(POLL_INTERVAL_SECONDS)

    def _attempt_preparation(self, resource: Resource) -> None:
        index_signature = self._paths.get_index_signature()
        start_time = time.monotonic()
        try:
            self._prepared_feature_spaces[resource] = self._prepare_resource(resource)
            self._failures.pop(resource, None)
            return
        except NearwearError as expected_error:
            error = expected_error
        except Exception:  # The thread must survive, or the resource would stay pending for ever.
            logger.exception("Unexpected error while preparing %s.", resource)
            error = ModelError(f"Preparing {resource} failed. The server's log has the cause.")
        if all(str(failure.error) != str(error) for failure in self._failures.values()):
            logger.warning("%s", error.describe_for_operator())
        retry_delay_seconds = max(MIN_RETRY_DELAY_SECONDS, RETRY_DELAY_FACTOR * (time.monotonic() - start_time))
        self._failures[resource] = _Failure(error, index_signature, time.monotonic() + retry_delay_seconds)

    def _prepare_resource(self, resource: Resource) -> str | None:
        """Return the feature space that it was prepared for, or None for the towns."""
        if resource is Resource.TOWNS:
            self._gazetteer.ensure_database()
            return None
        if resource is Resource.IMAGE_MODELS:
            return self._load_image_models()
        analyser = self._index_loader.get_loaded_index().analyser
        analyser.prepare_text_encoder()
        return analyser.feature_space

    def _load_image_models(self) -> str:
        self._image_models_idle.clear()
        try:
            analyser = self._index_loader.get_loaded_index().analyser
            analyser.load_networks()
            return analyser.feature_space
        finally:
            self._image_models_idle.set()

    def _get_feature_space(self, resource: Resource) -> str | None:
        return None if resource is Resource.TOWNS else self._index_loader.feature_space

    def _get_failure(self, resource: Resource) -> _Failure | None:
        failure = self._failures.get(resource)
        if failure and resource is not Resource.TOWNS and failure.index_signature != self._paths.get_index_signature():
            return None
        return failure
