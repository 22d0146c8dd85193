"""The search page and the product page."""

from http import HTTPStatus
from typing import Any

from flask import render_template, request

from models.descriptions import ATTRIBUTE_ADJECTIVES, SLEEVE_PHRASES
from models.errors import NearwearError
from search.geo.towns import resolve_units
from search.query.features import ProductRef
from search.query.parameters import MAX_TEXT_LENGTH
from webapp.context import get_context, get_site
from webapp.errors import get_error_status, log_private_detail
from webapp.middleware.policy import PolicyBlueprint, RoutePolicy

blueprint = PolicyBlueprint("storefront", __name__, RoutePolicy(compress=True))


@blueprint.context_processor
def _get_template_context() -> dict[str, Any]:
    site = get_site()
    return {"demo_examples": get_context().demo_examples, "units": resolve_units(site.database, site.settings.units)}


@blueprint.get("/")
def show_search_page() -> str:
    return render_template(
        "storefront/search.html",
        supports_text_search=get_context().engine.supports_text_search,
        max_text_length=MAX_TEXT_LENGTH,
        attribute_labels=ATTRIBUTE_ADJECTIVES | SLEEVE_PHRASES,
    )


@blueprint.get("/product")
def show_product_page() -> tuple[str, int]:
    product_ref = ProductRef(request.args.get("id", ""), request.args.get("retailer"), request.args.get("colour"))
    try:
        product = get_context().engine.get_product_detail(product_ref)
    except NearwearError as error:
        log_private_detail(error)
        status_code = get_error_status(error)
        return render_template("storefront/error.html", status_code=status_code, message=error), status_code
    return render_template("storefront/product.html", product=product), HTTPStatus.OK
