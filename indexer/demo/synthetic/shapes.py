"""The vector primitives that garment templates consist of.

A path is a space-separated list of "x,y" points that a spline passes through, and "!" after a point makes it a corner.
x is measured from the centre line and y runs down. Only the right half is specified: a path that starts on the centre
line is joined to its mirror image, and any other is drawn on both sides.
"""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.demo.synthetic.fabric import Float32Array, RgbColour

SAMPLES_PER_SEGMENT = 12
_T = np.linspace(0, 1, SAMPLES_PER_SEGMENT)[:, None]
_HERMITE_BASIS = np.hstack([(1 + 2 * _T) * (1 - _T) ** 2, _T**2 * (3 - 2 * _T), _T * (1 - _T) ** 2, _T**3 - _T**2])
_MIRROR = np.array([-1, 1], np.float32)


class Curve(NamedTuple):
    points: Float32Array
    """(n, 2): x and y."""
    pattern_angle: float


@dataclass(frozen=True)
class Shape:
    """A path with its drawing parameters. The subclass determines how it is drawn."""

    path: str
    size: float = 1
    """The width of a cord, the radius of a button, or the relative scale of a fold or of ribbing."""
    brightness: float = 0
    """Added to the shading."""
    colour: RgbColour | None = None
    """Overrides the fabric's base colour, or a button's ivory."""
    pattern_angle: float = 0
    """The rotation of the fabric's pattern in radians, so that stripes can follow a sleeve."""
    mirrored: bool = True

    def to_curves(self) -> list[Curve]:
        """Return the sampled path, followed by its mirror image if that is a separate curve."""
        tokens = self.path.split()
        points = np.array([token.rstrip("!").split(",") for token in tokens], np.float32)
        is_corner = np.array([token.endswith("!") for token in tokens])
        has_mirror_image = self.mirrored and points[:, 0].any()
        is_joined = has_mirror_image and points[0, 0] == 0
        if is_joined:
            points = np.vstack([points[:0:-1] * _MIRROR, points])
            is_corner = np.hstack([is_corner[:0:-1], is_corner])
        samples = points if isinstance(self, Buttons) else _sample_spline(points, is_corner)
        curves = [Curve(samples, self.pattern_angle)]
        if has_mirror_image and not is_joined:
            curves.append(Curve(samples * _MIRROR, -self.pattern_angle))
        return curves


class PatternedPanel(Shape):
    """A filled area in the fabric's pattern."""


class PlainPanel(Shape):
    """A filled area in one colour."""


class RibbedPanel(Shape):
    """A filled area in one colour with a ribbed texture."""


@dataclass(frozen=True)
class Lining(PlainPanel):
    """The shadowed inside of a garment."""

    brightness: float = -0.3


class Seam(Shape):
    """A thin groove."""


class Stitching(Shape):
    """A dashed seam."""


class Fold(Shape):
    """A soft crease, which affects only the shading."""


class Cord(Shape):
    """A raised stroke: a strap, a drawstring, a zip or piping."""


@dataclass(frozen=True)
class Buttons(Shape):
    """A disc at each point of the path."""

    size: float = 5


Template = Callable[[Random], list[Shape]]
"""Generates a garment's shapes in painting order, with randomized proportions."""


def build_vertical_path(x: float, top: float, bottom: float, point_count: int) -> str:
    return " ".join(f"{x},{y}" for y in np.linspace(top, bottom, point_count))


def _sample_spline(points: Float32Array, is_corner: NDArray[np.bool_]) -> Float32Array:
    """Sample the cubic Hermite spline through (n, 2) points."""
    chords = np.diff(points, axis=0)
    chord_lengths = np.linalg.norm(chords, axis=1, keepdims=True)
    directions = np.pad(chords / chord_lengths, ((1, 1), (0, 0)), "edge")
    tangents = (directions[:-1] + directions[1:]) / 2
    is_sharp = np.hstack([True, is_corner[1:-1], True])[:, None]
    start_tangents = np.where(is_sharp[:-1], chords, tangents[:-1] * chord_lengths)
    end_tangents = np.where(is_sharp[1:], chords, tangents[1:] * chord_lengths)
    # A segment next to a corner is made a parabola, because a cubic would have an inflection.
    start_slopes = np.where(is_sharp[:-1], 2 * chords - end_tangents, start_tangents)
    end_slopes = np.where(is_sharp[1:], 2 * chords - start_tangents, end_tangents)
    segments = _HERMITE_BASIS @ np.stack([points[:-1], points[1:], start_slopes, end_slopes], axis=1)
    return np.asarray(segments, np.float32).reshape(-1, 2)
