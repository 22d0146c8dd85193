"""Turns the stock that a products file states into offers at one of the retailer's stores."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from indexer.feeds.questions import Question
from indexer.feeds.types import Feed, ProductRow, RowIssue
from indexer.imports.bulk import BulkWriter
from indexer.imports.full_stock_list import NEVER_CONFIRMED_AT
from indexer.imports.offer_writer import OfferFields, StoreOfferWriter
from indexer.imports.options import ImportOptions
from indexer.imports.summary import ImportSummary
from search.catalogue.availability import IS_AVAILABLE_OFFER
from search.catalogue.tables import Availability, Offer, PendingOffer, Retailer, Store, Variant, get_utc_now

MAX_QUESTION_SAMPLES = 3

ONLY_STORE = ""
"""The `PendingOffer.store_code` of stock that belongs to the retailer's only store."""


def write_product_stock(
    session: Session, retailer: Retailer, feed: Feed[ProductRow], options: ImportOptions, summary: ImportSummary
) -> set[str]:
    """Write the stock of the rows, whose variants must be stored. Return the external ids whose offer changed."""
    stock_by_store: dict[str, dict[str, OfferFields]] = defaultdict(dict)
    for _, row in feed.records:
        if row.stock:
            stock_by_store[ONLY_STORE][row.external_id] = row.stock
        for store_code, fields in row.stock_by_store.items():
            stock_by_store[store_code][row.external_id] = fields
    if not stock_by_store:
        return set()

    stores = session.scalars(select(Store).filter_by(retailer_id=retailer.id)).all()
    open_codes = [store.code for store in stores if not store.withdrawn]
    if stock := stock_by_store.pop(ONLY_STORE, None):
        shelf_code = retailer.shelf_store_code if options.shelf_store_code is None else options.shelf_store_code
        selected_code = _select_store(feed, stock, open_codes, shelf_code, summary)
        if selected_code is not None:
            stock_by_store[selected_code] = stock | stock_by_store[selected_code]

    statement = select(Variant.external_id, Variant.id).filter_by(retailer_id=retailer.id)
    variant_ids = dict(session.connection().execute(statement).all()) if stock_by_store else {}
    store_ids = {store.code: store.id for store in stores}
    changed_ids: set[str] = set()
    for store_code, stock in stock_by_store.items():
        offers = {variant_ids[external_id]: fields for external_id, fields in stock.items()}
        if store_code in store_ids:
            writer = StoreOfferWriter(session, store_ids[store_code], offers)
            writer.write_offers(options.stock_stated_at)
            unchanged_ids = set(writer.unchanged_ids)
            if feed.is_web_shop:
                unchanged_ids |= _delete_redundant_offers(session, store_ids[store_code])
            changed_ids.update(external_id for external_id in stock if variant_ids[external_id] not in unchanged_ids)
        else:
            _write_pending_offers(session, retailer.id, store_code, offers, options.stock_stated_at or get_utc_now())
            summary.notes.append(RowIssue(feed.source, _describe_pending_stock(store_code)))
    return changed_ids


def set_shelf_store(session: Session, retailer: Retailer, store_code: str | None) -> None:
    """Save the answer, and expire the stock at the former shelf store, which no products file will update again.

    The transaction must invalidate the retailer's inventory.
    """
    if retailer.shelf_store_code and retailer.shelf_store_code != store_code:
        former_store_ids = select(Store.id).filter_by(retailer_id=retailer.id, code=retailer.shelf_store_code)
        is_from_feed = exists().where(Variant.id == Offer.variant_id, ~Variant.is_manual)
        statement = update(Offer).where(Offer.store_id.in_(former_store_ids), IS_AVAILABLE_OFFER, is_from_feed)
        session.connection().execute(
            statement.values(availability=Availability.UNKNOWN, quantity=None, confirmed_at=NEVER_CONFIRMED_AT)
        )
    retailer.shelf_store_code = store_code


