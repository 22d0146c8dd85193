from math import inf, nan

import pytest

from search.errors import QueryError
from search.geo.position import Position


@pytest.mark.parametrize(
    ("latitude", "longitude", "expected_message"),
    [
        (91, 200, "latitude"),
        (151.2, -33.9, "swapped"),
        (0, 181, "longitude"),
        (nan, 0, "latitude"),
        (0, inf, "longitude"),
    ],
)
def test_out_of_range_coordinates_are_rejected(latitude, longitude, expected_message):
    with pytest.raises(QueryError, match=expected_message):
        Position(latitude, longitude)
