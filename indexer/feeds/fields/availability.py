"""Parsers for availability and quantity cells."""

import re
from functools import lru_cache

from indexer.feeds.errors import RowError
from search.catalogue.tables import Availability

SPELLINGS = {
    Availability.IN_STOCK: ("instock", "available", "yes", "true", "1"),
    Availability.LIMITED: ("limitedavailability", "limited", "lowstock"),
    Availability.ON_DISPLAY: ("ondisplaytoorder",),
    Availability.UNKNOWN: ("unknown", "availablefororder"),
    Availability.OUT_OF_STOCK: ("outofstock", "soldout", "unavailable", "preorder", "backorder", "no", "false", "0"),
}
AVAILABILITY_BY_SPELLING = {
    spelling: availability for availability, spellings in SPELLINGS.items() for spelling in spellings
}
MIN_IN_STOCK_QUANTITY = 3
"""A smaller positive quantity means limited availability."""

NEGATIVE_QUANTITY_REGEX = re.compile(r"[-−]\d[\d.,\s'’]*|\d[\d.,\s'’]*-|\(\d[\d.,\s'’]*\)")
"""Oversold stock as point-of-sale and accounting systems write it: `-2`, `2-` or `(2)`."""
QUANTITY_REGEX = re.compile(r"(\+?\d{1,9}|\d{1,3}(?:[.,\s'’]\d{3}){1,2})(?:[.,](?:0{1,2}|0{4,6}))?")
THOUSANDS_SEPARATOR_REGEX = re.compile(r"[.,\s'’]")


@lru_cache(maxsize=256)
def parse_availability(text: str) -> Availability | None:
    if not text:
        return None
    if availability := AVAILABILITY_BY_SPELLING.get(re.sub(r"[\W_]", "", text.casefold())):
        return availability
    raise RowError(f"The availability {text!r} isn't one of {', '.join(Availability)}.")


def parse_quantity(text: str) -> int | None:
    """Parse an integer with optional thousands separators. A negative quantity is clamped to 0."""
    if not text:
        return None
    if NEGATIVE_QUANTITY_REGEX.fullmatch(text):
        return 0
    match = QUANTITY_REGEX.fullmatch(text)
    if not match:
        raise RowError(f"The quantity {text!r} isn't a whole number.")
    return int(THOUSANDS_SEPARATOR_REGEX.sub("", match[1]))


def reconcile_availability(reported: Availability | None, quantity: int | None) -> Availability:
    """Combine a row's availability and quantity. If either says that there is no stock, there is none."""
    if quantity == 0 and reported != Availability.ON_DISPLAY:
        return Availability.OUT_OF_STOCK
    if reported:
        return reported
    if quantity is None:
        raise RowError("It has neither an availability nor a quantity.")
    return Availability.IN_STOCK if quantity >= MIN_IN_STOCK_QUANTITY else Availability.LIMITED
