"""The requests for an import, and the base class and field types of the web services' schemas."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from babel.numbers import is_currency
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, HttpUrl, StringConstraints, field_validator

from indexer.feeds.errors import FeedError
from indexer.feeds.fields.text import normalize_text
from indexer.feeds.readers.encoding import check_encoding
from indexer.feeds.types import FeedKind
from indexer.feeds.urls import parse_web_link

MAX_FIELD_LENGTH = 300
MAX_URL_LENGTH = 2000
DEFAULT_INTERVAL_HOURS = 24
MIN_INTERVAL_HOURS = 0.25
MAX_INTERVAL_HOURS = 24 * 31
MAX_SCHEDULES = 20
"""Per retailer."""
MAX_SAVED_ANSWERS = 1000
"""Per retailer, for currency signs and for options each."""


def _validate_web_link(text: str) -> str:
    url = parse_web_link(text)
    if text and not url:
        raise ValueError("Enter a web address, such as https://example.com")
    return url or ""


def _require_text(text: str) -> str:
    if not text:
        raise ValueError("This field is required")
    return text


def _validate_currency(currency_code: str) -> str:
    if currency_code and not is_currency(currency_code.upper()):
        raise ValueError("Enter a three-letter code, such as EUR or USD")
    return currency_code.upper()


def _validate_encoding(encoding: str) -> str:
    try:
        if encoding:
            check_encoding(encoding)
    except FeedError as error:
        raise ValueError(str(error)) from error
    return encoding


def _attach_utc(timestamp: datetime) -> datetime:
    return timestamp.replace(tzinfo=UTC)


SingleLineText = Annotated[str, Field(max_length=MAX_FIELD_LENGTH), AfterValidator(normalize_text)]
RequiredText = Annotated[SingleLineText, AfterValidator(_require_text)]
CurrencyCode = Annotated[SingleLineText, AfterValidator(_validate_currency)]
EncodingName = Annotated[
    SingleLineText,
    AfterValidator(_validate_encoding),
    Field(description="The encoding of a text file that isn't Unicode, such as `windows-1250`."),
]
OptionRole = Literal["size", "colour", ""]
WebLink = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=MAX_URL_LENGTH), AfterValidator(_validate_web_link)
]
UtcDatetime = Annotated[datetime, AfterValidator(_attach_utc)]
"""A naive UTC timestamp from the database, serialized with its time zone."""


class RequestSchema(BaseModel):
    """A JSON body or an HTML form. Field names are the names on the wire.

    Unknown fields are rejected, because ignoring a misspelt one would silently lose its value.
    """

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    @field_validator("*", mode="before")
    @classmethod
    def _convert_null_to_empty(cls, value: object) -> object:
        """Accept null as the empty string: responses serialize empty fields as null, and clients send them back."""
        return "" if value is None else value


def _normalize_http_url(url: str) -> str:
    return str(HttpUrl(url))


class ImportRequest(RequestSchema):
    kind: FeedKind
    full: bool = Field(False, description="The file is the complete list: records that it omits are withdrawn.")
    preview: bool = Field(True, description="Report the changes without applying them, and wait for confirmation.")
    encoding: EncodingName = ""


class ScheduleRequest(ImportRequest):
    """With `preview`, nothing is imported until one fetch has been confirmed."""

    url: Annotated[WebLink, AfterValidator(_normalize_http_url)]
    every_hours: float = Field(DEFAULT_INTERVAL_HOURS, ge=MIN_INTERVAL_HOURS, le=MAX_INTERVAL_HOURS)
