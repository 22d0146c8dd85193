"""Marking products as sold out and back on sale, through the product list and the API."""

import html
import re

import pytest
from sqlalchemy import select

from search.catalogue.tables import Offer
from tests.support.stock import IN_STOCK, LIMITED, OUT_OF_STOCK, UNKNOWN, expire_stock, load_portal_stock

SIZES = ("XL", "S", "L", "M")


@pytest.fixture
def api(portal):
    """A retailer with two stores, and one product in four sizes."""
    api = portal.sign_up()
    portal.import_stores(north=1, south=2)
    import_sizes(portal)
    return api


def import_sizes(portal, **fields):
    portal.import_products(
        *({"id": size, "item_group_id": "tee", "size": size, "image_link": ""} | fields for size in SIZES)
    )


def find_button_url(page_client, label, store_code=""):
    page = page_client.get(f"/retailers/1/products?store_code={store_code}").text
    return html.unescape(re.search(rf'formaction="([^"]+)">{label}</button>', page)[1])


def press_button(page_client, label, store_code=""):
    url = find_button_url(page_client, label, store_code)
    assert page_client.post(url, store_code=store_code).status_code == 302
    return url


def load_offers(portal):
    with portal.site.database.read_transaction() as session:
        columns = Offer.variant_id, Offer.store_id, Offer.availability, Offer.quantity, Offer.confirmed_at
        return set(session.execute(select(*columns)))


def test_back_on_sale_restores_exactly_what_was_there(portal, api):
    page_client = portal.create_page_client("acme")
    portal.import_stock(*((size, "north", 2) for size in SIZES))
    for size in ("S", "L", "XL"):
        press_button(page_client, size)
    offers = load_offers(portal)
    for store_code in ("", "north"):
        press_button(page_client, "Mark sold out", store_code)
        assert ("M", "north") not in load_portal_stock(portal.site)
        url = press_button(page_client, "Back on sale", store_code)
        page_client.post(url, store_code=store_code)  # A double tap.
        assert load_offers(portal) == offers
    assert load_portal_stock(portal.site) == {("M", "north"): LIMITED, ("M", "south"): UNKNOWN}


def test_tap_at_one_store_leaves_the_other_to_follow_the_feed(portal, api):
    import_sizes(portal, availability="out_of_stock")
    press_button(portal.create_page_client("acme"), "M", "north")
    assert load_portal_stock(portal.site) == {("M", "north"): IN_STOCK}
    import_sizes(portal, availability="in_stock")
    assert [load_portal_stock(portal.site)["M", code] for code in ("north", "south")] == [IN_STOCK, UNKNOWN]


def test_back_on_sale_without_a_mark_states_no_size_as_in_stock(portal, api):
    portal.import_stock(*((size, "north", 0) for size in SIZES))
    press_button(portal.create_page_client("acme"), "Back on sale", "north")
    assert api.get_availability("?store_code=north") == dict.fromkeys(SIZES, UNKNOWN)


def test_api_restocks_the_sizes_that_a_product_mark_hid_and_otherwise_all(portal, api):
    def put_availability(availability, **fields):
        request = {"availability": availability, "store_code": "north", **fields}
        variants = api.request_json("PUT", "products/tee/availability", request)["items"]
        return [variant["size"] for variant in variants if variant["availability"] == IN_STOCK]

    for size in SIZES:
        put_availability(OUT_OF_STOCK, item=size)
    assert put_availability(IN_STOCK) == ["S", "M", "L", "XL"]
    api.post("stock", {"rows": [{"id": size, "store_code": "north", "quantity": 0} for size in ("S", "L", "XL")]})
    put_availability(OUT_OF_STOCK)
    assert put_availability(IN_STOCK) == ["M"]


def test_stale_offer_of_sold_out_variant_is_neither_counted_nor_confirmed(portal, api):
    portal.import_stock(("S", "north", 5), ("M", "north", 5))
    portal.import_products({"id": "S", "image_link": "", "availability": "out_of_stock"})
    expire_stock(portal.site)
    assert [store["stale"] for store in api.get("dashboard")["stores"]] == [1, 0]
    api.post("stores/north/confirm-stock", status=204)
    assert api.get_availability("?store_code=north") == {"S": OUT_OF_STOCK, "M": IN_STOCK, "L": UNKNOWN, "XL": UNKNOWN}
