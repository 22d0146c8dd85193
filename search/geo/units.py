"""Distance units, and the formatting of distances for display."""

from typing import Literal

Units = Literal["km", "miles"]

KM_PER_MILE = 1.609344


def format_distance(distance_km: float, units: Units) -> str:
    """Format a distance in `units`, such as "0.25 km" or "1 mile"."""
    decimal_places = 1 if distance_km >= 1 else 2
    amount = round(distance_km / KM_PER_MILE if units == "miles" else distance_km, decimal_places)
    unit_label = "mile" if units == "miles" and amount == 1 else units
    return f"{amount:g} {unit_label}"
