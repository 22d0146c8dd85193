"""When API keys, sessions and password lockouts end, and changes of the login address."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from click.testing import CliRunner
from sqlalchemy import func, select, update

from indexer.errors import LimitExceededError
from search.catalogue.portal_tables import FormSubmission, LoginSession
from search.catalogue.tables import get_utc_now
from search.errors import DatabaseUnavailableError
from tests.support.jobs import execute_statement
from tests.support.portal import PASSWORD, ApiClient
from webapp.cli import main
from webapp.services import accounts, api_keys, sessions
from webapp.services.errors import AuthenticationError

EMAIL = "acme@example.com"
NEW_PASSWORD = "silk and tweed"
PASSWORD_CHANGE = {"password": PASSWORD, "new_password": NEW_PASSWORD}


def run_command(portal, *arguments):
    """Run a command, which shares nothing with `portal.app` but the database."""
    return CliRunner().invoke(main, arguments, env=portal.environment).output


def log_in(portal, email=EMAIL, password=PASSWORD, client_address="127.0.0.1"):
    credentials = {"email": email, "password": password}
    return ApiClient(portal).send_request(
        "POST", "login", json=credentials, environ_base={"REMOTE_ADDR": client_address}
    )


def is_key_valid(api):
    return api.send_request("GET", "keys").status_code == 200


def is_logged_in(page_client):
    return page_client.get("/account").status_code == 200


def count_rows(portal, model):
    with portal.site.database.read_transaction() as session:
        return session.scalar(select(func.count()).select_from(model))


def read_hidden_fields(page_client, path):
    return dict(re.findall(r'<input type="hidden" name="(\w+)" value="(.+?)">', page_client.get(path).text))


def find_secret(response):
    match = re.search(r'<code class="secret">(.+?)</code>', response.text)
    return match and match[1]


def test_each_revocation_ends_its_credentials_and_no_others(portal):
    """Each case acts on a new retailer, which the variables of the loop refer to."""
    database = portal.site.database
    operator_api = portal.create_operator()
    operator_page = portal.create_page_client("operator")
    cases = [
        (lambda: login_api.request_json("PUT", "password", PASSWORD_CHANGE, 204), {"named key"}),
        (lambda: portal.create_page_client(name).post("/account/password", **PASSWORD_CHANGE), {"named key"}),
        (lambda: named_api.request_json("PUT", "password", PASSWORD_CHANGE | {"revoke_keys": True}, 204), set()),
        (lambda: operator_api.post(f"retailers/{retailer_id}/password", {}), set()),
        (lambda: operator_page.post(f"/operator/{retailer_id}/password"), set()),
        (lambda: run_command(portal, "password", email, "--password", NEW_PASSWORD), set()),
        (lambda: operator_api.request_json("DELETE", f"retailers/{retailer_id}/keys", status=204), {"session"}),
        (lambda: operator_page.post(f"/operator/{retailer_id}/keys/revoke"), {"session"}),
        (lambda: run_command(portal, "retailers", "revoke-keys", name), {"session"}),
    ]
    for retailer_id, (revoke, expected_valid) in enumerate(cases, 1):
        name = f"shop{retailer_id}"
        email = f"{name}@example.com"
        sign_up_api = portal.sign_up(name)
        login_api = ApiClient(portal, log_in(portal, email).json["key"])
        named_api = ApiClient(portal, login_api.post("keys", {"name": "Made at login"}, 201)["key"])
        session_token = sessions.create_session(database, accounts.find_account_by_email(database, email))

        revoke()

        validity = {
            "sign-up key": is_key_valid(sign_up_api),
            "login key": is_key_valid(login_api),
            "named key": is_key_valid(named_api),
            "session": sessions.find_account_by_session_token(database, session_token),
        }
        assert {credential for credential, is_valid in validity.items() if is_valid} == expected_valid, name
    assert is_key_valid(operator_api)
    assert is_logged_in(operator_page)


def test_request_in_progress_during_revocation_creates_no_credential(harness):
    database = harness.site.database
    accounts.create_account(database, EMAIL, PASSWORD)
    for revoke in (
        lambda account: accounts.revoke_all_api_keys(database, account),
        lambda _: accounts.set_password(database, EMAIL, NEW_PASSWORD),
    ):
        account = accounts.find_account_by_email(database, EMAIL)
        revoke(account)
        with pytest.raises(AuthenticationError):
            api_keys.create_api_key(database, account, "Till")
        with pytest.raises(AuthenticationError):
            sessions.create_session(database, account)
        with pytest.raises(AuthenticationError):
            accounts.change_password(database, account, accounts.PasswordChangeRequest(**PASSWORD_CHANGE))


@pytest.mark.usefixtures("database_url")
def test_concurrent_requests_respect_key_limit_and_record_one_submission(harness, monkeypatch):
    monkeypatch.setattr(api_keys, "MAX_API_KEYS", 2)
    database = harness.site.database
    account = accounts.create_account(database, EMAIL, PASSWORD)
    session_token = sessions.create_session(database, account)
    with ThreadPoolExecutor(8) as pool:
        key_futures = [pool.submit(api_keys.create_api_key, database, account, "Till") for _ in range(8)]
        submission_futures = [pool.submit(sessions.record_submission, database, session_token, "a") for _ in range(8)]
    assert sum(isinstance(future.exception(), LimitExceededError) for future in key_futures) == 6
    assert sum(future.result() for future in submission_futures) == 1


def test_logout_and_second_login_invalidate_copies_of_that_cookie_only(portal):
    portal.sign_up()
    other_device = portal.create_page_client("Acme")
    for path in ("/logout", "/login"):
        page_client = portal.create_page_client("Acme")
        cookie_copy = portal.create_page_client()
        cookie_copy.client.set_cookie("nearwear", page_client.client.get_cookie("nearwear").value)
        assert is_logged_in(cookie_copy)
        page_client.post(path, email=EMAIL, password=PASSWORD)
        assert not is_logged_in(cookie_copy)
    assert is_logged_in(other_device)


def test_logout_clears_the_cookie_even_if_the_session_cannot_be_deleted(portal, monkeypatch):
    def fail_to_write(*_):
        raise DatabaseUnavailableError("The disk is full.")

    portal.sign_up()
    page_client = portal.create_page_client("Acme")
    monkeypatch.setattr(sessions, "delete_session", fail_to_write)
    assert page_client.post("/logout").status_code == 503
    assert not is_logged_in(page_client)


def test_sessions_expire_and_their_rows_are_bounded(harness, monkeypatch):
    monkeypatch.setattr(sessions, "MAX_SESSIONS_PER_ACCOUNT", 2)
    monkeypatch.setattr(sessions, "MAX_SUBMISSIONS_PER_SESSION", 2)
    database = harness.site.database
    account = accounts.create_account(database, EMAIL, PASSWORD)
    other_account = accounts.create_account(database, "other@example.com", PASSWORD)
    tokens = [sessions.create_session(database, owner) for owner in (other_account, account, account, account)]
    is_valid = [bool(sessions.find_account_by_session_token(database, token)) for token in tokens]
    assert is_valid == [True, False, True, True]
    for submission in "abc":
        sessions.record_submission(database, tokens[-1], submission)
    assert count_rows(harness, FormSubmission) == 2

    expired_at = get_utc_now() - sessions.SESSION_LIFETIME - timedelta(seconds=1)
    execute_statement(database, update(LoginSession).values(created_at=expired_at))
    assert sessions.find_account_by_session_token(database, tokens[-1]) is None
    sessions.create_session(database, other_account)
    assert (count_rows(harness, LoginSession), count_rows(harness, FormSubmission)) == (1, 0)


def test_password_reset_ends_lockout(portal):
    def lock_out(email):
        statuses = [log_in(portal, email, "wrong", f"192.0.2.{index}").status_code for index in range(31)]
        assert statuses == [401] * 30 + [429]

    portal.sign_up()
    lock_out("nobody@example.com")
    lock_out(EMAIL)
    run_command(portal, "password", EMAIL, "--password", NEW_PASSWORD)
    assert log_in(portal, password=NEW_PASSWORD).status_code == 201
    lock_out(EMAIL)
    assert log_in(portal, **portal.create_operator().post("retailers/1/password", {})).status_code == 201


def test_resubmitted_form_creates_one_secret_that_is_only_in_the_first_response(portal):
    portal.sign_up()
    portal.import_stores("Birch", a=1)
    portal.create_operator()
    page_client = portal.create_page_client("operator")
    for page_path, form_path, fields, is_secret_valid in [
        ("/account", "/account/keys", {"name": "Till"}, lambda key: is_key_valid(ApiClient(portal, key))),
        ("/operator", "/operator/1/password", {}, lambda password: "key" in log_in(portal, EMAIL, password).json),
        (
            "/operator",
            "/operator/2/password",
            {"email": "b@example.com"},
            lambda password: "key" in log_in(portal, "b@example.com", password).json,
        ),
    ]:
        form = read_hidden_fields(page_client, page_path) | fields
        response, repeated_response = (page_client.client.post(form_path, data=form) for _ in range(2))
        secret = find_secret(response)
        assert (repeated_response.status_code, find_secret(repeated_response)) == (409, None)
        assert is_secret_valid(secret)
        with page_client.client.session_transaction() as cookie_session:
            assert secret not in f"{dict(cookie_session)} {response.headers}"
        assert not any(secret.encode() in path.read_bytes() for path in portal.site.paths.home.glob("catalogue.db*"))

        # A newly rendered form works again, except that it can't create a second login.
        response = page_client.client.post(form_path, data=read_hidden_fields(page_client, page_path) | fields)
        assert response.status_code == (409 if "email" in fields else 200)


def test_rejected_form_can_be_resubmitted(portal, monkeypatch):
    portal.sign_up()
    page_client = portal.create_page_client("Acme")
    form = read_hidden_fields(page_client, "/account") | {"name": "Till"}
    for key_limit, expected_status in ((1, 429), (2, 200)):
        monkeypatch.setattr(api_keys, "MAX_API_KEYS", key_limit)
        assert page_client.client.post("/account/keys", data=form).status_code == expected_status


def test_retailer_and_operator_change_login_address(portal):
    api = portal.sign_up()
    operator_api = portal.create_operator()
    page_client = portal.create_page_client("Acme")
    operator_page = portal.create_page_client("operator")
    for email, password, expected_status in [
        ("new@example.com", "wrong", 403),
        (" Operator@Example.com", PASSWORD, 409),
        ("nobody", PASSWORD, 422),
        (EMAIL, PASSWORD, 204),
    ]:
        api.request_json("PUT", "email", {"email": email, "password": password}, expected_status)
    operator_api.request_json("PUT", "retailers/1/email", {"email": "operator@example.com"}, 409)

    changes = [
        lambda email: api.request_json("PUT", "email", {"email": email, "password": PASSWORD}, 204),
        lambda email: page_client.post("/account/email", email=email, password=PASSWORD),
        lambda email: operator_api.request_json("PUT", "retailers/1/email", {"email": email}, 204),
        lambda email: operator_page.post("/operator/1/email", email=email),
        lambda email: run_command(portal, "retailers", "email", "Acme", email),
    ]
    for index, change_email in enumerate(changes):
        change_email(f" Shop{index}@Example.com ")
        assert log_in(portal, f"shop{index}@example.com").status_code == 201
    assert log_in(portal, EMAIL).status_code == 401
    assert is_logged_in(page_client)


@pytest.mark.parametrize(
    "domains", [("müller.example", "xn--mller-kva.example"), ("xn--mller-kva.example", "Müller.example")]
)
def test_international_domain_is_one_address_in_either_spelling(portal, domains):
    first, second = ({"email": f"info@{domain}", "password": PASSWORD} for domain in domains)
    ApiClient(portal).post("signup", {"name": "Müller", **first}, 201)
    assert ApiClient(portal).post("login", second, 201)["key"]
    assert ApiClient(portal).post("signup", {"name": "Other", **second}, 409)["code"] == "conflict"
