"""A stored site gives the responses that were recorded when it was written, with no build first.

The index, the stored analyses and the search token are valid only while the models' fingerprints are unchanged. After
a deliberate change of models or ranking, store a new site with `scripts/stored_site.py` and set `CURRENT_SITE` to it.
"""

import csv
import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from indexer.pipeline.build import build_index
from models.inference.checkpoints import DINOV2_MODEL
from search.engine import SearchEngine
from search.settings import Settings
from search.site import Site
from webapp.app import create_app
from webapp.services.backup import restore_backup

CURRENT_SITE = Path(__file__).with_name("0009.zip")
VOLATILE_FIELDS = {"door", "door_until", "now", "token"}
"""Opening status depends on the clock, and a token's bytes on the compression library."""
SCORE_TOLERANCE = 2e-4
"""Scores are rounded to four decimals, and BLAS kernels differ in the last bits."""


def read_recording(archive_path):
    return json.loads(archive_path.with_suffix(".json").read_text("utf-8"))


def create_client(site, archive_path):
    client = create_app(site, SearchEngine(site)).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {archive_path.with_suffix('.key').read_text().strip()}"
    return client


def create_site(home, **settings):
    return Site(Settings(home=home, device="cpu", stale_days=36_500, **settings))


def assert_matches_recording(actual, expected, path="response"):
    """Fields that were added after the recording are ignored."""
    if isinstance(expected, dict):
        for name in expected.keys() - VOLATILE_FIELDS:
            assert_matches_recording(actual[name], expected[name], f"{path}.{name}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, (actual_item, expected_item) in enumerate(zip(actual, expected, strict=True)):
            assert_matches_recording(actual_item, expected_item, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, abs=SCORE_TOLERANCE), path
    else:
        assert actual == expected, path


@pytest.fixture(scope="module", params=["home directory", "backup to SQLite", "backup to PostgreSQL"])
def site(request, tmp_path_factory):
    database_url = (
        request.getfixturevalue("create_postgres_database")() if request.param == "backup to PostgreSQL" else None
    )
    site = create_site(tmp_path_factory.mktemp("site") / "home", database_url=database_url)
    if request.param == "home directory":
        with ZipFile(CURRENT_SITE) as archive:
            archive.extractall(site.settings.home)
    else:
        restore_backup(site, CURRENT_SITE)
    return site


@pytest.fixture(scope="module")
def client(site):
    return create_client(site, CURRENT_SITE)


def test_searches_return_recorded_results(client):
    for search in read_recording(CURRENT_SITE)["searches"]:
        assert search["response"]["results"]
        response = client.post("/api/v1/search", data={**search["form"], "again": "true"})
        assert_matches_recording(response.json, search["response"])


def assert_records_match(client, recording):
    job_states = {job["state"] for job in recording["records"]["imports"]}
    assert job_states == {"queued", "needs_mapping", "needs_confirmation", "done", "failed", "discarded"}
    for path, expected in recording["records"].items():
        assert_matches_recording(client.get(f"/api/v1/{path}").json, expected, path)
    with ZipFile(io.BytesIO(client.get("/api/v1/export").data)) as export:
        for name, expected in recording["export"].items():
            actual = export.read(name).decode("utf-8-sig")
            columns = next(csv.reader(io.StringIO(expected)))
            assert read_sorted_rows(actual, columns) == read_sorted_rows(expected, columns), name


def read_sorted_rows(text, columns):
    """Sale dates are UTC in both, but the recording has no offset."""
    rows = csv.DictReader(io.StringIO(text))
    return sorted([row[column].replace("+00:00", "") for column in columns] for row in rows)


def test_jobs_schedules_catalogue_and_export_are_as_recorded(client):
    assert_records_match(client, read_recording(CURRENT_SITE))


def test_released_site_keeps_its_records_although_the_models_have_changed(tmp_path):
    archive_path = CURRENT_SITE.with_name("0003-recorded.zip")
    site = create_site(tmp_path / "home")
    restore_backup(site, archive_path)
    assert_records_match(create_client(site, archive_path), read_recording(archive_path))


def test_build_analyses_no_image_and_leaves_index_unchanged(site):
    summary = build_index(site)
    assert (summary.analysed_count, summary.reused_count) == (0, 3)
    with ZipFile(CURRENT_SITE) as archive:
        assert (site.settings.home / "index.safetensors").read_bytes() == archive.read("index.safetensors")


def test_deleted_index_is_rebuilt_from_stored_features(tmp_path):
    site = create_site(tmp_path / "home")
    restore_backup(site, CURRENT_SITE)
    (tmp_path / "home" / "index.safetensors").unlink()
    summary = build_index(site)
    assert (summary.analysed_count, summary.reused_count) == (0, 3)


def test_stored_segmentations_are_reused_by_another_encoder(tmp_path):
    site = create_site(tmp_path / "home", encoder=DINOV2_MODEL)
    restore_backup(site, CURRENT_SITE)

    def read_segmentations():
        with closing(sqlite3.connect(tmp_path / "home" / "catalogue.db")) as connection:
            return sorted(connection.execute("SELECT * FROM segmentation"))

    before = read_segmentations()
    assert build_index(site).analysed_count == len(before) == 3
    assert read_segmentations() == before
