"""Parser for latitude and longitude cells."""

from indexer.feeds.errors import RowError
from search.geo.position import Position


def parse_coordinate_cells(latitude: str, longitude: str) -> Position | None:
    """Parse decimal degrees. Return None for empty cells, and for (0, 0), which exporters write for "unknown"."""
    if not latitude and not longitude:
        return None
    try:
        degrees = _parse_degrees(latitude), _parse_degrees(longitude)
    except ValueError:
        raise RowError(
            f"({latitude}, {longitude}) isn't a position. Write decimal degrees, like 60.17 and 24.94."
        ) from None
    return Position(*degrees) if any(degrees) else None


def _parse_degrees(text: str) -> float:
    return float(text.replace(",", ".").replace("−", "-").rstrip("°"))
