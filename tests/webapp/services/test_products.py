"""Products that a retailer creates and edits manually, and their effect on search results."""

import io
from datetime import timedelta

from sqlalchemy import select, update

from indexer.pipeline.build import build_index
from search.catalogue.tables import Offer, Variant, get_utc_now
from tests.support.images import render_product_image, render_query_photo
from tests.support.jobs import execute_statement
from tests.support.portal import STORE_FIELDS, PortalHarness
from tests.support.site import ORIGIN
from tests.support.stock import load_portal_stock


def test_manual_changes_reach_search_results_from_creation_to_withdrawal(tmp_path, database_url):
    portal = PortalHarness(tmp_path, database_url=database_url)
    api = portal.sign_up()
    operator_api = portal.create_operator()
    for store_code in "ab":
        api.post("stores", STORE_FIELDS | {"store_code": store_code}, 201)
    photo = io.BytesIO(render_product_image("red-dress")), "a.jpg"
    form = {"photo": photo, "price": "49,90 €", "sizes": "s m", "store_code": "a"}
    dress = api.request_json("POST", "products", status=201, data=form)
    assert "dress" in dress["title"]
    assert (dress["items"][0]["colour"], dress["items"][0]["price"]) == ("Red", 49.9)
    portal.import_products({"id": "tee", "size": "M", "image": render_product_image("green-tee")}, full=True)
    build_index(portal.site)

    def search_offers(**filters):
        results = portal.search_photo(render_query_photo("red-dress"), position=ORIGIN, method="words", **filters)
        return {
            (result.external_id, offer.store_code): (offer.availability, offer.sizes)
            for result in results
            for offer in result.offers
        }

    def mark_sold_out(external_id, **scope):
        api.request_json("PUT", f"products/{external_id}/availability", {"availability": "out_of_stock", **scope})

    assert search_offers() == {}
    operator_api.post("retailers/1/approve")
    dress_at_a = (dress["id"], "a")
    unknown = ("unknown", ["M"])
    assert search_offers() == {dress_at_a: ("in_stock", ["S", "M"]), ("tee", "a"): unknown, ("tee", "b"): unknown}

    mark_sold_out(dress["id"], item=dress["items"][0]["id"])
    mark_sold_out("tee", store_code="a")
    assert search_offers() == {dress_at_a: ("in_stock", ["M"]), ("tee", "b"): unknown}
    assert api.get_availability()["tee"] == "unknown"
    assert api.get_availability("?store_code=a")["tee"] == "out_of_stock"

    stale_timestamp = get_utc_now() - timedelta(days=7, seconds=60)
    execute_statement(portal.site.database, update(Offer).values(confirmed_at=stale_timestamp))
    assert search_offers() == {dress_at_a: unknown, ("tee", "b"): unknown}
    assert search_offers(in_stock=True) == {}
    api.post("stores/a/confirm-stock", status=204)
    portal.import_stock(("tee", "a", 1), ("tee", "b", 0), full=True)
    assert search_offers() == {dress_at_a: ("in_stock", ["M"]), ("tee", "a"): ("limited_availability", ["M"])}

    assert api.request_json("PATCH", f"products/{dress['id']}", {"price": "30"})["items"][1]["currency"] == "EUR"
    api.request_json("DELETE", "products/tee", status=204)
    assert list(search_offers()) == [dress_at_a]
    operator_api.post("retailers/1/suspend")
    assert search_offers() == {}


def test_invalid_photo_or_price_creates_no_product(portal):
    api = portal.sign_up()
    details = {"title": "Tee", "colour": "Red", "category": "Top"}
    for photo, price, expected_message in (
        (b"%PDF", "9", "PDF"),
        (render_product_image("green-tee"), "cheap", "isn't an amount"),
    ):
        form = {"photo": (io.BytesIO(photo), "a.jpg"), "price": price, **details}
        assert expected_message in api.request_json("POST", "products", status=422, data=form)["error"]
    assert api.get_availability() == {}


def test_manual_product_has_sorted_sizes_and_is_offered_only_at_its_store(portal):
    api = portal.sign_up()
    portal.import_stores(a=1, b=2)
    details = {"title": "Boot", "colour": "Red", "category": "Shoes", "sizes": "10,3,4,5,6,3", "store_code": "a"}
    form = {"photo": (io.BytesIO(render_product_image("green-tee")), "a.jpg"), **details}
    product = api.request_json("POST", "products", status=201, data=form)
    assert [variant["size"] for variant in product["items"]] == ["3", "4", "5", "6", "10"]
    portal.import_stores(c=3)
    for availability in ("out_of_stock", "limited_availability"):
        api.request_json("PUT", f"products/{product['id']}/availability", {"availability": availability})
    assert {store_code for _, store_code in load_portal_stock(portal.site)} == {"a"}


def test_manual_price_ends_a_sale(portal):
    api = portal.sign_up()
    portal.import_products({"id": "tee", "image_link": "", "price": "50 EUR", "sale_price": "35 EUR"})
    assert api.request_json("PATCH", "products/tee", {"price": "50"})["items"][0]["sale_price"] is None


def test_price_update_keeps_title_of_each_colourway(portal):
    api = portal.sign_up()
    portal.import_products(
        *({"id": colour, "item_group_id": "G", "color": colour, "image_link": ""} for colour in ("Red", "Blue"))
    )
    portal.create_page_client("acme").post("/retailers/1/products/edit?code=G", title="Red", price="30")
    with portal.site.database.read_transaction() as session:
        assert session.execute(select(Variant.title, Variant.price)).all() == [("Red", 30), ("Blue", 30)]
    assert api.request_json("PATCH", "products/G", {"title": "Dress"})["title"] == "Dress"
