"""Checks a store's position against its stated country. Time zone boundaries serve as the borders."""

import math
from collections.abc import Iterator

from search.errors import QueryError
from search.geo.countries import get_country_name
from search.geo.position import MAX_LATITUDE, Position
from search.geo.timezones import find_time_zone, get_country_code

OCEAN_ZONE_PREFIX = "Etc/"
UNINHABITED_ZONE_PREFIXES = (OCEAN_ZONE_PREFIX, "Antarctica/")
KM_PER_DEGREE = 111.2
TOLERANCE_RADII_KM = (0.3, 1, 3, 10)
"""A position passes if the country is found on one of these circles. The small ones find exclaves and microstates."""
POINTS_PER_CIRCLE = 12

TERRITORIES = {
    "AU": "CC CX NF",
    "CN": "HK MO",
    "DK": "FO GL",
    "FI": "AX",
    "FR": "BL GF GP MF MQ NC PF PM RE TF WF YT",
    "GB": "AI BM FK GG GI GS IM IO JE KY MS PN SH TC VG",
    "MA": "EH",
    "NL": "AW BQ CW SX",
    "NO": "SJ",
    "NZ": "CK NU TK",
    "US": "AS GU MP PR UM VI",
}
"""The territories with a code of their own whose addresses may name the country instead."""
SHARED_ZONES = {
    "Europe/Belgrade": "XK",
    "Europe/Simferopol": "RU UA",
    "Asia/Hebron": "IL",
    "Asia/Jerusalem": "PS",
}
"""The time zones that also cover part of another country than their own, or a disputed area."""
VIETNAM_MIN_COORDINATE_SUM = 123
"""Northern Vietnam shares Thailand's time zone. They are divided where latitude + longitude has this value."""


def find_country(position: Position) -> str | None:
    """Return the code of the country or territory that contains `position`, or None at sea."""
    time_zone = find_time_zone(position)
    if time_zone == "Asia/Bangkok" and position.latitude + position.longitude > VIETNAM_MIN_COORDINATE_SUM:
        return "VN"
    return get_country_code(time_zone)


def resolve_country(position: Position, stated_country: str | None) -> str | None:
    """Return the code of a store's country or territory. Raise `QueryError` if `position` contradicts it."""
    country = find_country(position)
    if not stated_country:
        if _is_swapped_into_sea(position):
            raise QueryError(f"{_format_position(position)} is at sea. Are latitude and longitude swapped?")
        return country
    if country in TERRITORIES.get(stated_country, "").split():
        return country
    if any(_is_in_country(point, stated_country) for point in _iter_nearby_points(position)):
        return stated_country
    location = f"in {get_country_name(country)}" if country else "at sea"
    raise QueryError(
        f"{_format_position(position)} is {location}, outside the stated country, {get_country_name(stated_country)}. "
        + _suggest_correction(position, stated_country)
    )


def _is_in_country(position: Position, country: str) -> bool:
    if find_country(position) in (country, *TERRITORIES.get(country, "").split()):
        return True
    return country in SHARED_ZONES.get(find_time_zone(position), "").split()


def _is_swapped_into_sea(position: Position) -> bool:
    if abs(position.longitude) > MAX_LATITUDE or not find_time_zone(position).startswith(OCEAN_ZONE_PREFIX):
        return False
    return not find_time_zone(Position(position.longitude, position.latitude)).startswith(UNINHABITED_ZONE_PREFIXES)


def _iter_nearby_points(position: Position) -> Iterator[Position]:
    """Yield `position`, and then points on the circles of `TOLERANCE_RADII_KM` around it."""
    yield position
    for radius_km in TOLERANCE_RADII_KM:
        radius_degrees = radius_km / KM_PER_DEGREE
        for index in range(POINTS_PER_CIRCLE):
            angle = math.tau * index / POINTS_PER_CIRCLE
            latitude = position.latitude + radius_degrees * math.cos(angle)
            longitude = position.longitude + radius_degrees * math.sin(angle) / math.cos(math.radians(latitude))
            if abs(latitude) <= MAX_LATITUDE:
                yield Position(latitude, math.remainder(longitude, 360))


def _suggest_correction(position: Position, country: str) -> str:
    latitude, longitude = position.latitude, position.longitude
    corrections = [
        (longitude, latitude, "Are latitude and longitude swapped?"),
        (latitude, -longitude, f"Should the longitude be {-longitude}?"),
        (-latitude, longitude, f"Should the latitude be {-latitude}?"),
    ]
    for new_latitude, new_longitude, suggestion in corrections:
        if abs(new_latitude) <= MAX_LATITUDE and _is_in_country(Position(new_latitude, new_longitude), country):
            return suggestion
    return "Correct the position or the country."


def _format_position(position: Position) -> str:
    return f"({position.latitude}, {position.longitude})"
