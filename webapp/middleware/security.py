"""Security headers: the Content Security Policy (CSP), and the caching and framing of private responses."""

import hashlib
import re
from base64 import b64encode
from collections.abc import Callable
from functools import wraps

from flask import Flask, Response, current_app, make_response

from webapp.middleware.policy import get_request_policy

CSP_HEADER = "Content-Security-Policy"


def init_app(app: Flask, tile_url: str) -> None:
    """Install the hook. `tile_url` is the map's tile URL template, the only third party that pages may load from."""
    app.config["CONTENT_SECURITY_POLICY"] = _build_content_security_policy(tile_url)
    app.after_request(_add_security_headers)


def mark_private(response: Response) -> Response:
    """Forbid caching `response`, and framing it on any site."""
    response.headers.update({"Cache-Control": "no-store", "X-Frame-Options": "DENY"})
    return response


def allow_inline_assets(view: Callable[[], str]) -> Callable[[], Response]:
    """Extend the CSP of a view's page by inline styles and the hashes of its inline scripts.

    Only for a page that holds no user's text, such as Swagger UI's.
    """

    @wraps(view)
    def render_page() -> Response:
        response = make_response(view())
        scripts = re.findall(rb"<script>(.+?)</script>", response.data, re.DOTALL)
        script_hashes = " ".join(_format_script_hash(script) for script in scripts)
        inline_directives = f"style-src 'self' 'unsafe-inline'; script-src 'self' {script_hashes}"
        response.headers[CSP_HEADER] = f"{current_app.config['CONTENT_SECURITY_POLICY']}; {inline_directives}"
        return response

    return render_page


def _build_content_security_policy(tile_url: str) -> str:
    origin_match = re.match(r"https?://[^/]+", tile_url)
    tile_origin = origin_match[0].replace("{s}", "*") if origin_match else ""  # {s} is Leaflet's subdomain placeholder.
    directives = [
        "default-src 'self'",
        f"img-src 'self' blob: data: {tile_origin}",
        "object-src 'none'",
        "base-uri 'none'",
        "form-action 'self'",
    ]
    return "; ".join(directives)


def _format_script_hash(script: bytes) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(script).digest()).decode()}'"


def _add_security_headers(response: Response) -> Response:
    if get_request_policy().private:
        mark_private(response)
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "strict-origin-when-cross-origin"  # Tile servers require an origin.
    response.headers.setdefault(CSP_HEADER, current_app.config["CONTENT_SECURITY_POLICY"])
    return response
