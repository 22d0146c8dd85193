"""Creating, reading, updating and closing a retailer's stores."""

import itertools
from collections.abc import Container
from typing import Annotated, Self

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from indexer.errors import ConflictError
from indexer.feeds.fields.hours import MAX_HOURS_LENGTH, parse_hours
from indexer.feeds.formats.stores import parse_store_fields
from indexer.geocoding import AddressNotFoundError, geocode_address
from indexer.imports.product_stock import assign_pending_offers
from indexer.imports.stores import apply_store_fields, build_position_fields
from indexer.schemas import RequestSchema, RequiredText, SingleLineText, WebLink
from search.catalogue.database import CacheScope, Database
from search.catalogue.tables import Retailer, Store
from search.errors import NotFoundError
from search.geo.opening_hours import OpenStatus, get_opening_state
from search.geo.store_locale import get_store_country, get_store_time_zone
from search.geo.weekly_table import build_weekly_table
from search.response_schema import ResponseSchema
from search.site import Site

POSITION_HINT = "Put a pin on the map, use your own position, or enter a latitude and longitude."


class StoreRequest(RequestSchema):
    name: RequiredText
    address: SingleLineText = Field("", description="Geocoded if there is no position and the site has a geocoder.")
    country: SingleLineText = Field("", description="A code or a name. A position outside it is refused.")
    latitude: float | SingleLineText = ""
    longitude: float | SingleLineText = ""
    unit: SingleLineText = Field("", description="The floor or unit in a mall.")
    phone: SingleLineText = ""
    website: WebLink = ""
    hours: str = Field("", max_length=MAX_HOURS_LENGTH, examples=["Mon-Fri 10:00-18:00; Sat 10:00-16:00"])
    time_zone: SingleLineText = Field("", description="An IANA name. If empty, it is derived from the position.")

    def to_cells(self) -> dict[str, str]:
        """Return the fields except `hours` as a row of a stores feed, so that both are parsed by the same rules."""
        return {
            "name": self.name,
            "address": self.address,
            "country": self.country,
            "latitude": str(self.latitude),
            "longitude": str(self.longitude),
            "unit": self.unit,
            "phone": self.phone,
            "website": self.website,
            "time_zone": self.time_zone,
        }


class CreateStoreRequest(StoreRequest):
    store_code: SingleLineText = Field("", description="The store's id in stock files. If empty, a number is assigned.")


class StoreResponse(ResponseSchema):
    store_code: str
    name: str
    address: str | None
    country: str | None = Field(description="An ISO 3166-1 alpha-2 code.")
    latitude: float | None
    longitude: float | None
    unit: str | None
    phone: str | None
    website: str | None
    hours: str | None = Field(description="In OpenStreetMap's `opening_hours` syntax.")
    weekly_hours: dict[str, list[str]] | None = Field(
        description="The spans of each weekday, `monday` to `sunday`, as `hours` is understood. Null without hours.",
        examples=[{"monday": ["09:00-13:00", "15:00-19:00"], "sunday": []}],
    )
    hours_exceptions: list[str] = Field(description="The rules for dates and holidays, as text.")
    time_zone: str | None
    open_status: Annotated[OpenStatus, Field(alias="now")]
    closed: bool = Field(description="Permanently closed, and hidden from shoppers.")

    @classmethod
    def from_store(cls, store: Store) -> Self:
        weekly_table = build_weekly_table(store.hours)
        return cls(
            store_code=store.code,
            name=store.name,
            address=store.address,
            country=get_store_country(store),
            latitude=store.latitude,
            longitude=store.longitude,
            unit=store.unit,
            phone=store.phone,
            website=store.website,
            hours=store.hours,
            weekly_hours=weekly_table.spans_by_weekday if weekly_table else None,
            hours_exceptions=weekly_table.exceptions if weekly_table else [],
            time_zone=get_store_time_zone(store),
            open_status=get_opening_state(store).status,
            closed=store.withdrawn,
        )


def list_stores(database: Database, retailer: Retailer) -> list[StoreResponse]:
    """Return the retailer's stores by name, the closed ones last."""
    statement = select(Store).filter_by(retailer_id=retailer.id).order_by(Store.withdrawn, Store.name, Store.code)
    with database.read_transaction() as session:
        return [StoreResponse.from_store(store) for store in session.scalars(statement)]


def get_store(database: Database, retailer: Retailer, store_code: str) -> StoreResponse:
    with database.read_transaction() as session:
        return StoreResponse.from_store(get_store_row(session, retailer, store_code))


def create_store(site: Site, retailer: Retailer, request: CreateStoreRequest) -> StoreResponse:
    fields = _resolve_store_fields(site, request)
    with site.database.write_transaction(invalidates=CacheScope.for_retailer(retailer.id)) as session:
        existing_codes = set(session.scalars(select(Store.code).filter_by(retailer_id=retailer.id)))
        store_code = request.store_code or _generate_store_code(existing_codes)
        if store_code in existing_codes:
            raise ConflictError(f"You already have a store with the code {store_code}.")
        store = Store(retailer_id=retailer.id, code=store_code)
        session.add(store)
        apply_store_fields(store, fields)
        assign_pending_offers(session, retailer.id)
    return StoreResponse.from_store(store)


def update_store(site: Site, retailer: Retailer, store_code: str, request: StoreRequest) -> StoreResponse:
    get_store(site.database, retailer, store_code)  # Reject an unknown code before calling the geocoder.
    fields = _resolve_store_fields(site, request)
    with site.database.write_transaction(invalidates=CacheScope.for_retailer(retailer.id)) as session:
        store = get_store_row(session, retailer, store_code)
        apply_store_fields(store, fields)
    return StoreResponse.from_store(store)


def set_store_closed(database: Database, retailer: Retailer, store_code: str, *, closed: bool) -> StoreResponse:
    """Close or reopen a store. A closed store keeps its inventory, in case it reopens."""
    with database.write_transaction(invalidates=CacheScope.for_retailer(retailer.id)) as session:
        store = get_store_row(session, retailer, store_code)
        store.withdrawn = closed
        assign_pending_offers(session, retailer.id)
    return StoreResponse.from_store(store)


def get_store_row(session: Session, retailer: Retailer, store_code: str) -> Store:
    """Return the retailer's store with this code, even a closed one, or raise `NotFoundError`."""
    store = session.scalar(select(Store).filter_by(retailer_id=retailer.id, code=store_code))
    if store is None:
        raise NotFoundError(f"You have no store with the code {store_code!r}.")
    return store


def load_active_store_ids(session: Session, retailer: Retailer) -> list[int]:
    return list(session.scalars(select(Store.id).filter_by(retailer_id=retailer.id, withdrawn=False)))


def _generate_store_code(existing_codes: Container[str]) -> str:
    """Return the smallest positive integer that is not in `existing_codes`."""
    return next(code for code in map(str, itertools.count(1)) if code not in existing_codes)


def _resolve_store_fields(site: Site, request: StoreRequest) -> dict[str, object]:
    """Parse `request` into column values of `Store`, geocoding the address if it has no position."""
    fields = {"time_zone": None, "country": None, **parse_store_fields(request.to_cells())}
    fields["hours"] = parse_hours(request.hours)
    if fields["latitude"] is not None:
        return fields
    if not request.address:
        raise AddressNotFoundError(f"The store has no position or address. {POSITION_HINT}")
    try:
        position = geocode_address(site, str(fields["address"]))
    except AddressNotFoundError as error:
        raise AddressNotFoundError(f"{error} {POSITION_HINT}") from error
    return fields | build_position_fields(position, fields["country"])
