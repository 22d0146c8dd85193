"""Inventory updates without a feed file: confirmations and JSON rows."""

from pydantic import Field
from sqlalchemy import exists, update

from indexer.feeds.formats.merchant import parse_stock_rows
from indexer.imports.inventory import import_inventory
from indexer.imports.options import ImportOptions
from indexer.imports.saved_mappings import load_saved_options
from indexer.imports.summary import ImportSummary
from indexer.schemas import RequestSchema, RequiredText, SingleLineText
from search.catalogue.availability import (
    IS_AVAILABLE_OFFER,
    IS_REPORTED_OFFER,
    build_shown_offer_condition,
    get_stale_cutoff,
)
from search.catalogue.database import CacheScope, Database
from search.catalogue.tables import Offer, Retailer, Variant, get_utc_now
from webapp.services.stores import get_store_row

MAX_INVENTORY_ROWS = 10_000
STOCK_FEED_HEADER = ("id", "store_code", "availability", "quantity")


class InventoryRow(RequestSchema):
    id: RequiredText
    store_code: RequiredText
    availability: SingleLineText = ""
    quantity: SingleLineText = Field("", examples=[4])


class InventoryUpdateRequest(RequestSchema):
    rows: list[InventoryRow] = Field(min_length=1, max_length=MAX_INVENTORY_ROWS)


def confirm_inventory(database: Database, retailer: Retailer, store_code: str) -> None:
    """Confirm what shoppers see at a store, without changing its offers."""
    with database.write_transaction(invalidates=CacheScope.for_retailer(retailer.id)) as session:
        store = get_store_row(session, retailer, store_code)
        # Renewing a stale offer of a sold-out variant would bring it back. A mark's time identifies the mark.
        is_shown = exists().where(
            Variant.id == Offer.variant_id, build_shown_offer_condition(get_stale_cutoff(session))
        )
        is_sold_out = ~IS_AVAILABLE_OFFER & Offer.previous_availability.is_(None)
        statement = update(Offer).where(Offer.store_id == store.id, IS_REPORTED_OFFER, is_shown | is_sold_out)
        session.connection().execute(statement.values(confirmed_at=get_utc_now()))


def update_inventory(
    database: Database, retailer: Retailer, request: InventoryUpdateRequest, default_currency: str | None
) -> ImportSummary:
    """Import the request's rows synchronously, with the same rules and effects as a stock feed."""
    with database.read_transaction() as session:
        parse_options = load_saved_options(session, retailer, default_currency)
    rows = [[row.id, row.store_code, row.availability, row.quantity] for row in request.rows]
    feed = parse_stock_rows("The request", STOCK_FEED_HEADER, rows, parse_options)
    return import_inventory(database, feed, ImportOptions(retailer.name, retailer_id=retailer.id, is_untrusted=True))
