"""Load shedding: answers 503 to a request that the server marked as rejected."""

from flask import Flask, request

from webapp.errors import ServerBusyError

QUEUED_AT_KEY = "nearwear.queued_at"
"""WSGI environ key: the `time.monotonic()` value at which the server had received the whole request."""
REJECTED_KEY = "nearwear.rejected"
"""WSGI environ key: true if the server had no queue capacity or buffer memory for the request."""


def init_app(app: Flask) -> None:
    app.before_request(_check_admission)


def _check_admission() -> None:
    if request.environ.get(REJECTED_KEY):
        raise ServerBusyError("The site is busy, so nothing was done. Try again in a moment.")
