"""The vectorized availability rule, from database rows to resolved offers, compared with the scalar reference."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import product
from random import Random

import numpy as np
import pytest

from search.catalogue.availability import (
    AVAILABILITY_ORDER,
    IN_STOCK_AVAILABILITIES,
    ReportedOffer,
    resolve_availability,
    select_best_availability,
)
from search.catalogue.database import CacheScope
from search.catalogue.tables import Availability, Colourway, Offer, Product, Retailer, Store, Variant
from search.inventory.cache import InventoryCache
from search.inventory.offer_filter import OfferFilter
from search.inventory.offers import OfferTable
from search.inventory.outlets import OutletTable
from search.query.parameters import SearchQuery
from tests.support.image_host import create_tiny_image
from tests.support.site import ORIGIN

NOW = datetime(2030, 1, 15, 12, tzinfo=UTC)
MAX_STOCK_AGE = timedelta(days=7)
STALE_BEFORE = (NOW - MAX_STOCK_AGE).replace(tzinfo=None)
# On both sides of the cutoff. The fraction shows whether a database rounds a time up instead of truncating it.
CONFIRMATION_TIMES = [STALE_BEFORE + timedelta(seconds=seconds) for seconds in (-86_400, -1, -0.25, 0, 1, 86_400)]
RETAILER_COUNT = 40

pytestmark = pytest.mark.usefixtures("database_url")


def insert_row(session, row):
    session.add(row)
    session.flush()
    return row


def insert_random_retailer(session, rng, name):
    """Insert a retailer, and return its reference availability by colourway id, variant id and store id."""
    retailer = insert_row(session, Retailer(name=name, approved=True))
    stores = [
        insert_row(
            session,
            Store(
                retailer_id=retailer.id,
                code=code,
                name=code,
                latitude=ORIGIN.latitude + rng.uniform(0, 0.1),
                longitude=ORIGIN.longitude,
                last_full_list=rng.choice([0, 0, 1, 2, 3]),
                withdrawn=rng.random() < 0.2,
            ),
        )
        for code in "abcdef"[: rng.randint(0, 6)]
    ]
    product_row = insert_row(session, Product(retailer_id=retailer.id, external_id="dress"))
    colourways = [insert_row(session, Colourway(product_id=product_row.id, name=colour)) for colour in ("red", "blue")]
    variants = [
        insert_row(
            session,
            Variant(
                retailer_id=retailer.id,
                colourway_id=rng.choice(colourways).id,
                external_id=str(number),
                title="Dress",
                first_full_list=rng.choice([None, None, 0, 1, 2, 3]),
                sold_out=rng.random() < 0.3,
                withdrawn=rng.random() < 0.2,
            ),
        )
        for number in range(rng.randint(0, 8))
    ]

    reported_offers = {}
    for variant, store in product(variants, stores):
        if rng.random() < 0.4:
            offer = ReportedOffer(rng.choice(AVAILABILITY_ORDER), rng.choice(CONFIRMATION_TIMES))
            reported_offers[variant.id, store.id] = offer
            session.add(
                Offer(
                    variant_id=variant.id,
                    store_id=store.id,
                    availability=offer.availability,
                    confirmed_at=offer.confirmed_at,
                )
            )
    return {
        (variant.colourway_id, variant.id, store.id): resolve_availability(
            reported_offers.get((variant.id, store.id)),
            sold_out=variant.sold_out,
            first_full_list=variant.first_full_list,
            last_full_list=store.last_full_list,
            stale_before=STALE_BEFORE,
        )
        for variant, store in product(variants, stores)
        if not variant.withdrawn and not store.withdrawn
    }


def load_inventory(site):
    with site.database.read_transaction() as session:
        inventory = InventoryCache(site.paths.inventory_cache_file).refresh(session)
        return inventory, OfferTable(inventory, OutletTable(session), MAX_STOCK_AGE)


def check_offers(offer_filter, reference, accepted_availabilities):
    """Assert that each variant's nearest store, and each colourway's offer at each store, follow from `reference`."""
    store_distances_km = offer_filter.outlet_distances_km
    availabilities_by_pair = defaultdict(dict)
    expected_distances_km = defaultdict(lambda: np.inf)
    for (colourway_id, variant_id, store_id), availability in reference.items():
        if availability in accepted_availabilities and store_distances_km[store_id] < np.inf:
            availabilities_by_pair[colourway_id, store_id][variant_id] = availability
            expected_distances_km[variant_id] = min(expected_distances_km[variant_id], store_distances_km[store_id])

    colourway_ids = sorted({colourway_id for colourway_id, _, _ in reference})
    batch = offer_filter.find_matching_offers(np.array(colourway_ids))
    distances_km = defaultdict(lambda: np.inf)
    for variant_id, distance_km in zip(batch.records["variant_id"].tolist(), batch.distances_km, strict=True):
        distances_km[variant_id] = min(distances_km[variant_id], distance_km)
    assert distances_km == expected_distances_km

    expected_offers = {}
    for pair, availabilities in availabilities_by_pair.items():
        best = select_best_availability(availabilities.values())
        shown = {best, *IN_STOCK_AVAILABILITIES}
        expected_offers[pair] = best, [variant_id for variant_id, value in availabilities.items() if value in shown]
    assert {
        (colourway_ids[index], store_id): (offer.availability, offer.variant_ids)
        for index, offers in offer_filter.collect_offers(batch, max_stores=10).items()
        for store_id, offer in offers.store_offers.items()
    } == expected_offers


@pytest.mark.parametrize("seed", range(3))
def test_vectorized_availability_equals_scalar_reference(harness, seed):
    rng = Random(seed)
    reference = {}
    with harness.site.database.write_transaction(invalidates=CacheScope.ALL) as session:
        for number in range(RETAILER_COUNT):
            reference |= insert_random_retailer(session, rng, f"Retailer {number}")
    assert set(reference.values()) == set(Availability)

    _, offer_table = load_inventory(harness.site)
    for location in ({}, {"position": ORIGIN}, {"position": ORIGIN, "radius_km": 4}):
        check_offers(OfferFilter(offer_table, SearchQuery(**location), NOW), reference, AVAILABILITY_ORDER[:-1])
        in_stock_filter = OfferFilter(offer_table, SearchQuery(**location, in_stock=True), NOW)
        check_offers(in_stock_filter, reference, IN_STOCK_AVAILABILITIES)


def test_sparse_updates_add_no_record_per_variant_and_store(harness):
    count = 30
    harness.import_stores(**{f"s{number}": number for number in range(count)})
    harness.import_products(*({"id": number, "image": create_tiny_image(0)} for number in range(count)))
    harness.import_stock(*((number, f"s{number}", 0) for number in range(count)))
    tables = load_inventory(harness.site)[0].tables
    assert len(tables.offers) == len(tables.restrictions) == len(tables.excluded_store_ids) == count
