"""The Flask application factory."""

from importlib.metadata import version
from typing import Any

from apiflask import APIFlask
from xstatic.pkg import leaflet

from indexer.demo.examples import DemoExamples
from search.engine import SearchEngine
from search.settings import Settings
from search.site import Site
from webapp import api, auth, errors, portal, storefront
from webapp.api.blueprints import remove_unreachable_validation_errors
from webapp.context import EXTENSION_NAME, AppContext
from webapp.middleware import access_log, admission, compression, metrics, request_limits, security
from webapp.middleware.policy import PolicyBlueprint, RoutePolicy, declare_policy
from webapp.portal.forms import generate_form_nonce
from webapp.storefront.branding import load_logo
from webapp.template_filters import TEMPLATE_FILTERS
from webapp.url_converters import IdConverter


class NearwearApp(APIFlask):
    request_class = request_limits.InMemoryRequest

    def log_exception(self, exc_info: Any) -> None:
        _, error, _ = exc_info
        access_log.log_unhandled_exception(error)


def create_app(site: Site, engine: SearchEngine, demo_examples: DemoExamples | None = None) -> APIFlask:
    """Create the WSGI application that serves `site`."""
    load_logo(site.settings.logo, site.settings.colour)  # An unreadable logo fails at start-up, not on a request.

    app = NearwearApp(__name__, title="Nearwear", version=version("nearwear"))
    app.extensions[EXTENSION_NAME] = AppContext(site, engine, demo_examples)
    app.url_map.converters["int"] = IdConverter
    app.json.sort_keys = False  # type: ignore[attr-defined]
    _configure_templates(app, site.settings)
    _configure_openapi(app)
    _register_static_files(app)
    for blueprint in (*api.BLUEPRINTS, *storefront.BLUEPRINTS, *portal.BLUEPRINTS):
        app.register_blueprint(blueprint)

    # before_request hooks run in this order, and after_request hooks in reverse.
    access_log.init_app(app)
    metrics.init_app(app, site)  # Before any hook that rejects requests, so that rejections are timed too.
    admission.init_app(app)
    request_limits.init_app(app)
    compression.init_app(app)
    security.init_app(app, site.settings.tile_url)
    auth.init_app(app, site.secret_key)
    errors.init_app(app)
    return app


def _configure_templates(app: APIFlask, settings: Settings) -> None:
    app.jinja_env.filters.update(TEMPLATE_FILTERS)
    app.jinja_env.globals.update(settings=settings, generate_form_nonce=generate_form_nonce)
    app.jinja_env.trim_blocks = True
    app.jinja_env.lstrip_blocks = True


def _configure_openapi(app: APIFlask) -> None:
    app.config.update(
        DESCRIPTION="Searching needs no key. Retailers get one from `/signup`, `/login` or their account's page.",
        TAGS=list(dict.fromkeys(blueprint.tag for blueprint in api.BLUEPRINTS)),
        AUTO_SERVERS=False,
        DOCS_DECORATORS=[security.allow_inline_assets],
        # Swagger UI is self-hosted, so that the documentation page makes no third-party requests.
        DOCS_FAVICON="/static/icon.svg",
        SWAGGER_UI_CSS="/swagger/swagger-ui.css",
        SWAGGER_UI_BUNDLE_JS="/swagger/swagger-ui-bundle.js",
        SWAGGER_UI_STANDALONE_PRESET_JS="/swagger/swagger-ui-standalone-preset.js",
    )
    app.spec_processor(remove_unreachable_validation_errors)


def _register_static_files(app: APIFlask) -> None:
    """Serve the application's own static files, and those of Swagger UI and Leaflet from their packages."""
    storefront_policy = RoutePolicy(compress=True, log_successes=False)
    declare_policy(storefront_policy)(app.view_functions["static"])
    leaflet_files = PolicyBlueprint(
        "leaflet", __name__, storefront_policy, static_folder=leaflet.BASE_DIR, static_url_path="/leaflet"
    )
    swagger_files = PolicyBlueprint(
        "swagger",
        "flask_swagger_ui",
        RoutePolicy(log_successes=False),
        static_folder="dist",
        static_url_path="/swagger",
    )
    app.register_blueprint(leaflet_files)
    app.register_blueprint(swagger_files)
