"""Size limits of request bodies, and a request class that keeps uploads in memory."""

import io
from typing import IO, Any, NoReturn

from flask import Flask, Request, request

from models.decoding import MAX_FILE_BYTES
from webapp.errors import InvalidJsonError
from webapp.middleware.policy import get_request_policy
from webapp.services.errors import InvalidRequestError

MAX_REQUEST_BYTES = MAX_FILE_BYTES + 2**16
"""The default limit of a multipart body: one photo, and the form's other fields."""
MAX_FEED_UPLOAD_BYTES = 100 * 2**20
"""The limit of a multipart body that uploads a feed."""
MAX_TEXT_BYTES = 2**20
"""The default limit of JSON and URL-encoded bodies, which take up to a hundred times their size once parsed."""
MAX_FORM_PARTS = 2500


class InMemoryRequest(Request):
    """A request that never writes to disk, and reports malformed JSON as `InvalidJsonError`."""

    def _get_file_stream(self, *args: Any, **kwargs: Any) -> IO[bytes]:
        """Return a memory buffer. Werkzeug's default would spool a shopper's photo to a temporary file."""
        return io.BytesIO()

    def get_json(self, *args: Any, **kwargs: Any) -> Any:
        self.max_content_length = _get_text_limit()  # APIFlask parses a body as JSON even if it is labelled multipart.
        try:
            body = super().get_json(*args, **kwargs)
        except RecursionError:
            raise InvalidJsonError("The JSON body nests too deeply.") from None
        if not isinstance(body, dict | None):
            raise InvalidRequestError('The body must be a JSON object, such as {"field": "value"}.')
        return body

    def on_json_loading_failed(self, e: ValueError | None) -> NoReturn:
        raise InvalidJsonError(f"The body must be a JSON object, and can't be parsed as one. {e}.")


def init_app(app: Flask) -> None:
    app.config.update(MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES, MAX_FORM_PARTS=MAX_FORM_PARTS)
    app.before_request(_set_body_limit)


def has_large_body() -> bool:
    """Return whether the body is too large to be worth parsing for an unauthenticated client."""
    return (request.content_length or 0) > MAX_TEXT_BYTES


def _set_body_limit() -> None:
    """Set the route's limit. Werkzeug enforces it when the body is first read."""
    if request.mimetype == "multipart/form-data":
        request.max_content_length = get_request_policy().max_multipart_bytes or MAX_REQUEST_BYTES
    else:
        request.max_content_length = _get_text_limit()


def _get_text_limit() -> int:
    return get_request_policy().max_text_bytes or MAX_TEXT_BYTES
