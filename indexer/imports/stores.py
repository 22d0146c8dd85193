"""Imports a retailer's stores, geocoding those that have an address but no coordinates."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from textwrap import shorten

from sqlalchemy import select
from sqlalchemy.orm import Session

from indexer.feeds.types import Feed, RowIssue, StoreRow
from indexer.geocoding import AddressNotFoundError, geocode_address
from indexer.imports.options import ImportOptions
from indexer.imports.product_stock import assign_pending_offers
from indexer.imports.summary import ImportSummary
from indexer.imports.transaction import import_transaction, plan_withdrawals
from indexer.progress import track_progress
from search.catalogue.tables import Store
from search.errors import NotReadyError, QueryError
from search.geo.borders import resolve_country
from search.geo.position import Position
from search.geo.store_locale import get_store_country, get_store_position, get_store_time_zone
from search.geo.weekly_table import build_weekly_table, group_weekdays
from search.site import Site

MAX_EXCEPTIONS_LENGTH = 200
"""The number of characters of a store's dated hours that a preview shows."""


@dataclass
class _GeocodedStores:
    """Positions and error messages, by store code."""

    positions: dict[str, Position] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def import_stores(site: Site, feed: Feed[StoreRow], options: ImportOptions) -> ImportSummary:
    # Geocoding precedes the transaction, so that a slow provider blocks no other writer.
    geocoded = _geocode_stores(site, feed, options)
    with import_transaction(site.database, feed, options, "Stores") as (session, retailer, summary):
        stores = _load_stores(session, retailer.id)
        listed_codes = [code for code, store in stores.items() if not store.withdrawn]
        for code in plan_withdrawals(listed_codes, feed, options, summary):
            stores[code].withdrawn = True

        for location, row in feed.records:
            store = stores.get(row.code) or Store(retailer_id=retailer.id, code=row.code, name=retailer.name)
            fields = {**row.fields, "withdrawn": False}
            if position := geocoded.positions.get(row.code):
                try:
                    fields |= build_position_fields(position, row.fields.get("country"))
                except QueryError as error:
                    summary.rejected.append(RowIssue(location, str(error)))
                    continue
            fields = {name: value for name, value in row.defaults.items() if getattr(store, name) is None} | fields
            is_changed = apply_store_fields(store, fields)
            if row.code in stores:
                summary.counts["updated" if is_changed else "unchanged"] += 1
            else:
                session.add(store)
                summary.counts["added"] += 1
            if summary.needs_examples:
                summary.add_example(store.code, store.name, store.address, *_describe_hours(store.hours))
            if store.latitude is None:
                reason = f"It has no position, so no search nearby will find it. {geocoded.failures.get(row.code, '')}"
                summary.notes.append(RowIssue(location, reason.strip()))
            if row.note:
                summary.notes.append(RowIssue(location, row.note))
        assign_pending_offers(session, retailer.id)
    return summary


def apply_store_fields(store: Store, fields: Mapping[str, object]) -> bool:
    """Update `store` and return whether any of `fields` changed.

    The position determines a `time_zone` or a `country` that is missing, or that `fields` omits from a move.
    """
    previous_position = get_store_position(store)
    is_changed = store.update_fields(fields)
    if get_store_position(store) not in (previous_position, None):
        store.update_fields({name: None for name in ("time_zone", "country") if name not in fields})
    store.time_zone = get_store_time_zone(store)
    store.country = get_store_country(store)
    return is_changed


def build_position_fields(position: Position, stated_country: object) -> dict[str, object]:
    """Return the fields for an address's `position`. Raise `QueryError` if it is outside `stated_country`."""
    fields: dict[str, object] = {"latitude": position.latitude, "longitude": position.longitude}
    if stated_country:
        try:
            fields["country"] = resolve_country(position, str(stated_country))
        except QueryError as error:
            raise QueryError(f"The address's position {error}") from None
    return fields


def _describe_hours(expression: str | None) -> list[str]:
    """Return the rows of the weekly table, and its first exceptions."""
    table = build_weekly_table(expression)
    if table is None:
        return []
    rows = [" ".join(row) for row in group_weekdays(table.spans_by_weekday)]
    return [*rows, shorten("; ".join(table.exceptions), MAX_EXCEPTIONS_LENGTH, placeholder=" …")]


def _load_stores(session: Session, retailer_id: int) -> dict[str, Store]:
    return {store.code: store for store in session.scalars(select(Store).filter_by(retailer_id=retailer_id))}


def _geocode_stores(site: Site, feed: Feed[StoreRow], options: ImportOptions) -> _GeocodedStores:
    """Geocode the rows with only an address. A store whose address is unchanged keeps its stored position."""
    with site.database.read_transaction() as session:
        retailer = options.find_retailer(session)
        stores = _load_stores(session, retailer.id) if retailer else {}
    rows = [row for _, row in feed.records if row.fields.get("address") and row.fields["latitude"] is None]
    geocoded = _GeocodedStores()
    outage_message = ""  # After an outage, the provider isn't queried again.
    with track_progress("Finding addresses", len(rows)) as advance:
        for row in rows:
            store = stores.get(row.code)
            address = str(row.fields["address"])
            # The row's country may have been appended to an address that is otherwise the stored one.
            shorter_address = address.rpartition(", ")[0] if "country" in row.fields else address
            if store and store.address in (address, shorter_address, None) and (position := get_store_position(store)):
                geocoded.positions[row.code] = position
            elif outage_message:
                geocoded.failures[row.code] = outage_message
            else:
                try:
                    geocoded.positions[row.code] = geocode_address(site, address)
                except AddressNotFoundError as error:
                    geocoded.failures[row.code] = str(error)
                except NotReadyError as error:
                    outage_message = str(error)
                    geocoded.failures[row.code] = outage_message
            advance(1)
    return geocoded
