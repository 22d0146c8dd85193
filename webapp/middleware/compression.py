"""Response compression for the routes that opt in: those that shoppers fetch, often over a mobile connection."""

from flask import Flask, Response
from flask_compress import Compress

from webapp.middleware.policy import get_endpoint_policy, get_request_policy


def init_app(app: Flask) -> None:
    """Install the hook. Call this after the blueprints are registered."""
    compressed_endpoints = [endpoint for endpoint in app.view_functions if get_endpoint_policy(app, endpoint).compress]
    # Files are streamed, and Flask-Compress answers a streamed response's If-None-Match only for listed endpoints.
    app.config.update(COMPRESS_REGISTER=False, COMPRESS_STREAMING_ENDPOINT_CONDITIONAL=compressed_endpoints)
    compress = Compress(app)

    @app.after_request
    def compress_response(response: Response) -> Response:
        return compress.after_request(response) if get_request_policy().compress else response
