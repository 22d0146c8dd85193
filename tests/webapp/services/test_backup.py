import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest.mock import PropertyMock
from zipfile import ZipFile

import pytest
from sqlalchemy import text

from indexer.jobs.cleanup import delete_unreferenced_images
from indexer.jobs.leader_election import LeaderLock
from indexer.pipeline.build import build_index
from models.errors import NearwearError
from search.catalogue.copying import write_snapshot
from search.catalogue.database import LATEST_MIGRATION, CacheScope
from search.errors import DatabaseDiskFullError
from search.settings import Settings
from search.site import Site
from tests.support.disk import limit_file_size
from tests.support.images import render_product_image, render_query_photo
from tests.support.portal import STORE_FIELDS, ApiClient, PortalHarness, get_summary_counts
from tests.support.site import ORIGIN, SiteHarness
from webapp.services.backup import MANIFEST_NAME, create_backup, restore_backup
from webapp.services.errors import BackupError
from webapp.services.status import get_status

SCHEMA_0003_BACKUP = Path(__file__).parents[2] / "stored" / "0003.zip"
GROUP_AND_OTHER_PERMISSIONS = 0o077


@pytest.fixture(scope="module")
def backup_path(indexed_harness, tmp_path_factory):
    directory = tmp_path_factory.mktemp("backups") / "new"
    process = indexed_harness.run_command("backup", f"{directory}/")
    (path,) = directory.iterdir()
    assert process.stdout.startswith(f"Backed up to {path} (")
    return path


def test_backup_during_concurrent_writes_restores_state_at_snapshot(tmp_path, database_url, request, monkeypatch):
    portal = PortalHarness(tmp_path, database_url=database_url)
    api = portal.sign_up()
    portal.create_operator().post("retailers/1/approve")
    portal.import_stores(centre=1)
    portal.import_products(
        *({"id": name, "price": "9.95 EUR", "image": render_product_image(name)} for name in ("red-dress", "green-tee"))
    )
    portal.import_stock(("red-dress", "centre", 5), ("green-tee", "centre", 5))
    build_index(portal.site)
    job = api.upload_feed("stock", "id,store_code,quantity\nred-dress,centre,0\n", preview="false")
    expected_results = portal.search_photo(render_query_photo("red-dress"), position=ORIGIN)
    page_client = portal.create_page_client("acme")

    def write_snapshot_then_modify_site(database, target_paths):
        with database.write_transaction(invalidates=CacheScope.ALL) as uncommitted_session:
            uncommitted_session.connection().exec_driver_sql("DELETE FROM offer")
            write_snapshot(database, target_paths)
            uncommitted_session.rollback()
        portal.run_jobs()
        portal.import_products({"id": "red-dress", "image": render_product_image("blue-dress")})
        delete_unreferenced_images(portal.site)

    monkeypatch.setattr("webapp.services.backup.write_snapshot", write_snapshot_then_modify_site)
    path = create_backup(portal.site, tmp_path)
    assert api.get(f"imports/{job['id']}")["state"] == "done"

    target_url = database_url and request.getfixturevalue("create_postgres_database")()
    restore_backup(SiteHarness(tmp_path / "new", database_url=target_url).site, path)
    restored = PortalHarness(tmp_path / "new", database_url=target_url)
    assert len(expected_results) == 2
    assert restored.search_photo(render_query_photo("red-dress"), position=ORIGIN) == expected_results
    assert restored.create_page_client("acme").get(expected_results[0].image_url).status_code == 200

    client = restored.app.test_client()
    client.set_cookie("nearwear", page_client.client.get_cookie("nearwear").value)
    assert client.get("/account").status_code == 200

    api.portal = restored
    assert get_summary_counts(api.finish_job(job)) == {"updated": 1}
    api.post("stores", STORE_FIELDS, 201)
    assert ApiClient(restored).get("stores", 401)
    for secret_path in (path, restored.site.paths.secret_key_file):
        assert secret_path.stat().st_mode & GROUP_AND_OTHER_PERMISSIONS == 0


def test_backup_keeps_manifest_keys_and_member_names(backup_path):
    with ZipFile(backup_path) as archive:
        manifest = json.loads(archive.read("nearwear-backup.json"))
        member_names = archive.namelist()
    assert list(manifest) == ["format", "made_at", "files"]
    assert (manifest["format"], manifest["files"]) == (1, len(member_names) - 1)
    top_level_names = {name.partition("/")[0] for name in member_names} - {"secret.key"}
    assert top_level_names == {"nearwear-backup.json", "catalogue.db", "index.safetensors", "encoder.txt", "pictures"}


