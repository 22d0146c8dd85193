"""Reads a test site's stock as its retailer's pages and its shoppers' searches each see it."""

from datetime import UTC, datetime, timedelta

import numpy as np
from sqlalchemy import select, update

from search.catalogue.availability import AVAILABILITY_ORDER
from search.catalogue.tables import Offer, Store, Variant, get_utc_now
from search.inventory.cache import InventoryCache
from search.inventory.offer_filter import OfferFilter
from search.inventory.offers import OfferTable
from search.inventory.outlets import OutletTable
from search.query.parameters import SearchQuery
from tests.support.jobs import execute_statement
from webapp.services.products import ProductListQuery, list_products
from webapp.services.retailers import get_retailer_by_name
from webapp.services.stores import list_stores

IN_STOCK, LIMITED, ON_DISPLAY, UNKNOWN, OUT_OF_STOCK = AVAILABILITY_ORDER
MAX_STOCK_AGE = timedelta(days=7)


def load_portal_stock(site, retailer_name="Acme"):
    """Return the availability in the product list by (variant id, store code), omitting what is out of stock."""
    retailer = get_retailer_by_name(site.database, retailer_name)
    return {
        (variant.external_id, store.store_code): variant.availability
        for store in list_stores(site.database, retailer)
        if not store.closed
        for product in list_products(site.database, retailer, ProductListQuery(store_code=store.store_code)).products
        for variant in product.variants
        if variant.availability != OUT_OF_STOCK
    }


def load_shopper_stock(site):
    """Return the same from the shoppers' inventory. It is exact if each variant has a colourway of its own."""
    with site.database.read_transaction() as session:
        inventory = InventoryCache(site.paths.inventory_cache_file).refresh(session)
        offer_filter = OfferFilter(
            OfferTable(inventory, OutletTable(session), MAX_STOCK_AGE), SearchQuery(), datetime.now(UTC)
        )
        external_ids = dict(session.execute(select(Variant.id, Variant.external_id)).all())
        store_codes = dict(session.execute(select(Store.id, Store.code)).all())
        colourway_ids = np.unique(session.scalars(select(Variant.colourway_id)).all())
    batch = offer_filter.find_matching_offers(colourway_ids)
    return {
        (external_ids[variant_id], store_codes[store_id]): offer.availability
        for offers in offer_filter.collect_offers(batch, max_stores=len(store_codes)).values()
        for store_id, offer in offers.store_offers.items()
        for variant_id in offer.variant_ids
    }


def expire_stock(site):
    """Make every offer stale."""
    execute_statement(site.database, update(Offer).values(confirmed_at=get_utc_now() - 2 * MAX_STOCK_AGE))
