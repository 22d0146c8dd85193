"""Listing, updating and withdrawing a retailer's products."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Select, func, or_, select
from sqlalchemy.orm import Session, contains_eager

from indexer.feeds.fields.prices import PriceFields, PriceParser
from indexer.imports.sales import NO_SALE
from indexer.schemas import RequiredText, SingleLineText
from models.taxonomy import DEPARTMENT_BY_CODE, Department
from search.catalogue.availability import load_variant_availability
from search.catalogue.database import CacheScope, Database, request_index_build
from search.catalogue.images import get_thumbnail_url
from search.catalogue.queries import VARIANT_DISPLAY_ORDER, get_product_variants, select_listed_variants
from search.catalogue.tables import Availability, Colourway, Product, Retailer, Variant
from search.response_schema import ResponseSchema
from search.sizes import get_size_sort_key
from webapp.services.product_labels import LabelRequest, apply_labels
from webapp.services.stores import get_store_row

PAGE_SIZE = 50
MAX_PAGE_NUMBER = 10**6


class ProductListQuery(BaseModel):
    q: SingleLineText = Field("", description="A substring of a title or an id.")
    store_code: SingleLineText = Field("", description="Report availability at this store. If empty, the best of all.")
    page: int = Field(1, ge=1, le=MAX_PAGE_NUMBER)


class ProductUpdateRequest(LabelRequest):
    """Omitted fields are left unchanged. A later feed overwrites those that it has columns for."""

    title: RequiredText = ""
    price: SingleLineText = Field("", description="Applies to every size, and ends a sale.", examples=["49.90 EUR"])


class VariantResponse(ResponseSchema):
    external_id: Annotated[str, Field(alias="id")]
    colour: str | None
    size: str | None
    price: float | None
    sale_price: float | None
    currency: str | None
    availability: Availability

    @classmethod
    def from_variant(cls, variant: Variant, availability: Availability) -> Self:
        return cls(
            external_id=variant.external_id,
            colour=variant.colourway.name or None,
            size=variant.size,
            price=None if variant.price is None else float(variant.price),
            sale_price=None if variant.sale_price is None else float(variant.sale_price),
            currency=variant.currency,
            availability=availability,
        )


class RetailerProductResponse(ResponseSchema):
    external_id: Annotated[str, Field(alias="id")]
    title: str
    category: str | None
    brand: str | None
    department: Department | None = Field(description="As stated, or as the category, title or tags name it.")
    image_url: Annotated[str | None, Field(alias="picture")]
    variants: Annotated[list[VariantResponse], Field(alias="items")]


class ProductPageResponse(ResponseSchema):
    products: list[RetailerProductResponse] = Field(description=f"Up to {PAGE_SIZE}, newest first.")
    total_count: Annotated[int, Field(alias="total")]
    page_count: Annotated[int, Field(alias="pages")]


def list_products(database: Database, retailer: Retailer, query: ProductListQuery) -> ProductPageResponse:
    """Return one page of the retailer's listed products."""
    matching_ids: Select[int] = select_listed_variants(retailer.id).with_only_columns(Product.id).distinct()
    if query.q:
        searched_columns = (Variant.title, Variant.external_id, Variant.sku)
        matches = (column.icontains(query.q, autoescape=True) for column in searched_columns)
        matching_ids = matching_ids.where(or_(*matches))
    page_ids = matching_ids.order_by(Product.id.desc()).limit(PAGE_SIZE).offset((query.page - 1) * PAGE_SIZE)
    with database.read_transaction() as session:
        total_count = session.scalars(select(func.count()).select_from(matching_ids.subquery())).one()
        product_ids = session.scalars(page_ids).all()
        products = _load_products(session, retailer, Product.id.in_(product_ids), query.store_code)
    return ProductPageResponse(
        products=products, total_count=total_count, page_count=math.ceil(total_count / PAGE_SIZE)
    )


def get_product(
    database: Database, retailer: Retailer, external_id: str, store_code: str = ""
) -> RetailerProductResponse:
    """Return a listed product, with its availability at `store_code` or, if that is empty, the best at any store."""
    with database.read_transaction() as session:
        get_product_variants(session, retailer.id, external_id)  # Raises `NotFoundError`.
        (product,) = _load_products(session, retailer, Product.external_id == external_id, store_code)
    return product


def update_product(
    database: Database,
    retailer: Retailer,
    external_id: str,
    request: ProductUpdateRequest,
    default_currency: str | None,
) -> None:
    """Update a product and all its variants. `default_currency` is the site's, which is the last fallback."""
    with database.write_transaction(invalidates=CacheScope.for_retailer(retailer.id)) as session:
        variants = get_product_variants(session, retailer.id, external_id)
        # A form resubmits the first variant's title, which must not overwrite the other colourways' own titles.
        is_renamed = request.title not in ("", variants[0].title)
        for variant in variants:
            if is_renamed:
                variant.title = request.title
            if request.price:
                currency = variant.currency or retailer.currency or default_currency
                variant.update_fields(parse_price(request.price, currency))
        product = variants[0].colourway.product
        previous_region = product.region
        apply_labels(product, variants[0].title, request, is_manual=variants[0].is_manual)
        if product.region != previous_region:
            request_index_build(session)


def withdraw_product(database: Database, retailer: Retailer, external_id: str) -> None:
    """Unlist a product. A later feed that contains it lists it again."""
    with database.write_transaction(invalidates=CacheScope.for_retailer(retailer.id)) as session:
        for variant in get_product_variants(session, retailer.id, external_id):
            variant.withdrawn = True


def parse_price(text: str, default_currency: str | None) -> PriceFields:
    """Parse a manually entered price into all price columns, clearing those of a sale."""
    return NO_SALE | PriceParser((), default_currency).parse_prices({"price": text})


def _load_products(
    session: Session, retailer: Retailer, condition: ColumnElement[bool], store_code: str
) -> list[RetailerProductResponse]:
    """Load the listed products that satisfy `condition`, newest first."""
    statement = (
        select_listed_variants(retailer.id)
        .where(condition)
        .options(
            contains_eager(Variant.colourway).contains_eager(Colourway.product),
            contains_eager(Variant.colourway).selectinload(Colourway.images),
        )
        .order_by(Product.id.desc(), *VARIANT_DISPLAY_ORDER)
    )
    all_variants = session.scalars(statement).all()
    store_id = get_store_row(session, retailer, store_code).id if store_code else None
    availabilities = load_variant_availability(session, retailer, all_variants, store_id)

    variants_by_product = defaultdict(list)
    for variant in all_variants:
        variants_by_product[variant.colourway.product].append(variant)
    return [
        RetailerProductResponse(
            external_id=product.external_id,
            title=variants[0].title,
            category=product.category,
            brand=product.brand,
            department=DEPARTMENT_BY_CODE[product.department],
            image_url=_get_main_image_url(variants),
            variants=[
                VariantResponse.from_variant(variant, availabilities[variant.id]) for variant in _sort_by_size(variants)
            ],
        )
        for product, variants in variants_by_product.items()
    ]


def _sort_by_size(variants: Sequence[Variant]) -> list[Variant]:
    return sorted(variants, key=lambda variant: (variant.colourway_id, get_size_sort_key(variant.size)))


def _get_main_image_url(variants: Sequence[Variant]) -> str | None:
    """Return the thumbnail URL of the first main image or, if there is none, of the first image."""
    images = [image for variant in variants for image in variant.colourway.images]
    if not images:
        return None
    return get_thumbnail_url(max(images, key=lambda image: image.is_main).image_hash)
