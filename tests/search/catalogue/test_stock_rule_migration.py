from datetime import timedelta
from itertools import product

import pytest
from sqlalchemy import MetaData, insert, select

from search.catalogue.database import migration_transaction, upgrade_schema
from search.catalogue.tables import Offer, Variant, get_utc_now
from tests.support.stock import IN_STOCK, OUT_OF_STOCK, UNKNOWN, load_shopper_stock

OFFER_OPTIONS = [None, (IN_STOCK, 0), (IN_STOCK, 30), (UNKNOWN, 0), (OUT_OF_STOCK, 0)]
"""An availability and its age in days."""


def resolve_before_upgrade(offer, *, has_offers, sold_out, reports_stock):
    if sold_out and not reports_stock:
        return OUT_OF_STOCK
    if offer is None:
        return OUT_OF_STOCK if reports_stock or has_offers else UNKNOWN
    availability, age_days = offer
    return UNKNOWN if age_days else availability


def insert_all_combinations(connection):
    """Insert a retailer of each kind with two stores, and return what shoppers see by (variant id, store code)."""
    rows = {name: [] for name in ("retailer", "store", "product", "colourway", "variant", "offer")}
    store_ids_by_retailer = {1: (1, 2), 2: (3, 4)}
    for retailer_id, store_ids in store_ids_by_retailer.items():
        fields = {"approved": True, "reports_stock": retailer_id == 1}
        rows["retailer"].append({"id": retailer_id, "name": str(retailer_id), **fields})
        for store_id in store_ids:
            fields = {"code": str(store_id), "name": "Store", "withdrawn": False}
            rows["store"].append({"id": store_id, "retailer_id": retailer_id, **fields})

    stock = {}
    combinations = product(store_ids_by_retailer, (False, True), OFFER_OPTIONS, OFFER_OPTIONS)
    for row_id, (retailer_id, sold_out, *offers) in enumerate(combinations, 1):
        keys = {"id": row_id, "retailer_id": retailer_id, "external_id": str(row_id)}
        rows["product"].append({**keys, "region": 0})
        rows["colourway"].append({"id": row_id, "product_id": row_id, "name": ""})
        fields = {"title": "Tee", "sold_out": sold_out, "withdrawn": False, "price": row_id % 2 * 5000, "sale_price": 0}
        rows["variant"].append({**keys, "colourway_id": row_id, **fields})
        for store_id, offer in zip(store_ids_by_retailer[retailer_id], offers, strict=True):
            stock[str(row_id), str(store_id)] = resolve_before_upgrade(
                offer, has_offers=any(offers), sold_out=sold_out, reports_stock=retailer_id == 1
            )
            if offer:
                fields = {"availability": offer[0].name, "confirmed_at": get_utc_now() - timedelta(days=offer[1])}
                rows["offer"].append({"variant_id": row_id, "store_id": store_id, "price": 0, **fields})

    metadata = MetaData()
    metadata.reflect(connection, only=list(rows))
    for table_name, table_rows in rows.items():
        connection.execute(insert(metadata.tables[table_name]), table_rows)
    return {pair: availability for pair, availability in stock.items() if availability != OUT_OF_STOCK}


@pytest.mark.usefixtures("database_url")
def test_upgrade_keeps_what_shoppers_see_and_clears_prices_of_zero(harness):
    with migration_transaction(harness.site.paths, harness.site.settings.database_url) as connection:
        upgrade_schema(connection, "0005")
        expected = insert_all_combinations(connection)
    assert load_shopper_stock(harness.site) == expected
    with harness.site.database.read_transaction() as session:
        assert set(session.execute(select(Variant.price, Variant.sale_price))) == {(None, None), (5, None)}
        assert set(session.scalars(select(Offer.price))) == {None}
