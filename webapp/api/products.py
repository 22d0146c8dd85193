"""A retailer's products, edited one at a time. The path parameter `code` is the product's external id."""

from apiflask.fields import UploadFile
from pydantic import BaseModel

from search.catalogue.tables import Retailer
from webapp import rate_limited_actions
from webapp.api.blueprints import RetailerApiBlueprint
from webapp.context import get_database, get_site
from webapp.services import products
from webapp.services.manual_products import CreateProductRequest, ProductSuggestion
from webapp.services.products import (
    ProductListQuery,
    ProductPageResponse,
    ProductUpdateRequest,
    RetailerProductResponse,
)

blueprint = RetailerApiBlueprint("products", "Products and stock")


class PhotoUpload(BaseModel):
    photo: UploadFile


class ProductUpload(PhotoUpload, CreateProductRequest):
    pass


@blueprint.get("/products")
@blueprint.input(ProductListQuery, location="query", arg_name="query")
@blueprint.output(ProductPageResponse)
def list_products(retailer: Retailer, query: ProductListQuery) -> ProductPageResponse:
    """List the products, with the availability that shoppers see for each size"""
    return products.list_products(get_database(), retailer, query)


@blueprint.post("/products")
@blueprint.input(ProductUpload, location="files", arg_name="body")
@blueprint.output(RetailerProductResponse, status_code=201)
def create_product(retailer: Retailer, body: ProductUpload) -> RetailerProductResponse:
    """Create a product from a photo, as in stock"""
    external_id = rate_limited_actions.create_product(retailer, body.photo, body)
    return products.get_product(get_database(), retailer, external_id)


@blueprint.post("/suggestions")
@blueprint.input(PhotoUpload, location="files", arg_name="body")
@blueprint.output(ProductSuggestion)
def suggest_details(retailer: Retailer, body: PhotoUpload) -> ProductSuggestion:
    """Suggest a title, a colour and a category for a photo"""
    return rate_limited_actions.suggest_product_details(retailer, body.photo)


@blueprint.get("/products/<path:code>")
@blueprint.output(RetailerProductResponse)
def get_product(retailer: Retailer, code: str) -> RetailerProductResponse:
    """Get a product"""
    return products.get_product(get_database(), retailer, code)


@blueprint.patch("/products/<path:code>")
@blueprint.input(ProductUpdateRequest, arg_name="body")
@blueprint.output(RetailerProductResponse)
def update_product(retailer: Retailer, code: str, body: ProductUpdateRequest) -> RetailerProductResponse:
    """Update a product's title, price, brand or department"""
    products.update_product(get_database(), retailer, code, body, get_site().settings.currency)
    return products.get_product(get_database(), retailer, code)


@blueprint.delete("/products/<path:code>")
@blueprint.output({}, status_code=204)
def withdraw_product(retailer: Retailer, code: str) -> None:
    """Withdraw a product"""
    products.withdraw_product(get_database(), retailer, code)
