"""The access log and the exception log. Both name the route, never the URL, which could hold a shopper's text."""

import logging
import time
import traceback
from http import HTTPStatus

from flask import Flask, Response, request

from webapp.auth import find_current_account
from webapp.middleware.admission import QUEUED_AT_KEY
from webapp.middleware.policy import get_request_policy

logger = logging.getLogger(__name__)

STATUSES_WITH_CLIENT_ADDRESS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS)
"""An operator may want to block a client that repeatedly receives these statuses."""


def init_app(app: Flask) -> None:
    app.after_request(_log_request)


def log_unhandled_exception(error: BaseException) -> None:
    """Log `error` with its traceback. Its message and its causes are omitted if the policy has `redact_exceptions`."""
    if get_request_policy().redact_exceptions:
        frames = "".join(traceback.format_tb(error.__traceback__))
        error_type = type(error).__name__
        logger.error("%s failed.\nTraceback (most recent call last):\n%s%s", _format_route(), frames, error_type)
    else:
        logger.error("%s failed.", _format_route(), exc_info=error)


def _log_request(response: Response) -> Response:
    has_queue_timestamp = QUEUED_AT_KEY in request.environ
    has_failed = response.status_code >= HTTPStatus.BAD_REQUEST
    if has_queue_timestamp and (has_failed or get_request_policy().log_successes):
        logger.info("%s", _format_log_line(response.status_code))
    return response


def _format_route() -> str:
    return f"{request.method} {request.url_rule}" if request.url_rule else "(no route)"


def _format_log_line(status_code: int) -> str:
    timestamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    duration_ms = 1000 * (time.monotonic() - request.environ[QUEUED_AT_KEY])
    fields = [timestamp, _format_route(), str(status_code), f"{duration_ms:.0f} ms"]
    if account := find_current_account():
        fields.append(f"account={account.id}")
    if status_code in STATUSES_WITH_CLIENT_ADDRESS:
        fields.append(f"client={request.remote_addr}")
    return " ".join(fields)
