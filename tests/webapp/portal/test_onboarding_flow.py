"""End-to-end browser test of retailer onboarding against the real server."""

from collections.abc import Callable
from typing import NamedTuple

import pytest
import requests
from playwright.sync_api import Page, expect

from tests.support.browser import (
    BROWSER_TIMEOUT_MS,
    DEVICES,
    GEOLOCATION_OPTIONS,
    TILE_PATH_TEMPLATE,
    build_file_payload,
    record_browser_errors,
    run_tile_server,
)
from tests.support.images import render_product_image, render_query_photo
from tests.support.portal import PASSWORD
from tests.support.servers import run_nearwear_server, wait_until
from tests.support.site import ORIGIN, SiteHarness
from webapp.services.accounts import create_account

PHONE_VIEWPORT = DEVICES["phone"]["viewport"]
RETAILER_NAME = "Birch <b>Lane</b>"
SHOPIFY_CSV_TEMPLATE = """Handle,Title,Option1 Name,Option1 Value,Variant Price,Image Src
aria,Aria <i>dress</i>,Size,S,59.90,{url}/red-dress.jpg
aria,,,M,59.90,
tee,Crew tee,Title,Default Title,19,{url}/green-tee.jpg
"""


class LiveSite(NamedTuple):
    url: str
    open_page: Callable[[str], Page]
    requested_tile_paths: list[str]


@pytest.fixture
def live_site(browser, tmp_path, retailer_website):
    """An empty site with an operator account. Teardown asserts that no page had an error or an external request."""
    harness = SiteHarness(tmp_path)
    create_account(harness.site.database, "operator@example.com", PASSWORD)
    errors = []
    with run_tile_server() as (tile_server_url, requested_tile_paths):
        variables = {
            "NEARWEAR_PRIVATE_ORIGINS": retailer_website.url,
            "NEARWEAR_TILE_URL": tile_server_url + TILE_PATH_TEMPLATE,
        }
        with run_nearwear_server(harness, "serve", **variables) as server:

            def record_external_request(request):
                if server.url not in request.url and tile_server_url not in request.url:
                    errors.append(request.url)

            def open_page(path):
                page = browser.new_page(viewport=PHONE_VIEWPORT, **GEOLOCATION_OPTIONS)
                page.set_default_timeout(BROWSER_TIMEOUT_MS)
                record_browser_errors(page, errors)
                page.on("request", record_external_request)
                page.goto(server.url + path)
                return page

            yield LiveSite(server.url, open_page, requested_tile_paths)
    assert errors == []


def fill_fields(page, values_by_label):
    for label, value in values_by_label.items():
        page.get_by_label(label).fill(value)


def click_control(page, name, role="button"):
    """Click after the load event, since controls appear before scripts and styles load. Assert no overflow."""
    control = page.get_by_role(role, name=name, exact=True)
    expect(control).to_be_visible()
    page.wait_for_load_state()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE_VIEWPORT["width"]
    control.click()
    page.wait_for_load_state()


def test_retailer_signs_up_imports_products_and_appears_in_search(live_site, retailer_website):
    query_photo = render_query_photo("red-dress")

    def fetch_results():
        position = {"lat": ORIGIN.latitude, "lon": ORIGIN.longitude}
        response = requests.post(f"{live_site.url}/api/v1/search", position, files={"photo": query_photo})
        return response.json().get("results")

    page = live_site.open_page("/signup")
    fill_fields(page, {"Shop name": RETAILER_NAME, "Email": "birch@example.com", "Password": PASSWORD})
    click_control(page, "Sign up")
    expect(page.get_by_role("heading", level=1)).to_have_text(RETAILER_NAME)

    click_control(page, "Add a store", "link")
    click_control(page, "I am here now")
    expect(page.get_by_label("Latitude")).to_have_value("60.170000")
    assert live_site.requested_tile_paths == []
    click_control(page, "Put a pin on a map")
    expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
    page.locator("#map").click(position={"x": 120, "y": 60})
    expect(page.get_by_label("Latitude")).not_to_have_value("60.170000")
    fill_fields(page, {"Opening hours": "Mon-Fri 10-18"})
    click_control(page, "Add the store")
    expect(page.get_by_text("Its hours: Mon–Fri 10:00-18:00; Sat–Sun closed.")).to_be_visible()
    assert live_site.requested_tile_paths

    click_control(page, "Upload a file", "link")
    feed_content = SHOPIFY_CSV_TEMPLATE.format(url=retailer_website.url).encode()
    feed_file = {"name": "products_export.csv", "mimeType": "text/csv", "buffer": feed_content}
    page.get_by_label("File", exact=True).set_input_files(feed_file)
    fill_fields(page, {"Currency": "eur", "Web shop": "birch.example"})
    click_control(page, "Upload and preview")
    expect(page.get_by_text("Aria <i>dress</i> · S · 59.90 EUR")).to_be_visible()
    click_control(page, "Import it")
    expect(page.get_by_text("It is imported.")).to_be_visible()

    wait_until(lambda: fetch_results() is not None)
    assert fetch_results() == []
    operator_page = live_site.open_page("/login")
    fill_fields(operator_page, {"Email": "operator@example.com", "Password": PASSWORD})
    click_control(operator_page, "Log in")
    click_control(operator_page, "Approve")
    expect(operator_page.get_by_role("status")).to_contain_text(RETAILER_NAME)

    wait_until(fetch_results)
    search_page = live_site.open_page("/")
    search_page.locator("input[type=file]").last.set_input_files(build_file_payload(query_photo))
    expect(search_page.get_by_text("Aria <i>dress</i>")).to_be_visible()
    top_result = fetch_results()[0]
    assert top_result["link"] == "https://birch.example/products/aria"
    assert top_result["offers"][0]["sizes"] == ["S", "M"]

    click_control(page, "See your products", "link")
    click_control(page, "S: Ask the shop. Mark as sold out")
    expect(page.get_by_role("button", name="S: Sold out")).to_be_visible()
    wait_until(lambda: fetch_results()[0]["offers"][0]["sizes"] == ["M"])

    click_control(page, "Add from a photo", "link")
    page.get_by_label("Choose a photo").set_input_files(build_file_payload(render_product_image("blue-dress")))
    expect(page.get_by_label("Colour", exact=True)).to_have_value("Blue")
    fill_fields(page, {"Price": "79", "Sizes": "M, L"})
    click_control(page, "Add it")
    expect(page.get_by_text("€79.00 · Blue")).to_be_visible()
    wait_until(lambda: len(fetch_results()) == 3)
