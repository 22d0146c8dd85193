"""Shared fixtures. Tests use real models and a real database, and most use the smaller DINOv2 encoder."""

import os
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings
from hypothesis.internal.conjecture import providers
from werkzeug import security

from indexer.pipeline.build import build_index
from models.inference.checkpoints import DINOV2_MODEL
from models.inference.runtime import InferenceRuntime
from models.pipeline import GarmentAnalyser
from search.settings import Settings
from tests.support.images import DESIGNS, render_product_image
from tests.support.inference_cache import share_inference_sessions
from tests.support.schema_cache import reuse_migrated_schema
from tests.support.servers import run_postgres_server
from tests.support.site import SiteHarness

INHERITED_VARIABLES = ("NEARWEAR_MODEL_CACHE", "NEARWEAR_TEST_DATA")

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis_settings.register_profile("thorough", deadline=None, max_examples=3000, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _isolated_environment(tmp_path_factory):
    """Keep the tests away from the developer's own site and settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("NEARWEAR_") and name not in INHERITED_VARIABLES:
                patch.delenv(name)
        patch.setenv("NEARWEAR_HOME", str(tmp_path_factory.mktemp("unused-home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _order_independent_hypothesis_examples():
    """Stop Hypothesis from drawing the literals of whichever modules earlier tests happen to have imported."""
    with pytest.MonkeyPatch.context() as patch:
        if hypothesis_settings().derandomize:
            patch.setattr(providers, "_get_local_constants", providers.Constants)
        yield


@pytest.fixture(scope="session", autouse=True)
def _shared_networks_and_schema():
    with share_inference_sessions(Settings().model_cache), reuse_migrated_schema():
        yield


@pytest.fixture(scope="session", autouse=True)
def _fast_password_hashing():
    """Hash with a single iteration in this process. Commands and servers that tests start use the real method."""
    with pytest.MonkeyPatch.context() as patch:
        fast_hash = partial(security.generate_password_hash, method="pbkdf2:sha256:1")
        patch.setattr(security, "generate_password_hash", fast_hash)
        yield


@pytest.fixture(scope="session")
def data_directory():
    directory = Path(os.environ.get("NEARWEAR_TEST_DATA", "missing"))
    if not directory.is_dir():
        pytest.skip("requires the public datasets: set NEARWEAR_TEST_DATA to their directory")
    return directory


@pytest.fixture(scope="session")
def analyser():
    return GarmentAnalyser(InferenceRuntime(Settings().model_cache), DINOV2_MODEL)


@pytest.fixture(scope="session")
def create_postgres_database():
    """A function that creates an empty PostgreSQL database and returns its URL."""
    with run_postgres_server() as create_database:
        yield create_database


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """Runs the test once per database backend, on an empty database. None selects SQLite."""
    return request.getfixturevalue("create_postgres_database")() if request.param == "postgresql" else None


@pytest.fixture
def optional_database_url(request):
    """`database_url` if the test uses that fixture, or else None, so that harnesses use the test's database."""
    return request.getfixturevalue("database_url") if "database_url" in request.fixturenames else None


@pytest.fixture
def harness(tmp_path, optional_database_url):
    """An empty site."""
    return SiteHarness(tmp_path, database_url=optional_database_url)


@pytest.fixture(scope="session")
def indexed_harness(tmp_path_factory):
    """A read-only, indexed site: every design is in stock at the store "centre", and the red dress also at "suburb"."""
    harness = SiteHarness(tmp_path_factory.mktemp("indexed-site"))
    harness.import_stores(centre=1, suburb=12)
    harness.import_products(
        *({"id": name, "price": "49.90 EUR", "size": "M", "image": render_product_image(name)} for name in DESIGNS)
    )
    harness.import_stock(*((name, "centre", 5) for name in DESIGNS), ("red-dress", "suburb", 1))
    build_index(harness.site)
    return harness