def test_restore_migrates_backup_of_older_schema(tmp_path, database_url):
    site = SiteHarness(tmp_path, database_url=database_url).site
    restore_backup(site, SCHEMA_0003_BACKUP)
    with site.database.read_transaction() as session:
        assert session.scalar(text("SELECT version_num FROM alembic_version")) == LATEST_MIGRATION
    api_key = SCHEMA_0003_BACKUP.with_suffix(".key").read_text().strip()
    api = ApiClient(PortalHarness(tmp_path, database_url=database_url), api_key)
    products = api.get("products")["products"]
    assert len(products) == 3
    assert all(product["picture"] for product in products)
    assert get_summary_counts(api.finish_job(api.get("imports")[0])) == {"added": 1}


def test_backup_and_restore_never_overwrite(indexed_harness, backup_path, harness):
    with pytest.raises(BackupError, match="already exists"):
        create_backup(indexed_harness.site, backup_path)
    with pytest.raises(BackupError, match="no site to back up"):
        create_backup(harness.site, harness.directory)
    leader_lock = LeaderLock(harness.site.paths, harness.site.settings)
    with leader_lock.file_lock, pytest.raises(BackupError, match="A server is running"):
        restore_backup(harness.site, backup_path)
    assert harness.run_command("restore", backup_path).stdout.startswith("Restored the site of 2")
    with pytest.raises(BackupError, match="already contains a site"):
        restore_backup(harness.site, backup_path)


def test_restore_rejects_non_empty_database(backup_path, tmp_path, database_url):
    harness = SiteHarness(tmp_path, database_url=database_url)
    harness.import_stores(only=1)
    with pytest.raises(BackupError, match="already contains a site"):
        restore_backup(harness.site, backup_path)
    assert harness.import_stores(only=1).counts == {"unchanged": 1}


def replace_member(path, name, content):
    """Rewrite the archive with `content` as the member `name`, or without that member if `content` is None."""
    with ZipFile(path) as archive:
        members = {member_name: archive.read(member_name) for member_name in archive.namelist()}
    assert name in members
    with ZipFile(path, "w") as archive:
        for member_name, member_content in (members | {name: content}).items():
            if member_content is not None:
                archive.writestr(member_name, member_content)


def set_future_schema_version(path):
    database_path = path.with_suffix(".db")
    with ZipFile(path) as archive:
        database_path.write_bytes(archive.read("catalogue.db"))
    with closing(sqlite3.connect(database_path)) as connection:
        connection.executescript("UPDATE alembic_version SET version_num = '9999'")
    replace_member(path, "catalogue.db", database_path.read_bytes())


def flip_image_bit(path):
    data = bytearray(path.read_bytes())
    data[data.index(render_product_image("red-dress")) + 1000] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("corrupt_backup", "expected_message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "truncated"),
        (flip_image_bit, "damaged.*CRC"),
        (lambda path: path.write_text("my notes"), "is not a Nearwear backup"),
        (lambda path: replace_member(path, MANIFEST_NAME, None), "is not a Nearwear backup"),
        (lambda path: replace_member(path, "index.safetensors", None), "files are missing"),
        (lambda path: replace_member(path, MANIFEST_NAME, json.dumps({"format": 99})), "newer Nearwear"),
        (lambda path: replace_member(path, MANIFEST_NAME, "[]"), "is damaged"),
        (lambda path: replace_member(path, MANIFEST_NAME, json.dumps({"format": "one"})), "is damaged"),
        (set_future_schema_version, "newer Nearwear"),
    ],
)
def test_restore_rejects_invalid_backup_and_leaves_no_files(backup_path, harness, corrupt_backup, expected_message):
    path = harness.write_file("backup.zip", backup_path.read_bytes())
    corrupt_backup(path)
    with pytest.raises(NearwearError, match=expected_message):
        restore_backup(harness.site, path)
    assert [entry for entry in harness.site.paths.home.iterdir() if entry.suffix != ".lock"] == []


def test_full_disk_is_named_and_backup_to_another_disk_keeps_the_last_commits(harness, tmp_path, monkeypatch):
    harness.import_stores(centre=1)
    # The files as a killed server leaves them: the commits are in the write-ahead log only.
    site = Site(Settings(home=tmp_path / "full"))
    shutil.copytree(harness.site.paths.home, site.paths.home, ignore=shutil.ignore_patterns("*-shm"))
    assert site.paths.write_ahead_log_file.stat().st_size

    with limit_file_size(1000), pytest.raises(DatabaseDiskFullError) as exception_info:
        _ = site.database
    assert "disk is full" in str(exception_info.value)
    assert str(site.paths.home) in exception_info.value.describe_for_operator()

    # The limit would apply to the other disk too, so from here on the failure is replayed.
    with monkeypatch.context() as patch:
        patch.setattr(Site, "database", PropertyMock(side_effect=exception_info.value))
        patch.setattr("webapp.services.backup.is_disk_full", lambda directory: directory == site.paths.home)
        path = create_backup(site, tmp_path)
    restored_site = Site(Settings(home=tmp_path / "restored"))
    restore_backup(restored_site, path)
    assert get_status(restored_site).catalogue.store_count == 1
