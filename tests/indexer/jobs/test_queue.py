import io
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import update

from indexer.errors import LimitExceededError
from indexer.jobs.queue import JobQueue
from indexer.jobs.schedules import create_schedule, list_schedules
from indexer.schemas import ImportRequest, ScheduleRequest
from search.catalogue.database import CacheScope
from search.catalogue.portal_tables import Job
from search.catalogue.tables import get_utc_now
from tests.support.jobs import build_products_csv, execute_statement
from tests.support.portal import PortalHarness, get_summary_counts
from webapp.middleware.request_limits import MAX_FEED_UPLOAD_BYTES
from webapp.services.retailers import get_retailer_by_name


def test_confirmation_does_not_cover_warning_that_preview_lacked(portal, retailer_website):
    api = portal.sign_up()
    preview = api.import_feed("products", build_products_csv(retailer_website.url, "A"), full="true", preview="true")
    api.import_feed("products", build_products_csv(retailer_website.url, *range(20)))
    assert "would withdraw 20" in api.confirm_job(preview)["message"]
    assert api.request_json("DELETE", f"imports/{preview['id']}")["state"] == "discarded"
    assert len(api.get_availability()) == 20


def test_mapping_overrides_accumulate_and_invalid_ones_keep_the_upload(portal):
    api = portal.sign_up()
    job = api.import_feed("stores", "Nr;Laden;lat;lon\n1;Quay;60.17;24.94\n")
    for invalid_overrides, expected_message in [
        ({"columns": {"store_code": "Nr", "nmae": "Laden"}}, "'nmae' isn't"),
        ({"locations": {"A": "9"}}, "'9'"),
    ]:
        response = api.request_json("PUT", f"imports/{job['id']}/mapping", invalid_overrides, 422)
        assert expected_message in response["error"]
    job = api.submit_mapping(job, columns={"store_code": "Nr", "name": "Ladn"})
    assert "has no column Ladn." in job["message"]
    assert job["mapping"]["understood"]["columns"]["store_code"] == "Nr"
    assert get_summary_counts(api.submit_mapping(job, columns={"name": "Laden"})) == {"added": 1}


def test_uploads_are_limited_in_size_and_number(portal):
    api = portal.sign_up()
    oversized = {"CONTENT_LENGTH": str(MAX_FEED_UPLOAD_BYTES + 1), "CONTENT_TYPE": "multipart/form-data; boundary=x"}
    assert "100 MB" in api.request_json("POST", "imports", status=413, environ_overrides=oversized)["error"]
    for _ in range(10):
        api.upload_feed("stock", "")
    assert "unfinished" in api.upload_feed("stock", "", 429)["error"]
    assert len(list(portal.site.paths.jobs_directory.iterdir())) == 10


def test_paused_job_is_discarded_after_one_week(portal):
    api = portal.sign_up()
    feed = "id,title,image_link\nA,Tee,\n"
    expired_job = api.import_feed("products", feed, preview="true")
    recent_job = api.import_feed("products", feed, preview="true")
    created_at = get_utc_now() - timedelta(days=7, seconds=60)
    execute_statement(portal.site.database, update(Job).filter_by(id=expired_job["id"]).values(created_at=created_at))
    JobQueue.from_site(portal.site).discard_expired_jobs()
    assert [job["state"] for job in api.get("imports")] == ["needs_confirmation", "discarded"]
    assert [path.name for path in portal.site.paths.jobs_directory.iterdir()] == [recent_job["id"]]


def test_rolled_back_discard_keeps_upload(portal):
    api = portal.sign_up()
    job = api.import_feed("products", "id,title\nA,Tee\n", preview="true")
    with suppress(OSError), portal.site.database.write_transaction(invalidates=CacheScope.NONE) as session:
        JobQueue.from_site(portal.site).mark_discarded(session, session.get(Job, job["id"]))
        raise OSError
    assert get_summary_counts(api.confirm_job(job)) == {"added": 1}


def test_limits_hold_for_concurrent_requests_on_postgresql(tmp_path, create_postgres_database, monkeypatch):
    monkeypatch.setattr("indexer.jobs.queue.MAX_UNFINISHED_JOBS_UNAPPROVED", 3)
    monkeypatch.setattr("indexer.jobs.schedules.MAX_SCHEDULES", 2)
    portal = PortalHarness(tmp_path, database_url=create_postgres_database())
    portal.sign_up()
    retailer = get_retailer_by_name(portal.site.database, "Acme")
    queue = JobQueue.from_site(portal.site)
    barrier = threading.Barrier(8)

    def submit_requests(_):
        barrier.wait()
        with suppress(LimitExceededError):  # No job runs, so the URL is never fetched.
            create_schedule(queue, retailer, ScheduleRequest(kind="stock", url="https://shop.example/stock.csv"))
        barrier.wait()
        with suppress(LimitExceededError):
            queue.enqueue_upload(retailer, ImportRequest(kind="stock"), "stock.csv", io.BytesIO())

    with ThreadPoolExecutor(barrier.parties) as pool:
        list(pool.map(submit_requests, range(barrier.parties)))
    assert (len(list_schedules(queue, retailer)), len(queue.list_jobs(retailer))) == (2, 3)
