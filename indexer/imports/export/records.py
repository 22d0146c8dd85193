"""The rows of an export's files. An export is untrusted input, so each value is validated as a feed's would be.

A field's name is its database column, and its alias is its header. An absent or empty cell gives the default.
"""

from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from indexer.feeds.fields.hours import MAX_HOURS_LENGTH
from indexer.feeds.fields.text import normalize_text, parse_text
from indexer.feeds.limits import MAX_FIELD_LENGTHS, MAX_KEY_LENGTH, MAX_URL_LENGTH
from indexer.feeds.urls import parse_web_link
from models.taxonomy import Region
from search.catalogue.tables import Availability, get_utc_now
from search.geo.timezones import load_time_zone_names

MAX_INTEGER = 2**31 - 1
MAX_LIST_NUMBER = MAX_INTEGER // 2
MAX_AMOUNT = 10**15


def _to_naive_utc(timestamp: datetime) -> datetime:
    try:
        return timestamp.astimezone(UTC).replace(tzinfo=None) if timestamp.tzinfo else timestamp
    except OverflowError as error:
        raise ValueError("The date is out of range") from error


def _split_period(cell: str) -> list[str | None]:
    return [bound or None for bound in cell.split("/")]


def _limit_text(field_name: str) -> AfterValidator:
    """Parse a text cell, and truncate it to the field's limit. Versions without limits exported longer text."""
    return AfterValidator(lambda cell: cell and parse_text(cell)[: MAX_FIELD_LENGTHS[field_name]])


Key = Annotated[str, Field(max_length=MAX_KEY_LENGTH)]
PlainText = Annotated[str, AfterValidator(lambda cell: normalize_text(cell[:MAX_KEY_LENGTH]))]
Link = Annotated[str, AfterValidator(lambda cell: parse_web_link(cell) if len(cell) <= MAX_URL_LENGTH else None)]
TimeZone = Annotated[str, AfterValidator(lambda cell: load_time_zone_names().get(cell.casefold()))]
Currency = Annotated[str, Field(pattern="^[A-Z]{3}$")]
Amount = Annotated[Decimal, Field(ge=0, lt=MAX_AMOUNT), AfterValidator(lambda amount: amount or None)]
Integer = Annotated[int, Field(ge=-MAX_INTEGER, le=MAX_INTEGER)]
ListNumber = Annotated[int, Field(ge=0, le=MAX_LIST_NUMBER)]
Timestamp = Annotated[datetime, AfterValidator(_to_naive_utc)]
PastTimestamp = Annotated[Timestamp, AfterValidator(lambda timestamp: min(timestamp, get_utc_now()))]
"""A confirmation in the future would never go stale."""
Period = Annotated[tuple[Timestamp | None, Timestamp | None], BeforeValidator(_split_period)]


class Record(BaseModel):
    def get_fields(self, *excluded_names: str) -> dict[str, Any]:
        """Return the values by database column, without `excluded_names`."""
        return {name: value for name, value in self.__dict__.items() if name not in excluded_names}


class PricedRecord(Record):
    price: Amount | None = None
    sale_price: Amount | None = None
    sale_period: Period = Field((None, None), alias="sale_price_effective_date")
    currency: Currency | None = None

    def get_fields(self, *excluded_names: str) -> dict[str, Any]:
        fields = super().get_fields("sale_period", *excluded_names)
        fields["sale_starts"], fields["sale_ends"] = self.sale_period
        return fields


class StoreRecord(Record):
    code: Key = Field(alias="store_code")
    name: Annotated[str, _limit_text("name")] = ""
    latitude: float | None = Field(None, ge=-90, le=90)
    longitude: float | None = Field(None, ge=-180, le=180)
    address: Annotated[str | None, _limit_text("address")] = None
    unit: Annotated[str | None, _limit_text("unit")] = None
    phone: PlainText | None = None
    website: Link | None = None
    hours: str | None = Field(None, max_length=MAX_HOURS_LENGTH)
    time_zone: TimeZone | None = None
    country: str | None = Field(None, pattern="^[A-Z]{2}$")
    last_full_list: ListNumber = 0
    withdrawn: bool = False


class VariantRecord(PricedRecord):
    external_id: Key = Field(alias="id")
    group_id: Key = Field(alias="item_group_id")
    title: Annotated[str, _limit_text("title")] = ""
    colour: Annotated[str, _limit_text("colour")] = Field("", alias="color")
    size: Annotated[str | None, _limit_text("size")] = None
    size_system: PlainText | None = None
    sku: PlainText | None = None
    category: Annotated[str | None, _limit_text("category")] = Field(None, alias="product_type")
    brand: Annotated[str | None, _limit_text("brand")] = None
    gender: Annotated[str | None, _limit_text("gender")] = None
    age_group: Annotated[str | None, _limit_text("age_group")] = None
    tags: Annotated[str | None, _limit_text("tags")] = None
    region: int = Field(0, alias="garment_region", ge=0, le=max(Region))
    link: Link | None = None
    sold_out: Annotated[bool, BeforeValidator(lambda cell: cell == Availability.OUT_OF_STOCK)] = Field(
        False, alias="availability"
    )
    is_manual: bool = Field(False, alias="added_manually")
    first_full_list: ListNumber | None = None
    withdrawn: bool = False
    image_link: str = ""
    additional_image_link: str = ""
    """The image columns count only in an export that has no file of `ImageRecord`s."""


class ImageRecord(Record):
    """One image of one colourway. It has a `file` in the archive, a `url`, or both."""

    group_id: Key = Field(alias="item_group_id")
    colour: Annotated[str, _limit_text("colour")] = Field("", alias="color")
    is_main: bool = False
    file: str = ""
    url: Link | None = None
    name: PlainText = ""
    """The original file's name, by which a later photo replaces it."""
    etag: PlainText | None = None
    last_modified: PlainText | None = None
    checked_at: PastTimestamp | None = None


class PendingOfferRecord(Record):
    external_id: Key = Field(alias="id")
    store_code: Key = ""
    availability: Availability
    quantity: Integer | None = None
    confirmed_at: PastTimestamp


class OfferRecord(PricedRecord, PendingOfferRecord):
    previous_availability: Availability | None = None
    previous_quantity: Integer | None = None
    previous_confirmed_at: PastTimestamp | None = None
    is_product_mark: bool | None = None


class EventCountRecord(Record):
    store_code: Key
    day: date
    event: Literal["shown", "opened", "navigated"]
    event_count: int = Field(alias="count", ge=0, le=MAX_LIST_NUMBER)
