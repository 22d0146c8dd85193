import io

import pytest

from tests.support.images import render_query_photo
from tests.support.portal import PASSWORD
from webapp.middleware.request_limits import MAX_TEXT_BYTES, InMemoryRequest


@pytest.fixture
def parsed_uploads(monkeypatch):
    """A list that gains an element whenever the multipart parser starts to read a file."""
    buffers = []

    def create_buffer(*_, **__):
        buffers.append(io.BytesIO())
        return buffers[-1]

    monkeypatch.setattr(InMemoryRequest, "_get_file_stream", create_buffer)
    return buffers


def build_large_upload():
    return {"kind": "stock", "file": (io.BytesIO(bytes(MAX_TEXT_BYTES + 1)), "stock.csv")}


def test_shopper_responses_set_no_cookie_and_do_not_vary_on_cookie(indexed_client):
    form = {"photo": (io.BytesIO(render_query_photo("red-dress")), "photo.jpg")}
    search_response = indexed_client.post("/api/v1/search", data=form)
    result = search_response.json["results"][0]
    paths = ["/", result["page"], result["picture"], "/product?id=gone", "/nothing", "/healthz", "/docs"]
    paths += ["/logo", "/theme.css", "/static/base.css", "/leaflet/leaflet.js"]
    responses = [
        search_response,
        indexed_client.post("/api/v1/product", data={"id": "red-dress"}),
        indexed_client.post("/api/v1/counts", json={"event": "opened", "retailer": "None", "store_code": "none"}),
        *(indexed_client.get(path, headers={"Accept": "text/html"}) for path in paths),
    ]
    for response in responses:
        assert "Set-Cookie" not in response.headers, response.request.path
        assert "Cookie" not in response.vary, response.request.path


def test_session_cookie_does_not_authenticate_api_or_metrics(portal):
    portal.create_operator()
    page_client = portal.create_page_client("operator")
    assert page_client.get("/operator").status_code == 200
    for path in ("/api/v1/retailers", "/api/v1/keys", "/metrics"):
        response = page_client.get(path)
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_api_key_does_not_authenticate_portal(portal):
    headers = portal.sign_up().headers
    for path in ("/account", "/retailers/1/"):
        assert portal.app.test_client().get(path, headers=headers).location == "/login"


def test_options_request_requires_authentication(portal):
    client = portal.app.test_client()
    assert client.options("/api/v1/stores").status_code == 401
    headers = portal.sign_up().headers
    assert client.options("/api/v1/stores", headers=headers).status_code == 200
    assert client.options("/api/v1/retailers", headers=headers).status_code == 403
    assert client.options("/account").location == "/login"


def test_password_change_logs_out_other_browsers_only(portal):
    portal.sign_up()
    this_browser = portal.create_page_client("Acme")
    other_browser = portal.create_page_client("Acme")
    response = this_browser.post("/account/password", password=PASSWORD, new_password="cotton and silk")
    assert response.location == "/account"
    assert this_browser.get("/account").status_code == 200
    assert other_browser.get("/account").location == "/login"


def test_logout_ends_session(portal):
    portal.sign_up()
    page_client = portal.create_page_client("Acme")
    assert page_client.post("/logout").location == "/login"
    assert page_client.get("/account").location == "/login"


def test_session_survives_change_of_client_address_without_new_cookie(portal):
    portal.sign_up()
    page_client = portal.create_page_client("Acme")
    page_client.get("/account")  # Issues the session's CSRF token.
    response = page_client.get("/account", environ_base={"REMOTE_ADDR": "192.0.2.1"})
    assert response.status_code == 200
    assert "Set-Cookie" not in response.headers


def test_form_from_expired_session_is_reported_as_expired(portal):
    response = portal.app.test_client().post("/account/keys", data={"name": "Nightly"})
    assert response.status_code == 403
    assert "That page had expired" in response.text


@pytest.mark.parametrize("requested_id", [None, "", "first", "-1", "1" * 10])
def test_operator_key_without_valid_retailer_parameter_is_forbidden(portal, requested_id):
    query = "" if requested_id is None else f"?retailer={requested_id}"
    assert portal.create_operator().get(f"stores{query}", 403)["code"] == "forbidden"


def test_malformed_remember_cookie_is_ignored(portal):
    client = portal.app.test_client(use_cookies=False)
    headers = {"Cookie": r'remember_token="a|\303\251"'}
    assert [client.get(path, headers=headers).status_code for path in ("/login", "/account")] == [200, 302]


def test_large_upload_is_parsed_only_after_authentication_and_authorization(portal, parsed_uploads):
    owner = portal.sign_up()
    other_retailer = portal.sign_up("Other")
    client = portal.app.test_client()

    assert client.post("/api/v1/imports", data=build_large_upload()).status_code == 401
    portal_response = client.post("/retailers/1/imports", data=build_large_upload())
    assert (portal_response.status_code, "nothing was done" in portal_response.text) == (403, True)
    other_retailer.request_json("POST", "imports?retailer=1", status=404, data=build_large_upload())
    assert parsed_uploads == []

    owner.request_json("POST", "imports", status=202, data=build_large_upload())
    assert len(parsed_uploads) == 1
