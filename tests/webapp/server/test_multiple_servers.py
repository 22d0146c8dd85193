"""Two real server processes that share one PostgreSQL database and one home directory."""

import requests

from indexer.pipeline.build import build_index
from tests.support.images import render_product_image, render_query_photo
from tests.support.portal import PortalHarness
from tests.support.servers import run_nearwear_server, wait_until
from tests.support.site import ORIGIN


def search_near_origin(server, token=None):
    fields = {"lat": ORIGIN.latitude, "lon": ORIGIN.longitude, "token": token}
    files = {} if token else {"photo": render_query_photo("green-tee")}
    response = requests.post(f"{server.url}/api/v1/search", fields, files=files)
    assert response.status_code == 200, response.text
    return response.json()


def get_availability(server, token):
    results = search_near_origin(server, token)["results"]
    return {result["id"]: result["offers"][0]["availability"] for result in results}


def upload_feed(server, api, kind, content):
    form = {"kind": kind, "preview": "false"}
    response = requests.post(f"{server.url}/api/v1/imports", form, files={"file": content}, headers=api.headers)
    assert response.status_code == 202, response.text


def test_every_server_sees_inventory_changes_and_new_indexes(tmp_path, create_postgres_database, retailer_website):
    portal = PortalHarness(tmp_path, database_url=create_postgres_database())
    api = portal.sign_up()
    portal.create_operator().post("retailers/1/approve")
    portal.import_stores(centre=1)
    portal.import_products({"id": "dress", "image": render_product_image("red-dress")})
    build_index(portal.site)

    with (
        run_nearwear_server(portal, "serve", NEARWEAR_PRIVATE_ORIGINS=retailer_website.url) as first_server,
        run_nearwear_server(portal, "serve", NEARWEAR_PRIVATE_ORIGINS=retailer_website.url) as second_server,
    ):
        token = search_near_origin(first_server)["token"]  # It is valid on both servers.

        def wait_for_availability(**expected):
            wait_until(
                lambda: get_availability(first_server, token) == get_availability(second_server, token) == expected
            )

        wait_for_availability(dress="unknown")
        products_csv = f"id,title,image_link\ntee,Tee,{retailer_website.url}/green-tee.jpg\n"
        upload_feed(first_server, api, "products", products_csv)
        wait_for_availability(dress="unknown", tee="unknown")
        upload_feed(second_server, api, "stock", "id,store_code,quantity\ndress,centre,5\ntee,centre,5\n")
        wait_for_availability(dress="in_stock", tee="in_stock")
        portal.import_stock(("dress", "centre", 0))
        wait_for_availability(tee="in_stock")
        assert search_near_origin(second_server)["results"][0]["id"] == "tee"
    assert "Traceback" not in first_server.output + second_server.output