def assign_pending_offers(session: Session, retailer_id: int) -> None:
    """Turn the stock that was imported before its store into offers. Call it after adding stores."""
    statement = select(Store.code, Store.id).filter_by(retailer_id=retailer_id, withdrawn=False)
    store_ids = dict(session.execute(statement).all())
    if not store_ids:
        return
    only_store_id = next(iter(store_ids.values())) if len(store_ids) == 1 else None
    is_due = PendingOffer.store_code.in_([ONLY_STORE, *store_ids])
    batches: dict[tuple[int, datetime], dict[int, OfferFields]] = defaultdict(dict)
    pending_rows = (
        select(PendingOffer, Variant.sold_out).join(Variant).where(Variant.retailer_id == retailer_id, is_due)
    )
    for pending, sold_out in session.execute(pending_rows).all():
        # The variant may have been marked as sold out since.
        if not sold_out and (store_id := store_ids.get(pending.store_code, only_store_id)):
            fields = {"availability": pending.availability, "quantity": pending.quantity}
            batches[store_id, pending.confirmed_at][pending.variant_id] = fields
        session.delete(pending)
    for (store_id, confirmed_at), offers in batches.items():
        StoreOfferWriter(session, store_id, offers).write_offers(stated_at=confirmed_at)


def _select_store(
    feed: Feed[ProductRow],
    stock: Mapping[str, OfferFields],
    open_codes: Sequence[str],
    shelf_code: str | None,
    summary: ImportSummary,
) -> str | None:
    """Return the store code for `stock`, whose rows name none. If it has no store, say so in `summary`."""
    is_count = not feed.is_web_shop
    if is_count and len(open_codes) <= 1:
        return open_codes[0] if open_codes else ONLY_STORE
    if shelf_code in open_codes:
        return shelf_code

    available_ids = [key for key, fields in stock.items() if fields["availability"] != Availability.OUT_OF_STOCK]
    is_declined = shelf_code == ""
    if not available_ids or (is_declined and not is_count):
        return None
    if open_codes and not is_declined:
        samples = tuple(available_ids[:MAX_QUESTION_SAMPLES])
        summary.questions.append(Question("shelf_store", "quantity" if is_count else "", samples))
    if is_count:
        remedy = "Add a store_code column, or say which store's shelf it is."
    elif open_codes:
        remedy = "If it is one store's shelf, say which."
    else:
        remedy = "If it is one store's shelf, add that store and import the file again."
    summary.notes.append(RowIssue(feed.source, f"Its stock names no store, so it isn't shown as in stock. {remedy}"))
    return None


def _delete_redundant_offers(session: Session, store_id: int) -> set[int]:
    """Delete the store's offers that only repeat `Variant.sold_out`, and return their variant ids.

    They never go stale, so they would hide a variant after its stock is no longer tracked or no longer this store's.
    """
    statement = (
        delete(Offer)
        .filter_by(store_id=store_id, availability=Availability.OUT_OF_STOCK)
        .filter_by(previous_availability=None, price=None, sale_price=None)
        .where(exists().where(Variant.id == Offer.variant_id, Variant.sold_out))
    )
    return set(session.connection().scalars(statement.returning(Offer.variant_id)))


def _write_pending_offers(
    session: Session, retailer_id: int, store_code: str, offers: Mapping[int, OfferFields], confirmed_at: datetime
) -> None:
    statement = (
        select(PendingOffer.__table__)
        .join(Variant)
        .where(Variant.retailer_id == retailer_id, PendingOffer.store_code == store_code)
    )
    stored_rows = {row.variant_id: row for row in session.connection().execute(statement)}
    writer = BulkWriter(session, PendingOffer)
    for variant_id, fields in offers.items():
        key = {"variant_id": variant_id, "store_code": store_code}
        writer.upsert_row(stored_rows.get(variant_id), {**key, **fields, "confirmed_at": confirmed_at})
    writer.flush()


def _describe_pending_stock(store_code: str) -> str:
    if store_code == ONLY_STORE:
        return "Its quantities count once you add your store. If you add several at once, import the file again."
    return f"No store has the code {store_code!r}. Its stock counts once you add that store."
