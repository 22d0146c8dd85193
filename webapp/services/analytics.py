"""Per-store event counts (results shown, opened and navigated to), and the dashboard that reports them."""

import threading
from collections import Counter
from datetime import date, timedelta
from typing import Annotated, Literal, NamedTuple

from filelock import FileLock
from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from indexer.schemas import UtcDatetime
from search.catalogue.availability import IS_REPORTED_OFFER, build_stale_offer_condition, get_stale_cutoff
from search.catalogue.database import CacheScope, Database
from search.catalogue.portal_tables import StoreEventCount
from search.catalogue.queries import count_products
from search.catalogue.tables import Offer, Retailer, Store, Variant, get_utc_now
from search.response_schema import ResponseSchema
from search.site import Site

DASHBOARD_PERIOD_DAYS = 30

StoreEvent = Literal["shown", "opened", "navigated"]


class _EventKey(NamedTuple):
    retailer_name: str
    store_code: str
    day: date
    event: StoreEvent


class EventCounter:
    """A thread-safe write-behind buffer of event counts, so that no shopper's request waits for a database write."""

    def __init__(self, site: Site) -> None:
        self._site = site  # Not its database, which is opened on first use and may be unavailable at start-up.
        self._pending_counts: Counter[_EventKey] = Counter()
        self._buffer_lock = threading.Lock()
        self._flush_lock = FileLock(site.paths.event_counts_lock)  # Else two servers could insert the same row.

    def record_event(self, event: StoreEvent, retailer_name: str, store_code: str) -> None:
        """Count one event. `retailer_name` and `store_code` must be exactly as in a search response."""
        key = _EventKey(retailer_name, store_code, get_utc_now().date(), event)
        with self._buffer_lock:
            self._pending_counts[key] += 1

    def flush_counts(self) -> None:
        """Add the buffered counts to the database. If that fails, they all stay buffered for the next flush."""
        with self._flush_lock:
            with self._buffer_lock:
                counts = self._pending_counts.copy()
            if not counts:
                return
            with self._site.database.write_transaction(invalidates=CacheScope.NONE) as session:
                _add_event_counts(session, counts)
            with self._buffer_lock:
                self._pending_counts -= counts


class StoreStatistics(ResponseSchema):
    store_code: str
    name: str
    has_position: bool
    shown_count: Annotated[
        int, Field(alias="shown", description="How often one of its products was a result, with this store nearest.")
    ]
    opened_count: Annotated[int, Field(alias="opened")]
    navigated_count: Annotated[int, Field(alias="navigated")]
    stale_offer_count: Annotated[
        int, Field(alias="stale", description='Items shown as "ask the shop", because their confirmation has expired.')
    ]
    confirmed_at: UtcDatetime | None = Field(description="When any of its stock was last confirmed.")


class DashboardResponse(ResponseSchema):
    period_days: Annotated[int, Field(alias="days", description="The number of days that the counts cover.")]
    product_count: Annotated[int, Field(alias="products")]
    stores: list[StoreStatistics]


def get_dashboard(database: Database, retailer: Retailer) -> DashboardResponse:
    """Return the recent event counts and the inventory freshness of each of the retailer's open stores."""
    with database.read_transaction() as session:
        event_counts = _sum_recent_events(session, retailer)
        stale_offer_count = func.count().filter(build_stale_offer_condition(get_stale_cutoff(session)))
        last_confirmed_at = func.max(Offer.confirmed_at).filter(IS_REPORTED_OFFER)
        freshness_query = (
            select(Store, stale_offer_count, last_confirmed_at)
            .outerjoin_from(Store, Offer)
            .outerjoin(Variant, Offer.variant_id == Variant.id)
            .where(Store.retailer_id == retailer.id, ~Store.withdrawn)
            .group_by(Store.id)
        )
        stores = [
            StoreStatistics(
                store_code=store.code,
                name=store.name,
                has_position=store.latitude is not None,
                shown_count=event_counts[store.id, "shown"],
                opened_count=event_counts[store.id, "opened"],
                navigated_count=event_counts[store.id, "navigated"],
                stale_offer_count=stale_count,
                confirmed_at=confirmed_at,
            )
            for store, stale_count, confirmed_at in session.execute(freshness_query)
        ]
        product_count = count_products(session, retailer.id)
    stores.sort(key=lambda store: (store.name, store.store_code))
    return DashboardResponse(period_days=DASHBOARD_PERIOD_DAYS, product_count=product_count, stores=stores)


def _add_event_counts(session: Session, counts: Counter[_EventKey]) -> None:
    """Upsert `counts`, dropping those of unknown stores."""
    stores = session.execute(select(Retailer, Store.code, Store.id).join_from(Store, Retailer))
    store_ids = {
        (retailer_name, store_code): store_id
        for retailer, store_code, store_id in stores
        for retailer_name in (retailer.name, *retailer.former_names)
    }
    for key, event_count in counts.items():
        store_id = store_ids.get((key.retailer_name, key.store_code))
        if store_id is None:
            continue
        if row := session.get(StoreEventCount, (store_id, key.day, key.event), with_for_update=True):
            row.event_count += event_count
        else:
            session.add(StoreEventCount(store_id=store_id, day=key.day, event=key.event, event_count=event_count))


def _sum_recent_events(session: Session, retailer: Retailer) -> Counter[tuple[int, str]]:
    """Return the event counts of the dashboard's period, by store id and event."""
    cutoff_day = get_utc_now().date() - timedelta(days=DASHBOARD_PERIOD_DAYS)
    statement = (
        select(StoreEventCount.store_id, StoreEventCount.event, func.sum(StoreEventCount.event_count))
        .join(Store)
        .where(Store.retailer_id == retailer.id, ~Store.withdrawn, StoreEventCount.day > cutoff_day)
        .group_by(StoreEventCount.store_id, StoreEventCount.event)
    )
    return Counter({(store_id, event): event_count for store_id, event, event_count in session.execute(statement)})
