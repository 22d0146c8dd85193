"""Offline lookup of time zones by position or name, and of the country that a time zone belongs to."""

from functools import cache
from importlib.resources import files

from babel.core import get_global

from search.errors import QueryError
from search.geo.position import Position

PLACEHOLDER_ZONE = "Factory"
"""The IANA database's name for a zone that has not been set."""
UNKNOWN_TERRITORY = "ZZ"


def find_time_zone(position: Position) -> str:
    """Return the IANA name of the time zone that contains `position`."""
    from tzfpy import get_tz  # Searches use this module too, but rarely need the zone boundaries.

    return get_tz(position.longitude, position.latitude)


def get_country_code(time_zone: str) -> str | None:
    """Return the ISO 3166 two-letter code of the time zone's country, or None if it belongs to none."""
    canonical_zone = get_global("zone_aliases").get(time_zone, time_zone)
    territory: str = get_global("zone_territories").get(canonical_zone, "")
    return territory if territory.isalpha() and territory != UNKNOWN_TERRITORY else None


@cache
def load_time_zone_names() -> dict[str, str]:
    """Return all IANA time zone names in sorted order, keyed by their case-folded form."""
    # zoneinfo.available_timezones() also lists the host's own files, such as "localtime".
    names = files("tzdata").joinpath("zones").read_text().split()
    return {name.casefold(): name for name in sorted(names) if name != PLACEHOLDER_ZONE}


def parse_time_zone(name: str) -> str:
    """Return the IANA spelling of a time zone name, ignoring case and accepting spaces for underscores."""
    if time_zone := load_time_zone_names().get(name.casefold().replace(" ", "_")):
        return time_zone
    raise QueryError(f"{name!r} isn't a time zone. Use a name like Europe/Dublin, or leave it blank.")
