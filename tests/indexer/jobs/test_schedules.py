import pytest
from sqlalchemy import update

from indexer.jobs.queue import JobQueue
from indexer.jobs.schedules import enqueue_due_schedules
from search.catalogue.portal_tables import Schedule
from search.catalogue.tables import get_utc_now
from tests.support.jobs import build_products_csv, execute_statement
from tests.support.portal import get_summary_counts

FEED_PATH = "/feed.csv?token=hush"


@pytest.mark.usefixtures("database_url")
def test_schedule_is_previewed_until_confirmed_then_imported_when_due(portal, retailer_website):
    url = retailer_website.url
    api = portal.sign_up()
    queue = JobQueue.from_site(portal.site)

    def run_next_fetch():
        execute_statement(portal.site.database, update(Schedule).values(due_at=get_utc_now()))
        enqueue_due_schedules(queue)
        portal.run_jobs()
        return api.get("feeds")[0]["last_import"]

    retailer_website.files[FEED_PATH] = build_products_csv(url, "A", "B").encode()
    first_job = api.post("feeds", {"kind": "products", "url": f"{url}{FEED_PATH}", "full": True}, 201)["last_import"]
    assert api.finish_job(first_job)["name"] == "127.0.0.1/feed.csv"
    second_job = run_next_fetch()
    assert (api.finish_job(first_job)["state"], second_job["state"]) == ("discarded", "needs_confirmation")
    api.confirm_job(second_job)

    retailer_website.files[FEED_PATH] = build_products_csv(url, "A").encode()
    enqueue_due_schedules(queue)
    assert len(api.get("imports")) == 2, "the schedule is not due yet"
    assert get_summary_counts(run_next_fetch()) == {"unchanged": 1, "withdrawn": 1}

    retailer_website.files[FEED_PATH] = b"<!DOCTYPE html><title>Log in</title>"
    assert "is a web page" in run_next_fetch()["message"]
    assert list(api.get_availability()) == ["A"]

    portal.create_operator().post("retailers/1/suspend")
    assert run_next_fetch()["id"] == api.get("imports")[0]["id"]
    assert len(api.get("imports")) == 4
    api.upload_feed("products", "", 403)
