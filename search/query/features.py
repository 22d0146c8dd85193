"""The garment features of a query photo or a catalogue product, reusable for any number of searches."""

import base64
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self
from urllib.parse import urlencode

from sqlalchemy import and_
from sqlalchemy.orm import Session

from models.garment import Garment
from models.serialization import deserialize_garment, serialize_garment
from search.catalogue.analyses import select_listed_images
from search.catalogue.queries import build_product_conditions, check_unambiguous_product
from search.catalogue.tables import Colourway, ColourwayImage, Product, Retailer, StoredGarment
from search.errors import QueryError
from search.index.index import IndexMetadata
from search.query.stated_category import apply_stated_category


class ProductRef(NamedTuple):
    """A product's public identifier. `retailer_name` is needed only if several retailers use `external_id`."""

    external_id: str
    retailer_name: str | None = None
    colour: str | None = None

    @property
    def page_url(self) -> str:
        parameters = {"id": self.external_id, "retailer": self.retailer_name, "colour": self.colour}
        return f"/product?{urlencode({name: value for name, value in parameters.items() if value})}"


@dataclass(frozen=True)
class QueryFeatures:
    """The content of a search token. It holds features only, from which the photo can't be reconstructed."""

    feature_space: str
    garments: list[Garment]
    selected_index: int
    source_product_id: int | None = None
    """The product that the features came from, which is excluded from its own results."""
    has_outfit_features: bool = False
    """Whether features were extracted for every garment in the selected garment's outfit."""
    has_no_clothes: bool = False
    """Whether no garment was detected in the photo and no box was given, so that `garments` holds the whole photo."""

    def to_token_payload(self) -> list[Any]:
        """Return the token payload. Clients hold tokens, so the order of its elements must not change."""
        garments = [base64.b64encode(serialize_garment(garment)).decode() for garment in self.garments]
        flags = [self.has_outfit_features, self.has_no_clothes]
        return [self.feature_space, garments, self.selected_index, self.source_product_id, *flags]

    @classmethod
    def from_token_payload(cls, payload: list[Any]) -> Self:
        """Invert `to_token_payload`. Fields that are missing from the end of `payload` get their defaults."""
        feature_space, encoded_garments, *other_fields = payload
        garments = [deserialize_garment(base64.b64decode(encoded)) for encoded in encoded_garments]
        return cls(feature_space, garments, *other_fields)

    @classmethod
    def from_product(cls, session: Session, metadata: IndexMetadata, product_ref: ProductRef) -> Self:
        """Load the stored features of a product's main image. Raise `QueryError` unless exactly one product matches.

        Like `SearchIndex.find_rows`, it falls back to the image's garment for another region until the next build.
        """
        is_image_garment = and_(
            StoredGarment.image_hash == ColourwayImage.image_hash,
            StoredGarment.analyser_fingerprint == metadata.analyser_fingerprint,
        )
        external_id, retailer_name, colour = product_ref
        statement = (
            select_listed_images(Product.id, Product.garment_category, StoredGarment.data)
            .join(Retailer, Retailer.id == Product.retailer_id)
            .join(StoredGarment, is_image_garment)
            .where(*build_product_conditions(session, external_id, retailer_name, colour))
            .order_by(None)
            .order_by(ColourwayImage.is_main.desc(), Colourway.id, ColourwayImage.image_hash)
            .order_by(StoredGarment.region != Product.region, StoredGarment.region)
        )
        rows = session.execute(statement).all()
        if not rows:
            raise QueryError(f"No product with an image matches the id {external_id!r}, the retailer and the colour.")
        check_unambiguous_product((row.id for row in rows), external_id)

        main_image = rows[0]
        garment = deserialize_garment(main_image.data)
        # As in the index, what the retailer states overrides what was detected.
        garment = replace(
            garment.with_stated_region(main_image.region),
            attributes=apply_stated_category(garment.attributes, main_image.garment_category, main_image.region),
        )
        return cls(metadata.feature_space, [garment], selected_index=0, source_product_id=main_image.id)
