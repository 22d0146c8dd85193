import io

from indexer.demo.examples import DemoExamples
from tests.support.images import open_image, render_product_image, render_query_photo
from webapp.app import create_app


def test_thumbnails_have_fixed_sizes_and_are_cacheable(indexed_client):
    form = {"photo": (io.BytesIO(render_query_photo("red-dress")), "photo.jpg")}
    url = indexed_client.post("/api/v1/search", data=form).json["results"][0]["picture"]
    assert [open_image(indexed_client.get(f"{url}?side={size}").data).height for size in (160, 480)] == [160, 480]
    cache_control = indexed_client.get(url).cache_control
    assert (cache_control.max_age, cache_control.must_revalidate, cache_control.immutable) == (300, True, False)
    assert indexed_client.get(f"{url}?side=161").status_code == 404


def test_thumbnail_is_visible_only_to_owner_and_operator_until_retailer_is_approved(portal):
    owner = portal.sign_up()
    other_retailer = portal.sign_up("Other")
    operator = portal.create_operator()
    shopper = portal.create_page_client()
    portal.import_products({"id": "dress", "image": render_product_image("red-dress")})
    url = owner.get("products")["products"][0]["picture"]

    assert shopper.get(url).status_code == 404
    assert portal.create_page_client("Other").get(url).status_code == 404
    assert shopper.get(url, headers=other_retailer.headers).status_code == 404
    session_responses = [portal.create_page_client(name).get(url) for name in ("Acme", "operator")]
    for response in (*session_responses, shopper.get(url, headers=owner.headers)):
        assert (response.status_code, response.headers["Cache-Control"]) == (200, "no-store")

    operator.post("retailers/1/approve")
    response = shopper.get(url)
    assert (response.status_code, response.cache_control.public) == (200, True)
    assert "Vary" not in response.headers
    revalidation_headers = {"If-None-Match": response.headers["ETag"]}
    assert shopper.get(url, headers=revalidation_headers).status_code == 304
    operator.post("retailers/1/suspend")
    assert shopper.get(url, headers=revalidation_headers).status_code == 404

    portal.import_products({"id": "copy", "image": render_product_image("red-dress")}, retailer="Approved")
    assert shopper.get(url).status_code == 200


def test_image_without_product_is_served_only_if_it_is_demo_example(harness):
    example_hash = harness.site.image_store.add_image(render_query_photo("red-dress"))
    orphan_hash = harness.site.image_store.add_image(render_query_photo("green-tee"))
    client = create_app(harness.site, harness.engine, DemoExamples([example_hash], {})).test_client()
    assert client.get(f"/pictures/{example_hash}.jpg").status_code == 200
    assert client.get(f"/pictures/{orphan_hash}.jpg").status_code == 404
