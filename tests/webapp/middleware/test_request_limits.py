import io

import pytest

from webapp.middleware.request_limits import MAX_FEED_UPLOAD_BYTES, MAX_REQUEST_BYTES, MAX_TEXT_BYTES


class UnreadableStream(io.BytesIO):
    def read(self, *_):
        pytest.fail("The body was read.")

    readinto = readline = read


def post_without_body(client, path, content_length, **options):
    """Post a multipart request that declares `content_length`, and fails the test if its body is read."""
    environ = {
        "CONTENT_TYPE": "multipart/form-data; boundary=b",
        "CONTENT_LENGTH": str(content_length),
        "wsgi.input": UnreadableStream(),
    }
    return client.post(path, environ_overrides=environ, **options)


def test_long_text_field_is_not_reported_as_large_file(indexed_client):
    response = indexed_client.post("/api/v1/search", data={"text": "a" * 10**6}, content_type="multipart/form-data")
    assert response.status_code == 413
    assert "a text field longer than" in response.json["error"]


@pytest.mark.parametrize(
    ("path", "media_subtype", "fragment", "repeat_count", "expected_status", "expected_message"),
    [
        ("counts", "json", "[", 10**5, 422, "nests too deeply"),
        ("login", "json", " ", 2**20 + 1, 413, "request is larger than 1 MB"),
        ("search", "x-www-form-urlencoded", "a=1&", 2**19, 413, "request is larger than 1 MB"),
    ],
)
def test_text_body_that_is_expensive_to_parse_is_rejected(
    indexed_client, path, media_subtype, fragment, repeat_count, expected_status, expected_message
):
    content_type = f"application/{media_subtype}"
    response = indexed_client.post(f"/api/v1/{path}", data=fragment * repeat_count, content_type=content_type)
    assert response.status_code == expected_status
    assert expected_message in response.json["error"]


@pytest.mark.parametrize(
    ("path", "max_bytes", "expected_message"),
    [
        ("/api/v1/search", MAX_REQUEST_BYTES, "64 MB"),
        ("/api/v1/products", MAX_REQUEST_BYTES, "64 MB"),
        ("/api/v1/imports", MAX_FEED_UPLOAD_BYTES, "100 MB"),
        ("/retailers/1/products/new", MAX_REQUEST_BYTES, "64 MB"),
        ("/retailers/1/imports", MAX_FEED_UPLOAD_BYTES, "100 MB"),
    ],
)
def test_oversized_upload_is_rejected_without_being_read(portal, path, max_bytes, expected_message):
    headers = portal.sign_up().headers
    response = post_without_body(portal.create_page_client("Acme").client, path, max_bytes + 1, headers=headers)
    assert response.status_code == 413
    assert expected_message in response.text


@pytest.mark.parametrize("path", ["/login", "/signup", "/logout", "/api/v1/login", "/api/v1/signup", "/api/v1/counts"])
def test_large_multipart_body_for_public_route_without_files_is_not_read(indexed_client, path):
    response = post_without_body(indexed_client, path, MAX_TEXT_BYTES + 1)
    assert (response.status_code, "larger than 1 MB" in response.text) == (413, True)


def test_only_stock_update_accepts_larger_json_body(portal):
    api = portal.sign_up()
    padded_json = "{}" + " " * MAX_TEXT_BYTES
    assert api.send_request("POST", "stock", data=padded_json).status_code == 422
    assert api.send_request("POST", "stores", data=padded_json).status_code == 413
    assert "larger than 8 MB" in api.request_json("POST", "stock", status=413, data=padded_json * 8)["error"]
