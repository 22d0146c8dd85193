"""Recovery from SIGKILL, a corrupt index, a full disk and a database outage."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import requests

from indexer.jobs.index_task import repair_index
from indexer.jobs.leader_election import LeaderLock
from indexer.pipeline.build import build_index
from models.errors import NearwearError
from scripts.faults.crash_test import run_crash_test
from search.errors import DatabaseUnavailableError
from search.site import Site
from tests.support.disk import limit_file_size
from tests.support.images import render_product_image, render_query_photo
from tests.support.portal import ApiClient, PortalHarness, get_summary_counts
from tests.support.servers import run_http_server, run_nearwear_server, wait_until
from tests.support.site import get_ids

STORES_CSV = "store_code,name,latitude,longitude\n1,Quay,60,25\n"
METRICS_TOKEN = "t" * 16


def import_designs(harness, *names):
    harness.import_products(*({"id": name, "image": render_product_image(name)} for name in names))


def test_acknowledged_writes_survive_sigkill(tmp_path, database_url):
    # The third kill interrupts a build, whose result is a file, so one database is enough for it.
    kill_count = 2 if database_url else 3
    crash_test = run_crash_test(tmp_path, kill_count, seed=1, database_url=database_url)  # It raises at a lost write.
    assert crash_test.outcome_counts.total() == kill_count
    assert crash_test.acknowledged.indexed_feeds == crash_test.acknowledged.imported_feeds


def test_standby_server_becomes_leader_and_repairs_index_while_serving(portal):
    import_designs(portal, "red-dress")
    build_index(portal.site)
    api = portal.sign_up("Other")
    index_path = portal.site.paths.index_file
    other_server_lock = LeaderLock(portal.site.paths, portal.site.settings)
    assert other_server_lock.try_acquire()

    with run_nearwear_server(portal, "serve") as server:

        def get_top_result_id():
            response = requests.post(f"{server.url}/api/v1/search", files={"photo": render_query_photo("red-dress")})
            return response.json()["results"][0]["id"]

        job = api.upload_feed("stores", STORES_CSV, preview="false")
        assert get_top_result_id() == "red-dress"
        assert api.get(f"imports/{job['id']}")["state"] == "queued"
        other_server_lock.release()
        wait_until(lambda: "stores of Other" in server.output)
        assert other_server_lock.get_leader().pid == server.pid

        corrupt_index = bytearray(index_path.read_bytes())
        corrupt_index[-99] ^= 1
        for break_index in (lambda: index_path.write_bytes(corrupt_index), index_path.unlink):
            break_index()
            assert get_top_result_id() == "red-dress"
            wait_until(lambda: index_path.exists() and index_path.read_bytes() != corrupt_index)
        assert get_top_result_id() == "red-dress"
    assert (server.process.returncode, server.output_lines[-1]) == (0, "Nearwear has stopped.\n")
    assert "Traceback" not in server.output


def test_repair_keeps_valid_index_of_another_encoder(indexed_harness):
    index_path = indexed_harness.site.paths.index_file
    initial_mtime_ns = index_path.stat().st_mtime_ns
    repair_index(Site(indexed_harness.site.settings.model_copy(update={"encoder": "missing"})))
    assert index_path.stat().st_mtime_ns == initial_mtime_ns


def test_concurrent_builds_analyse_each_image_once(harness):
    import_designs(harness, "red-dress", "green-tee")
    with ThreadPoolExecutor() as pool:
        summaries = list(pool.map(build_index, [harness.site, Site(harness.site.settings)]))
    assert sorted((summary.analysed_count, summary.indexed_count) for summary in summaries) == [(0, 2), (2, 2)]


def test_full_disk_is_reported_and_loses_no_data(portal):
    api = portal.sign_up()
    portal.create_operator().post("retailers/1/approve")
    export_bytes = len(api.send_request("GET", "export").data)
    with limit_file_size(export_bytes // 2):
        body = api.get("export", 503)
    assert "disk is full" in body["error"]
    assert body["code"] == "disk_full"

    import_designs(portal, "red-dress")
    build_index(portal.site)
    import_designs(portal, "green-tee")
    with limit_file_size(1_000_000), pytest.raises(NearwearError, match=r"index can't be written|disk is full"):
        build_index(portal.site)

    large_image = render_product_image("blue-dress") + bytes(1_100_000)
    with run_http_server(lambda _: (200, {}, large_image)) as (url, _):
        portal.site.settings = portal.site.settings.model_copy(update={"private_origins": (url,)})
        job = api.upload_feed("products", f"id,title,image_link\nbig,Dress,{url}\n", preview="false")
        with limit_file_size(1_000_000), pytest.raises(NearwearError, match="disk is full"):
            portal.run_jobs()
        assert get_ids(portal.search_photo(render_query_photo("green-tee"))) == ["red-dress"]
        assert get_summary_counts(api.finish_job(job)) == {"added": 1}
    assert build_index(portal.site).indexed_count == 3
    assert list(portal.site.paths.home.rglob("*.draft")) == []


def test_index_built_before_database_outage_is_served_after_it(harness, monkeypatch):
    def raise_outage():
        raise DatabaseUnavailableError("The database is unavailable.")

    for name in ("red-dress", "green-tee"):
        import_designs(harness, name)
        build_index(harness.site)
        with monkeypatch.context() as patch:
            patch.setattr(harness.site.database, "read_transaction", raise_outage)
            with pytest.raises(DatabaseUnavailableError):
                harness.search_photo(render_product_image(name))
        assert harness.search_photo(render_product_image(name))[0].external_id == name


def test_import_resumes_after_database_outage(tmp_path, create_postgres_database):
    database_url = create_postgres_database()
    postgres_url, _, database_name = database_url.rpartition("/")

    def set_database_available(is_available):
        with psycopg.connect(f"{postgres_url}/postgres", autocommit=True) as connection:
            connection.execute(f"ALTER DATABASE {database_name} ALLOW_CONNECTIONS {is_available}")
            connection.execute(
                "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = %s", [database_name]
            )

    def start_outage_and_respond(_):
        set_database_available(False)
        return 200, {}, STORES_CSV.encode()

    with run_http_server(start_outage_and_respond) as (url, _):
        portal = PortalHarness(tmp_path, database_url=database_url, private_origins=[url], metrics_token=METRICS_TOKEN)
        api = portal.sign_up()
        page_client = portal.create_page_client("Acme")
        job = api.post("feeds", {"kind": "stores", "url": url, "preview": False}, 201)["last_import"]
        with pytest.raises(DatabaseUnavailableError):
            portal.run_jobs()
    assert api.get("stores", 503)["code"] == "database_unavailable"
    assert page_client.get("/account").status_code == 503
    metrics_response = portal.app.test_client().get("/metrics", headers=ApiClient(portal, METRICS_TOKEN).headers)
    assert "nearwear_database_up 0.0" in metrics_response.text

    set_database_available(True)
    assert get_summary_counts(api.finish_job(job)) == {"added": 1}
