"""The input options and the output types of the feed parsers.

A row's `fields` has a key for each database column that the file provides. An import leaves the others unchanged.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Generic, Literal, NamedTuple, TypeVar

from indexer.feeds.errors import RowError
from indexer.feeds.header_mapping import HeaderMapping
from indexer.feeds.limits import MAX_IMAGES_PER_ROW, check_field_lengths, shorten_message
from indexer.feeds.questions import Question
from indexer.feeds.urls import is_url

FeedKind = Literal["stores", "products", "stock"]

Cells = dict[str, str]
"""A row's cells by column name. A column that the file lacks has no key; an empty cell is ""."""

RecordKey = tuple[str, ...]
"""The values that identify a record: (store code,), (external id,) or (external id, store code)."""

Record = TypeVar("Record")

ROUNDED_NUMBER_REGEX = re.compile(r"\d(?:[.,]\d+)?E\+\d\d")
"""How a spreadsheet saves a barcode that it took for a number."""


@lru_cache(maxsize=256)
def _join_path(directory: Path, link: str) -> str:
    """Cached, because pathlib is slow and all the sizes of a product name the same images."""
    return str(directory / link)


@dataclass(frozen=True)
class ParseOptions:
    """Retailer settings that supply what a file doesn't state."""

    currency: str | None = None
    website: str | None = None
    include_unpublished: bool = False
    store_names: Mapping[str, str] = field(default_factory=dict)
    """The name of each listed store, by store code."""
    location_store_codes: Mapping[str, str] = field(default_factory=dict)
    """The store code of each inventory location, by location name. An empty code skips the location."""
    column_mappings: Sequence[tuple[str, Mapping[str, str]]] = ()
    """Pairs of a format name and its headers by column. The first that matches the file is used."""
    column_overrides: Mapping[str, str] = field(default_factory=dict)
    """The headers chosen for this file. If no format matches, the error lists only the columns still unmapped."""
    base_directory: Path | None = None
    """The directory against which relative image paths are resolved."""
    encoding: str | None = None
    """The text encoding that the retailer chose, as a Python codec name."""
    time_zone: str | None = None
    """The retailer's IANA time zone, for dates and times that have no offset."""
    option_roles: Mapping[str, str] = field(default_factory=dict)
    """The retailer's answer for each option name: "size", "colour", or "" for neither."""
    sign_currencies: Mapping[str, str] = field(default_factory=dict)
    """The retailer's answer for each currency sign, such as "kr", that `currency` doesn't explain."""
    infer_currency: Callable[[str], str | None] = lambda _sign: None
    """Returns what to assume in place of a missing `currency`, for a price with this sign, which is empty for none."""
    load_stored_skus: Callable[[], Mapping[str, str | None]] = dict
    """Returns the `sku` of each of the retailer's stored variants, by external id."""

    def resolve_image_source(self, link: str) -> str:
        if link and self.base_directory and not is_url(link):
            return _join_path(self.base_directory, link)
        return link

    def build_link_field(self, url_path: str) -> dict[str, object]:
        """Return the `link` field for a page of the retailer's website, or no field if the website is unknown."""
        return {"link": self.website.rstrip("/") + url_path} if self.website else {}


@dataclass(frozen=True, slots=True)
class StoreRow:
    code: str
    fields: Mapping[str, object]
    note: str | None = None
    defaults: Mapping[str, object] = field(default_factory=dict)
    """Values for the columns that are still null after `fields` are applied."""

    def __post_init__(self) -> None:
        check_field_lengths(self.fields)


@dataclass(frozen=True, slots=True)
class ProductRow:
    """One variant. None means that the file has no such column, so the stored value is kept."""

    external_id: str
    image_source: str
    """The main image's URL or absolute path, or empty."""
    additional_image_sources: tuple[str, ...] | None = None
    title: str | None = None
    group_id: str | None = None
    """The external id of the variant's product."""
    colour: str | None = None
    category: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    """Those of the product's `brand`, `gender`, `age_group` and `tags` that the file has columns for."""
    fields: Mapping[str, object] = field(default_factory=dict)
    stock: Mapping[str, object] | None = None
    """The `availability` and `quantity` of an offer at an unnamed store, or None if the row states neither."""
    stock_by_store: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    """The same for each store that the file names, by store code."""

    def __post_init__(self) -> None:
        if ROUNDED_NUMBER_REGEX.fullmatch(self.external_id):
            raise RowError(f"Its id {self.external_id} was rounded by a spreadsheet. Format the column as text.")
        sources = (self.image_source, *(self.additional_image_sources or ()))
        if len(sources) > MAX_IMAGES_PER_ROW:
            raise RowError(f"It has {len(sources):,} images; the limit is {MAX_IMAGES_PER_ROW}.")
        check_field_lengths(
            {
                "title": self.title,
                "group id": self.group_id,
                "colour": self.colour,
                "category": self.category,
                "image link": max(sources, key=len),
                **self.fields,
            }
        )


class StockRow(NamedTuple):
    """One variant's inventory at one store."""

    external_id: str
    store_code: str
    fields: Mapping[str, object]
    sku: str = ""
    """The fallback identifier if `external_id` matches no variant."""


class RowIssue(NamedTuple):
    """A rejection or a note. `location` is a row ("line 4"), a path, a URL or an id."""

    location: str
    reason: str

    def __str__(self) -> str:
        return f"{self.location}: {self.reason}"


@dataclass
class Feed(Generic[Record]):
    """The result of parsing one file or directory."""

    source: str
    records: list[tuple[str, Record]] = field(default_factory=list)
    """Pairs of a location in the source and the record parsed there."""
    rejected: list[RowIssue] = field(default_factory=list)
    notes: list[RowIssue] = field(default_factory=list)
    keys: set[RecordKey] = field(default_factory=set)
    """The key of every row, including rejected rows. A full import withdraws only records whose key is absent."""
    excluded_ids: set[str] = field(default_factory=set)
    """The external ids that the file marks as not for sale. Even a partial import withdraws these."""
    is_truncated: bool = False
    header_mapping: HeaderMapping | None = None
    is_web_shop: bool = False
    """Whether the rows' `stock` is a web shop's, which may or may not be a store's shelf."""
    encoding: str | None = None
    """The encoding that the text was decoded with. None for a workbook or a directory."""
    skipped_locations: list[str] = field(default_factory=list)
    """The inventory locations whose rows were left out, because the retailer mapped them to no store."""
    questions: list[Question] = field(default_factory=list)
    image_files: Mapping[str, Callable[[], bytes]] = field(default_factory=dict)
    """The images that came with the feed: a function that reads each, by its image source."""
    image_directory: Path | None = None
    """The directory that contains `image_files`. None for an archive, whose image sources are relative paths."""

    @property
    def has_legacy_encoding(self) -> bool:
        """Whether the file is text that isn't Unicode, and so could also be read in another encoding."""
        return self.encoding is not None and not self.encoding.startswith("utf")

    def add_findings(self, notes: Iterable[RowIssue], *question_lists: Iterable[Question]) -> None:
        """Add what the file's cell parsers noticed."""
        self.notes += notes
        self.questions += (question for questions in question_lists for question in questions)

    def shorten_messages(self) -> None:
        """Limit the length of everything that quotes a cell."""
        for issues in (self.rejected, self.notes):
            issues[:] = (RowIssue(*map(shorten_message, issue)) for issue in issues)
        self.questions = [
            Question(topic, shorten_message(subject), tuple(map(shorten_message, samples)))
            for topic, subject, samples in self.questions
        ]
