"""API blueprint classes, one per access level: public, any account, operator, and on behalf of a retailer.

Each class applies APIFlask's decorators to every view that it registers, so a view can't omit them and they reach
the OpenAPI document. A `before_request` hook would not do: APIFlask documents it for only one blueprint per scheme.
The decorators go outside the view's own, so access is checked before the request body is parsed.
"""

import re
from collections.abc import Callable
from functools import wraps
from types import GenericAlias
from typing import Any

from apiflask.fields import Integer
from flask import request
from pydantic import BaseModel

from indexer.errors import ForbiddenError
from search.catalogue.portal_tables import Account
from search.catalogue.tables import Retailer
from webapp.auth import api_key_auth, find_api_key_account, get_current_account, reject_api_key
from webapp.context import get_database
from webapp.middleware.policy import ACCOUNT_POLICY, PolicyBlueprint, RoutePolicy
from webapp.services.accounts import require_operator
from webapp.services.retailers import get_authorized_retailer
from webapp.url_converters import ID_PATTERN

View = Callable[..., Any]

API_PREFIX = "/api/v1"
SHOPPER_POLICY = RoutePolicy(compress=True)
NO_STORE_HEADERS = {"Cache-Control": "no-store"}
CLIENT_ERROR_RESPONSE = {"4XX": "Rejected. `error` gives the reason"}
RETAILER_PARAMETER: dict[str, Any] = {
    "retailer": Integer(metadata={"description": "With an operator's key: the id of the retailer to act for."})
}


class ApiBlueprint(PolicyBlueprint):
    """A blueprint of public API views.

    Its route decorators take `error_responses`, a mapping of status code to description for the OpenAPI document.
    """

    def __init__(self, name: str, tag: str, policy: RoutePolicy, url_prefix: str | None = API_PREFIX) -> None:
        super().__init__(f"api_{name}", __name__, policy, enable_openapi=True, tag=tag, url_prefix=url_prefix)

    def add_url_rule(
        self,
        rule: str,
        endpoint: str | None = None,
        view_func: View | None = None,
        provide_automatic_options: bool | None = None,
        **options: Any,
    ) -> None:
        assert view_func is not None
        responses = options.pop("error_responses", {}) | CLIENT_ERROR_RESPONSE
        documented_view = self.doc(tags=[str(self.tag)], responses=responses)(view_func)
        super().add_url_rule(rule, endpoint, self.protect_view(documented_view), provide_automatic_options, **options)

    def protect_view(self, view: View) -> View:
        """Wrap `view` in this blueprint's access checks."""
        return view


class AccountApiBlueprint(ApiBlueprint):
    """A blueprint whose views require an API key."""

    def __init__(self, name: str, tag: str, policy: RoutePolicy = ACCOUNT_POLICY) -> None:
        super().__init__(name, tag, policy)
        self.before_request(self._check_options_request)

    def authorize_account(self, account: Account) -> None:
        """Raise `ForbiddenError` if `account` may not use this blueprint's views. By default any account may."""

    def protect_view(self, view: View) -> View:
        @self.auth_required(api_key_auth)
        @wraps(view)
        def call_if_authorized(**arguments: Any) -> Any:
            self.authorize_account(get_current_account())
            return view(**arguments)

        return call_if_authorized

    def _check_options_request(self) -> None:
        """Apply the same checks to OPTIONS, which Flask answers without calling the view."""
        if request.method == "OPTIONS":
            account = find_api_key_account()
            if account is None:
                reject_api_key()
            self.authorize_account(account)


class OperatorApiBlueprint(AccountApiBlueprint):
    """A blueprint whose views require an operator's API key."""

    def authorize_account(self, account: Account) -> None:
        require_operator(account)


class RetailerApiBlueprint(AccountApiBlueprint):
    """A blueprint whose views take the argument `retailer`: the key's own, or the one that an operator selects."""

    def protect_view(self, view: View) -> View:
        # `input` only documents the parameter. A malformed id is a 403 like a missing one, not APIFlask's 422.
        @self.input(RETAILER_PARAMETER, location="query", arg_name="_raw_query", validation=False)
        @wraps(view)
        def call_for_retailer(_raw_query: object, **arguments: Any) -> Any:
            return view(retailer=_resolve_retailer(request.args.get("retailer")), **arguments)

        return super().protect_view(call_for_retailer)


def build_list_schema(item_schema: type[BaseModel]) -> Any:
    """Return `list[item_schema]`, which APIFlask accepts as an output schema although its annotations don't."""
    return GenericAlias(list, item_schema)


def remove_unreachable_validation_errors(document: Any) -> Any:
    """Remove the 422 that APIFlask documents for operations whose only input is the unvalidated `retailer`."""
    for path_item in document["paths"].values():
        for operation in path_item.values():
            query_names = {parameter["name"] for parameter in operation["parameters"] if parameter["in"] == "query"}
            if query_names == RETAILER_PARAMETER.keys() and "requestBody" not in operation:
                del operation["responses"]["422"]
    return document


def _resolve_retailer(requested_id: str | None) -> Retailer:
    account = get_current_account()
    retailer_id = str(account.retailer_id) if requested_id is None else requested_id
    if not re.fullmatch(ID_PATTERN, retailer_id):
        raise ForbiddenError("Select the retailer to act for by its numeric id, with the query parameter `retailer`.")
    return get_authorized_retailer(get_database(), account, int(retailer_id))
