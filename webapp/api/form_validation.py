"""Rejects the parts of a shopper's request that a form schema would ignore, since a filter would then not apply."""

from collections.abc import Callable, Collection
from difflib import get_close_matches
from functools import wraps
from typing import Any

from flask import request
from pydantic import BaseModel

from webapp.api.blueprints import View
from webapp.services.errors import InvalidRequestError

MAX_REPORTED_FIELDS = 5
MAX_REPORTED_NAME_LENGTH = 40
FORM_CONTENT_TYPES = "application/x-www-form-urlencoded or multipart/form-data"


def validate_form(schema: type[BaseModel]) -> Callable[[View], View]:
    """Return a decorator that requires each field to be one of `schema`'s, sent in the form with one value."""
    field_names = [field.alias or name for name, field in schema.model_fields.items()]

    def decorate_view(view: View) -> View:
        @wraps(view)
        def call_if_valid(**arguments: Any) -> Any:
            _validate_request(field_names)
            return view(**arguments)

        return call_if_valid

    return decorate_view


def _validate_request(field_names: Collection[str]) -> None:
    # `curl -d '{...}'` labels JSON as a form, which makes the whole document a field's name.
    if request.is_json or any(name.startswith("{") for name in request.form):
        raise InvalidRequestError(f"The body must be a form, not JSON. Send it as {FORM_CONTENT_TYPES}.")

    sent_names = dict.fromkeys([*request.form, *request.files, *request.args])
    if unknown_names := [name[:MAX_REPORTED_NAME_LENGTH] for name in sent_names if name not in field_names]:
        messages = (_describe_unknown_field(name, field_names) for name in unknown_names[:MAX_REPORTED_FIELDS])
        raise InvalidRequestError(" ".join(messages))

    for name in sent_names:
        if name in request.args:
            raise InvalidRequestError(f"`{name}` is in the query string. Send it as a field of the form in the body.")
        if len(set(request.form.getlist(name))) > 1 or len(request.files.getlist(name)) > 1:
            raise InvalidRequestError(f"`{name}` has several values. Send only one.")


def _describe_unknown_field(name: str, field_names: Collection[str]) -> str:
    suggestions = get_close_matches(name.lower(), field_names, n=1)
    return f"There is no field `{name}`." + (f" Did you mean `{suggestions[0]}`?" if suggestions else "")
