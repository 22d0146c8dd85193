"""A retailer's stores. The path parameter `code` is the store code."""

from search.catalogue.tables import Retailer
from webapp.api.blueprints import RetailerApiBlueprint, build_list_schema
from webapp.context import get_database, get_site
from webapp.services import inventory, stores
from webapp.services.stores import CreateStoreRequest, StoreRequest, StoreResponse

blueprint = RetailerApiBlueprint("stores", "Stores")


@blueprint.get("/stores")
@blueprint.output(build_list_schema(StoreResponse))
def list_stores(retailer: Retailer) -> list[StoreResponse]:
    """List the stores"""
    return stores.list_stores(get_database(), retailer)


@blueprint.post("/stores")
@blueprint.input(CreateStoreRequest, arg_name="body")
@blueprint.output(StoreResponse, status_code=201)
def create_store(retailer: Retailer, body: CreateStoreRequest) -> StoreResponse:
    """Create a store"""
    return stores.create_store(get_site(), retailer, body)


@blueprint.get("/stores/<path:code>")
@blueprint.output(StoreResponse)
def get_store(retailer: Retailer, code: str) -> StoreResponse:
    """Get a store"""
    return stores.get_store(get_database(), retailer, code)


@blueprint.put("/stores/<path:code>")
@blueprint.input(StoreRequest, arg_name="body")
@blueprint.output(StoreResponse)
def update_store(retailer: Retailer, code: str, body: StoreRequest) -> StoreResponse:
    """Replace a store's details"""
    return stores.update_store(get_site(), retailer, code, body)


@blueprint.delete("/stores/<path:code>")
@blueprint.output(StoreResponse)
def close_store(retailer: Retailer, code: str) -> StoreResponse:
    """Close a store, keeping its stock"""
    return stores.set_store_closed(get_database(), retailer, code, closed=True)


@blueprint.post("/stores/<path:code>/reopen")
@blueprint.output(StoreResponse)
def reopen_store(retailer: Retailer, code: str) -> StoreResponse:
    """Reopen a store"""
    return stores.set_store_closed(get_database(), retailer, code, closed=False)


@blueprint.post("/stores/<path:code>/confirm-stock")
@blueprint.output({}, status_code=204)
def confirm_inventory(retailer: Retailer, code: str) -> None:
    """Confirm that a store's stock is still as last reported"""
    inventory.confirm_inventory(get_database(), retailer, code)
