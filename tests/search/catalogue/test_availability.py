from datetime import datetime, timedelta
from itertools import product

import pytest
from sqlalchemy import insert, select

from search.catalogue.availability import (
    AVAILABILITY_ORDER,
    OFFER_RANK,
    ReportedOffer,
    build_stale_offer_condition,
    get_stale_cutoff,
    load_shown_product_ids,
    load_variant_availability,
    resolve_availability,
    select_best_availability,
)
from search.catalogue.database import CacheScope
from search.catalogue.tables import Availability, Colourway, Offer, Product, Retailer, Store, Variant, get_utc_now

IN_STOCK, LIMITED, ON_DISPLAY, UNKNOWN, OUT_OF_STOCK = AVAILABILITY_ORDER
CUTOFF = datetime(2027, 1, 8)
STALE = CUTOFF - timedelta(seconds=1)

LAST_FULL_LIST_BY_STORE = {1: 2, 2: 1, 3: 0}
OPEN_STORE_IDS = (1, 2)
WITHDRAWN_STORE_ID = 3


@pytest.mark.parametrize(
    ("offer", "sold_out", "first_full_list", "last_full_list", "expected"),
    [
        (None, False, None, 0, UNKNOWN),
        (None, False, None, 3, UNKNOWN),
        (None, False, 3, 2, UNKNOWN),
        (None, False, 3, 3, OUT_OF_STOCK),
        (None, False, 0, 0, OUT_OF_STOCK),
        (None, True, None, 0, OUT_OF_STOCK),
        (ReportedOffer(LIMITED, CUTOFF), True, 1, 1, LIMITED),
        (ReportedOffer(UNKNOWN, CUTOFF), True, 1, 1, UNKNOWN),
        (ReportedOffer(IN_STOCK, STALE), False, 1, 1, UNKNOWN),
        (ReportedOffer(ON_DISPLAY, STALE), False, None, 0, UNKNOWN),
        (ReportedOffer(IN_STOCK, STALE), True, None, 0, OUT_OF_STOCK),
        (ReportedOffer(UNKNOWN, STALE), True, None, 0, OUT_OF_STOCK),
        (ReportedOffer(OUT_OF_STOCK, STALE), False, None, 0, OUT_OF_STOCK),
    ],
)
def test_resolve_availability(offer, sold_out, first_full_list, last_full_list, expected):
    availability = resolve_availability(
        offer, sold_out=sold_out, first_full_list=first_full_list, last_full_list=last_full_list, stale_before=CUTOFF
    )
    assert availability == expected


def test_availability_order_covers_every_member():
    assert list(AVAILABILITY_ORDER) == list(Availability)


def populate_all_combinations(session):
    """Add a product for each combination of `sold_out`, `first_full_list` and offers at three stores.

    A product, its colourway and its variant have the same id.
    """
    now = get_utc_now()
    timestamps = now, now - timedelta(days=30)
    offer_options = [None, *map(ReportedOffer._make, product((IN_STOCK, UNKNOWN, OUT_OF_STOCK), timestamps))]
    combinations = product((False, True), (None, 1, 2), offer_options, offer_options, offer_options[:2])
    session.add(Retailer(id=1, name="Acme", approved=True))
    session.flush()
    rows = {Store: [], Product: [], Colourway: [], Variant: [], Offer: []}
    for store_id, last_full_list in LAST_FULL_LIST_BY_STORE.items():
        fields = {"last_full_list": last_full_list, "withdrawn": store_id == WITHDRAWN_STORE_ID}
        rows[Store].append({"id": store_id, "retailer_id": 1, "code": str(store_id), "name": "Store", **fields})
    for row_id, (sold_out, first_full_list, *offers) in enumerate(combinations, 1):
        keys = {"id": row_id, "retailer_id": 1, "external_id": str(row_id)}
        rows[Product].append(keys)
        rows[Colourway].append({"id": row_id, "product_id": row_id, "name": ""})
        fields = {"sold_out": sold_out, "first_full_list": first_full_list}
        rows[Variant].append({**keys, "colourway_id": row_id, "title": "Dress", **fields})
        for store_id, offer in zip(LAST_FULL_LIST_BY_STORE, offers, strict=True):
            if offer:
                rows[Offer].append({"variant_id": row_id, "store_id": store_id, **offer._asdict()})
    for table, table_rows in rows.items():
        session.connection().execute(insert(table), table_rows)


def resolve_all(session, store_ids):
    """Return the best availability among `store_ids` by variant id, according to the reference implementation."""
    offers = {(offer.variant_id, offer.store_id): offer for offer in session.scalars(select(Offer))}
    return {
        variant.id: select_best_availability(
            resolve_availability(
                offers.get((variant.id, store_id)),
                sold_out=variant.sold_out,
                first_full_list=variant.first_full_list,
                last_full_list=LAST_FULL_LIST_BY_STORE[store_id],
                stale_before=get_stale_cutoff(session),
            )
            for store_id in store_ids
        )
        for variant in session.scalars(select(Variant))
    }


@pytest.mark.usefixtures("database_url")
def test_queries_and_sql_expressions_match_reference(harness):
    with harness.site.database.write_transaction(invalidates=CacheScope.ALL) as session:
        populate_all_combinations(session)
    with harness.site.database.read_transaction() as session:
        retailer = session.get_one(Retailer, 1)
        variants = session.scalars(select(Variant)).all()
        expected_by_store = {store_id: resolve_all(session, [store_id]) for store_id in OPEN_STORE_IDS}
        for store_id, expected in expected_by_store.items():
            assert load_variant_availability(session, retailer, variants, store_id) == expected
        best_availabilities = resolve_all(session, OPEN_STORE_IDS)
        assert load_variant_availability(session, retailer, variants) == best_availabilities
        shown_ids = {row_id for row_id, availability in best_availabilities.items() if availability != OUT_OF_STOCK}
        assert load_shown_product_ids(session, 1) == shown_ids

        is_stale = build_stale_offer_condition(get_stale_cutoff(session))
        statement = select(Offer, OFFER_RANK, is_stale).join_from(Offer, Variant)
        for offer, rank, has_expired in session.execute(statement.join(Store, Store.id == Offer.store_id)):
            if offer.store_id == WITHDRAWN_STORE_ID:
                assert AVAILABILITY_ORDER[rank] == OUT_OF_STOCK
                continue
            expected = expected_by_store[offer.store_id][offer.variant_id]
            assert AVAILABILITY_ORDER[rank] == offer.availability
            assert has_expired == (expected == UNKNOWN != offer.availability)
