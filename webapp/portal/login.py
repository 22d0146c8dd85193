"""Sign-up, login and logout."""

from dataclasses import replace

from flask import redirect, request, url_for
from werkzeug import Response

from models.errors import NearwearError
from search.catalogue.portal_tables import Account
from webapp import rate_limited_actions
from webapp.auth import end_session, find_current_account, start_session
from webapp.middleware.policy import ACCOUNT_POLICY
from webapp.middleware.request_limits import MAX_TEXT_BYTES
from webapp.portal.blueprints import PortalBlueprint
from webapp.portal.forms import parse_form
from webapp.portal.responses import redirect_with_message, render_page
from webapp.services.accounts import MIN_PASSWORD_LENGTH, Credentials, SignUpRequest

blueprint = PortalBlueprint("auth", policy=replace(ACCOUNT_POLICY, max_multipart_bytes=MAX_TEXT_BYTES))


@blueprint.route("/signup", methods=["GET", "POST"])
def sign_up() -> Response:
    if request.method != "POST":
        return _render_sign_up_form()
    try:
        account = rate_limited_actions.register_retailer(parse_form(SignUpRequest))
    except NearwearError as error:
        return _render_sign_up_form(error)
    start_session(account)
    return _redirect_to_start_page(account)


@blueprint.route("/login", methods=["GET", "POST"])
def log_in() -> Response:
    if request.method != "POST":
        current_account = find_current_account()
        return _redirect_to_start_page(current_account) if current_account else render_page("portal/login.html")
    try:
        account = rate_limited_actions.authenticate(parse_form(Credentials))
        start_session(account)
    except NearwearError as error:
        return render_page("portal/login.html", error)
    return _redirect_to_start_page(account)


@blueprint.post("/logout")
def log_out() -> Response:
    end_session()
    return redirect_with_message(".log_in", "You are logged out.")


def _render_sign_up_form(form_error: NearwearError | None = None) -> Response:
    return render_page("portal/signup.html", form_error, min_password_length=MIN_PASSWORD_LENGTH)


def _redirect_to_start_page(account: Account) -> Response:
    if account.is_operator:
        return redirect(url_for("operator.list_retailers"))
    return redirect(url_for("retailer.show_dashboard", retailer_id=account.retailer_id))
