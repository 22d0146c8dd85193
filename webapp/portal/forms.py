"""Parses submitted HTML forms into request schemas, and detects repeated submissions."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from flask import request
from pydantic import BaseModel, ValidationError
from werkzeug.datastructures import FileStorage

from indexer.errors import ConflictError
from models.errors import NearwearError
from webapp.auth import get_session_token
from webapp.context import get_database
from webapp.errors import format_field_error
from webapp.services import sessions
from webapp.services.errors import InvalidRequestError

Schema = TypeVar("Schema", bound=BaseModel)

FORM_NONCE_BYTES = 12


def parse_form(schema: type[Schema], **extra_fields: object) -> Schema:
    """Validate the form and the query string as `schema`, or raise `InvalidRequestError` for the first bad field.

    The last value of a repeated field wins, so a preceding hidden input can supply an unticked checkbox's value.
    Inputs named `FIELD:KEY` make up the dictionary `FIELD`.
    """
    form_names = [field.alias or name for name, field in schema.model_fields.items()]
    fields: dict[str, object] = {
        name: request.values.getlist(name)[-1] for name in form_names if name in request.values
    }
    fields |= {name: entries for name in form_names if (entries := get_prefixed_fields(f"{name}:"))}
    try:
        return schema.model_validate(fields | extra_fields)
    except ValidationError as error:
        first_error = error.errors()[0]
        label = str(first_error["loc"][0]).replace("_", " ").capitalize()
        raise InvalidRequestError(format_field_error(label, first_error["msg"])) from error


def get_prefixed_fields(prefix: str) -> dict[str, str]:
    """Return the form fields whose names start with `prefix`, by the rest of their names."""
    return {name.removeprefix(prefix): value for name, value in request.form.items() if name.startswith(prefix)}


def get_uploaded_file(field_name: str) -> FileStorage:
    file = request.files.get(field_name)
    if not file:
        raise InvalidRequestError(f"Choose a {field_name} first.")
    return file


def generate_form_nonce() -> str:
    """Return a value for a hidden field, by which `reject_resubmission` distinguishes two renderings of a form."""
    return secrets.token_urlsafe(FORM_NONCE_BYTES)


@contextmanager
def reject_resubmission(message: str) -> Iterator[None]:
    """Run the block, or raise `ConflictError(message)` if this session has already sent an identical form.

    For views that can't redirect after a POST because their response holds a secret, so a reload repeats the request.
    If the block raises a `NearwearError`, the form can be sent again.
    """
    database = get_database()
    session_token = get_session_token()
    submission = json.dumps([request.path, sorted(request.values.items(multi=True))])
    if not sessions.record_submission(database, session_token, submission):
        raise ConflictError(message)
    try:
        yield
    except NearwearError:
        sessions.delete_submission(database, session_token, submission)
        raise
