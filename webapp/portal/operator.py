"""The operator's list of retailers, with approval, suspension and the administration of their logins."""

from werkzeug import Response

from indexer.console import format_count
from models.errors import NearwearError
from search.catalogue.portal_tables import Account
from search.catalogue.tables import Retailer
from webapp.auth import get_current_account
from webapp.context import get_database
from webapp.portal.blueprints import OperatorPortalBlueprint
from webapp.portal.forms import parse_form, reject_resubmission
from webapp.portal.responses import redirect_with_message, render_page
from webapp.services import accounts, retailers
from webapp.services.accounts import Credentials, EmailRequest, PasswordResetRequest

blueprint = OperatorPortalBlueprint("operator")


@blueprint.get("")
def list_retailers() -> Response:
    return _render_retailer_list()


@blueprint.post("/<int:retailer_id>/approve")
def approve_retailer(retailer_id: int) -> Response:
    retailer = retailers.set_approval(get_database(), _get_retailer(retailer_id), approved=True)
    return redirect_with_message(".list_retailers", f"Shoppers can now find {retailer.name}.")


@blueprint.post("/<int:retailer_id>/suspend")
def suspend_retailer(retailer_id: int) -> Response:
    retailer = retailers.set_approval(get_database(), _get_retailer(retailer_id), approved=False)
    return redirect_with_message(".list_retailers", f"{retailer.name} is suspended.")


@blueprint.post("/<int:retailer_id>/password")
def reset_password(retailer_id: int) -> Response:
    retailer = _get_retailer(retailer_id)
    try:
        form = parse_form(PasswordResetRequest)
        with reject_resubmission("That password is already set, and is shown only once. If you lost it, reset it."):
            if form.email:  # "Make a login" on an outdated page must not reset a login that exists by now.
                credentials = accounts.create_login(get_database(), retailer, form.email)
            else:
                credentials = accounts.reset_password(get_database(), retailer, form)
    except NearwearError as error:
        return _render_retailer_list(error)
    return _render_retailer_list(new_credentials=credentials)


@blueprint.post("/<int:retailer_id>/email")
def set_email(retailer_id: int) -> Response:
    try:
        account = accounts.set_email(get_database(), _get_account(retailer_id), parse_form(EmailRequest).email)
    except NearwearError as error:
        return _render_retailer_list(error)
    return redirect_with_message(".list_retailers", f"The login address is now {account.email}.")


@blueprint.post("/<int:retailer_id>/keys/revoke")
def revoke_api_keys(retailer_id: int) -> Response:
    account = _get_account(retailer_id)
    key_count = accounts.revoke_all_api_keys(get_database(), account)
    return redirect_with_message(".list_retailers", f"Revoked {format_count(key_count, 'API key')} of {account.email}.")


def _get_account(retailer_id: int) -> Account:
    return accounts.get_retailer_account(get_database(), _get_retailer(retailer_id))


def _get_retailer(retailer_id: int) -> Retailer:
    return retailers.get_authorized_retailer(get_database(), get_current_account(), retailer_id)


def _render_retailer_list(
    form_error: NearwearError | None = None, new_credentials: Credentials | None = None
) -> Response:
    return render_page(
        "portal/operator.html",
        form_error,
        retailers=retailers.list_retailers(get_database()),
        new_credentials=new_credentials,
    )
