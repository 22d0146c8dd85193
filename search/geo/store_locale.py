"""A store's position, country and time zone, derived from its other columns where the stored value is missing."""

from search.catalogue.tables import Store
from search.geo.borders import find_country
from search.geo.position import Position
from search.geo.timezones import find_time_zone, get_country_code, load_time_zone_names


def get_store_position(store: Store) -> Position | None:
    if store.latitude is None or store.longitude is None:
        return None
    return Position(store.latitude, store.longitude)


def get_store_country(store: Store) -> str | None:
    """Return the ISO 3166-1 alpha-2 code of the stored country, else the position's, else the time zone's."""
    if store.country:
        return store.country
    position = get_store_position(store)
    return (position and find_country(position)) or get_country_code(store.time_zone or "")


def get_store_time_zone(store: Store) -> str | None:
    """Return the stored time zone if it is an IANA name, else the position's."""
    if time_zone := load_time_zone_names().get((store.time_zone or "").casefold()):
        return time_zone
    position = get_store_position(store)
    return find_time_zone(position) if position else None
