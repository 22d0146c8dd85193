"""Imports a retailer's inventory (a stock feed), one store at a time. It reads and writes no images."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from indexer.console import format_count
from indexer.feeds.errors import FeedError
from indexer.feeds.types import Feed, RowIssue, StockRow
from indexer.imports.full_stock_list import FullListWriter
from indexer.imports.offer_writer import OfferFields, StoreOfferWriter
from indexer.imports.options import ImportOptions
from indexer.imports.summary import ImportSummary
from indexer.imports.transaction import import_transaction, suggest_similar_retailer
from indexer.progress import track_progress
from search.catalogue.availability import load_shown_product_ids
from search.catalogue.database import Database
from search.catalogue.queries import count_products
from search.catalogue.tables import Retailer, Store, Variant


def import_inventory(database: Database, feed: Feed[StockRow], options: ImportOptions) -> ImportSummary:
    with import_transaction(database, feed, options, "Stock") as (session, retailer, summary):
        variant_ids = _load_variant_ids(session, retailer.id)
        stores = session.scalars(select(Store).filter_by(retailer_id=retailer.id).order_by(Store.code)).all()
        if not variant_ids or not stores:
            missing_kind = "stores" if variant_ids else "products"
            message = f"{retailer.name} has no {missing_kind} yet. Import those first, and stock last."
            # Other retailers' names are only for the operator.
            suggestion = "" if options.is_untrusted else suggest_similar_retailer(session, retailer)
            raise FeedError(f"{message} {suggestion}".strip())
        offers_by_store = _group_offers_by_store(feed, variant_ids, {store.code: store.id for store in stores}, summary)
        named_stores = [store for store in stores if store.id in offers_by_store]
        # A list that was imported before has had its effect, and says nothing about what came since.
        is_full_list = options.full and not options.stock_stated_at
        full_list = FullListWriter(session, retailer.id, summary) if is_full_list and named_stores else None
        rejected_ids = _find_rejected_ids(feed, variant_ids) if full_list and feed.rejected else {}

        with track_progress("Writing stock", len(named_stores)) as advance:
            for store in named_stores:
                offers = offers_by_store.pop(store.id)
                if full_list:
                    full_list.write_store(store, offers, rejected_ids.get(store.code, set()).difference(offers))
                else:
                    summary.counts += StoreOfferWriter(session, store.id, offers).write_offers(options.stock_stated_at)
                advance(1)
        if full_list:
            full_list.finish()

        if named_stores:
            _note_hidden_products(session, retailer, summary)
        else:
            reason = "Its stock is skipped, since it is mapped to no store."
            summary.notes += [RowIssue(location, reason) for location in feed.skipped_locations]
        if is_full_list:
            reason = "The list has no usable row for this store, so its stock stays as it was."
            untouched_stores = [store for store in stores if not store.withdrawn and store not in named_stores]
            summary.notes += [RowIssue(f"{store.name} ({store.code})", reason) for store in untouched_stores]
    return summary


def _load_variant_ids(session: Session, retailer_id: int) -> dict[str, int]:
    """Return variant ids by every identifier that a stock row may use.

    In order of precedence: a listed variant's external id, a SKU unique among listed variants, and a withdrawn
    variant's external id.
    """
    statement = select(Variant.external_id, Variant.sku, Variant.id, Variant.withdrawn).filter_by(
        retailer_id=retailer_id
    )
    rows = session.connection().execute(statement).all()
    # Unpacking a row is much faster than attribute access.
    sku_counts = Counter(sku for _, sku, _, withdrawn in rows if not withdrawn)
    withdrawn_ids = {external_id: variant_id for external_id, _, variant_id, withdrawn in rows if withdrawn}
    sku_ids = {
        sku: variant_id for _, sku, variant_id, withdrawn in rows if sku and not withdrawn and sku_counts[sku] == 1
    }
    listed_ids = {external_id: variant_id for external_id, _, variant_id, withdrawn in rows if not withdrawn}
    return withdrawn_ids | sku_ids | listed_ids


def _group_offers_by_store(
    feed: Feed[StockRow], variant_ids: Mapping[str, int], store_ids: Mapping[str, int], summary: ImportSummary
) -> dict[int, dict[int, OfferFields]]:
    """Return the feed's offers by store id and variant id. Add the rows that don't resolve to `summary.rejected`."""
    offers_by_store: dict[int, dict[int, OfferFields]] = defaultdict(dict)
    for location, (external_id, store_code, fields, sku) in feed.records:
        variant_id = variant_ids.get(external_id) or variant_ids.get(sku)
        store_id = store_ids.get(store_code)
        if variant_id is None:
            reason = f"No item has the id {external_id!r}. Use the exact id or SKU from the products file."
        elif store_id is None:
            reason = f"No store has the code {store_code!r}. Use the exact code from the stores file."
        elif offers_by_store[store_id].setdefault(variant_id, fields) is not fields:
            reason = "An earlier row names the same item and store by another id, and was kept."
        else:
            if summary.needs_examples:
                availability = str(fields["availability"]).replace("_", " ")
                summary.add_example(external_id, store_code, availability, fields["quantity"])
            continue
        summary.rejected.append(RowIssue(location, reason))
    return offers_by_store


def _find_rejected_ids(feed: Feed[StockRow], variant_ids: Mapping[str, int]) -> dict[str, set[int]]:
    """Return the ids of the variants whose row could not be parsed, by store code."""
    parsed_keys = {(row.external_id, row.store_code) for _, row in feed.records}
    ids_by_store = defaultdict(set)
    for external_id, store_code in feed.keys - parsed_keys:
        if external_id in variant_ids:
            ids_by_store[store_code].add(variant_ids[external_id])
    return ids_by_store


def _note_hidden_products(session: Session, retailer: Retailer, summary: ImportSummary) -> None:
    if hidden_count := count_products(session, retailer.id) - len(load_shown_product_ids(session, retailer.id)):
        reason = f"{format_count(hidden_count, 'product')} hidden from search, since no store has stock."
        summary.notes.append(RowIssue(retailer.name, reason))
