"""Public and school holidays by country and subdivision, from the `holidays` package."""

from datetime import date
from functools import cache, lru_cache
from typing import NamedTuple

from search.geo.position import Position

DEFAULT_SUBDIVISIONS = {"GB": ("ENG",)}
"""For a store with no position. The nationwide calendar of the United Kingdom lacks Easter Monday."""
CACHE_SIZE = 32_768


class HolidayRegion(NamedTuple):
    country: str
    subdivisions: tuple[str, ...]
    """Several near a boundary. Only the holidays that they share then count."""


@lru_cache(maxsize=CACHE_SIZE)
def find_holiday_region(country: str, position: Position | None) -> HolidayRegion:
    """Return the region of a store, taking the subdivision from the nearest towns."""
    if position is None:
        return HolidayRegion(country, DEFAULT_SUBDIVISIONS.get(country, ()))
    from search.geo.subdivisions import find_subdivisions  # It loads NumPy, which most imports don't need.

    return HolidayRegion(country, find_subdivisions(country, position))


@cache
def load_holidays(region: HolidayRegion, category: str, year: int) -> frozenset[date]:
    """Return the holidays of `category`, "public" or "school". Empty if the package has no such calendar."""
    from holidays import country_holidays  # Slow to import, and many stores' hours don't mention holidays.

    try:
        calendars = [
            country_holidays(region.country, subdiv=subdivision, years=year, categories=(category,))
            for subdivision in region.subdivisions or (None,)
        ]
    except (NotImplementedError, ValueError):
        return frozenset()
    return frozenset.intersection(*map(frozenset, calendars))
