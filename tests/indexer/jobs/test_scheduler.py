"""The scheduler and its workers, in a real server."""

import subprocess
import sys
import threading

import requests
from sqlalchemy import func, select

from search.catalogue.tables import StoredGarment
from tests.support.images import render_product_image, render_query_photo
from tests.support.portal import PortalHarness, get_summary_counts
from tests.support.servers import run_http_server, run_nearwear_server, wait_until

PRODUCT_COUNT = 100
FIRST_STALLED_PRODUCT = 50
STALL_TIMEOUT_SECONDS = 9


def test_import_resumes_after_server_restart_and_is_indexed(tmp_path, database_url):
    restart_event = threading.Event()

    def serve_image(request):
        if int(request.path.removeprefix("/")) >= FIRST_STALLED_PRODUCT:
            restart_event.wait(STALL_TIMEOUT_SECONDS)
        return 200, {}, render_product_image("red-dress" if request.path == "/99" else "green-tee")

    portal = PortalHarness(tmp_path, database_url=database_url)
    api = portal.sign_up()
    portal.create_operator().post("retailers/1/approve")
    with run_http_server(serve_image) as (website_url, _):
        rows = "".join(f"{index},Item,{website_url}/{index}\n" for index in range(PRODUCT_COUNT))
        job_id = api.upload_feed("products", f"id,title,image_link\n{rows}", preview="false")["id"]

        def get_job():
            return api.get(f"imports/{job_id}")

        with run_nearwear_server(portal, "serve", NEARWEAR_PRIVATE_ORIGINS=website_url):
            wait_until(lambda: (get_job()["progress"] or {}).get("total") == PRODUCT_COUNT)
        assert (get_job()["state"], api.get_availability()) == ("running", {})
        restart_event.set()

        with run_nearwear_server(portal, "serve", NEARWEAR_PRIVATE_ORIGINS=website_url) as server:
            wait_until(portal.site.paths.index_file.exists)
            files = {"photo": render_query_photo("red-dress")}
            response = requests.post(f"{server.url}/api/v1/search", {"method": "words"}, files=files)
    assert (get_job()["state"], get_summary_counts(get_job())) == ("done", {"added": PRODUCT_COUNT})
    assert response.json()["results"][0]["id"] == "99"
    assert "Traceback" not in server.output
    with portal.site.database.read_transaction() as session:
        assert session.scalar(select(func.count()).select_from(StoredGarment)) == 2


def test_job_modules_import_neither_cli_nor_webapp():
    script = "import sys, indexer.jobs.scheduler; print(*sys.modules)"
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"indexer.cli", "webapp", "flask"} & set(process.stdout.split())
