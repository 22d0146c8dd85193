"""Creating a product without a feed, from a photo, a price and a list of sizes."""

import secrets

from pydantic import Field

from indexer.feeds.fields.prices import PriceFields
from indexer.imports.product_stock import ONLY_STORE
from indexer.imports.quota import ImageQuota
from indexer.schemas import SingleLineText
from models.decoding import decode_image
from models.pipeline import GarmentAnalyser
from search.catalogue.availability import BEFORE_ALL_FULL_LISTS
from search.catalogue.database import CacheScope, request_index_build
from search.catalogue.tables import (
    Availability,
    Colourway,
    ColourwayImage,
    Offer,
    PendingOffer,
    Product,
    Retailer,
    StoredImage,
    Variant,
    get_utc_now,
)
from search.photo_description import describe_photo
from search.response_schema import ResponseSchema
from search.site import Site
from search.sizes import get_size_sort_key, split_size_list
from webapp.services.product_labels import LabelRequest, apply_labels
from webapp.services.products import parse_price
from webapp.services.stores import get_store_row, load_active_store_ids

EXTERNAL_ID_BYTES = 4


class ProductSuggestion(ResponseSchema):
    title: str
    colour: str
    category: str


class CreateProductRequest(LabelRequest):
    """An empty title, colour or category is inferred from the photo."""

    title: SingleLineText = ""
    colour: SingleLineText = ""
    category: SingleLineText = ""
    price: SingleLineText = Field("", examples=["49.90 EUR"])
    sizes: SingleLineText = Field("", description="The sizes in stock, separated by commas.", examples=["S, M, L"])
    store_code: SingleLineText = Field("", description="The store that has it in stock. If empty, every store.")


def suggest_product_details(analyser: GarmentAnalyser, photo: bytes) -> ProductSuggestion:
    """Infer a title, a colour and a category from the most prominent garment in `photo`."""
    garment = describe_photo(analyser, "", photo).garments[0]
    return ProductSuggestion(
        title=garment.description[:1].upper() + garment.description[1:],
        colour=garment.colours[0].name.capitalize(),
        category=(garment.category or garment.region or "").capitalize(),
    )


def create_product(
    site: Site, retailer: Retailer, analyser: GarmentAnalyser, photo: bytes, request: CreateProductRequest
) -> str:
    """Create a product that is in stock in every requested size, and return its generated external id."""
    prices = parse_price(request.price, retailer.currency or site.settings.currency)
    details = _complete_details(analyser, photo, request)
    external_id = secrets.token_hex(EXTERNAL_ID_BYTES)
    with site.database.write_transaction(invalidates=CacheScope.for_retailer(retailer.id)) as session:
        if request.store_code:
            store_ids = [get_store_row(session, retailer, request.store_code).id]
        else:
            store_ids = load_active_store_ids(session, retailer)

        image_hash = ImageQuota(site, retailer.id).add_image(photo)
        session.merge(StoredImage(hash=image_hash))
        session.flush()

        colourway = _build_colourway(retailer, external_id, details, image_hash)
        apply_labels(colourway.product, details.title, request, is_manual=True)
        sizes = sorted(split_size_list(request.sizes), key=get_size_sort_key)
        variants = _build_variants(colourway, details.title, sizes, prices)
        if request.store_code:
            for variant in variants:
                variant.first_full_list = BEFORE_ALL_FULL_LISTS
        session.add_all(variants)
        session.flush()

        stock = {"availability": Availability.IN_STOCK, "confirmed_at": get_utc_now()}
        for variant in variants:
            session.add_all(Offer(variant_id=variant.id, store_id=store_id, **stock) for store_id in store_ids)
            if not store_ids:
                session.add(PendingOffer(variant_id=variant.id, store_code=ONLY_STORE, **stock))
        request_index_build(session)
    return external_id


def _complete_details(analyser: GarmentAnalyser, photo: bytes, request: CreateProductRequest) -> ProductSuggestion:
    """Return the request's title, colour and category, inferring the empty ones. Reject an undecodable photo."""
    if request.title and request.colour and request.category:
        decode_image(photo)
        return ProductSuggestion(title=request.title, colour=request.colour, category=request.category)
    suggestion = suggest_product_details(analyser, photo)
    return ProductSuggestion(
        title=request.title or suggestion.title,
        colour=request.colour or suggestion.colour,
        category=request.category or suggestion.category,
    )


def _build_colourway(retailer: Retailer, external_id: str, details: ProductSuggestion, image_hash: str) -> Colourway:
    """Build a new product and return its only colourway."""
    product = Product(retailer_id=retailer.id, external_id=external_id, category=details.category or None)
    image = ColourwayImage(image_hash=image_hash, is_main=True, source=f"the photo of {details.title}")
    return Colourway(product=product, name=details.colour, images=[image])


def _build_variants(colourway: Colourway, title: str, sizes: list[str], prices: PriceFields) -> list[Variant]:
    """Build one variant for each of `sizes`, or a single variant without a size if there are none."""
    product = colourway.product
    return [
        Variant(
            retailer_id=product.retailer_id,
            colourway=colourway,
            external_id=f"{product.external_id}-{size}" if size else product.external_id,
            title=title,
            size=size or None,
            is_manual=True,
            **prices,
        )
        for size in sizes or [""]
    ]
