"""Portal blueprint classes, one per access level: public, any account, operator, and on behalf of a retailer."""

from typing import Any

from flask import g, redirect, request, url_for
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from models.errors import NearwearError
from webapp.auth import (
    authenticate_session,
    check_csrf_token,
    find_current_account,
    get_current_account,
    reject_expired_form,
)
from webapp.context import get_database
from webapp.middleware.policy import ACCOUNT_POLICY, PolicyBlueprint, RoutePolicy
from webapp.middleware.request_limits import has_large_body
from webapp.portal.responses import render_error_page
from webapp.services.accounts import require_operator
from webapp.services.retailers import get_authorized_retailer


class PortalBlueprint(PolicyBlueprint):
    """A blueprint of public pages. Forms need a CSRF token, and errors are rendered as pages."""

    def __init__(self, name: str, url_prefix: str | None = None, policy: RoutePolicy = ACCOUNT_POLICY) -> None:
        super().__init__(name, __name__, policy, url_prefix=url_prefix)
        self.before_request(authenticate_session)
        self.before_request(self.check_access)
        self.context_processor(_get_template_context)
        self.register_error_handler(NearwearError, render_error_page)
        self.register_error_handler(HTTPException, render_error_page)

    def check_access(self) -> Response | None:
        """Return None to let the view run. Otherwise return a redirect, or raise."""
        check_csrf_token()
        return None


class AccountPortalBlueprint(PortalBlueprint):
    """A blueprint whose pages require a login."""

    def check_access(self) -> Response | None:
        is_logged_in = find_current_account() is not None
        # The CSRF check comes first, so that a form from an expired session is told that it had no effect. But the
        # check parses the body, and an anonymous client's large body is never parsed.
        if not is_logged_in and has_large_body():
            reject_expired_form()
        check_csrf_token()
        return None if is_logged_in else redirect(url_for("auth.log_in"))


class OperatorPortalBlueprint(AccountPortalBlueprint):
    """A blueprint whose pages require an operator's login."""

    def __init__(self, name: str) -> None:
        super().__init__(name, "/operator")
        self.before_request(_authorize_operator)


class RetailerPortalBlueprint(AccountPortalBlueprint):
    """A blueprint whose views take the argument `retailer`.

    The retailer is in the URL and not in the session, so that an operator with two tabs never edits the wrong one.
    """

    def __init__(self, name: str, policy: RoutePolicy = ACCOUNT_POLICY) -> None:
        super().__init__(name, "/retailers/<int:retailer_id>", policy)
        self.before_request(_authorize_retailer)
        self.url_defaults(_add_retailer_id)


def _get_template_context() -> dict[str, Any]:
    return {"current_account": find_current_account(), "current_retailer": g.get("retailer")}


def _authorize_operator() -> None:
    require_operator(get_current_account())


def _authorize_retailer() -> None:
    """Replace the view argument `retailer_id` by `retailer`, if the current account may act for it."""
    assert request.view_args is not None
    retailer_id = request.view_args.pop("retailer_id")
    g.retailer = get_authorized_retailer(get_database(), get_current_account(), retailer_id)
    request.view_args["retailer"] = g.retailer


def _add_retailer_id(_endpoint: str, url_values: dict[str, Any]) -> None:
    if "retailer" in g:
        url_values.setdefault("retailer_id", g.retailer.id)
