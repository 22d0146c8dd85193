"""Scheduled feeds that stop changing, fail or are unavailable."""

from datetime import datetime, timedelta

import pytest
from sqlalchemy import update

from indexer.download import RETRY_POLICY
from search.catalogue.portal_tables import Schedule
from search.catalogue.tables import Offer, get_utc_now
from tests.support.jobs import execute_statement
from tests.support.portal import STORE_FIELDS, PortalHarness
from tests.support.servers import run_http_server


def create_schedule(api, url, kind, **fields):
    return api.finish_job(api.post("feeds", {"kind": kind, "url": url, "preview": False, **fields}, 201)["last_import"])


def fetch_feed(api):
    return api.finish_job(api.post("feeds/1/fetch", status=202))


@pytest.mark.parametrize(
    ("kind", "content", "is_full"),
    [
        ("stock", b"id,store_code,quantity\nA,1,7\n", True),
        ("products", b"id,title,quantity\nA,Tee,7\n", False),
    ],
)
def test_unchanged_feed_goes_stale_until_confirmed_or_changed(portal, retailer_website, kind, content, is_full):
    api = portal.sign_up()
    api.post("stores", STORE_FIELDS, 201)
    api.import_feed("products", "id,title\nA,Tee\n")
    retailer_website.files["/stock.csv"] = content
    create_schedule(api, f"{retailer_website.url}/stock.csv", kind, full=is_full)

    def get_feed_state():
        (feed,) = api.get("feeds")
        return api.get_availability()["A"], bool(feed["unchanged_since"]), feed["is_stale"]

    def fetch_after_eight_days():
        earlier_time = get_utc_now() - timedelta(days=8)
        execute_statement(portal.site.database, update(Offer).values(confirmed_at=earlier_time))
        execute_statement(portal.site.database, update(Schedule).values(content_changed_at=earlier_time))
        return fetch_feed(api)

    assert get_feed_state() == ("in_stock", False, False)
    assert "hasn't changed since" in str(fetch_after_eight_days()["summary"]["notes"])
    assert get_feed_state() == ("unknown", True, True)
    page_client = portal.create_page_client("acme")
    assert "Its stock is stale" in page_client.get("/retailers/1/imports").text
    page_client.post("/retailers/1/feeds/1/confirm")
    portal.run_jobs()
    assert get_feed_state() == ("in_stock", False, False)

    retailer_website.files["/stock.csv"] = content.replace(b"7", b"6")
    fetch_after_eight_days()
    assert get_feed_state() == ("in_stock", False, False)


def test_unchanged_feed_without_stock_is_not_reported(portal, retailer_website):
    api = portal.sign_up()
    retailer_website.files["/products.csv"] = b"id,title\nA,Tee\n"
    create_schedule(api, f"{retailer_website.url}/products.csv", "products")
    fetch_feed(api)
    assert api.get("feeds")[0]["unchanged_since"] is None


@pytest.mark.parametrize(
    ("kind", "content", "fields", "expected_cause"),
    [
        ("products", b"id,title,price\nB,Tee,ask us\n", {}, "isn't an amount"),
        ("products", b"id,title,price\nB,Tee,ask us\n", {"full": True, "preview": True}, "isn't an amount"),
        ("stock", b"id,store_code,quantity\nZ,1,7\n", {"full": True}, "No item has the id 'Z'"),
        ("stores", b"store_code,name,latitude,longitude\n2,Quay,600,25\n", {}, "line 2"),
        ("products", b'{"error": "Invalid token", "code": 401}', {}, "Invalid token"),
    ],
)
def test_feed_without_usable_row_fails_with_cause(portal, retailer_website, kind, content, fields, expected_cause):
    api = portal.sign_up()
    api.post("stores", STORE_FIELDS, 201)
    api.import_feed("products", "id,title\nA,Tee\n")
    retailer_website.files["/broken.csv"] = content
    job = create_schedule(api, f"{retailer_website.url}/broken.csv", kind, **fields)
    assert (job["state"], api.get("feeds")[0]["imported_at"]) == ("failed", None)
    assert expected_cause in job["message"]
    assert api.get_availability() == {"A": "unknown"}


@pytest.mark.parametrize(
    ("status", "retry_after_seconds", "expected_delays_minutes"),
    [(503, 0, [1, 2, 4]), (429, 3600, [60]), (404, 0, [24 * 60])],
)
def test_transient_failure_is_retried_with_backoff(
    tmp_path, monkeypatch, status, retry_after_seconds, expected_delays_minutes
):
    monkeypatch.setattr("indexer.download.RETRY_POLICY", RETRY_POLICY.new(total=0))
    monkeypatch.setattr("indexer.jobs.schedules.get_utc_now", lambda: now)
    monkeypatch.setattr("indexer.jobs.schedule_state.get_utc_now", lambda: now)
    now = get_utc_now()
    with run_http_server(lambda _: (status, {"Retry-After": retry_after_seconds}, b"")) as (url, _):
        api = PortalHarness(tmp_path, private_origins=[url]).sign_up()
        api.post("feeds", {"kind": "stock", "url": url}, 201)
        for delay_minutes in expected_delays_minutes:
            assert fetch_feed(api)["state"] == "failed"
            due_at = datetime.fromisoformat(api.get("feeds")[0]["due_at"]).replace(tzinfo=None)
            assert due_at == now + timedelta(minutes=delay_minutes)
