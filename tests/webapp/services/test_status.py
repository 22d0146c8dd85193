"""`nearwear status` and `/metrics`."""

import json
from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import update

from indexer.jobs.leader_election import LeaderLock
from search.catalogue.portal_tables import Job
from search.catalogue.tables import get_utc_now
from tests.support.jobs import execute_statement
from tests.support.portal import PortalHarness
from webapp.services.status import get_status

METRICS_TOKEN = "a-token-for-the-scraper"


def test_status_counts_catalogue_without_importing_torch(indexed_harness):
    process = indexed_harness.run_command("status", "--json", PYTHONPROFILEIMPORTTIME="1")
    status = json.loads(process.stdout)
    assert [status["catalogue"][key] for key in ("retailers", "stores", "products", "pictures")] == [1, 2, 12, 12]
    assert status["index"]["bytes"] == indexed_harness.site.paths.index_file.stat().st_size
    assert status["index_problem"] is None
    imported_modules = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "sqlalchemy" in imported_modules
    assert "torch" not in imported_modules


@pytest.mark.usefixtures("database_url")
def test_status_reports_failures_until_they_are_resolved(portal, retailer_website):
    site = portal.site
    api = portal.sign_up()
    feed_path = f"/{portal.directory.name}.csv?key=hush"
    feed = api.post("feeds", {"kind": "stores", "url": f"{retailer_website.url}{feed_path}", "preview": False}, 201)
    portal.run_jobs()
    status = get_status(site)
    assert (len(status.failed_imports), status.stale_feeds) == (1, [])
    assert list(status.failed_imports[0].model_dump()) == ["retailer", "kind", "name", "at", "message"]

    execute_statement(site.database, update(Job).values(created_at=get_utc_now() - timedelta(hours=49)))
    site.paths.index_file.write_text("damaged")
    leader_lock = LeaderLock(site.paths, site.settings)
    assert leader_lock.try_acquire()
    output = portal.run_command("status").stdout
    leader_lock.release()
    for expected_text in ("Stale feeds     1", "Failed imports  1", "404", "damaged", "process"):
        assert expected_text in output
    assert "hush" not in output

    retailer_website.files[feed_path] = b"store_code,name,latitude,longitude\n1,Quay,60,25\n"
    api.finish_job(api.post(f"feeds/{feed['id']}/fetch", status=202))
    status = get_status(site)
    assert (status.failed_imports, status.stale_feeds, status.server) == ([], [], None)


def test_metrics_are_labelled_by_route_and_restricted_to_operator(tmp_path):
    portal = PortalHarness(tmp_path, metrics_token=METRICS_TOKEN)
    api = portal.sign_up()
    client = portal.app.test_client()
    for store_code in ("secret-1", "secret-2"):
        api.get(f"stores/{store_code}", 404)
    client.open("/secret-3?secret", method="SECRET")
    caller_headers = [{}, {"Authorization": "Bearer wrong"}, api.headers, portal.create_operator().headers]
    assert [client.get("/metrics", headers=headers).status_code for headers in caller_headers] == [401, 401, 403, 200]

    text = client.get("/metrics", headers={"Authorization": f"Bearer {METRICS_TOKEN}"}).text
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    values = {(sample.name, *sorted(sample.labels.values())): sample.value for sample in samples}
    assert values["nearwear_requests_total", "/api/v1/stores/<path:code>", "404", "GET"] == 2
    assert values["nearwear_request_seconds_count", "/api/v1/stores/<path:code>", "GET"] == 2
    assert values["nearwear_catalogue_awaiting_approval",] == 1
    assert "secret" not in text.lower()
