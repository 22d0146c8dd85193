import io
import json
from datetime import UTC, datetime, timedelta

import pytest
from PIL import Image

from indexer.pipeline.build import build_index
from models.decoding import MAX_FILE_BYTES
from tests.support.images import (
    encode_image,
    encode_with_orientation,
    open_image,
    render_product_image,
    render_query_photo,
)
from webapp.app import create_app

SEARCH_URL = "/api/v1/search"
POSITION_FIELDS = {"lat": "60.17", "lon": "24.94"}


def search_photo(client, photo, **fields):
    return client.post(SEARCH_URL, data={"photo": (io.BytesIO(photo), "photo.jpg"), **fields})


def test_photo_search_response_equals_cli_json(indexed_harness, indexed_client):
    photo = render_query_photo("red-dress")
    indexed_harness.write_file("photo.jpg", photo)
    body = search_photo(indexed_client, photo, **POSITION_FIELDS, radius_km="5", size="M", limit="3", box="").json
    process = indexed_harness.run_command(
        "search", "photo.jpg", "--near", "60.17,24.94", "--radius", 5, "--size", "M", "--limit", 3, "--json"
    )
    assert body == json.loads(process.stdout) | {"token": body["token"]}
    assert (body["photo"], body["chosen"], len(body["results"])) == ("photo.jpg", 0, 3)
    (offer,) = body["results"][0]["offers"]
    assert datetime.now(UTC) - datetime.fromisoformat(offer.pop("confirmed_at")) < timedelta(hours=3)
    assert offer == {
        "store_code": "centre",
        "store_name": "Centre",
        "address": None,
        "latitude": pytest.approx(60.179, abs=1e-3),
        "longitude": 24.94,
        "distance_km": 1,
        "door": "unknown",
        "door_until": None,
        "availability": "in_stock",
        "price": 49.9,
        "regular_price": None,
        "currency": "EUR",
        "sizes": ["M"],
    }


def test_similar_product_search_equals_cli_json(indexed_harness, indexed_client):
    body = indexed_client.post(SEARCH_URL, data={"like": "red-dress", "category": "dress"}).json
    process = indexed_harness.run_command("search", "--like", "red-dress", "--category", "Dress", "--json")
    assert body["results"] == json.loads(process.stdout)["results"]
    assert [result["id"] for result in body["results"]] == ["blue-dress", "dotted-dress"]


def test_town_price_and_units_give_same_notes_as_cli(indexed_harness, indexed_client):
    fields = {"town": "espoo", "radius_km": 2, "max_price": 50, "currency": "eur", "units": "miles"}
    notes = indexed_client.post(SEARCH_URL, data={"like": "red-dress", **fields}).json["notes"]
    options = "--town espoo --radius 2 --max-price 50 --currency eur --units miles"
    process = indexed_harness.run_command("search", "--like", "red-dress", *options.split())
    assert [line.strip() for line in process.stdout.splitlines()[1:]] == notes
    assert notes[0] == "Distances are from the middle of Espoo, Finland."
    assert "within 1.2 miles" in notes[1]


def test_token_replaces_photo_and_is_rejected_if_modified(indexed_client):
    token = search_photo(indexed_client, render_query_photo("red-dress")).json["token"]
    body = indexed_client.post(SEARCH_URL, data={"token": token, "pattern": "spot", **POSITION_FIELDS}).json
    assert ([result["id"] for result in body["results"]], body["token"]) == (["dotted-dress"], token)

    response = indexed_client.post(SEARCH_URL, data={"token": token[:40] + token[44:]})
    assert (response.status_code, response.json["code"]) == (422, "stale_token")
    assert "photo again" in response.json["error"]


def test_token_serves_outfit_search_only_if_issued_for_one(indexed_client):
    image = Image.new("RGB", (1536, 960))
    for left, name in ((0, "green-tee"), (768, "black-trousers")):
        image.paste(open_image(render_product_image(name)).resize((768, 960)), (left, 0))
    garment_token = search_photo(indexed_client, encode_image(image), outfit=False).json["token"]
    outfit_token = search_photo(indexed_client, encode_image(image), outfit=True).json["token"]

    assert len(indexed_client.post(SEARCH_URL, data={"token": outfit_token, "outfit": True}).json["outfit"]) == 2
    body = indexed_client.post(SEARCH_URL, data={"token": garment_token, "outfit": True}).json
    assert body["code"] == "stale_token"
    assert "photo again" in body["error"]


def test_token_preserves_garment_outlines(indexed_client):
    photo_body = search_photo(indexed_client, render_query_photo("red-dress")).json
    token_body = indexed_client.post(SEARCH_URL, data={"token": photo_body["token"]}).json
    assert token_body["garments"][0]["outline"] == photo_body["garments"][0]["outline"] != []


