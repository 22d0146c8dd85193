"""Catalogue queries that search, imports and the web services share: lookups, counts and image visibility."""

from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, Select, false, func, select, true
from sqlalchemy.orm import Session, selectinload

from search.catalogue.portal_tables import Account
from search.catalogue.tables import Colourway, ColourwayImage, Product, Retailer, Variant
from search.errors import NotFoundError, QueryError

VARIANT_DISPLAY_ORDER = (Colourway.id, Variant.id)


def normalize_retailer_name(name: str) -> str:
    """Trim a name and collapse each run of whitespace into one space."""
    return " ".join(name.split())


def find_retailer(session: Session, name: str) -> Retailer | None:
    """Return the retailer with this current or former name, ignoring case and spacing, or None."""
    retailer_id = _find_retailer_id(session, name)
    return None if retailer_id is None else session.get(Retailer, retailer_id)


def get_retailer_by_name(session: Session, name: str) -> Retailer:
    """Return the retailer with this name, ignoring case and spacing, or raise `NotFoundError`."""
    retailer = find_retailer(session, name)
    if retailer is None:
        raise NotFoundError(f"No retailer is named {name}. Run `nearwear retailers list` to see their names.")
    return retailer


def count_products(session: Session, retailer_id: int | None = None, *conditions: ColumnElement[bool]) -> int:
    """Count the products that have a listed variant satisfying `conditions`, for one retailer or for all."""
    statement = select(func.count(Colourway.product_id.distinct())).join_from(Variant, Colourway)
    if retailer_id is not None:
        statement = statement.where(Variant.retailer_id == retailer_id)
    return session.scalars(statement.where(~Variant.withdrawn, *conditions)).one()


def select_listed_variants(retailer_id: int) -> Select[Variant]:
    """Select a retailer's listed variants, joined to `Colourway` and `Product`."""
    return (
        select(Variant)
        .join(Variant.colourway)
        .join(Colourway.product)
        .where(Variant.retailer_id == retailer_id, ~Variant.withdrawn)
    )


def get_product_variants(
    session: Session, retailer_id: int, external_id: str, variant_external_id: str = ""
) -> list[Variant]:
    """Return the listed variants of a retailer's own product in display order, or raise `NotFoundError`.

    A non-empty `variant_external_id` restricts the result to that variant.
    """
    statement = select_listed_variants(retailer_id).where(Product.external_id == external_id)
    variants = list(session.scalars(statement.order_by(*VARIANT_DISPLAY_ORDER)))
    if not variants:
        raise NotFoundError(f"You have no product with the id {external_id!r}.")
    if variant_external_id:
        variants = [variant for variant in variants if variant.external_id == variant_external_id]
        if not variants:
            raise NotFoundError(f"The product {external_id!r} has no item {variant_external_id!r}.")
    return variants


def build_product_conditions(
    session: Session, external_id: str, retailer_name: str | None = None, colour: str | None = None
) -> list[ColumnElement[bool]]:
    """Return the conditions that match a shopper's reference to a product of an approved retailer.

    They apply to a statement that joins `Colourway`, `Product` and `Retailer`. Names are case-insensitive.
    """
    conditions = [Retailer.approved.expression, Product.external_id == external_id]
    if retailer_name:
        retailer_id = _find_retailer_id(session, retailer_name)
        conditions.append(false() if retailer_id is None else Retailer.id == retailer_id)
    if colour:
        conditions.append(func.lower(Colourway.name) == func.lower(colour))
    return conditions


def check_unambiguous_product(product_ids: Iterable[int], external_id: str) -> None:
    """Raise `QueryError` if `external_id` matched more than one distinct product."""
    if len(set(product_ids)) > 1:
        raise QueryError(f"Several retailers have a product {external_id!r}. Name the retailer.")


def get_public_colourways(
    session: Session,
    external_id: str,
    retailer_name: str | None = None,
    colour: str | None = None,
    product_id: int | None = None,
) -> Sequence[Colourway]:
    """Return the matching listed colourways of one product, with their images, the unnamed colourway first.

    Raises `NotFoundError` if none matches, and `QueryError` if several retailers use `external_id`.
    """
    is_listed = select(Variant.id).where(Variant.colourway_id == Colourway.id, ~Variant.withdrawn).exists()
    statement = (
        select(Colourway)
        .join(Product)
        .join(Retailer)
        .where(is_listed, *build_product_conditions(session, external_id, retailer_name, colour))
        .order_by(Colourway.name != "", Colourway.id)
        .options(selectinload(Colourway.images))
    )
    if product_id is not None:
        statement = statement.where(Product.id == product_id)
    colourways = session.scalars(statement).all()
    if not colourways:
        raise NotFoundError("No shop lists this product. It may have been taken off sale.")
    check_unambiguous_product((colourway.product_id for colourway in colourways), external_id)
    return colourways


def is_image_public(session: Session, image_hash: str) -> bool:
    """Return whether an approved retailer uses the image.

    Anyone can sign up as a retailer and upload images, so knowing a hash must not be enough to fetch one.
    """
    return _is_image_used(session, image_hash, Retailer.approved.expression)


def is_image_visible_to_account(session: Session, image_hash: str, account: Account) -> bool:
    """Return whether the account's retailer uses the image or, for an operator, whether any retailer does."""
    retailer_condition = true() if account.is_operator else Retailer.id == account.retailer_id
    return _is_image_used(session, image_hash, retailer_condition)


def _find_retailer_id(session: Session, name: str) -> int | None:
    # Compared in Python, because the supported databases have no common equivalent of Unicode case folding.
    target_name = normalize_retailer_name(name).casefold()
    for retailer_id, retailer_name in session.execute(select(Retailer.id, Retailer.name)).all():
        if normalize_retailer_name(retailer_name).casefold() == target_name:
            return retailer_id
    for retailer_id, former_names in session.execute(select(Retailer.id, Retailer.former_names)).all():
        if target_name in map(str.casefold, former_names):
            return retailer_id
    return None


def _is_image_used(session: Session, image_hash: str, retailer_condition: ColumnElement[bool]) -> bool:
    statement = (
        select(Retailer.id)
        .join_from(ColourwayImage, Colourway)
        .join(Product)
        .join(Retailer)
        .where(ColourwayImage.image_hash == image_hash, retailer_condition)
        .limit(1)
    )
    return session.scalar(statement) is not None
