from typing import NamedTuple

import pytest
from playwright.sync_api import sync_playwright

from tests.support.images import DESIGNS, render_product_image
from tests.support.portal import PortalHarness
from tests.support.servers import find_executable, run_http_server
from webapp.app import create_app

OFFLINE_BROWSER_ARGUMENTS = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-first-run",
]


class RetailerWebsite(NamedTuple):
    url: str
    files: dict[str, bytes]
    """Content by URL path. A test may add to it."""
    requested_paths: list[str]


@pytest.fixture(scope="module")
def browser():
    executable = find_executable("chromium", "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=OFFLINE_BROWSER_ARGUMENTS)


@pytest.fixture(scope="module")
def retailer_website():
    """A loopback HTTP server with a product image of each design at `/NAME.jpg`."""
    files = {f"/{name}.jpg": render_product_image(name) for name in DESIGNS}

    def respond(request):
        return (200, {}, files[request.path]) if request.path in files else (404, {}, b"")

    with run_http_server(respond) as (url, requested_paths):
        yield RetailerWebsite(url, files, requested_paths)


@pytest.fixture
def portal(tmp_path, retailer_website, optional_database_url):
    return PortalHarness(tmp_path, private_origins=[retailer_website.url], database_url=optional_database_url)


@pytest.fixture(scope="module")
def indexed_client(indexed_harness):
    """An anonymous test client for the indexed site."""
    return create_app(indexed_harness.site, indexed_harness.engine).test_client()
