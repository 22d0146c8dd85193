"""The operator's administration of retailers."""

from search.catalogue.portal_tables import Account
from search.catalogue.tables import Retailer
from webapp.api.blueprints import OperatorApiBlueprint, build_list_schema
from webapp.auth import get_current_account
from webapp.context import get_database
from webapp.services import accounts, retailers
from webapp.services.accounts import Credentials, EmailRequest, PasswordResetRequest
from webapp.services.retailers import RetailerOverviewResponse, RetailerResponse

blueprint = OperatorApiBlueprint("operator", "Operator")


@blueprint.get("/retailers")
@blueprint.output(build_list_schema(RetailerOverviewResponse))
def list_retailers() -> list[RetailerOverviewResponse]:
    """List the retailers"""
    return retailers.list_retailers(get_database())


@blueprint.post("/retailers/<int:retailer_id>/approve")
@blueprint.output(RetailerResponse)
def approve_retailer(retailer_id: int) -> RetailerResponse:
    """Show a retailer to shoppers"""
    retailer = retailers.set_approval(get_database(), _get_retailer(retailer_id), approved=True)
    return RetailerResponse.from_retailer(retailer)


@blueprint.post("/retailers/<int:retailer_id>/suspend")
@blueprint.output(RetailerResponse)
def suspend_retailer(retailer_id: int) -> RetailerResponse:
    """Hide a retailer from shoppers, and stop its imports"""
    retailer = retailers.set_approval(get_database(), _get_retailer(retailer_id), approved=False)
    return RetailerResponse.from_retailer(retailer)


@blueprint.post("/retailers/<int:retailer_id>/password")
@blueprint.input(PasswordResetRequest, arg_name="body")
@blueprint.output(Credentials)
def reset_password(retailer_id: int, body: PasswordResetRequest) -> Credentials:
    """Generate a new password for a retailer

    This logs out its browsers, and revokes all its API keys.
    """
    return accounts.reset_password(get_database(), _get_retailer(retailer_id), body)


@blueprint.put("/retailers/<int:retailer_id>/email")
@blueprint.input(EmailRequest, arg_name="body")
@blueprint.output({}, status_code=204)
def set_email(retailer_id: int, body: EmailRequest) -> None:
    """Change a retailer's login address"""
    accounts.set_email(get_database(), _get_account(retailer_id), body.email)


@blueprint.delete("/retailers/<int:retailer_id>/keys")
@blueprint.output({}, status_code=204)
def revoke_api_keys(retailer_id: int) -> None:
    """Revoke all of a retailer's API keys"""
    accounts.revoke_all_api_keys(get_database(), _get_account(retailer_id))


def _get_account(retailer_id: int) -> Account:
    return accounts.get_retailer_account(get_database(), _get_retailer(retailer_id))


def _get_retailer(retailer_id: int) -> Retailer:
    return retailers.get_authorized_retailer(get_database(), get_current_account(), retailer_id)
