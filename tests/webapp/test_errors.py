import re

import psycopg
import pytest

from tests.support.portal import PASSWORD, PortalHarness


@pytest.mark.parametrize("path", [f"/pictures/{'0' * 64}.jpg", "/pictures/...jpg", "/nothing"])
def test_unknown_url_gives_json_404(indexed_client, path):
    response = indexed_client.get(path)
    assert (response.status_code, response.json) == (404, {"error": "Not Found", "code": "not_found"})


@pytest.mark.parametrize(
    ("method", "path", "options", "expected_status", "expected_code"),
    [
        ("GET", "/api/v1/search", {}, 405, "method_not_allowed"),
        ("GET", "/api/v1/stores", {}, 401, "authentication_failed"),
        ("GET", "/metrics", {}, 401, "authentication_failed"),
        ("GET", "/static/base.css", {"headers": {"Range": "bytes=99999999-"}}, 416, "range_not_satisfiable"),
        ("POST", "/api/v1/counts", {"json": {}}, 422, "invalid_request"),
        ("POST", "/api/v1/counts", {"data": "{"}, 422, "invalid_json"),
        ("POST", "/api/v1/product", {"data": {"id": "gone"}}, 404, "not_found"),
    ],
)
def test_json_error_has_message_and_code(indexed_client, method, path, options, expected_status, expected_code):
    response = indexed_client.open(path, method=method, **options)
    assert response.json.keys() == {"error", "code"}
    assert (response.status_code, response.json["code"]) == (expected_status, expected_code)


def test_portal_form_error_renders_form_again_with_submitted_values(portal):
    response = portal.create_page_client().post("/login", email="nobody@example.com", password="not the password")
    assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert 'role="alert"' in response.text
    assert 'value="nobody@example.com"' in response.text
    assert "not the password" not in response.text


@pytest.mark.parametrize(("path", "body"), [("counts", "[]"), ("login", '"text"'), ("signup", "1")])
def test_json_body_that_is_no_object_is_reported_as_such(indexed_client, path, body):
    response = indexed_client.post(f"/api/v1/{path}", data=body, content_type="application/json")
    assert (response.status_code, response.json["code"]) == (422, "invalid_request")
    assert response.json["error"].startswith("The body must be a JSON object")


def test_unreachable_database_server_is_named_only_in_the_log(tmp_path, create_postgres_database, caplog):
    database_url = create_postgres_database()
    portal = PortalHarness(tmp_path, database_url=database_url)
    headers = portal.sign_up().headers
    page_client = portal.create_page_client("Acme")
    anonymous_client = portal.create_page_client()
    server_url, _, database_name = database_url.rpartition("/")
    with psycopg.connect(f"{server_url}/postgres", autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {database_name} WITH (FORCE)")

    credentials = {"email": "acme@example.com", "password": PASSWORD}
    responses = [
        anonymous_client.post("/login", **credentials),
        anonymous_client.client.post("/api/v1/login", json=credentials),
        anonymous_client.client.post("/api/v1/product", data={"id": "dress"}),
        *(anonymous_client.get(path) for path in ("/product?id=dress", f"/pictures/{'0' * 64}.jpg")),
        *(page_client.get(path, headers=headers) for path in ("/account", "/api/v1/imports", "/metrics")),
    ]
    for response in responses:
        assert response.status_code == 503, response.request.path
        assert not re.search(rf"127\.0\.0\.1|port \d|{database_name}", response.text), response.request.path
    assert "127.0.0.1" in caplog.text
