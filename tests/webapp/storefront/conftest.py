"""Fixtures for browser tests: a small demo site behind the real server, and tabs that fail on any browser error."""

import pytest

from indexer.demo.site import create_demo_site
from models.inference.checkpoints import SIGLIP_MODEL
from tests.support.browser import DEVICES, TILE_PATH_TEMPLATE, TITLE_WITH_MARKUP, StorefrontPage, run_tile_server
from tests.support.images import render_product_image
from tests.support.servers import run_nearwear_server
from tests.support.site import SiteHarness

STORES_CSV = """store_code,name,latitude,longitude,hours,phone,address
centre,Centre <b>Shop</b>,60.179,24.94,Mo-Su off,,
harbour,Harbour,60.206,24.94,24/7,+358 9 0000 12,Quay 1
suburb,Suburb,60.278,24.94,,,
"""
VARIANT_IDS_BY_STORE = {
    "centre": ["red-S", "blue-M", "tee"],
    "harbour": ["red-M", "tee", "trousers"],
    "suburb": ["coat", "trousers"],
}
DESIGN_NAMES_BY_PRODUCT = {"tee": "green-tee", "trousers": "black-trousers", "coat": "beige-coat"}


def build_dress_row(colour, size, **extra_columns):
    return {
        "id": f"{colour}-{size}",
        "item_group_id": colour,
        "title": f"{colour.title()} dress",
        "color": colour,
        "size": size,
        "price": "80 EUR",
        "gender": "female",
        "brand": "Birch & <i>Co</i>",
        "image": render_product_image(f"{colour}-dress"),
        **extra_columns,
    }


def import_catalogue(harness):
    other_rows = [
        {"id": external_id, "title": external_id.title(), "price": "20 EUR", "image": render_product_image(design_name)}
        for external_id, design_name in DESIGN_NAMES_BY_PRODUCT.items()
    ]
    stock_rows = [
        (variant_id, store_code, 5)
        for store_code, variant_ids in VARIANT_IDS_BY_STORE.items()
        for variant_id in variant_ids
    ]
    harness.import_feed("stores", STORES_CSV)
    harness.import_products(
        build_dress_row("red", "S", sale_price="59.90 EUR", link="https://acme.example/red"),
        build_dress_row("red", "M"),
        build_dress_row("blue", "M"),
        *other_rows,
    )
    harness.import_stock(*stock_rows, full=True)


@pytest.fixture(scope="session")
def demo_harness(tmp_path_factory):
    """A demo site, so that the landing view has an example photo."""
    harness = SiteHarness(tmp_path_factory.mktemp("storefront"))
    photo_path = harness.write_file(f"photos/{TITLE_WITH_MARKUP}.jpg", render_product_image("orange-bag"))
    harness.site, _ = create_demo_site(harness.site.settings, photo_path.parent)
    import_catalogue(harness)
    return harness


@pytest.fixture(scope="session")
def server_urls(demo_harness):
    """The URLs of the site and of the tile server. Teardown asserts that the site logged no position."""
    photo_directory = demo_harness.directory / "photos"
    with run_tile_server() as (tile_server_url, _):
        variables = {"NEARWEAR_ENCODER": SIGLIP_MODEL, "NEARWEAR_TILE_URL": tile_server_url + TILE_PATH_TEMPLATE}
        with run_nearwear_server(demo_harness, "demo", "--photos", photo_directory, **variables) as server:
            yield server.url, tile_server_url
    assert "60.17" not in server.output


@pytest.fixture
def open_storefront(browser, server_urls):
    """A factory that opens a tab on one of `DEVICES`. Teardown asserts that no tab recorded an error."""
    storefronts = []

    def open_tab(device="phone", **page_options):
        page = browser.new_page(locale="en-GB", **DEVICES[device] | page_options)
        storefronts.append(StorefrontPage(page, *server_urls))
        return storefronts[-1]

    yield open_tab
    for storefront in storefronts:
        storefront.page.unroute_all(behavior="ignoreErrors")  # A test's route handler may still hold a request.
        storefront.page.close()
    assert [error for storefront in storefronts for error in storefront.errors] == []
