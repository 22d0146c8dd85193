"""Every version must open every site here, so never change or remove one. `scripts/stored_site.py` adds another.

Each archive is a home directory. Those with a manifest are also backups.
"""

import io
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from indexer.demo.synthetic.designs import GarmentDesign
from indexer.demo.synthetic.rendering import render_query_photo, render_studio_image
from indexer.pipeline.build import build_index
from models.taxonomy import Department
from search.query.features import ProductRef
from search.query.parameters import SearchQuery
from search.settings import Settings
from search.site import Site
from tests.support.images import encode_image
from tests.support.portal import ApiClient, PortalHarness, get_summary_counts
from tests.support.site import SiteHarness
from webapp.services.backup import restore_backup

SITE_ARCHIVES = sorted(Path(__file__).parent.glob("*.zip"))
BACKUP_ARCHIVES = [path for path in SITE_ARCHIVES if "nearwear-backup.json" in ZipFile(path).namelist()]


def extract_home(archive_path, directory):
    with ZipFile(archive_path) as archive:
        archive.extractall(directory / "home")
    return directory / "home"


def assert_site_is_usable(archive_path, directory, **settings):
    portal = PortalHarness(directory, stale_days=36_500, **settings)
    assert build_index(portal.site).indexed_count == 3  # A later version may analyse them again, as its server would.
    photo = encode_image(render_studio_image(GarmentDesign("dress", "red")))
    form = {"photo": (io.BytesIO(photo), "a.jpg"), "lat": 60.17, "lon": 24.94}
    results = ApiClient(portal).request_json("POST", "search", data=form)["results"]
    dress = results[0]
    assert (dress["id"], dress["title"], dress["retailer"], len(results)) == ("dress", "Red dress", "Acme", 3)
    offer_fields = "store_code", "store_name", "availability", "sizes", "price", "currency"
    assert [[offer[name] for name in offer_fields] for offer in dress["offers"]] == [
        ["007", "Töölö", "in_stock", ["S"], 49.9, "EUR"],
        ["8", "Quay", "in_stock", ["M"], 49.9, "EUR"],
    ]
    assert portal.create_page_client("acme").get(dress["picture"]).mimetype == "image/jpeg"
    assert portal.create_page_client("operator").get("/operator").status_code == 200
    assert portal.site.secret_key == ZipFile(archive_path).read("secret.key").decode()

    api = ApiClient(portal, archive_path.with_suffix(".key").read_text().strip())
    queued_job = api.get("imports")[0]
    assert get_summary_counts(api.finish_job(queued_job)) == {"added": 1}
    new_job = api.import_feed("stores", "store_code,name,latitude,longitude\n9,New,60,25\n")
    assert get_summary_counts(new_job) == {"added": 1}


@pytest.mark.parametrize("archive_path", SITE_ARCHIVES, ids=lambda path: path.stem)
def test_stored_home_directory_opens(archive_path, tmp_path):
    extract_home(archive_path, tmp_path)
    assert_site_is_usable(archive_path, tmp_path)


@pytest.mark.parametrize("archive_path", BACKUP_ARCHIVES, ids=lambda path: path.stem)
def test_stored_backup_is_restored_to_postgresql(archive_path, tmp_path, create_postgres_database):
    database_url = create_postgres_database()
    restore_backup(SiteHarness(tmp_path, database_url=database_url).site, archive_path)
    assert_site_is_usable(archive_path, tmp_path, database_url=database_url)


def test_released_index_answers_until_its_images_are_analysed_again(tmp_path):
    extract_home(Path(__file__).with_name("0003-recorded.zip"), tmp_path)
    harness = SiteHarness(tmp_path, stale_days=36_500)
    harness.site = Site(Settings(home=tmp_path / "home", stale_days=36_500))
    photo = encode_image(render_query_photo(GarmentDesign("dress", "red")))

    def assert_searches_answer():
        assert harness.search_photo(photo, department=Department.WOMEN)[0].external_id == "dress"
        features = harness.engine.load_product_features(ProductRef("dress"))
        assert harness.engine.search(features, SearchQuery()).results

    assert_searches_answer()
    assert build_index(harness.site).analysed_count == 3
    assert_searches_answer()


@pytest.mark.parametrize(("journal_mode", "command"), [("WAL", ["serve", "--port", "0"]), ("DELETE", ["status"])])
def test_database_of_newer_version_is_rejected_and_left_unchanged(harness, journal_mode, command):
    home = extract_home(SITE_ARCHIVES[0], harness.directory)
    with closing(sqlite3.connect(home / "catalogue.db")) as connection:
        connection.executescript(f"PRAGMA journal_mode={journal_mode}; UPDATE alembic_version SET version_num = '9999'")

    def read_files():
        return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}

    original_files = read_files()
    process = harness.run_command(*command)
    assert process.returncode == 1
    assert re.fullmatch(r"Error: A newer Nearwear wrote this database .*9999.* Upgrade Nearwear .*\n", process.stderr)
    assert read_files() == original_files
