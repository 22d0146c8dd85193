import os
import time
from datetime import timedelta
from zipfile import ZipFile

import pytest

from indexer.jobs.orphans import delete_orphaned_files
from tests.support.images import render_product_image
from tests.support.jobs import count_images
from tests.support.portal import PASSWORD
from tests.support.site import SiteHarness
from webapp.services.backup import create_backup


@pytest.fixture(autouse=True)
def _unchanged_process_priority(monkeypatch):
    """An unprivileged process cannot raise its priority again."""
    monkeypatch.setattr("indexer.jobs.orphans.lower_process_priority", lambda: None)


def import_products(harness, *image_names):
    harness.import_products(*({"id": name, "image": render_product_image(name)} for name in image_names))


def touch_file(path, age_days):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    timestamp = time.time() - timedelta(days=age_days).total_seconds()
    os.utime(path, (timestamp, timestamp))
    return path


def test_old_orphans_are_deleted_and_possibly_needed_files_kept(portal):
    home = portal.site.paths.home
    image_store = portal.site.image_store
    api = portal.sign_up()
    import_products(portal, "red-dress", "blue-dress", "green-tee")
    finished_job = api.import_feed("stores", "store_code,name,latitude,longitude\n1,Quay,60,25\n")
    queued_job = api.upload_feed("stores", "store_code,name\n1,Quay\n")
    old_image_path = image_store.get_path(image_store.add_image(render_product_image("pink-skirt")))
    new_image_path = image_store.get_path(image_store.add_image(render_product_image("beige-coat")))
    orphaned_paths = [
        touch_file(home / "index.1.draft", age_days=1),
        touch_file(home / f"imports/{finished_job['id']}/feed", age_days=0),
        touch_file(home / "imports/a/feed", age_days=8),
        touch_file(old_image_path, age_days=1),
    ]
    expected_paths = [
        touch_file(home / "index.2.draft", age_days=0),
        touch_file(home / f"imports/{queued_job['id']}/feed", age_days=8),
        touch_file(home / "imports/b/feed", age_days=1),
        new_image_path,
    ]

    delete_orphaned_files(portal.site)
    assert [path for path in orphaned_paths + expected_paths if path.exists()] == expected_paths
    assert count_images(portal.site) == (4, 3)


def test_no_image_is_deleted_when_site_uses_wrong_database(harness, create_postgres_database):
    import_products(harness, "red-dress", "blue-dress")
    for image_hash in harness.site.image_store:
        os.utime(harness.site.image_store.get_path(image_hash), (0, 0))
    misconfigured = SiteHarness(harness.directory, database_url=create_postgres_database())
    import_products(misconfigured, "green-tee")
    delete_orphaned_files(misconfigured.site)
    assert count_images(harness.site) == (3, 2)


def test_deleted_retailers_images_are_deleted_once_lock_is_released(portal):
    api = portal.sign_up()
    portal.sign_up("Other")
    import_products(portal, "red-dress")
    with portal.site.image_store.create_lock().read_lock():
        api.request_json("DELETE", "retailer", {"password": PASSWORD}, 204)
        delete_orphaned_files(portal.site)
        assert count_images(portal.site) == (1, 1)
    with ZipFile(create_backup(portal.site, portal.directory / "backup.zip")) as backup:
        assert not [name for name in backup.namelist() if name.startswith("pictures/")]
    delete_orphaned_files(portal.site)
    assert count_images(portal.site) == (0, 0)
