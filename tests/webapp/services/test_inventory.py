from datetime import datetime

import pytest
from sqlalchemy import update

from indexer.pipeline.build import build_index
from search.catalogue.portal_tables import Schedule
from search.catalogue.tables import get_utc_now
from search.engine import SearchEngine
from search.query.parameters import SearchQuery
from search.site import Site
from tests.support.images import render_product_image
from tests.support.jobs import execute_statement
from tests.support.portal import STORE_FIELDS
from tests.support.site import ORIGIN


def test_inventory_becomes_stale_without_database_write(indexed_harness):
    short_ttl_site = Site(indexed_harness.site.settings.model_copy(update={"stale_days": 1e-9}))
    query = SearchQuery(limit=1, method="words")
    for engine, expected in ((indexed_harness.engine, "in_stock"), (SearchEngine(short_ttl_site), "unknown")):
        (result,) = engine.search_photo("", render_product_image("green-tee"), query).results
        assert result.offers[0].availability == expected


def test_dashboard_reports_a_feed_whose_stock_is_stale(portal, retailer_website):
    api = portal.sign_up()
    api.post("feeds", {"kind": "stock", "url": f"{retailer_website.url}/stock.csv"}, 201)
    page_client = portal.create_page_client("acme")
    assert "stock feed last changed" not in page_client.get("/retailers/1/").text
    fields = {"content_hash": "hash", "content_changed_at": datetime(2020, 1, 1), "imported_at": get_utc_now()}
    execute_statement(portal.site.database, update(Schedule).values(fields))
    assert "stock feed last changed" in page_client.get("/retailers/1/").text


def test_inventory_update_accepts_maximum_row_count(portal):
    api = portal.sign_up()
    rows = [{"id": f"{index:0>120}", "store_code": "a", "quantity": 1} for index in range(10_000)]
    api.post("stores", STORE_FIELDS | {"store_code": "a"}, 201)
    portal.import_products({"id": rows[0]["id"], "image": render_product_image("green-tee")})
    assert api.post("stock", {"rows": rows})["added"] == 1


def test_unreported_offer_has_no_confirmation_timestamp(portal):
    api = portal.sign_up()
    portal.create_operator().post("retailers/1/approve")
    portal.import_stores(far=9, near=1)
    portal.import_products({"id": "dress", "image": render_product_image("red-dress")})
    api.request_json("PUT", "products/dress/availability", {"availability": "in_stock", "store_code": "near"})
    build_index(portal.site)
    offers = portal.search_photo(render_product_image("red-dress"), position=ORIGIN)[0].offers
    assert [(offer.availability, bool(offer.confirmed_at)) for offer in offers] == [
        ("in_stock", True),
        ("unknown", False),
    ]


def test_set_availability_targets_open_stores_when_only_closed_store_has_offer(portal):
    api = portal.sign_up()
    portal.import_stores(old=1)
    portal.import_products({"id": "tee", "image_link": ""})
    portal.import_stock(("tee", "old", 3))
    api.request_json("DELETE", "stores/old")
    assert api.get_availability() == {"tee": "out_of_stock"}
    portal.import_stores(new=2)
    api.request_json("PUT", "products/tee/availability", {"availability": "in_stock"})
    assert api.get_availability() == {"tee": "in_stock"}


@pytest.mark.parametrize("is_imported", [False, True])
def test_new_store_gets_the_stock_that_was_imported_before_it(portal, is_imported):
    api = portal.sign_up()
    portal.import_products(
        *({"id": quantity or "none", "image_link": "", "quantity": quantity} for quantity in ("0", "5", ""))
    )
    if is_imported:
        portal.import_stores(a=3)
    else:
        api.post("stores", STORE_FIELDS | {"store_code": "a"}, 201)
    assert api.get_availability() == {"0": "out_of_stock", "5": "in_stock", "none": "unknown"}
