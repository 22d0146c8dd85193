"""Geographic coordinates, in WGS 84 degrees."""

from dataclasses import dataclass

from search.errors import QueryError

MAX_LATITUDE = 90
MAX_LONGITUDE = 180


@dataclass(frozen=True, repr=False)
class Position:
    """A validated coordinate pair. Its repr and errors omit the values, so a shopper's position is never logged."""

    latitude: float
    longitude: float

    def __post_init__(self) -> None:
        # The negated comparisons also reject NaN.
        if not abs(self.latitude) <= MAX_LATITUDE:
            is_valid_if_swapped = abs(self.longitude) <= MAX_LATITUDE and abs(self.latitude) <= MAX_LONGITUDE
            hint = " Are latitude and longitude swapped?" if is_valid_if_swapped else ""
            raise QueryError(f"The latitude must lie between -{MAX_LATITUDE} and {MAX_LATITUDE}.{hint}")
        if not abs(self.longitude) <= MAX_LONGITUDE:
            raise QueryError(f"The longitude must lie between -{MAX_LONGITUDE} and {MAX_LONGITUDE}.")


@dataclass(frozen=True, repr=False)
class Town(Position):
    name: str
    area: str
    """The country, preceded by the state in the United States."""
    nearest_store_km: float | None
    """The distance to the site's nearest store, or None if no store has a position."""
