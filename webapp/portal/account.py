"""The current account's email address, password and API keys."""

from werkzeug import Response

from indexer.console import format_count
from models.errors import NearwearError
from webapp import rate_limited_actions
from webapp.auth import get_current_account, start_session
from webapp.context import get_database
from webapp.portal.blueprints import AccountPortalBlueprint
from webapp.portal.forms import parse_form, reject_resubmission
from webapp.portal.responses import redirect_with_message, render_page
from webapp.services import api_keys
from webapp.services.accounts import MIN_PASSWORD_LENGTH, EmailChangeRequest, PasswordChangeRequest
from webapp.services.api_keys import ApiKeyRequest, CreatedApiKeyResponse

blueprint = AccountPortalBlueprint("account", "/account")


@blueprint.get("")
def show_account() -> Response:
    return _render_account_page()


@blueprint.post("/email")
def change_email() -> Response:
    try:
        account = rate_limited_actions.change_email(get_current_account(), parse_form(EmailChangeRequest))
    except NearwearError as error:
        return _render_account_page(error)
    return redirect_with_message(".show_account", f"You now log in as {account.email}.")


@blueprint.post("/password")
def change_password() -> Response:
    try:
        account = rate_limited_actions.change_password(get_current_account(), parse_form(PasswordChangeRequest))
    except NearwearError as error:
        return _render_account_page(error)
    start_session(account)  # The change invalidated every session, including this one.
    message = "Your password is changed, and other browsers are logged out."
    if key_count := len(api_keys.list_api_keys(get_database(), account)):
        message += f" You still have {format_count(key_count, 'API key')}, listed below."
    return redirect_with_message(".show_account", message)


@blueprint.post("/keys")
def create_api_key() -> Response:
    try:
        with reject_resubmission("That key is already made, and is shown only once. If you lost it, make another."):
            api_key = api_keys.create_api_key(get_database(), get_current_account(), parse_form(ApiKeyRequest).name)
    except NearwearError as error:
        return _render_account_page(error)
    return _render_account_page(new_api_key=api_key)


@blueprint.post("/keys/<int:key_id>/revoke")
def revoke_api_key(key_id: int) -> Response:
    api_keys.revoke_api_key(get_database(), get_current_account(), key_id)
    return redirect_with_message(".show_account", "The key no longer works.")


def _render_account_page(
    form_error: NearwearError | None = None, new_api_key: CreatedApiKeyResponse | None = None
) -> Response:
    return render_page(
        "portal/account.html",
        form_error,
        api_keys=api_keys.list_api_keys(get_database(), get_current_account()),
        new_api_key=new_api_key,
        min_password_length=MIN_PASSWORD_LENGTH,
    )
