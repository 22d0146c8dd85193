"""Builds the portal's responses: pages, error pages and redirects."""

from http import HTTPStatus
from typing import Any

from flask import flash, make_response, redirect, render_template, url_for
from werkzeug import Response
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from models.errors import NearwearError
from search.errors import NotFoundError
from webapp.errors import describe_exceeded_size_limit, get_error_headers, get_error_status, log_private_detail


def render_page(template_name: str, form_error: NearwearError | None = None, **context: Any) -> Response:
    """Render a page. With `form_error`, it shows the error and the submitted values, and has the error's status."""
    if isinstance(form_error, NotFoundError):  # What the form edits is gone, so submitting it again can't succeed.
        return render_error_page(form_error)
    html = render_template(template_name, form_error=form_error, **context)
    if form_error is None:
        return make_response(html)
    return _build_error_response(html, form_error)


def render_error_page(error: NearwearError | HTTPException) -> Response:
    if isinstance(error, NearwearError):
        return _build_error_response(render_template("portal/error.html", message=error), error)
    message = describe_exceeded_size_limit() if isinstance(error, RequestEntityTooLarge) else error.description
    html = render_template("portal/error.html", message=message)
    return make_response(html, error.code or HTTPStatus.INTERNAL_SERVER_ERROR)


def redirect_with_message(endpoint: str, message: str) -> Response:
    flash(message)
    return redirect(url_for(endpoint))


def _build_error_response(html: str, error: NearwearError) -> Response:
    log_private_detail(error)
    return make_response(html, get_error_status(error), get_error_headers(error))
