"""A retailer's inventory, updated synchronously and without a feed file."""

from dataclasses import replace

from indexer.jobs.schemas import ImportSummaryResponse
from search.catalogue.tables import Retailer
from webapp.api.blueprints import RetailerApiBlueprint
from webapp.context import get_database, get_site
from webapp.middleware.policy import ACCOUNT_POLICY, declare_policy
from webapp.services import availability_marks, inventory, products
from webapp.services.availability_marks import AvailabilityRequest
from webapp.services.inventory import InventoryUpdateRequest
from webapp.services.products import RetailerProductResponse

MAX_INVENTORY_UPDATE_BYTES = 8 * 2**20

blueprint = RetailerApiBlueprint("inventory", "Products and stock")


@blueprint.put("/products/<path:code>/availability")
@blueprint.input(AvailabilityRequest, arg_name="body")
@blueprint.output(RetailerProductResponse)
def set_availability(retailer: Retailer, code: str, body: AvailabilityRequest) -> RetailerProductResponse:
    """Mark a product, or one size of it, as sold out or back in stock"""
    availability_marks.set_availability(get_database(), retailer, code, body)
    return products.get_product(get_database(), retailer, code, body.store_code)


@blueprint.post("/stock")
@blueprint.input(InventoryUpdateRequest, arg_name="body")
@blueprint.output(ImportSummaryResponse)
@declare_policy(replace(ACCOUNT_POLICY, max_text_bytes=MAX_INVENTORY_UPDATE_BYTES))
def update_inventory(retailer: Retailer, body: InventoryUpdateRequest) -> ImportSummaryResponse:
    """Update stock synchronously

    Each row sets one item's stock at one store. Nothing else changes.
    """
    summary = inventory.update_inventory(get_database(), retailer, body, get_site().settings.currency)
    return ImportSummaryResponse.from_summary(summary, max_issues=None)
