"""An account's API keys."""

from webapp.api.blueprints import AccountApiBlueprint, build_list_schema
from webapp.auth import get_current_account
from webapp.context import get_database
from webapp.services import api_keys
from webapp.services.api_keys import ApiKeyRequest, ApiKeyResponse, CreatedApiKeyResponse

blueprint = AccountApiBlueprint("keys", "Account")


@blueprint.get("/keys")
@blueprint.output(build_list_schema(ApiKeyResponse))
def list_api_keys() -> list[ApiKeyResponse]:
    """List the account's API keys"""
    return api_keys.list_api_keys(get_database(), get_current_account())


@blueprint.post("/keys")
@blueprint.input(ApiKeyRequest, arg_name="body")
@blueprint.output(CreatedApiKeyResponse, status_code=201)
def create_api_key(body: ApiKeyRequest) -> CreatedApiKeyResponse:
    """Create an API key"""
    return api_keys.create_api_key(get_database(), get_current_account(), body.name)


@blueprint.delete("/keys/<int:key_id>")
@blueprint.output({}, status_code=204)
def revoke_api_key(key_id: int) -> None:
    """Revoke an API key"""
    api_keys.revoke_api_key(get_database(), get_current_account(), key_id)
