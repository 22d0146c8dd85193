"""Turns search hits into response objects, by attaching titles, images, stores, prices and sizes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from models.taxonomy import Department
from search.catalogue.images import get_thumbnail_url
from search.catalogue.tables import Colourway, ColourwayImage, Product, Retailer, Store, Variant
from search.geo.distances import compute_geodesic_km
from search.geo.opening_hours import get_opening_state
from search.geo.position import Position
from search.inventory.aggregation import ColourwayOffers, StoreOffer
from search.inventory.prices import Price
from search.inventory.sizes import SizeLabels, SizeRecord, list_size_labels, merge_size_labels
from search.query.features import ProductRef
from search.ranking.rerank import SearchHit
from search.ranking.retrieval import compute_distance_penalty
from search.schemas import OfferResponse, ResultResponse

OFFER_LIST_ADAPTER = TypeAdapter(list[OfferResponse])
"""Validates a whole list in one call, which is faster than constructing each offer."""

_COLOURWAY_IDS = bindparam("colourway_ids", type_=Colourway.id.type, expanding=True)
SELECT_VARIANTS = select(
    Variant.id, Variant.colourway_id, Variant.title, Variant.link, Variant.size, Variant.size_system
).where(Variant.colourway_id.in_(_COLOURWAY_IDS))
SELECT_IMAGES = (
    select(Colourway.id, Product.id, Product.region, Product.brand, ColourwayImage.image_hash)
    .add_columns(Product.external_id, Retailer.name, Colourway.name)
    .join_from(ColourwayImage, Colourway)
    .join(Product)
    .join(Retailer)
    .where(Product.id.in_(select(Colourway.product_id).where(Colourway.id.in_(_COLOURWAY_IDS))))
)


class OfferBuilder:
    """Builds offer responses. A store's distance and open status are computed once, however many results list it."""

    def __init__(self, stores: Mapping[int, Store], position: Position | None, timestamp: datetime) -> None:
        self._stores = stores
        self._position = position
        self._timestamp = timestamp
        self._fields_by_store: dict[int, dict[str, Any]] = {}

    def build_offers(
        self, store_offers: Mapping[int, StoreOffer], labels_by_variant: Mapping[int, SizeLabels]
    ) -> list[OfferResponse]:
        """Return a response for each of `store_offers`, which are keyed by store id, nearest first."""
        self._cache_store_fields([store_id for store_id in store_offers if store_id not in self._fields_by_store])
        offers = [
            self._fields_by_store[store_id]
            | {
                "availability": availability,
                "price": price.amount,
                "regular_price": price.regular_amount,
                "currency": price.currency,
                "sizes": merge_size_labels(tuple(map(labels_by_variant.__getitem__, variant_ids))),
                "confirmed_at": confirmed_at,
            }
            for store_id, (availability, variant_ids, price, confirmed_at) in store_offers.items()
        ]
        offers.sort(key=lambda offer: (offer["distance_km"] is None, offer["distance_km"] or 0))
        return OFFER_LIST_ADAPTER.validate_python(offers, by_alias=False, by_name=True)

    def _cache_store_fields(self, store_ids: Sequence[int]) -> None:
        stores = [self._stores[store_id] for store_id in store_ids]
        if self._position and stores:
            coordinates = np.array([(store.latitude, store.longitude) for store in stores], float)
            distances_km = compute_geodesic_km(self._position, coordinates)
        else:
            distances_km = [np.nan] * len(stores)
        for store, distance_km in zip(stores, distances_km, strict=True):
            opening_state = get_opening_state(store, self._timestamp)
            self._fields_by_store[store.id] = {
                "store_code": store.code,
                "store_name": store.name,
                "address": store.address,
                "latitude": store.latitude,
                "longitude": store.longitude,
                "distance_km": round(distance_km, 3) if distance_km >= 0 else None,  # NaN compares false.
                "open_status": opening_state.status,
                "open_status_until": opening_state.until,
            }


class ResultBuilder:
    """Builds the results of one page. It loads their catalogue data up front, in two SQL queries."""

    def __init__(
        self,
        session: Session,
        offers_by_colourway: Mapping[int, ColourwayOffers],
        offer_builder: OfferBuilder,
        requested_size: str | None,
    ) -> None:
        self._offers_by_colourway = offers_by_colourway
        self._offer_builder = offer_builder
        connection = session.connection()
        parameters = {"colourway_ids": list(offers_by_colourway)}

        self._products_by_colourway: dict[int, tuple[int, str | None, ProductRef]] = {}
        self._image_hashes_by_product: dict[int, list[str]] = defaultdict(list)
        """A hash occurs once for each colourway that uses the image."""
        regions = {}
        images = connection.execute(SELECT_IMAGES, parameters)
        for colourway_id, product_id, region, brand, image_hash, *reference in images:
            self._products_by_colourway[colourway_id] = product_id, brand, ProductRef(*reference)
            self._image_hashes_by_product[product_id].append(image_hash)
            regions[colourway_id] = region

        variants = connection.execute(SELECT_VARIANTS, parameters).all()
        self._titles_and_links = {variant_id: (title, link) for variant_id, _, title, link, _, _ in variants}
        self._labels_by_variant = {
            variant_id: list_size_labels(SizeRecord(label, system, regions[colourway_id]), requested_size)
            for variant_id, colourway_id, _, _, label, system in variants
        }

    def build_result(self, hit: SearchHit, department: Department | None, distance_weight: float) -> ResultResponse:
        colourway_offers = self._offers_by_colourway[hit.colourway_id]
        title, link = self._titles_and_links[colourway_offers.representative_variant_id]
        product_id, brand, product_ref = self._products_by_colourway[hit.colourway_id]
        assert product_ref.retailer_name
        matching_hashes = [
            image_hash
            for image_hash in self._image_hashes_by_product[product_id]
            if image_hash.startswith(hit.image_hash_prefix)
        ]

        offers = self._offer_builder.build_offers(colourway_offers.store_offers, self._labels_by_variant)
        price = get_offer_price(offers[0]) if offers else colourway_offers.fallback_price
        distance_km = (offers[0].distance_km or 0) if offers else 0
        penalty = hit.department_penalty + float(compute_distance_penalty(distance_km, distance_weight))
        return ResultResponse(
            external_id=product_ref.external_id,
            title=title,
            brand=brand,
            department=department,
            retailer=product_ref.retailer_name,
            colour=product_ref.colour or None,
            colour_confirmed=bool(product_ref.colour) and len(matching_hashes) == 1,
            image_url=get_thumbnail_url(matching_hashes[0]),
            page_url=product_ref.page_url,
            link=link,
            price=price.amount,
            regular_price=price.regular_amount,
            currency=price.currency,
            similarity=round(hit.similarity, 4),
            match_level=hit.match_level,
            description=hit.description,
            score=round(hit.similarity - penalty, 4),
            offers=offers,
            store_count=colourway_offers.store_count,
        )


def get_offer_price(offer: OfferResponse) -> Price:
    return Price(offer.price, offer.regular_price, offer.currency)
