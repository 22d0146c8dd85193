"""Search parameters and their validation. The command line and the API both build a `SearchQuery`.

Error messages name each parameter in a way that fits both its option and its form field.
"""

import math
import re
from dataclasses import dataclass, field
from typing import Literal, get_args

from models.geometry import Box
from models.selection import GarmentSelector
from models.taxonomy import Attributes, Department
from search.errors import QueryError
from search.geo.position import Position
from search.geo.units import Units

RankingMethod = Literal["fused", "words"]
"""`fused` combines every signal. `words` ranks by visual words alone."""

SELECTABLE_DEPARTMENTS = (Department.WOMEN, Department.MEN, Department.KIDS)
DEFAULT_RADIUS_KM = 25.0
MAX_LIMIT = 1000
MAX_STORES = 50
MAX_TEXT_LENGTH = 300


class InvalidTextError(QueryError):
    """The query's text can't be searched for."""

    code = "invalid_text"


@dataclass(frozen=True)
class SearchQuery:
    """Everything that a search specifies except its photo or product. Invalid values raise `QueryError`."""

    position: Position | None = None
    radius_km: float | None = None
    """None for `DEFAULT_RADIUS_KM`."""
    department: Department | None = None
    """`UNISEX` excludes only children's products. It comes from the product of a "more like this" search."""
    size: str | None = None
    colour: str | None = None
    in_stock: bool = False
    """Excludes offers that no store has confirmed to be in stock."""
    open_now: bool = False
    """Excludes stores that are closed, or whose opening hours are unknown."""
    min_price: float | None = None
    max_price: float | None = None
    currency: str | None = None
    """The currency of `min_price` and `max_price`. Without it, `CurrencyTable.select_currency` selects one."""
    attributes: Attributes = field(default_factory=Attributes)
    """A result must match every attribute that is set."""
    box: Box | None = None
    garment_index: int | None = None
    """Selects one of the photo's garments."""
    outfit: bool = False
    text: str | None = None
    """What to find or, with a photo or product, how the results should differ from it."""
    limit: int = 24
    max_stores: int = MAX_STORES
    """The maximum number of offers in each result."""
    method: RankingMethod = "fused"
    distance_weight: float = 0.03
    """The maximum distance penalty, in units of similarity."""
    units: Units = "km"
    """For distances in notes. Numeric fields are always in km."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", _strip_to_none(self.size))
        object.__setattr__(self, "colour", _strip_to_none(self.colour))
        object.__setattr__(self, "text", _strip_to_none(self.text))
        object.__setattr__(self, "currency", _strip_to_none(self.currency and self.currency.upper()))
        self._validate_text()
        self._validate_garment_index()
        self._validate_ranking_parameters()
        self._validate_price_filter()

    @property
    def max_distance_km(self) -> float:
        return DEFAULT_RADIUS_KM if self.radius_km is None else self.radius_km

    @property
    def uses_visual_words_only(self) -> bool:
        return self.method == "words"

    @property
    def has_price_filter(self) -> bool:
        return self.min_price is not None or self.max_price is not None

    @property
    def price_range(self) -> tuple[float, float]:
        """The inclusive minimum and maximum price."""
        return self.min_price or 0, math.inf if self.max_price is None else self.max_price

    @property
    def has_offer_filters(self) -> bool:
        """Whether any filter other than the radius is set that depends on an offer or its store."""
        return any((self.size, self.in_stock, self.open_now, self.has_price_filter))

    @property
    def has_filters(self) -> bool:
        """Whether any filter other than the radius is set."""
        return any((self.has_offer_filters, self.department, self.colour, *self.attributes))

    @property
    def garment_selector(self) -> GarmentSelector:
        return GarmentSelector(box=self.box, garment_index=self.garment_index, include_outfit=self.outfit)

    def _validate_text(self) -> None:
        if self.text and len(self.text) > MAX_TEXT_LENGTH:
            raise InvalidTextError(
                f"The text is too long: it has {len(self.text):,} characters, and the maximum is {MAX_TEXT_LENGTH}."
            )
        if self.text and self.uses_visual_words_only:
            raise InvalidTextError("The method `words` compares images only. Omit either the method or the text.")

    def _validate_garment_index(self) -> None:
        if self.garment_index is None:
            return
        if self.box:
            raise QueryError("Specify a garment number or a box, but not both.")
        if self.garment_index < 0:
            raise QueryError(f"The garment number must be 0 or more, not {self.garment_index}.")

    def _validate_ranking_parameters(self) -> None:
        # Each comparison is negated so that NaN fails it.
        if not self.max_distance_km > 0:
            raise QueryError(f"The radius must be more than 0 km, not {self.max_distance_km:g}.")
        if not 1 <= self.limit <= MAX_LIMIT:
            raise QueryError(f"The limit must be between 1 and {MAX_LIMIT}, not {self.limit}.")
        if not 1 <= self.max_stores <= MAX_STORES:
            raise QueryError(f"The number of stores must be between 1 and {MAX_STORES}, not {self.max_stores}.")
        if not 0 <= self.distance_weight <= 1:
            raise QueryError(f"The distance weight must be between 0 and 1, not {self.distance_weight:g}.")
        if self.method not in get_args(RankingMethod):
            raise QueryError(f"The method must be {' or '.join(get_args(RankingMethod))}, not {self.method!r}.")

    def _validate_price_filter(self) -> None:
        if self.currency and not re.fullmatch("[A-Z]{3}", self.currency):
            raise QueryError("The currency must be a three-letter code, such as EUR.")
        for label, price in (("minimum", self.min_price), ("maximum", self.max_price)):
            if price is not None and not price >= 0:
                raise QueryError(f"The {label} price must be 0 or more, not {price:g}.")
        min_price, max_price = self.price_range
        if min_price > max_price:
            raise QueryError(f"The minimum price ({min_price:g}) is above the maximum price ({max_price:g}).")


def parse_position(text: str) -> Position:
    message = "The position must be LAT,LON in degrees, such as 60.17,24.94."
    return Position(*_parse_numbers(text, 2, message))


def parse_box(text: str) -> Box:
    message = "The box must be left,top,right,bottom in fractions of the photo from 0 to 1, such as 0.2,0.1,0.8,0.6."
    box = Box(*_parse_numbers(text, 4, message))
    if not (0 <= box.left < box.right <= 1 and 0 <= box.top < box.bottom <= 1):
        raise QueryError(message)
    return box


def parse_department(text: str | None) -> Department | None:
    """Parse a department filter in any letter case. Blank `text` sets none."""
    name = _strip_to_none(text)
    if name and name.lower() not in SELECTABLE_DEPARTMENTS:
        raise QueryError(f"The department must be women, men or kids, not {name!r}.")
    return Department(name.lower()) if name else None


def _parse_numbers(text: str, expected_count: int, error_message: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.strip("[]() ").split(",")]
    except ValueError:
        raise QueryError(error_message) from None
    if len(numbers) != expected_count:
        raise QueryError(error_message)
    return numbers


def _strip_to_none(value: str | None) -> str | None:
    """Treat a blank field as unset."""
    return (value or "").strip() or None
