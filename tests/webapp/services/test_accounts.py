"""Accounts and authentication, through the API, the portal and the commands."""

import re
import stat

import pytest
import requests
from click.testing import CliRunner

from tests.support.portal import PASSWORD, ApiClient, PortalHarness
from tests.support.servers import run_nearwear_server
from webapp.cli import main

CREDENTIALS = {"email": "acme@example.com", "password": PASSWORD}
WRONG_PASSWORD = "a wrong password"
NEW_PASSWORD = "silk and tweed"


@pytest.mark.parametrize(
    ("overrides", "expected_status", "expected_message"),
    [
        ({"name": " ACME "}, 409, "already exists"),
        ({"email": "Acme@Example.com"}, 409, "already has an account"),
        ({"password": "short"}, 422, "at least 10"),
        ({"email": "nobody"}, 422, "email address"),
        ({"name": "\n"}, 422, "name: This field is required"),
        ({"approved": True}, 422, "approved"),
    ],
)
def test_invalid_sign_up_reports_cause_and_creates_nothing(portal, overrides, expected_status, expected_message):
    portal.sign_up()
    request = {"name": "Birch", "email": "birch@example.com", "password": PASSWORD}
    assert expected_message in ApiClient(portal).post("signup", request | overrides, expected_status)["error"]
    ApiClient(portal).post("signup", request, 201)


def test_password_change_ends_other_browser_sessions(portal):
    portal.sign_up()
    client = portal.create_page_client("acme")
    other_client = portal.create_page_client("acme")
    assert client.post("/account/password", password=WRONG_PASSWORD, new_password=NEW_PASSWORD).status_code == 403
    assert client.post("/account/password", password=PASSWORD, new_password=NEW_PASSWORD).status_code == 302
    assert client.get("/account").status_code == 200
    assert other_client.get("/account").location == "/login"
    ApiClient(portal).post("login", CREDENTIALS, 401)
    ApiClient(portal).post("login", CREDENTIALS | {"password": NEW_PASSWORD}, 201)
    client.post("/logout")
    assert client.get("/account").location == "/login"


@pytest.mark.usefixtures("database_url")
def test_operator_resets_password_and_creates_account_for_imported_retailer(portal):
    portal.sign_up()
    portal.import_stores("Birch", a=1)
    operator_api = portal.create_operator()
    page_client = portal.create_page_client("acme")
    assert [(retailer["name"], retailer["email"]) for retailer in operator_api.get("retailers")] == [
        ("Acme", "acme@example.com"),
        ("Birch", None),
    ]
    ApiClient(portal).post("login", operator_api.post("retailers/1/password", {}), 201)
    assert page_client.get("/account").location == "/login"

    credentials = operator_api.post("retailers/2/password", {"email": "b@example.com"})
    api_key = ApiClient(portal).post("login", credentials, 201)["key"]
    assert [store["store_code"] for store in ApiClient(portal, api_key).get("stores")] == ["a"]


def test_login_attempts_are_rate_limited_by_client_and_by_account(portal):
    portal.sign_up()

    def attempt_login(client_address, password=WRONG_PASSWORD):
        return ApiClient(portal).send_request(
            "POST", "login", json=CREDENTIALS | {"password": password}, environ_base={"REMOTE_ADDR": client_address}
        )

    assert [attempt_login(f"2001:db8::{index}").status_code for index in range(21)] == [401] * 20 + [429]
    assert [attempt_login("192.0.2.1").status_code for _ in range(11)] == [401] * 10 + [429]
    assert 0 < int(attempt_login("192.0.2.2", PASSWORD).headers["Retry-After"]) <= 3600


def test_session_cookie_has_security_attributes_and_secret_key_is_private(portal, tmp_path):
    cookie = portal.app.test_client().get("/login", base_url="https://localhost").headers["Set-Cookie"]
    assert {"Secure", "HttpOnly", "SameSite=Lax"} <= set(cookie.split("; "))
    assert stat.S_IMODE((tmp_path / "home" / "secret.key").stat().st_mode) == 0o600
    assert PortalHarness(tmp_path).app.secret_key == portal.app.secret_key
    assert PortalHarness(tmp_path / "other").app.secret_key != portal.app.secret_key


@pytest.mark.parametrize("path", ["/", "/login", "/docs", "/nothing"])
def test_content_security_policy_allows_only_own_scripts(portal, path):
    header = portal.app.test_client().get(path).headers["Content-Security-Policy"]
    policy = {directive: sources for directive, *sources in map(str.split, header.split(";"))}
    assert (policy["default-src"], policy["object-src"], policy["base-uri"]) == (["'self'"], ["'none'"], ["'none'"])
    assert all(source.startswith(("'self'", "'sha256-")) for source in policy.get("script-src", []))


@pytest.mark.parametrize("trusted_proxy", ["", "127.0.0.1"])
def test_forwarded_headers_are_trusted_only_from_configured_proxy(harness, trusted_proxy):
    with run_nearwear_server(harness, "serve", NEARWEAR_TRUSTED_PROXY=trusted_proxy) as server:
        cookie = requests.get(f"{server.url}/login", headers={"X-Forwarded-Proto": "https"}).headers["Set-Cookie"]
    assert ("Secure" in cookie) == bool(trusted_proxy)


def test_invalid_form_is_redisplayed_with_escaped_input_and_without_password(portal):
    response = portal.create_page_client().post("/signup", name='"><script>', email="nobody", password=PASSWORD)
    assert response.status_code == 422
    assert re.search(r'role="alert">Enter a valid email', response.text)
    assert "&#34;&gt;&lt;script&gt;" in response.text
    assert PASSWORD not in response.text


def test_commands_manage_operators_retailers_and_passwords(portal):
    def run_command(*arguments, password=PASSWORD):
        return CliRunner().invoke(main, arguments, f"{password}\n{password}\n", env=portal.environment).output

    portal.sign_up()
    portal.import_stores("Birch", a=1)
    assert "is an operator" in run_command("operator", "Op@example.com")
    assert portal.create_page_client("op").get("/operator").status_code == 200
    assert "can now find Acme" in run_command("retailers", "approve", "acme")
    assert "suspended" in run_command("retailers", "suspend", "Birch")
    assert "No retailer is named" in run_command("retailers", "approve", "Elm")
    assert "can log in" in run_command("retailers", "login", "Birch", "birch@example.com")
    assert run_command("retailers", "list").splitlines() == [
        "Acme: approved, acme@example.com, 0 stores, 0 items",
        "Birch: suspended, birch@example.com, 1 store, 0 items",
    ]
    assert "new password" in run_command("password", "acme@example.com", password=NEW_PASSWORD)
    ApiClient(portal).post("login", CREDENTIALS | {"password": NEW_PASSWORD}, 201)
