"""Generated assets: product thumbnails, and the site's logo and theme style sheet."""

import re
from http import HTTPStatus

from flask import Response, abort, request, send_file

from models.errors import ImageError
from search.catalogue.images import DEFAULT_THUMBNAIL_SIZE, THUMBNAIL_SIZES
from search.catalogue.queries import is_image_public, is_image_visible_to_account
from search.catalogue.thumbnails import ensure_thumbnail
from webapp.auth import find_api_key_account, find_session_account
from webapp.context import get_context, get_database, get_site
from webapp.middleware.policy import PolicyBlueprint, RoutePolicy
from webapp.middleware.security import mark_private
from webapp.storefront.branding import DEFAULT_BRAND_COLOUR, build_theme_css, load_logo

IMAGE_HASH_PATTERN = "[0-9a-f]{64}"
THUMBNAIL_MAX_AGE_SECONDS = 300
"""Caches then revalidate, so a suspended retailer's images disappear within this time."""

blueprint = PolicyBlueprint("assets", __name__, RoutePolicy(redact_exceptions=False, log_successes=False))


@blueprint.get("/pictures/<picture>.jpg")
def get_thumbnail(picture: str) -> Response:
    """Serve a thumbnail. Credentials are read only for a non-public image, so any cache can share a public one."""
    image_hash = picture  # The URL variable's name is public: it is in metric labels and the access log.
    size = request.args.get("side", DEFAULT_THUMBNAIL_SIZE, int)
    if not re.fullmatch(IMAGE_HASH_PATTERN, image_hash) or size not in THUMBNAIL_SIZES:
        abort(HTTPStatus.NOT_FOUND)
    if _is_visible_to_shoppers(image_hash):
        response = _send_thumbnail(image_hash, size)
        response.cache_control.must_revalidate = True
        return response
    if not _is_visible_to_requester(image_hash):
        abort(HTTPStatus.NOT_FOUND)
    return mark_private(_send_thumbnail(image_hash, size))


@blueprint.get("/logo")
def get_logo() -> Response:
    settings = get_site().settings
    logo = load_logo(settings.logo, settings.colour)
    return _send_with_etag(logo.data, logo.media_type)


@blueprint.get("/theme.css")
def get_theme() -> Response:
    css = build_theme_css(get_site().settings.colour or DEFAULT_BRAND_COLOUR)
    return _send_with_etag(css.encode(), "text/css")


def _is_visible_to_shoppers(image_hash: str) -> bool:
    demo_examples = get_context().demo_examples
    if demo_examples and image_hash in demo_examples.image_hashes:
        return True
    with get_database().read_transaction() as session:
        return is_image_public(session, image_hash)


def _is_visible_to_requester(image_hash: str) -> bool:
    """Accept either credential, because both the portal's pages and API responses link to thumbnails."""
    account = find_session_account() or find_api_key_account()
    if account is None:
        return False
    with get_database().read_transaction() as session:
        return is_image_visible_to_account(session, image_hash, account)


def _send_thumbnail(image_hash: str, size: int) -> Response:
    try:
        path = ensure_thumbnail(get_site().image_store, image_hash, size)
    except ImageError:
        abort(HTTPStatus.NOT_FOUND)
    return send_file(path, max_age=THUMBNAIL_MAX_AGE_SECONDS)


def _send_with_etag(data: bytes, media_type: str) -> Response:
    response = Response(data, mimetype=media_type, headers={"Cache-Control": "no-cache"})
    response.add_etag()
    response.make_conditional(request)
    return response
