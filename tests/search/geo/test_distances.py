import numpy as np
import pytest
from geopy.distance import geodesic
from hypothesis import given
from hypothesis import strategies as st

from search.geo.distances import approximate_distances_km, compute_geodesic_km, to_ecef
from search.geo.position import Position


@pytest.mark.parametrize(
    ("origin", "destination", "expected_km"),
    [((0, 0), (90, 0), 10001.966), ((0, 179.5), (0, -179.5), 111.319), ((0, 0), (0, 180), 20003.931)],
)
def test_geodesic_matches_known_distances(origin, destination, expected_km):
    assert compute_geodesic_km(Position(*origin), np.array([destination])) == pytest.approx([expected_km], abs=0.001)


@given(st.floats(-90, 90), st.floats(-180, 180), st.floats(0, 360), st.floats(0, 300))
def test_approximation_is_within_a_metre_of_geodesic_up_to_300_km(latitude, longitude, bearing, distance_km):
    origin = Position(latitude, longitude)
    destination = geodesic(distance_km).destination((latitude, longitude), bearing)
    coordinates = np.array([[destination.latitude, destination.longitude]])
    assert approximate_distances_km(origin, to_ecef(coordinates))[0] == pytest.approx(distance_km, abs=0.001)
    assert compute_geodesic_km(origin, coordinates) == pytest.approx([distance_km], abs=1e-6)
