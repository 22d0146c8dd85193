"""A retailer's products and their availability. The query parameter `code` is the product's external id."""

from babel.numbers import get_currency_precision
from flask import redirect, request, url_for
from werkzeug import Response

from models.errors import NearwearError
from search.catalogue.tables import Retailer
from webapp import rate_limited_actions
from webapp.context import get_database, get_site
from webapp.portal.blueprints import RetailerPortalBlueprint
from webapp.portal.forms import get_uploaded_file, parse_form
from webapp.portal.responses import redirect_with_message, render_page
from webapp.services import availability_marks, products
from webapp.services.availability_marks import AvailabilityRequest
from webapp.services.manual_products import CreateProductRequest
from webapp.services.products import ProductListQuery, ProductUpdateRequest
from webapp.services.stores import StoreResponse, list_stores

EXAMPLE_PRICE = 49.9

blueprint = RetailerPortalBlueprint("products")


@blueprint.get("/products")
def list_products(retailer: Retailer) -> Response:
    query = parse_form(ProductListQuery)
    return render_page(
        "portal/product_list.html",
        product_query=query,
        query_parameters=query.model_dump(),
        product_page=products.list_products(get_database(), retailer, query),
        stores=_list_active_stores(retailer),
    )


@blueprint.route("/products/new", methods=["GET", "POST"])
def create_product(retailer: Retailer) -> Response:
    if request.method != "POST":
        return _render_creation_form(retailer)
    try:
        rate_limited_actions.create_product(retailer, get_uploaded_file("photo"), parse_form(CreateProductRequest))
    except NearwearError as error:
        return _render_creation_form(retailer, error)
    return redirect_with_message(".list_products", "It is added. Its photo is being indexed for search.")


@blueprint.post("/products/suggestion")
def suggest_details(retailer: Retailer) -> dict[str, str]:
    return rate_limited_actions.suggest_product_details(retailer, get_uploaded_file("photo")).model_dump()


@blueprint.route("/products/edit", methods=["GET", "POST"])
def edit_product(retailer: Retailer) -> Response:
    product = products.get_product(get_database(), retailer, request.args["code"])
    if request.method != "POST":
        return render_page("portal/product_edit.html", product=product)
    try:
        update_request = parse_form(ProductUpdateRequest)
        default_currency = get_site().settings.currency
        products.update_product(get_database(), retailer, product.external_id, update_request, default_currency)
    except NearwearError as error:
        return render_page("portal/product_edit.html", error, product=product)
    return redirect_with_message(".list_products", "It is saved.")


@blueprint.post("/products/withdraw")
def withdraw_product(retailer: Retailer) -> Response:
    products.withdraw_product(get_database(), retailer, request.args["code"])
    return redirect_with_message(".list_products", "It is withdrawn.")


@blueprint.post("/products/shelf")
def set_availability(retailer: Retailer) -> Response:
    """Set a product's availability, and return to the same page of the list, at the anchor in the parameter `at`."""
    availability_marks.set_availability(get_database(), retailer, request.args["code"], parse_form(AvailabilityRequest))
    query_parameters = parse_form(ProductListQuery).model_dump(exclude_defaults=True)
    return redirect(url_for(".list_products", _anchor=request.args.get("at"), **query_parameters))


def _list_active_stores(retailer: Retailer) -> list[StoreResponse]:
    return [store for store in list_stores(get_database(), retailer) if not store.closed]


def _render_creation_form(retailer: Retailer, form_error: NearwearError | None = None) -> Response:
    currency = retailer.currency or get_site().settings.currency
    return render_page(
        "portal/product_create.html",
        form_error,
        stores=_list_active_stores(retailer),
        currency=currency,
        example_price=f"{EXAMPLE_PRICE:.{get_currency_precision(currency or '')}f}",
    )
