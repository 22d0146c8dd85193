"""One pass through a real server, from sign-up to search. `make test-lowest` runs it on the oldest dependencies."""

import re

import requests

from tests.support.images import render_product_image, render_query_photo
from tests.support.portal import PASSWORD, STORE_FIELDS
from tests.support.servers import run_http_server, run_nearwear_server, wait_until

METRICS_TOKEN = "0123456789abcdef"


def serve_retailer_website(request):
    if request.path == "/products.csv":
        image_url = f"http://{request.headers['Host']}/dress.jpg"
        return 200, {}, f"id,title,image_link\ndress,Red dress,{image_url}\n".encode()
    return 200, {}, render_product_image("red-dress")


def log_in(server_url, email):
    browser = requests.Session()
    csrf_token = re.search(r'name="csrf_token" value="(.+?)"', browser.get(f"{server_url}/login").text)[1]
    return browser.post(f"{server_url}/login", data={"email": email, "password": PASSWORD, "csrf_token": csrf_token})


def test_retailer_signs_up_and_its_downloaded_feed_becomes_searchable(harness):
    with (
        run_http_server(serve_retailer_website) as (website_url, _),
        run_nearwear_server(
            harness, "serve", NEARWEAR_PRIVATE_ORIGINS=website_url, NEARWEAR_METRICS_TOKEN=METRICS_TOKEN
        ) as server,
    ):
        api_url = f"{server.url}/api/v1"
        account = {"name": "Acme", "email": "acme@example.com", "password": PASSWORD}
        api = requests.Session()
        api.headers["Authorization"] = f"Bearer {requests.post(f'{api_url}/signup', json=account).json()['key']}"
        assert harness.run_command("retailers", "approve", "Acme").returncode == 0
        assert api.post(f"{api_url}/stores", json=STORE_FIELDS).status_code == 201
        feed = {"kind": "products", "url": f"{website_url}/products.csv", "preview": False}
        job_id = api.post(f"{api_url}/feeds", json=feed).json()["last_import"]["id"]
        wait_until(lambda: api.get(f"{api_url}/imports/{job_id}").json()["state"] not in ("queued", "running"))
        assert api.get(f"{api_url}/imports/{job_id}").json()["summary"]["added"] == 1
        upload = api.post(f"{api_url}/imports", data={"kind": "stock"}, files={"file": b"id,quantity\ndress,3\n"})
        assert upload.status_code == 202

        wait_until(lambda: requests.get(f"{server.url}/healthz").json()["has_index"])
        search = requests.post(f"{api_url}/search", files={"photo": render_query_photo("red-dress")})
        (result,) = search.json()["results"]
        assert (result["id"], result["retailer"]) == ("dress", "Acme")
        assert "Content-Encoding" in search.headers
        for path in ("/", result["page"], result["picture"], "/docs", "/openapi.json", "/leaflet/leaflet.js"):
            assert requests.get(server.url + path).status_code == 200, path

        dashboard = log_in(server.url, account["email"])
        assert (dashboard.status_code, dashboard.url) == (200, f"{server.url}/retailers/1/")
        assert requests.post(f"{server.url}/login", data=account).status_code == 403

        errors = [
            requests.get(f"{api_url}/stores"),
            requests.post(f"{api_url}/search", data={"like": "dress", "limit": "many"}),
            api.post(f"{api_url}/stores", json={"name": "x" * 2**20}),
        ]
        assert [(error.status_code, error.json()["code"]) for error in errors] == [
            (401, "authentication_failed"),
            (422, "invalid_request"),
            (413, "request_too_large"),
        ]
        metrics = requests.get(f"{server.url}/metrics", headers={"Authorization": f"Bearer {METRICS_TOKEN}"})
        assert "nearwear_catalogue_products 1.0" in metrics.text
