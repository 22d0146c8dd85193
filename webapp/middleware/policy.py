"""Per-route middleware options, declared on a blueprint or a view."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from apiflask import APIBlueprint
from flask import Flask, current_app, request

View = TypeVar("View", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class RoutePolicy:
    """How the middleware treats a route. A route that declares nothing is redacted, logged and not compressed."""

    redact_exceptions: bool = True
    """Log an unhandled exception without its message, which may quote a shopper's photo, position or text."""
    log_successes: bool = True
    """If false, only responses with status 400 or above reach the access log."""
    compress: bool = False
    """Only for responses that hold no secret, because the compressed size can reveal one (BREACH)."""
    private: bool = False
    """Forbid caching and framing of the response."""
    max_multipart_bytes: int | None = None
    """Overrides the default size limit of a multipart body."""
    max_text_bytes: int | None = None
    """Overrides the default size limit of any other body, such as JSON."""


DEFAULT_POLICY = RoutePolicy()
UNMATCHED_URL_POLICY = RoutePolicy(compress=True)
ACCOUNT_POLICY = RoutePolicy(redact_exceptions=False, private=True)
"""For the routes of retailers and the operator, which receive no shopper data."""


class PolicyBlueprint(APIBlueprint):
    """A blueprint whose `policy` applies to each of its views that declares none."""

    def __init__(
        self, name: str, import_name: str, policy: RoutePolicy, *, enable_openapi: bool = False, **options: Any
    ) -> None:
        super().__init__(name, import_name, enable_openapi=enable_openapi, **options)
        self.policy = policy


def declare_policy(policy: RoutePolicy) -> Callable[[View], View]:
    """Return a decorator that gives a view `policy` in place of its blueprint's. Put it below the route decorator."""

    def decorate(view: View) -> View:
        view.route_policy = policy  # type: ignore[attr-defined]
        return view

    return decorate


def get_endpoint_policy(app: Flask, endpoint: str) -> RoutePolicy:
    view_policy: RoutePolicy | None = getattr(app.view_functions[endpoint], "route_policy", None)
    if view_policy is not None:
        return view_policy
    blueprint_name, _, _ = endpoint.rpartition(".")
    blueprint = app.blueprints.get(blueprint_name)
    return blueprint.policy if isinstance(blueprint, PolicyBlueprint) else DEFAULT_POLICY


def get_request_policy() -> RoutePolicy:
    if request.endpoint is None:
        return UNMATCHED_URL_POLICY
    return get_endpoint_policy(current_app, request.endpoint)
