"""Town name disambiguation and the choice of distance units, both based on where the site's stores are."""

from collections import Counter
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.spatial import KDTree
from sqlalchemy import Select, select

from models.arrays import FloatArray
from search.catalogue.database import Database
from search.catalogue.tables import Retailer, Store
from search.errors import QueryError
from search.geo.distances import chord_to_arc_km, to_ecef
from search.geo.gazetteer import Gazetteer, GazetteerEntry, normalize_name
from search.geo.position import Town
from search.geo.timezones import get_country_code
from search.geo.units import Units

MAX_TOWN_NAME_LENGTH = 100
MAX_SUGGESTIONS = 6
AREA_CODE_LENGTH = 2
DISTANCE_BUCKET_KM = 50
COUNTRIES_USING_MILES = {"US", "GB", "LR", "MM"}


class _Candidate(NamedTuple):
    entry: GazetteerEntry
    town: Town


def suggest_towns(database: Database, gazetteer: Gazetteer, text: str) -> list[Town]:
    """Return the most likely towns for a name or prefix, optionally followed by a comma and a country or state."""
    return [candidate.town for candidate in _rank_candidates(database, gazetteer, text)[:MAX_SUGGESTIONS]]


def find_town(database: Database, gazetteer: Gazetteer, text: str) -> Town:
    """Return the town with exactly this name that is nearest to the site's stores, or raise `QueryError`."""
    candidates = _rank_candidates(database, gazetteer, text)
    if not candidates:
        raise QueryError("No town of that name is known. Check its spelling, or try a larger one nearby.")
    best = candidates[0]
    if not best.entry.is_exact:
        raise QueryError(f"No town of that name is known. Did you mean {best.town.name}?")
    return best.town


def resolve_units(database: Database, configured_units: Units | Literal["auto"]) -> Units:
    """Return the configured units or, for "auto", those customary in the country with the most stores."""
    if configured_units != "auto":
        return configured_units
    with database.read_transaction() as session:
        time_zones = session.scalars(_select_public_stores(Store.time_zone).where(Store.time_zone.is_not(None)))
        store_counts = Counter(map(get_country_code, time_zones))
    main_country = max(store_counts, key=store_counts.__getitem__, default=None)
    return "miles" if main_country in COUNTRIES_USING_MILES else "km"


def _rank_candidates(database: Database, gazetteer: Gazetteer, text: str) -> list[_Candidate]:
    if len(text) > MAX_TOWN_NAME_LENGTH:
        raise QueryError(f"The town's name is too long: the limit is {MAX_TOWN_NAME_LENGTH} characters.")
    name, *areas = text.split(",")
    entries = gazetteer.search_prefix(name)
    for area_key in filter(None, map(normalize_name, areas)):
        # Two letters must match a whole country or state code. Anything else may be the prefix of a name.
        pattern = f",{area_key}," if len(area_key) == AREA_CODE_LENGTH else f",{area_key}"
        entries = [entry for entry in entries if pattern in entry.area_keys]

    candidates = []
    for entry, distance_km in zip(entries, _compute_nearest_store_km(database, entries).tolist(), strict=True):
        nearest_store_km = round(distance_km, 1) if distance_km < np.inf else None
        town = Town(entry.latitude, entry.longitude, entry.name, entry.area, nearest_store_km)
        candidates.append(_Candidate(entry, town))
    return sorted(candidates, key=_get_sort_key)


def _get_sort_key(candidate: _Candidate) -> tuple[bool, float, int]:
    """Order exact matches first, then by distance to the nearest store, then by descending population."""
    entry, town = candidate
    distance_km = town.nearest_store_km or 0
    # Prefix matches compare by distance bucket, so that a city ranks above the villages around it.
    distance_key = distance_km if entry.is_exact else distance_km // DISTANCE_BUCKET_KM
    return not entry.is_exact, distance_key, -entry.population


def _compute_nearest_store_km(database: Database, entries: list[GazetteerEntry]) -> FloatArray:
    """Return the (n,) distances from each entry to its nearest store, infinite if no store has a position."""
    with database.read_transaction() as session:
        statement = _select_public_stores(Store.latitude, Store.longitude).where(Store.latitude.is_not(None))
        store_coordinates = np.array([tuple(row) for row in session.execute(statement)], float)
    if not entries or len(store_coordinates) == 0:
        return np.full(len(entries), np.inf)
    town_points = to_ecef(np.array([(entry.latitude, entry.longitude) for entry in entries]))
    chords_km, _ = KDTree(to_ecef(store_coordinates)).query(town_points)
    return chord_to_arc_km(chords_km)


def _select_public_stores(*columns: Any) -> Select[*tuple[Any, ...]]:
    return select(*columns).join_from(Store, Retailer).where(Retailer.approved, ~Store.withdrawn)
