"""Sign-up, login, and changes of the email address and the password."""

from webapp import rate_limited_actions
from webapp.api.blueprints import AccountApiBlueprint, ApiBlueprint
from webapp.auth import get_current_account
from webapp.context import get_database
from webapp.middleware.policy import ACCOUNT_POLICY
from webapp.services.accounts import Credentials, EmailChangeRequest, PasswordChangeRequest, SignUpRequest
from webapp.services.api_keys import CreatedApiKeyResponse, create_api_key

public_blueprint = ApiBlueprint("auth", "Getting a key", ACCOUNT_POLICY)
blueprint = AccountApiBlueprint("account", "Account")


@public_blueprint.post("/signup")
@public_blueprint.input(SignUpRequest, arg_name="body")
@public_blueprint.output(CreatedApiKeyResponse, status_code=201)
def sign_up(body: SignUpRequest) -> CreatedApiKeyResponse:
    """Register a retailer, and get its first API key

    Shoppers don't see the retailer until the operator approves it.
    """
    account = rate_limited_actions.register_retailer(body)
    return create_api_key(get_database(), account, "Made at sign-up", is_from_password=True)


@public_blueprint.post("/login")
@public_blueprint.input(Credentials, arg_name="body")
@public_blueprint.output(CreatedApiKeyResponse, status_code=201)
def log_in(body: Credentials) -> CreatedApiKeyResponse:
    """Get a new API key for an email address and a password

    The key is valid until the password changes. `POST /keys` creates one that outlasts a change.
    """
    account = rate_limited_actions.authenticate(body)
    return create_api_key(get_database(), account, "Made at login", is_from_password=True)


@blueprint.put("/email")
@blueprint.input(EmailChangeRequest, arg_name="body")
@blueprint.output({}, status_code=204)
def change_email(body: EmailChangeRequest) -> None:
    """Change the account's login address"""
    rate_limited_actions.change_email(get_current_account(), body)


@blueprint.put("/password")
@blueprint.input(PasswordChangeRequest, arg_name="body")
@blueprint.output({}, status_code=204)
def change_password(body: PasswordChangeRequest) -> None:
    """Change the account's password

    This logs out every browser, and revokes the keys from `login` and `signup`, even the one that makes this request.
    """
    rate_limited_actions.change_password(get_current_account(), body)
