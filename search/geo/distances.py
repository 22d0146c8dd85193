"""Vectorized geodesic distances, approximated from chords between Earth-centred, Earth-fixed (ECEF) points."""

import numpy as np

from models.arrays import FloatArray
from search.geo.position import Position

# The WGS 84 ellipsoid.
EQUATORIAL_RADIUS_KM = 6378.137
ECCENTRICITY_SQUARED = 0.00669437999014
MEAN_RADIUS_KM = 6371.009

MAX_APPROXIMATION_KM = 30
"""Up to this distance, the approximation is within a millimetre of the geodesic."""


def compute_geodesic_km(origin: Position, coordinates: FloatArray) -> list[float]:
    """Return the geodesic distances that shoppers see, to `coordinates`: (n, 2) latitudes and longitudes in degrees."""
    distances_km = approximate_distances_km(origin, to_ecef(coordinates))
    for index in np.flatnonzero(distances_km > MAX_APPROXIMATION_KM):
        from geopy.distance import geodesic  # Slow to import, and nearby searches do not need it.

        distances_km[index] = geodesic((origin.latitude, origin.longitude), coordinates[index].tolist()).km
    return distances_km.tolist()


def approximate_distances_km(origin: Position, ecef_points: FloatArray) -> FloatArray:
    """Return the (n,) distances to (n, 3) `ecef_points`, within a metre of the geodesic up to 300 km."""
    origin_point = to_ecef(np.array([origin.latitude, origin.longitude]))
    chords_km = np.sqrt(((ecef_points.T - origin_point[:, None]) ** 2).sum(0))
    return chord_to_arc_km(chords_km)


def chord_to_arc_km(chords_km: FloatArray) -> FloatArray:
    """Convert straight-line distances between ECEF points to great-circle distances on the mean sphere."""
    return 2 * MEAN_RADIUS_KM * np.arcsin(np.minimum(chords_km / (2 * MEAN_RADIUS_KM), 1))


def to_ecef(coordinates: FloatArray) -> FloatArray:
    """Convert (n, 2) or (2,) latitudes and longitudes in degrees to (n, 3) or (3,) ECEF points in km."""
    latitude, longitude = np.radians(coordinates).T
    prime_vertical_radius = EQUATORIAL_RADIUS_KM / np.sqrt(1 - ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
    axis_distance = prime_vertical_radius * np.cos(latitude)
    x = axis_distance * np.cos(longitude)
    y = axis_distance * np.sin(longitude)
    z = prime_vertical_radius * (1 - ECCENTRICITY_SQUARED) * np.sin(latitude)
    return np.array([x, y, z]).T