@pytest.mark.parametrize(
    ("fields", "expected_message", "expected_code"),
    [
        ({"lat": "91", "lon": "0"}, "latitude", "invalid_query"),
        ({"lat": "nan", "lon": "0"}, "latitude", "invalid_query"),
        ({"lat": "north", "lon": "0"}, "lat: ", "invalid_request"),
        ({"lat": "60"}, "both `lat` and `lon`", "invalid_request"),
        ({"radius_km": "-1"}, "radius", "invalid_query"),
        ({"town": "Espoo", **POSITION_FIELDS}, "not both", "invalid_request"),
        ({"town": "Helsink"}, "Did you mean Helsinki?", "invalid_query"),
        ({"town": "x" * 101}, "too long", "invalid_query"),
        ({"max_price": "-1"}, "0 or more", "invalid_query"),
        ({"max_price": "nan"}, "0 or more", "invalid_query"),
        ({"min_price": "9", "max_price": "5"}, "above the", "invalid_query"),
        ({"currency": "euros"}, "three-letter", "invalid_query"),
        ({"stores": "51"}, "number of stores", "invalid_query"),
        ({"stores": "many"}, "stores: ", "invalid_request"),
        ({"limit": "0"}, "limit", "invalid_query"),
        ({"box": "10,20,300,400"}, "fractions of the photo", "invalid_query"),
        ({"box": "0.5,0,0.5,1"}, "box", "invalid_query"),
        ({"method": "magic"}, "method", "invalid_request"),
        ({"category": "kilt"}, "category: ", "invalid_request"),
        ({"garment": "5"}, "no garment 5", "garment_not_found"),
        ({"garment": "0", "box": "0,0,1,1"}, "not both", "invalid_query"),
        ({"like": "red-dress"}, "only one of", "invalid_request"),
        ({"text": "red " * 100}, "too long", "invalid_text"),
        ({"text": "in red"}, "reads no text", "text_search_unsupported"),
        ({"szie": "M"}, "no field `szie`. Did you mean `size`?", "invalid_request"),
        ({"color": "", "max_stores": "1"}, "`colour`? There is no field `max_stores`", "invalid_request"),
        ({"size": ["M", "L"]}, "`size` has several values", "invalid_request"),
        ({"like_colour": "red"}, "need `like`", "invalid_request"),
        ({"photo": "a string"}, "Attach the photo", "invalid_request"),
    ],
)
def test_invalid_field_is_reported_with_cause_and_code(indexed_client, fields, expected_message, expected_code):
    form = {"photo": (io.BytesIO(render_query_photo("red-dress")), "photo.jpg"), **fields}
    response = indexed_client.post(SEARCH_URL, data=form)
    assert (response.status_code, response.json["code"]) == (422, expected_code)
    assert expected_message in response.json["error"]


@pytest.mark.parametrize(
    ("url", "body", "expected_message"),
    [
        (f"{SEARCH_URL}?szie=M", {"data": {"like": "red-dress"}}, "no field `szie`"),
        (f"{SEARCH_URL}?size=M", {"data": {"like": "red-dress"}}, "`size` is in the query string"),
        (SEARCH_URL, {"json": {"like": "red-dress"}}, "a form, not JSON"),
        (SEARCH_URL, {"data": {'{"like": "red-dress"}': ""}}, "a form, not JSON"),
        ("/api/v1/product", {"data": {"id": "red-dress", "color": "red"}}, "no field `color`"),
    ],
)
def test_field_that_would_be_ignored_is_rejected(indexed_client, url, body, expected_message):
    response = indexed_client.post(url, **body)
    assert (response.status_code, response.json["code"]) == (422, "invalid_request")
    assert expected_message in response.json["error"]


@pytest.mark.parametrize(
    ("prefix", "padding_bytes", "expected_status", "expected_message", "expected_code"),
    [
        (b"", 0, 422, "empty", "invalid_image"),
        (b"%PDF", 9, 422, "PDF", "invalid_image"),
        (b"", MAX_FILE_BYTES + 1, 413, "64 MB", "image_too_large"),
        (b"", MAX_FILE_BYTES + 10**6, 413, "64 MB", "request_too_large"),
    ],
)
def test_invalid_photo_is_reported_with_cause_and_code(
    indexed_client, prefix, padding_bytes, expected_status, expected_message, expected_code
):
    response = search_photo(indexed_client, prefix + bytes(padding_bytes))
    assert (response.status_code, response.json["code"]) == (expected_status, expected_code)
    assert expected_message in response.json["error"]


def test_server_reports_missing_index_then_loads_new_one_and_serves_upright_thumbnails(harness):
    client = create_app(harness.site, harness.engine).test_client()
    photo = render_query_photo("red-dress")
    response = search_photo(client, photo)
    assert response.status_code == 503
    assert "nearwear build" in response.json["error"]
    assert client.get("/healthz").json == {"status": "ok", "has_index": False, "preparing": ["towns"]}

    harness.write_file("home/index.safetensors", "damaged")
    assert client.get("/healthz").status_code == 503

    harness.import_products({"id": "dress", "image": encode_with_orientation(render_product_image("red-dress"), 6)})
    build_index(harness.site)
    thumbnail_url = search_photo(client, photo).json["results"][0]["picture"]
    thumbnail = open_image(client.get(thumbnail_url).data)
    assert (thumbnail.size, dict(thumbnail.getexif())) == ((384, 480), {})
