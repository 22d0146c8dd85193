"""The example queries that the demo's search page offers. Separate, so that the web app imports no demo generator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from search.geo.position import Position

EXAMPLE_COUNT = 6


@dataclass(frozen=True)
class DemoExamples:
    image_hashes: Sequence[str]
    """The example photos, in the site's image store."""
    locations: Mapping[str, Position]
    """Example shopper positions, by display name."""
