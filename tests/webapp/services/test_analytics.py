import io

from indexer.pipeline.build import build_index
from search.catalogue.database import CacheScope
from tests.support.images import render_product_image, render_query_photo
from tests.support.portal import ApiClient, PortalHarness


def test_events_are_counted_without_blocking_on_database_writer(tmp_path, database_url):
    portal = PortalHarness(tmp_path, database_url=database_url)
    api = portal.sign_up()
    shopper_api = ApiClient(portal)
    portal.create_operator().post("retailers/1/approve")
    portal.import_stores(far=9, near=1)
    portal.import_products({"id": "dress", "image": render_product_image("red-dress")})
    build_index(portal.site)

    def search_photo(**fields):
        photo = io.BytesIO(render_query_photo("red-dress")), "a.jpg"
        form = {"photo": photo, "lat": 60.17, "lon": 24.94, "method": "words", **fields}
        return shopper_api.request_json("POST", "search", data=form)

    for _ in range(2):
        with portal.site.database.write_transaction(invalidates=CacheScope.ALL):
            token = search_photo()["token"]
            # Refinements of that search are not counted again.
            shopper_api.request_json("POST", "search", data={"token": token, "method": "words"})
            search_photo(again=True)
            for event, store_code in (("opened", "near"), ("navigated", "far"), ("opened", "no such store")):
                shopper_api.post("counts", {"event": event, "retailer": "Acme", "store_code": store_code}, 204)
        portal.app.extensions["nearwear"].event_counter.flush_counts()

    stores = api.get("dashboard")["stores"]
    assert [(store["name"], store["shown"], store["opened"], store["navigated"]) for store in stores] == [
        ("Far", 0, 0, 2),
        ("Near", 2, 2, 0),
    ]
