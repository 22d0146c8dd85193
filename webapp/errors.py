"""Maps exceptions to HTTP responses. Every JSON error is `{"error": message, "code": identifier}`."""

import logging
from http import HTTPStatus
from typing import Any

from apiflask import APIFlask, HTTPError
from flask import render_template, request

from indexer.errors import ConflictError, ForbiddenError, LimitExceededError
from models.errors import DiskFullError, ImageTooLargeError, ModelError, NearwearError
from search.errors import NotFoundError, NotReadyError
from webapp.services.errors import AuthenticationError, InvalidRequestError

logger = logging.getLogger(__name__)

BYTES_PER_MB = 2**20
MAX_REPORTED_FIELD_ERRORS = 20


class InvalidJsonError(NearwearError):
    """The request body can't be parsed as JSON."""

    code = "invalid_json"


class InvalidCsrfTokenError(ForbiddenError):
    """A form's CSRF token is missing or belongs to another session."""

    code = "invalid_csrf_token"


class RetryLaterError(NearwearError):
    """The request had no effect, and can be repeated after `retry_after_seconds`."""

    code = "retry_later"
    retry_after_seconds: int


class ServerBusyError(RetryLaterError):
    """The server has no queue capacity or buffer memory for the request."""

    code = "server_busy"
    retry_after_seconds = 5


ERROR_SCHEMA = {
    "type": "object",
    "properties": {
        "error": {"type": "string", "description": "The cause and the remedy, for people. The wording may change."},
        "code": {"type": "string", "description": "A stable identifier for programs, such as `not_found`."},
    },
    "required": ["error", "code"],
}

STATUS_BY_ERROR_CLASS = {
    AuthenticationError: HTTPStatus.UNAUTHORIZED,
    ForbiddenError: HTTPStatus.FORBIDDEN,
    NotFoundError: HTTPStatus.NOT_FOUND,
    ConflictError: HTTPStatus.CONFLICT,
    ImageTooLargeError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    LimitExceededError: HTTPStatus.TOO_MANY_REQUESTS,
    ServerBusyError: HTTPStatus.SERVICE_UNAVAILABLE,
    NotReadyError: HTTPStatus.SERVICE_UNAVAILABLE,
    DiskFullError: HTTPStatus.SERVICE_UNAVAILABLE,
    ModelError: HTTPStatus.SERVICE_UNAVAILABLE,
}
"""Any other `NearwearError` is a 422."""

ERROR_CODE_BY_STATUS: dict[int, str] = {
    HTTPStatus.BAD_REQUEST: "bad_request",
    HTTPStatus.NOT_FOUND: "not_found",
    HTTPStatus.METHOD_NOT_ALLOWED: "method_not_allowed",
    HTTPStatus.REQUEST_TIMEOUT: "request_timeout",
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: "request_too_large",
    HTTPStatus.UNSUPPORTED_MEDIA_TYPE: "unsupported_media_type",
    HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE: "range_not_satisfiable",
    HTTPStatus.UNPROCESSABLE_ENTITY: InvalidRequestError.code,
    HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE: "headers_too_large",
    HTTPStatus.INTERNAL_SERVER_ERROR: "internal_error",
    HTTPStatus.NOT_IMPLEMENTED: "not_implemented",
}
"""Codes of the errors that Werkzeug, APIFlask and waitress raise."""
DEFAULT_HTTP_ERROR_CODE = "http_error"


def init_app(app: APIFlask) -> None:
    app.config.update(HTTP_ERROR_SCHEMA=ERROR_SCHEMA, VALIDATION_ERROR_SCHEMA=ERROR_SCHEMA)
    app.register_error_handler(NearwearError, _handle_nearwear_error)
    app.error_processor(_handle_http_error)


def get_error_status(error: NearwearError) -> int:
    for error_class, status in STATUS_BY_ERROR_CLASS.items():
        if isinstance(error, error_class):
            return status.value
    return HTTPStatus.UNPROCESSABLE_ENTITY.value


def get_error_headers(error: NearwearError) -> dict[str, str]:
    if isinstance(error, RetryLaterError):
        return {"Retry-After": str(error.retry_after_seconds)}
    if isinstance(error, AuthenticationError):
        return {"WWW-Authenticate": "Bearer"}
    return {}


def log_private_detail(error: NearwearError) -> None:
    """Log the part of `error` that its response omits, if it has one."""
    if error.private_detail:
        logger.error("%s", error.describe_for_operator())


def build_http_error_body(status_code: int, message: str) -> dict[str, str]:
    """Build the JSON body of an error that has an HTTP status but no `NearwearError`."""
    return {"error": message, "code": ERROR_CODE_BY_STATUS.get(status_code, DEFAULT_HTTP_ERROR_CODE)}


def format_field_error(field_name: str, pydantic_message: str) -> str:
    return f"{field_name}: {pydantic_message.removeprefix('Value error, ').rstrip('.')}."


def describe_exceeded_size_limit() -> str:
    """Return the message for a 413. Werkzeug raises one exception for several limits, so the request tells which."""
    max_bytes = request.max_content_length or 0
    max_mb = max_bytes // BYTES_PER_MB
    if request.mimetype != "multipart/form-data":
        return f"The request is larger than {max_mb} MB. Send less at a time, and send files in a multipart form."
    if (request.content_length or 0) > max_bytes:
        return f"The file is larger than {max_mb} MB. Use a smaller one."
    return (
        f"The form has more than {request.max_form_parts:,} fields, or a text field longer than "
        f"{request.max_form_memory_size:,} bytes. Attach files as files."
    )


def _handle_nearwear_error(error: NearwearError) -> tuple[dict[str, str], int, dict[str, str]]:
    log_private_detail(error)
    return {"error": str(error), "code": error.code}, get_error_status(error), get_error_headers(error)


def _handle_http_error(error: HTTPError) -> tuple[dict[str, str] | str, int, Any]:
    prefers_html = request.accept_mimetypes.best_match(["application/json", "text/html"]) == "text/html"
    expects_page = prefers_html and "/api/" not in request.path
    if error.status_code == HTTPStatus.NOT_FOUND and expects_page:
        page = render_template("storefront/error.html", status_code=error.status_code)
        return page, error.status_code, error.headers
    return build_http_error_body(error.status_code, _describe_http_error(error)), error.status_code, error.headers


def _describe_http_error(error: HTTPError) -> str:
    if error.status_code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        return describe_exceeded_size_limit()
    # The detail of a validation error is {location: {field name: [message, ...]}}.
    field_errors = [
        format_field_error(field_name, messages[0])
        for messages_by_field in (error.detail or {}).values()
        for field_name, messages in messages_by_field.items()
    ]
    return " ".join(field_errors[:MAX_REPORTED_FIELD_ERRORS]) or str(error.message)
