"""Rasterizes shapes: layered, softly shaded panels, and the seams, folds and trims on top of them."""

from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from indexer.demo.synthetic.fabric import IVORY, Fabric, Float32Array, RgbColour, blur_layer, generate_noise
from indexer.demo.synthetic.shapes import Buttons, Cord, Fold, PatternedPanel, RibbedPanel, Seam, Shape, Stitching

IMAGE_WIDTH = 480
IMAGE_HEIGHT = 600
IMAGE_SIZE = (IMAGE_WIDTH, IMAGE_HEIGHT)
IMAGE_MARGIN = 32

DASH_LENGTH = 3
DASH_PERIOD = 6.5
SUPERSAMPLING_FACTOR = 2
"""Shapes are drawn at this scale, because OpenCV's anti-aliasing leaves steps on shallow curves."""
SUBPIXEL_BITS = 4


class Raster(NamedTuple):
    """A shape's coverage within the part of the image that it affects."""

    roi: tuple[slice, slice]
    mask: Float32Array


def rasterize_shapes(shapes: list[Shape], fabric: Fabric, rng: Random) -> Image.Image:
    """Draw the shapes in order, scaled to fit an RGBA image of `IMAGE_SIZE`."""
    shape_curves = [(shape, curve) for shape in shapes for curve in shape.to_curves()]
    canvas = Canvas(fabric, rng)
    polylines = _fit_to_image([curve.points for _, curve in shape_curves], rng)
    for (shape, curve), polyline in zip(shape_curves, polylines, strict=True):
        canvas.draw_shape(shape, polyline, curve.pattern_angle)
    return canvas.to_image()


def _fit_to_image(polylines: list[Float32Array], rng: Random) -> list[Float32Array]:
    """Apply a random width scale and a slight warp, then scale and centre the polylines in the image."""
    x, y = np.vstack(polylines).T
    relative_y = (y - y.min()) / np.ptp(y)
    width_scale = rng.uniform(0.94, 1.07) + rng.uniform(-0.07, 0.07) * (relative_y - 0.5)
    x_warp = rng.uniform(1, 2.5) * np.sin(relative_y * 5 + rng.uniform(0, 6))
    y_warp = rng.uniform(-2.5, 2.5) * relative_y * np.sin(x / 70)
    points = np.column_stack([x * width_scale + x_warp, y + y_warp])
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    scale = min((np.array(IMAGE_SIZE) - 2 * IMAGE_MARGIN) / np.ptp(points, axis=0))
    points = points * scale + np.array(IMAGE_SIZE) / 2
    return np.split(points.astype(np.float32), np.cumsum([len(polyline) for polyline in polylines])[:-1])


