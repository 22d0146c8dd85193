"""The detail view of one product: its colourways and images, and its availability at every store of its retailer."""

from datetime import UTC, datetime

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from search.catalogue.images import get_thumbnail_url
from search.catalogue.queries import get_public_colourways
from search.catalogue.tables import Availability, Colourway, Store, Variant
from search.geo.position import Position
from search.inventory.aggregation import ColourwayOffers, StoreOffer
from search.inventory.departments import load_product_department
from search.inventory.offer_filter import OfferFilter
from search.inventory.prices import Price
from search.inventory.sizes import SizeRecord, list_size_labels
from search.inventory.snapshot import InventorySnapshot
from search.query.features import ProductRef
from search.query.parameters import SearchQuery
from search.results import OfferBuilder, get_offer_price
from search.schemas import ColourwayResponse, OfferResponse, ProductResponse, StoreDetailResponse

OUT_OF_STOCK_OFFER = StoreOffer(Availability.OUT_OF_STOCK, variant_ids=[], price=Price(), confirmed_at=None)


def build_product_detail(
    session: Session, snapshot: InventorySnapshot, product_ref: ProductRef, position: Position | None
) -> ProductResponse:
    """Describe the product in the requested colour, or else in its unnamed colourway, or else in its first."""
    external_id, retailer_name, colour = product_ref
    colourway = get_public_colourways(session, external_id, retailer_name, colour)[0]
    product = colourway.product
    select_variants = select(Variant).filter_by(colourway_id=colourway.id, withdrawn=False).order_by(Variant.id)
    variants = {variant.id: variant for variant in session.scalars(select_variants)}
    stores = [store for store in snapshot.outlets.stores.values() if store.retailer_id == product.retailer_id]
    stores.sort(key=lambda store: store.name)

    timestamp = datetime.now(UTC)
    offer_filter = OfferFilter(snapshot.offers, SearchQuery(), timestamp)
    batch = offer_filter.find_matching_offers(np.array([colourway.id]))
    sold_out = ColourwayOffers(min(variants), fallback_price=Price(), store_offers={}, store_count=0)
    colourway_offers = offer_filter.collect_offers(batch, max_stores=len(stores)).get(0, sold_out)
    offers = OfferBuilder(snapshot.outlets.stores, position, timestamp).build_offers(
        {store.id: colourway_offers.store_offers.get(store.id, OUT_OF_STOCK_OFFER) for store in stores},
        {
            variant.id: list_size_labels(SizeRecord(variant.size, variant.size_system, product.region))
            for variant in variants.values()
        },
    )

    prices = (get_offer_price(offer) for offer in offers if offer.availability != Availability.OUT_OF_STOCK)
    price = next(prices, colourway_offers.fallback_price)
    variant = variants[colourway_offers.representative_variant_id]
    all_colourways = get_public_colourways(session, external_id, retailer_name, product_id=product.id)
    stores_by_code = {store.code: store for store in stores}
    return ProductResponse(
        **dict(_build_colourway_response(colourway)),
        external_id=product.external_id,
        title=variant.title,
        brand=product.brand,
        department=load_product_department(session, snapshot.index, product.id),
        retailer=product.retailer.name,
        link=variant.link,
        price=price.amount,
        regular_price=price.regular_amount,
        currency=price.currency,
        colourways=list(map(_build_colourway_response, all_colourways)),
        stores=[_build_store_response(offer, stores_by_code[offer.store_code]) for offer in offers],
    )


def _build_colourway_response(colourway: Colourway) -> ColourwayResponse:
    product = colourway.product
    images = sorted(colourway.images, key=lambda image: (not image.is_main, image.source))
    return ColourwayResponse(
        colour=colourway.name or None,
        image_urls=[get_thumbnail_url(image.image_hash) for image in images],
        page_url=ProductRef(product.external_id, product.retailer.name, colourway.name).page_url,
    )


def _build_store_response(offer: OfferResponse, store: Store) -> StoreDetailResponse:
    return StoreDetailResponse(
        **dict(offer), unit=store.unit, phone=store.phone, website=store.website, hours=store.hours
    )
