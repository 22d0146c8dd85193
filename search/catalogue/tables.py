"""The catalogue's ORM models: Retailer → Store, and Retailer → Product → Colourway → Variant → Offer.

An `external_id` or a store's `code` is the retailer's own identifier, stored verbatim. Timestamps are naive UTC.
Any change to the schema needs a migration.
"""

import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from enum import StrEnum
from typing import TypeVar

from sqlalchemy import JSON, BigInteger, Dialect, Enum, ForeignKey, MetaData, TypeDecorator, UniqueConstraint, false
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

EnumT = TypeVar("EnumT", bound=StrEnum)

MONEY_SCALE = 1000
NEVER_REUSE_IDS = {"sqlite_autoincrement": True}
"""Table options for ids that outlive their rows in pages, tokens and clients. SQLite would reassign the highest id."""


def get_utc_now() -> datetime:
    """Return the current time as a naive UTC datetime, the form in which timestamps are stored."""
    return datetime.now(UTC).replace(tzinfo=None)


def generate_inventory_version() -> int:
    """Return a random value that fits a signed 64-bit column."""
    return secrets.randbits(63)


def build_enum_type(enum_class: type[EnumT], stored_names: Mapping[EnumT, str]) -> Enum:
    """Return a VARCHAR column type that stores `stored_names[member]`, so that members can be renamed freely."""
    return Enum(
        enum_class,
        native_enum=False,
        length=32,
        values_callable=lambda members: [stored_names[member] for member in members],
    )


class Availability(StrEnum):
    """The stock status of an item at a store, from best to worst for a shopper."""

    IN_STOCK = "in_stock"
    LIMITED = "limited_availability"
    ON_DISPLAY = "on_display_to_order"
    UNKNOWN = "unknown"
    OUT_OF_STOCK = "out_of_stock"


STORED_AVAILABILITY_NAMES = {
    Availability.IN_STOCK: "IN_STOCK",
    Availability.LIMITED: "LIMITED",
    Availability.ON_DISPLAY: "ON_DISPLAY",
    Availability.UNKNOWN: "UNKNOWN",
    Availability.OUT_OF_STOCK: "OUT_OF_STOCK",
}
AVAILABILITY_TYPE = build_enum_type(Availability, STORED_AVAILABILITY_NAMES)


class Money(TypeDecorator[Decimal]):
    """A decimal amount stored as integer thousandths, because SQLite would round a decimal to a float."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: Decimal | None, dialect: Dialect) -> int | None:
        return None if value is None else round(value * MONEY_SCALE)

    def process_result_value(self, value: int | None, dialect: Dialect) -> Decimal | None:
        return None if value is None else Decimal(value) / MONEY_SCALE


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )

    def update_fields(self, fields: Mapping[str, object]) -> bool:
        """Set the attributes named in `fields`, and return whether any value changed."""
        changes = {name: value for name, value in fields.items() if getattr(self, name) != value}
        for name, value in changes.items():
            setattr(self, name, value)
        return bool(changes)


class PriceMixin:
    """The price columns that variants and offers share."""

    price: Mapped[Decimal | None] = mapped_column(Money)
    currency: Mapped[str | None]
    sale_price: Mapped[Decimal | None] = mapped_column(Money)
    sale_starts: Mapped[datetime | None]
    sale_ends: Mapped[datetime | None]


class CatalogueVersion(Base):
    """A single row of change counters, by which every process detects a write immediately."""

    __tablename__ = "catalogue_version"

    id: Mapped[int] = mapped_column(primary_key=True)
    version: Mapped[int]
    """Incremented by every write that can change search results."""
    products_version: Mapped[int] = mapped_column(server_default="0")
    """Incremented by every write that may require an index build."""


class Retailer(Base):
    __tablename__ = "retailer"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    approved: Mapped[bool]
    """Only approved retailers are visible to shoppers."""
    suspended: Mapped[bool] = mapped_column(server_default=false())
    """Distinguishes a revoked approval from a pending one."""
    website: Mapped[str | None]
    currency: Mapped[str | None]
    """The default for prices without a currency."""
    lists_unpublished: Mapped[bool] = mapped_column(server_default=false())
    """Whether products that are unpublished in the web shop are still sold in the stores."""
    location_store_codes: Mapped[dict[str, str]] = mapped_column(JSON, server_default="{}")
    """The store code for each location name in inventory feeds. An empty code means that the location is skipped."""
    encoding: Mapped[str | None]
    """The encoding that the retailer last chose for a text file that isn't Unicode."""
    shelf_store_code: Mapped[str | None]
    """The store whose shelf stock the web shop's product export states. Empty for none, and None until answered."""
    option_roles: Mapped[dict[str, str]] = mapped_column(JSON, server_default="{}")
    """The role of each variant option that the retailer was asked about: "size", "colour", or empty for neither."""
    inventory_version: Mapped[int] = mapped_column(BigInteger, default=generate_inventory_version, server_default="0")
    """Changes whenever the inventory does. Random, so that a cache built from another database never matches."""
    former_names: Mapped[list[str]] = mapped_column(JSON, server_default="[]")
    """Earlier values of `name`, oldest first. They still identify the retailer in shoppers' links and in commands."""
    sign_currencies: Mapped[dict[str, str]] = mapped_column(JSON, server_default="{}")
    """The currency code for each sign, such as "kr", that `currency` doesn't explain."""


