from datetime import timedelta

import pytest
import urllib3
from sqlalchemy import update

from indexer.download import FETCH_CONCURRENCY
from indexer.imports.image_downloader import MAX_CONSECUTIVE_FAILURES, UrlState, select_urls_to_revalidate
from search.catalogue.images import compute_image_hash
from search.catalogue.tables import ColourwayImage, get_utc_now
from tests.support.image_host import create_tiny_image, run_image_host
from tests.support.jobs import execute_statement
from tests.support.site import SiteHarness

OLD_IMAGE, NEW_IMAGE = create_tiny_image(1), create_tiny_image(2)


@pytest.fixture
def harness(tmp_path):
    return SiteHarness(tmp_path)


@pytest.fixture(autouse=True)
def _no_retries(monkeypatch):
    monkeypatch.setattr("indexer.download.RETRY_POLICY", urllib3.Retry(0))


def import_sizes(harness, host, *sizes, **options):
    host.requests.clear()
    rows = ({"id": size, "item_group_id": "A", "image_link": f"{host.url}/a.jpg"} for size in sizes)
    return harness.import_products(*rows, **options)


@pytest.mark.parametrize(
    ("validator", "unchanged_request"), [("ETag", ("GET", 304)), ("Last-Modified", ("GET", 304)), (None, ("HEAD", 200))]
)
def test_replaced_image_is_fetched_and_unchanged_image_is_not(harness, load_column, validator, unchanged_request):
    with run_image_host(validator) as host:
        host.files["/a.jpg"] = OLD_IMAGE
        import_sizes(harness, host, "S", "M")
        assert import_sizes(harness, host, "S", "M").counts == {"unchanged": 2}
        assert host.requests == [unchanged_request]

        host.files["/a.jpg"] = NEW_IMAGE
        assert import_sizes(harness, host, "S").counts == {"updated": 1}
        assert load_column(ColourwayImage.image_hash) == [compute_image_hash(NEW_IMAGE)]
        import_sizes(harness, host, "S", "M")
        assert host.requests == [unchanged_request]


def test_identical_images_at_several_urls_are_each_revalidated(harness, load_column):
    with run_image_host() as host:
        host.files = dict.fromkeys(("/S", "/M", "/L"), OLD_IMAGE)
        rows = [{"id": path, "item_group_id": "A", "image_link": host.url + path} for path in host.files]
        for _ in range(2):
            harness.import_products(*rows)
        assert host.requests == [("GET", 200)] * 3 + [("GET", 304)] * 3
        host.files = dict.fromkeys(host.files, NEW_IMAGE)
        harness.import_products(*rows)
    assert load_column(ColourwayImage.image_hash) == [compute_image_hash(NEW_IMAGE)]


def test_failed_revalidation_keeps_stored_image(harness, load_column):
    with run_image_host() as host:
        host.files["/a.jpg"] = OLD_IMAGE
        import_sizes(harness, host, "S")
        host.files["/a.jpg"] = b"<html>Sorry</html>"
        for host.failure in (None, 404, 503):
            (note,) = import_sizes(harness, host, "S").notes
            assert note.reason.startswith("The earlier picture was kept.")
            assert load_column(ColourwayImage.image_hash) == [compute_image_hash(OLD_IMAGE)]


@pytest.mark.parametrize("checked_at", [None, get_utc_now() - timedelta(days=7)])
def test_image_without_validators_is_downloaded_again_when_due(harness, checked_at):
    with run_image_host(validator=None) as host:
        host.files["/a.jpg"] = OLD_IMAGE
        import_sizes(harness, host, "S")
        execute_statement(harness.site.database, update(ColourwayImage).values(checked_at=checked_at))
        for expected_method in ("GET", "HEAD"):
            import_sizes(harness, host, "S")
            assert host.requests == [(expected_method, 200)]


def test_revalidation_covers_due_urls_and_limited_number_of_others(monkeypatch):
    monkeypatch.setattr("indexer.imports.image_downloader.MAX_EARLY_REVALIDATIONS", 2)
    states = {f"{age} h": UrlState('"a"', None, get_utc_now() - timedelta(hours=age)) for age in (1, 2, 3, 25, 26, 27)}
    assert select_urls_to_revalidate(states) == ["27 h", "26 h", "25 h", "3 h", "2 h"]


def test_failing_host_is_skipped_and_other_hosts_are_not(harness, load_column):
    with run_image_host() as failing_host, run_image_host() as host:
        failing_host.failure = 503
        host.files["/a.jpg"] = OLD_IMAGE
        rows = [{"id": str(index), "image_link": f"{failing_host.url}/{index}.jpg"} for index in range(200)]
        summary = harness.import_products(*rows, {"id": "A", "image_link": f"{host.url}/a.jpg"})
    assert len(failing_host.requests) < MAX_CONSECUTIVE_FAILURES + FETCH_CONCURRENCY
    assert sum("503" in note.reason for note in summary.notes) == 200
    assert load_column(ColourwayImage.source) == [f"{host.url}/a.jpg"]
