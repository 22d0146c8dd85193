"""Authentication: session cookies and CSRF tokens for the portal, bearer API keys for the JSON API.

The two mechanisms are independent. The API never reads the session, so it needs no CSRF protection, and the portal
never reads the `Authorization` header. Nothing here runs for a storefront request: shoppers get no cookie, and their
responses carry no `Vary: Cookie`.
"""

from typing import NoReturn

from apiflask import HTTPTokenAuth
from flask import Flask, g, request, session
from flask.sessions import SecureCookieSessionInterface
from flask_login import LoginManager, UserMixin, current_user, login_user, logout_user
from flask_wtf.csrf import CSRFError, CSRFProtect

from search.catalogue.portal_tables import Account
from webapp.context import get_database
from webapp.errors import InvalidCsrfTokenError
from webapp.services import sessions
from webapp.services.api_keys import find_account_by_api_key
from webapp.services.errors import AuthenticationError


class SessionUser(UserMixin):  # type: ignore[misc]
    """Adapts an `Account` to Flask-Login, which keeps `session_token` in the cookie as the user's id."""

    def __init__(self, account: Account, session_token: str) -> None:
        self.account = account
        self.session_token = session_token

    def get_id(self) -> str:
        return self.session_token


class SessionOnlyLoginManager(LoginManager):  # type: ignore[misc]
    """A login manager that reads the session only when a view asks for the user."""

    def init_app(self, app: Flask) -> None:
        """Attach to `app` without Flask-Login's context processor and its "remember me" `after_request` hook.

        Both read the session on every request, for which Flask would add `Vary: Cookie` to shoppers' responses.
        """
        self.session_protection = None  # A session stays valid when the client's address changes.
        app.login_manager = self  # type: ignore[attr-defined]

    def _load_user_from_remember_cookie(self, cookie: str) -> None:
        """Ignore the cookie. Nearwear never sets one, and Flask-Login raises `TypeError` on some malformed values."""


class AutoSecureSessionInterface(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        """Set `Secure` on HTTPS requests only. Over HTTP a browser would drop the cookie, and nobody could log in."""
        return request.is_secure


login_manager = SessionOnlyLoginManager()
csrf_protect = CSRFProtect()
api_key_auth = HTTPTokenAuth(security_scheme_name="key")


def init_app(app: Flask, secret_key: str | bytes) -> None:
    app.secret_key = secret_key
    app.session_interface = AutoSecureSessionInterface()
    app.config.update(
        SESSION_COOKIE_NAME="nearwear",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=sessions.SESSION_LIFETIME,
        WTF_CSRF_CHECK_DEFAULT=False,  # The check parses the body, so the portal's blueprints decide when it runs.
        WTF_CSRF_TIME_LIMIT=None,  # A token is valid for as long as its session.
        WTF_CSRF_HEADERS=[],  # Only the form field is accepted.
        WTF_CSRF_SSL_STRICT=False,  # A proxy may rewrite Host, and a browser may omit Referer.
    )
    login_manager.user_loader(_load_session_user)
    login_manager.init_app(app)
    csrf_protect.init_app(app)


def get_current_account() -> Account:
    """Return the authenticated account, in a view whose blueprint requires authentication."""
    return g.account


def find_current_account() -> Account | None:
    """Return the account that this request has been authenticated as so far. Reads no cookie and no database."""
    return g.get("account")


def find_session_account() -> Account | None:
    """Return the account of the request's session cookie, if it is valid."""
    return current_user.account if current_user.is_authenticated else None


def authenticate_session() -> None:
    """Make the session's account, if any, the current account."""
    g.account = find_session_account()


def get_session_token() -> str:
    """Return the token of the request's session, in a view whose blueprint requires a login."""
    return current_user.session_token


def start_session(account: Account) -> None:
    """Log the browser in as `account`, ending its previous session."""
    session_token = sessions.create_session(get_database(), account)
    end_session()  # Also discards the CSRF token that was issued before the login.
    session.permanent = True
    login_user(SessionUser(account, session_token))
    del session["_id"]  # Flask-Login's hash of the client's address, which only its session protection reads.


def end_session() -> None:
    """End the request's session on the server, so that no copy of its cookie works, and clear the cookie."""
    try:
        if current_user.is_authenticated:
            sessions.delete_session(get_database(), get_session_token())
    finally:  # On a full disk, at least this browser is logged out.
        logout_user()
        session.clear()


def check_csrf_token() -> None:
    """Raise `InvalidCsrfTokenError` if a state-changing request lacks its session's CSRF token. Parses the body."""
    try:
        csrf_protect.protect()
    except CSRFError:
        reject_expired_form()


def reject_expired_form() -> NoReturn:
    raise InvalidCsrfTokenError("That page had expired, so nothing was done. Go back, reload it and try again.")


def get_bearer_token() -> str | None:
    authorization = api_key_auth.get_auth()
    return authorization.token if authorization else None


def find_api_key_account() -> Account | None:
    """Return the account of the request's API key, if it is valid. For views where a key is optional."""
    api_key = get_bearer_token()
    return find_account_by_api_key(get_database(), api_key) if api_key else None


def reject_api_key(_status_code: int | None = None) -> NoReturn:
    raise AuthenticationError("Send a valid API key in the header `Authorization: Bearer KEY`.")


def _authenticate_api_key(api_key: str) -> Account | None:
    g.account = find_account_by_api_key(get_database(), api_key)
    return find_current_account()


def _load_session_user(session_token: str) -> SessionUser | None:
    account = sessions.find_account_by_session_token(get_database(), session_token)
    return SessionUser(account, session_token) if account else None


api_key_auth.verify_token(_authenticate_api_key)
api_key_auth.error_handler(reject_api_key)