class Store(Base):
    __tablename__ = "store"
    __table_args__ = (UniqueConstraint("retailer_id", "code"), NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    retailer_id: Mapped[int] = mapped_column(ForeignKey("retailer.id", ondelete="CASCADE"))
    code: Mapped[str]
    name: Mapped[str]
    address: Mapped[str | None]
    latitude: Mapped[float | None]
    longitude: Mapped[float | None]
    unit: Mapped[str | None]
    """The floor or unit in a mall."""
    phone: Mapped[str | None]
    website: Mapped[str | None]
    hours: Mapped[str | None]
    """In OpenStreetMap's `opening_hours` syntax, local to `time_zone`."""
    time_zone: Mapped[str | None]
    country: Mapped[str | None]
    """An ISO 3166-1 alpha-2 code."""
    last_full_list: Mapped[int] = mapped_column(server_default="0")
    """The number of the retailer's latest full stock list that named this store, or 0 if none has."""
    withdrawn: Mapped[bool] = mapped_column(default=False)


class Product(Base):
    __tablename__ = "product"
    __table_args__ = (UniqueConstraint("retailer_id", "external_id"), NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    retailer_id: Mapped[int] = mapped_column(ForeignKey("retailer.id", ondelete="CASCADE"))
    external_id: Mapped[str]
    category: Mapped[str | None]
    brand: Mapped[str | None]
    gender: Mapped[str | None]
    """The feed's own text, like `age_group` and `tags`. It is kept for later files that lack the column."""
    age_group: Mapped[str | None]
    tags: Mapped[str | None]
    department: Mapped[int] = mapped_column(server_default="0")
    """The index in `DEPARTMENT_BY_CODE` that `classify_product` derives from the columns above and the title, or 0."""
    garment_category: Mapped[int] = mapped_column(server_default="0")
    """Likewise, the 1-based index in `CATEGORIES`, or 0."""
    region: Mapped[int] = mapped_column(default=0)
    """Likewise, the `Region`, or 0."""
    title_colour: Mapped[str | None]
    """The one of `COLOUR_NAMES` that the title names. It describes a colourway that has no name."""

    retailer: Mapped[Retailer] = relationship()
    colourways: Mapped[list["Colourway"]] = relationship(back_populates="product")


class Colourway(Base):
    """A product in one colour. Search results are colourways."""

    __tablename__ = "colourway"
    __table_args__ = (UniqueConstraint("product_id", "name"), NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    product_id: Mapped[int] = mapped_column(ForeignKey("product.id", ondelete="CASCADE"))
    name: Mapped[str]
    """Empty if the feed specifies no colour."""

    product: Mapped[Product] = relationship(back_populates="colourways")
    images: Mapped[list["ColourwayImage"]] = relationship(cascade="all, delete-orphan")


class Variant(PriceMixin, Base):
    """A colourway in one size. A variant that is not withdrawn is "listed"."""

    __tablename__ = "variant"
    __table_args__ = (UniqueConstraint("retailer_id", "external_id"), NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    retailer_id: Mapped[int] = mapped_column(ForeignKey("retailer.id", ondelete="CASCADE"))
    colourway_id: Mapped[int] = mapped_column(ForeignKey("colourway.id", ondelete="CASCADE"), index=True)
    external_id: Mapped[str]
    title: Mapped[str]
    """Feeds give each variant its own title and link, which often name its colour."""
    link: Mapped[str | None]
    size: Mapped[str | None]
    """The retailer's own label."""
    size_system: Mapped[str | None]
    """The system that the feed states apart from the label, such as "EU"."""
    sku: Mapped[str | None]
    """An alternative identifier that stock feeds may use."""
    is_manual: Mapped[bool] = mapped_column(server_default=false())
    """Created manually rather than from a feed, so a full import does not withdraw it."""
    first_full_list: Mapped[int | None]
    """The number of the retailer's first full stock list that came while this variant was listed.

    0 restricts the variant to the stores where it has an offer, whether or not they have had a full list.
    """
    sold_out: Mapped[bool] = mapped_column(default=False)
    """The product feed says so. It applies at each store that has no recent offer."""
    withdrawn: Mapped[bool] = mapped_column(default=False)

    colourway: Mapped[Colourway] = relationship()


class Offer(PriceMixin, Base):
    """A variant's stock at one store. Its price, if set, overrides the variant's."""

    __tablename__ = "offer"

    variant_id: Mapped[int] = mapped_column(ForeignKey("variant.id", ondelete="CASCADE"), primary_key=True)
    store_id: Mapped[int] = mapped_column(ForeignKey("store.id", ondelete="CASCADE"), primary_key=True, index=True)
    availability: Mapped[Availability] = mapped_column(AVAILABILITY_TYPE)
    quantity: Mapped[int | None]
    confirmed_at: Mapped[datetime]
    previous_availability: Mapped[Availability | None] = mapped_column(AVAILABILITY_TYPE)
    """Set while the offer is manually marked as sold out. Undoing the mark restores the `previous_` columns."""
    previous_quantity: Mapped[int | None]
    previous_confirmed_at: Mapped[datetime | None]
    """None if there was no offer."""
    is_product_mark: Mapped[bool | None]
    """Whether the mark was made for the whole product, rather than for this variant alone."""


class PendingOffer(Base):
    """Stock that was stated before its store was added. It becomes an `Offer` once the store exists."""

    __tablename__ = "pending_offer"

    variant_id: Mapped[int] = mapped_column(ForeignKey("variant.id", ondelete="CASCADE"), primary_key=True)
    store_code: Mapped[str] = mapped_column(primary_key=True)
    """Empty for the retailer's only store."""
    availability: Mapped[Availability] = mapped_column(AVAILABILITY_TYPE)
    quantity: Mapped[int | None]
    confirmed_at: Mapped[datetime]


class StoredImage(Base):
    """A file in the image store, keyed by the SHA-256 of its content."""

    __tablename__ = "image"

    hash: Mapped[str] = mapped_column(primary_key=True)
    decode_error: Mapped[str | None]
    """The error message of the last decoding attempt, if it failed."""


class ColourwayImage(Base):
    """Links an image to a colourway. An image that all of a product's colourways share belongs to the product."""

    __tablename__ = "colourway_image"

    colourway_id: Mapped[int] = mapped_column(ForeignKey("colourway.id", ondelete="CASCADE"), primary_key=True)
    image_hash: Mapped[str] = mapped_column(ForeignKey("image.hash"), primary_key=True, index=True)
    is_main: Mapped[bool]
    """True for a variant's main image, false for its additional ones."""
    source: Mapped[str]
    """The URL or path from which the image was fetched."""
    etag: Mapped[str | None]
    last_modified: Mapped[str | None]
    """The response's `Last-Modified` header, verbatim."""
    checked_at: Mapped[datetime | None]
    """When the URL was last fetched or revalidated."""
    duplicate_urls: Mapped[dict[str, list[str | None]] | None] = mapped_column(JSON(none_as_null=True))
    """The three columns above for each of the colourway's other URLs that gave the same image."""


class StoredSegmentation(Base):
    """The serialized segmentation of an image."""

    __tablename__ = "segmentation"

    image_hash: Mapped[str] = mapped_column(ForeignKey("image.hash", ondelete="CASCADE"), primary_key=True)
    segmenter_fingerprint: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class StoredGarment(Base):
    """A garment's serialized raw features, from which any index can be fitted.

    An image can have several rows, because one outfit image can be used for several products.
    """

    __tablename__ = "garment"

    image_hash: Mapped[str] = mapped_column(ForeignKey("image.hash", ondelete="CASCADE"), primary_key=True)
    region: Mapped[int] = mapped_column(primary_key=True)
    """The requested region, as in `Product.region`."""
    analyser_fingerprint: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]
