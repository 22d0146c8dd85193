"""The public detail of one product."""

from pydantic import Field

from search.query.features import ProductRef
from search.schemas import ProductResponse
from webapp.api.blueprints import NO_STORE_HEADERS, SHOPPER_POLICY, ApiBlueprint
from webapp.api.form_validation import validate_form
from webapp.api.location import LocatedRequest
from webapp.context import get_context

blueprint = ApiBlueprint("product_detail", "Search", SHOPPER_POLICY)


class ProductDetailRequest(LocatedRequest):
    external_id: str = Field(alias="id", description="As in a search result.")
    retailer: str | None = Field(None, description="Required if several retailers use the id.")
    colour: str | None = Field(None, description="By default, the product's first colour.")


@blueprint.post("/product", error_responses={404: "No retailer lists the product"})
@validate_form(ProductDetailRequest)
@blueprint.input(ProductDetailRequest, location="form", arg_name="body")
@blueprint.output(ProductResponse)
def get_product_detail(body: ProductDetailRequest) -> tuple[ProductResponse, dict[str, str]]:
    """Get a product, with every store of its retailer"""
    product_ref = ProductRef(body.external_id, body.retailer, body.colour)
    return get_context().engine.get_product_detail(product_ref, body.resolve_position()), NO_STORE_HEADERS
