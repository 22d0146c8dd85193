"""Fabric colours, procedural patterns and noise textures."""

from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

Float32Array = NDArray[np.float32]
RgbColour = tuple[float, float, float]

PALETTE: dict[str, RgbColour] = {
    "black": (36, 36, 40), "white": (243, 242, 238), "grey": (146, 148, 153), "beige": (214, 193, 162),
    "brown": (118, 78, 52), "red": (200, 44, 46), "burgundy": (116, 32, 50), "pink": (236, 166, 183),
    "orange": (228, 122, 48), "yellow": (239, 201, 72), "olive": (110, 113, 62), "green": (52, 130, 80),
    "teal": (30, 124, 130), "light blue": (162, 197, 227), "blue": (52, 102, 186), "navy": (34, 46, 86),
    "purple": (114, 72, 152),
}  # fmt: skip
PATTERN_WEIGHTS = {"solid": 8, "striped": 2, "checked": 1.2, "dotted": 1}
"""Each pattern's relative frequency in a generated collection."""
IVORY: RgbColour = (244, 240, 230)
TAN: RgbColour = (150, 110, 84)
METAL: RgbColour = (196, 182, 150)
LEATHER: RgbColour = (78, 54, 40)
_ACCENT_OVERRIDES = {"white": PALETTE["navy"], "beige": TAN}
"""The accent colours of fabrics that are too pale for ivory."""


class Fabric:
    """A base colour with a periodic pattern in an accent colour.

    The accent covers a minority of the area, so that the base colour's name still describes the garment.
    """

    def __init__(self, colour: str, pattern: str, rng: Random) -> None:
        self.base_colour = PALETTE[colour]
        self.accent_colour = _ACCENT_OVERRIDES.get(colour, IVORY)
        self.pattern = pattern
        self.period = rng.uniform(18, 36)
        self.duty_cycle = rng.uniform(0.16, 0.34)
        self.has_vertical_stripes = rng.random() < 0.35

    def compute_accent_coverage(self, x: Float32Array, y: Float32Array) -> Float32Array:
        """Return the accent colour's opacity, from 0 to 1, at texture coordinates in pixels."""
        period = self.period
        line_width = period * self.duty_cycle
        if self.pattern == "striped":
            return _compute_line_coverage(
                _compute_grid_distance(x if self.has_vertical_stripes else y, period), line_width
            )
        if self.pattern == "checked":
            warp, weft = (
                0.24 * _compute_line_coverage(_compute_grid_distance(axis, 2 * period), 2.4 * line_width)
                + 0.3 * _compute_line_coverage(_compute_grid_distance(axis + period, 2 * period), 2)
                for axis in (x, y)
            )
            return warp + weft
        if self.pattern == "dotted":
            # The dots lie on a grid that is rotated by 45°.
            du, dv = (_compute_grid_distance((x + sign * y) * 0.707, period) for sign in (1, -1))
            return _compute_line_coverage(np.sqrt(du**2 + dv**2), line_width + 3)
        return np.zeros_like(y)


def _compute_grid_distance(position: Float32Array, period: float) -> Float32Array:
    """Return the distance to the nearest multiple of `period`."""
    return np.asarray(np.abs(position - period * np.rint(position / period)), np.float32)


def _compute_line_coverage(distance: Float32Array, width: float) -> Float32Array:
    """Return the anti-aliased opacity of a line of `width` at `distance` from its centre."""
    return np.asarray(np.clip((width / 2 - distance) * 0.8 + 0.5, 0, 1), np.float32)


def generate_noise(rng: Random, size: tuple[int, int], cell_counts: tuple[int, int]) -> Float32Array:
    """Return value noise from about -1 to 1. `size` is (width, height), and `cell_counts` is (columns, rows)."""
    lattice = np.random.default_rng(rng.getrandbits(32)).random(cell_counts[::-1], np.float32) * 2 - 1
    return np.asarray(cv2.resize(lattice, size, interpolation=cv2.INTER_CUBIC), np.float32)


def blur_layer(layer: Float32Array, sigma: float) -> Float32Array:
    """Approximate a Gaussian blur by two box filters, whose cost doesn't grow with `sigma`."""
    kernel_side = int(sigma * 2.4) | 1
    kernel_size = (kernel_side, kernel_side)
    return np.asarray(cv2.blur(cv2.blur(layer, kernel_size), kernel_size), np.float32)