def _rasterize_polyline(polyline: Float32Array, margin: int, stroke_width: int = 0, dashed: bool = False) -> Raster:
    """Stroke the polyline, or fill it if `stroke_width` is 0, within its bounding box plus `margin`."""
    left, top = np.maximum(polyline.min(axis=0) - margin, 0).astype(int)
    right, bottom = np.minimum(polyline.max(axis=0) + margin, IMAGE_SIZE).astype(int)
    mask = np.zeros((SUPERSAMPLING_FACTOR * (bottom - top), SUPERSAMPLING_FACTOR * (right - left)), np.uint8)
    if dashed:
        polyline = _split_into_dashes(polyline)
    fixed_points = np.rint((polyline - (left, top)) * (SUPERSAMPLING_FACTOR << SUBPIXEL_BITS)).astype(np.int32)
    if stroke_width:
        strokes = list(fixed_points) if dashed else [fixed_points]
        cv2.polylines(mask, strokes, False, 255, SUPERSAMPLING_FACTOR * stroke_width, cv2.LINE_AA, SUBPIXEL_BITS)
    else:
        cv2.fillPoly(mask, [fixed_points], 255, cv2.LINE_AA, SUBPIXEL_BITS)
    scale = 1 / SUPERSAMPLING_FACTOR
    downsampled = cv2.resize(mask, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return Raster((slice(top, bottom), slice(left, right)), np.multiply(downsampled, 1 / 255, dtype=np.float32))


def _split_into_dashes(polyline: Float32Array) -> Float32Array:
    """Return the (dash_count, 2, 2) start and end points of dashes along the polyline."""
    arc_lengths = np.hstack([0, np.linalg.norm(np.diff(polyline, axis=0), axis=1).cumsum()])
    dash_ends = np.arange(0, arc_lengths[-1] - DASH_LENGTH, DASH_PERIOD)[:, None] + (0, DASH_LENGTH)
    return np.stack([np.interp(dash_ends, arc_lengths, axis) for axis in polyline.T], axis=-1).astype(np.float32)


class Canvas:
    """Keeps albedo and shading in separate layers until the end, so that folds show on black as well as on white."""

    def __init__(self, fabric: Fabric, rng: Random) -> None:
        self._fabric = fabric
        self._rng = rng
        self._albedo = np.tile(np.array(fabric.base_colour, np.float32), (IMAGE_HEIGHT, IMAGE_WIDTH, 1))
        self._shading = np.zeros((IMAGE_HEIGHT, IMAGE_WIDTH), np.float32)
        self._alpha = np.zeros((IMAGE_HEIGHT, IMAGE_WIDTH), np.float32)
        self._wrinkles = generate_noise(rng, IMAGE_SIZE, (13, 7))

    def draw_shape(self, shape: Shape, polyline: Float32Array, pattern_angle: float) -> None:
        """Draw one of the shape's curves, given as (n, 2) points in image pixels."""
        match shape:
            case Fold():
                self._draw_fold(polyline, shape.size)
            case Seam() | Stitching():
                roi, line = _rasterize_polyline(polyline, margin=4, stroke_width=1, dashed=isinstance(shape, Stitching))
                self._shading[roi] += 0.08 * np.roll(line, (1, 1), (0, 1)) - 0.18 * line
            case Cord():
                stroke = _rasterize_polyline(polyline, margin=16, stroke_width=round(shape.size))
                self._draw_trim(stroke, shape.colour or self._fabric.base_colour, shape.brightness)
            case Buttons():
                for centre in polyline:
                    disc = _rasterize_polyline(
                        np.array([centre, centre]), margin=14, stroke_width=round(2 * shape.size)
                    )
                    self._draw_trim(disc, shape.colour or IVORY, shape.brightness)
            case _:
                self._draw_panel(shape, polyline, pattern_angle)

    def to_image(self) -> Image.Image:
        """Apply the shading to the albedo, and return the RGBA result."""
        weave = generate_noise(self._rng, IMAGE_SIZE, (400, 400))
        shading = self._shading - 0.02 + 0.022 * self._wrinkles + 0.014 * weave
        gain = 1 + 0.8 * shading
        sheen = 52 * shading
        channels = [channel * gain + sheen for channel in cv2.split(self._albedo)] + [self._alpha * 255]
        return Image.fromarray(cv2.merge([np.clip(channel, 0, 255).astype(np.uint8) for channel in channels]))

    def _draw_panel(self, shape: Shape, polyline: Float32Array, pattern_angle: float) -> None:
        raster = _rasterize_polyline(polyline, margin=24)
        roi, mask = raster
        height_map = blur_layer(mask, min(13, min(mask.shape) / 14))
        slope = np.roll(height_map, (-2, -3), (0, 1)) - height_map
        edge_shadow = blur_layer(mask, 1.3) - 1
        shading = shape.brightness + 0.02 + 0.3 * (height_map - 1) + 0.55 * slope + 0.3 * edge_shadow

        rows, columns = (np.arange(axis.start, axis.stop, dtype=np.float32) for axis in roi)
        x = columns - IMAGE_WIDTH / 2
        y = rows[:, None] + 1.4 * self._wrinkles[roi] + 5 * height_map
        cos = float(np.cos(pattern_angle))
        sin = float(np.sin(pattern_angle))
        texture_x = x * cos - y * sin + self._wrinkles[roi]
        texture_y = x * sin + y * cos
        if isinstance(shape, RibbedPanel):
            shading += 0.055 * np.sin(texture_x * (1.3 / shape.size))
        if isinstance(shape, PatternedPanel):
            accent_coverage = self._fabric.compute_accent_coverage(texture_x, texture_y)
        else:
            accent_coverage = np.zeros_like(mask)

        channel_values = zip(shape.colour or self._fabric.base_colour, self._fabric.accent_colour, strict=True)
        albedo_channels = [base + accent_coverage * (accent - base) for base, accent in channel_values]
        self._composite_layer(raster, albedo_channels, shading)

    def _draw_trim(self, raster: Raster, colour: RgbColour, brightness: float) -> None:
        shading = brightness + 0.5 * (np.roll(blur_layer(raster.mask, 1.3), -1, 0) - 1)
        self._composite_layer(raster, [np.full_like(raster.mask, value) for value in colour], shading)

    def _composite_layer(self, raster: Raster, albedo_channels: list[Float32Array], shading: Float32Array) -> None:
        """Alpha-composite a layer over the canvas, casting a drop shadow on what lies below."""
        roi, mask = raster
        lower_alpha = self._alpha[roi] * (1 - mask)
        lower_shading = self._shading[roi] - 0.24 * np.roll(blur_layer(mask, 3), 2, 0)
        self._alpha[roi] = mask + lower_alpha
        self._shading[roi] = cv2.blendLinear(shading, lower_shading, mask, lower_alpha)
        self._albedo[roi] = cv2.blendLinear(cv2.merge(albedo_channels), self._albedo[roi], mask, lower_alpha)

    def _draw_fold(self, polyline: Float32Array, size: float) -> None:
        """Shade a tapering trough with a highlight beside it, jittered so that mirrored folds differ."""
        polyline = polyline + np.array([self._rng.uniform(-4, 4), self._rng.uniform(-5, 5)], np.float32)
        dx, dy = (polyline[-1] - polyline[0]) / np.linalg.norm(polyline[-1] - polyline[0])
        half_widths = np.sin(np.linspace(0, np.pi, len(polyline)))[:, None] * (-dy, dx) * 2.2 * size
        outline = np.vstack([polyline + half_widths, (polyline - half_widths)[::-1]])
        roi, mask = _rasterize_polyline(outline, margin=24)
        trough = blur_layer(mask, 1.2 + 1.4 * size) * self._rng.uniform(0.6, 1.1)
        self._shading[roi] += 0.11 * np.roll(trough, round(3 + 3 * size), (0, 1)) - 0.2 * trough
