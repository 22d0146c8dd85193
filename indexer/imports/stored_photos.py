"""A retailer's stored variants and image links, as the join of photos to products needs them."""

from pathlib import PurePath
from typing import NamedTuple

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from indexer.feeds.urls import is_url
from indexer.imports.photo_matching import ColourwayKey, VariantNames, normalize_name
from search.catalogue.tables import Colourway, ColourwayImage, Offer, Product, Variant


class StoredLink(NamedTuple):
    source: str
    image_hash: str
    is_main: bool


class StoredPhotos:
    """Empty until `load_links` and then `load_variants` are called."""

    def __init__(self) -> None:
        self.links: dict[ColourwayKey, list[StoredLink]] = {}
        """Main images first."""
        self.variants: dict[str, VariantNames] = {}
        self.listed_ids: set[str] = set()
        self.photo_product_ids: set[str] = set()
        """The listed products that were made from a file, and that no sheet has described since."""
        self.placeholder_links: dict[str, StoredLink] = {}
        """By external id, the photo of each photo product without a price or stock, which a sheet may take over."""

    def load_links(self, session: Session, retailer_id: int) -> None:
        link = ColourwayImage
        statement = (
            select(Product.external_id, Colourway.name, link.source, link.image_hash, link.is_main)
            .join_from(link, Colourway)
            .join(Product)
            .where(Product.retailer_id == retailer_id)
            .order_by(link.is_main.desc(), link.source)
        )
        for group_id, colour, source, image_hash, is_main in session.connection().execute(statement):
            self.links.setdefault((group_id, colour.casefold()), []).append(StoredLink(source, image_hash, is_main))

    def load_variants(self, session: Session, retailer_id: int) -> None:
        is_edited = Variant.price.is_not(None) | exists().where(Offer.variant_id == Variant.id)
        name_columns = Variant.external_id, Variant.sku, Product.external_id, Colourway.name
        statement = (
            select(Variant.title, Variant.withdrawn, is_edited, *name_columns)
            .join_from(Variant, Colourway)
            .join(Product)
            .where(Variant.retailer_id == retailer_id)
            .order_by(Variant.id)
        )
        for title, is_withdrawn, has_edits, external_id, sku, group_id, colour in session.connection().execute(
            statement
        ):
            variant = VariantNames(external_id, sku, group_id, colour)
            self.variants[variant.external_id] = variant
            if is_withdrawn:
                continue
            self.listed_ids.add(variant.external_id)
            if self._is_photo_product(variant, title):
                self.photo_product_ids.add(variant.external_id)
                if not has_edits:
                    self.placeholder_links[variant.external_id] = self.links[variant.colourway_key][0]

    def _is_photo_product(self, variant: VariantNames, title: str) -> bool:
        external_id = variant.external_id
        links = self.links.get(variant.colourway_key, ())
        return (
            variant == VariantNames(external_id, None, external_id, "")
            and [PurePath(link.source).stem for link in links if not is_url(link.source)] == [external_id]
            and normalize_name(title) == normalize_name(external_id)
        )
