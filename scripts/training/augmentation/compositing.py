"""Geometric augmentation: warps a foreground and its annotations, and composites them onto a background."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from models.arrays import FloatArray
from models.geometry import Box
from models.segmentation.roi import pad_roi
from models.taxonomy import Region
from scripts.training.scene import Scene


class Framing(NamedTuple):
    """The visible vertical range of a standing person, from 0 at the head to 1 at the feet."""

    top: float
    bottom: float


FULL_LENGTH = Framing(0.0, 1.0)
FRAMING_PROBABILITIES = {
    FULL_LENGTH: 0.3,
    Framing(0.0, 0.8): 0.08,
    Framing(0.0, 0.62): 0.22,
    Framing(0.0, 0.45): 0.08,
    Framing(0.36, 1.0): 0.18,
    Framing(0.13, 0.75): 0.08,
    Framing(0.17, 0.45): 0.06,
}
WAIST_POSITION = 0.3
"""On the scale of `Framing`."""
UNCROPPED_PROBABILITY = 0.08


class _Placement(NamedTuple):
    warp: FloatArray
    """The affine transform from source to canvas pixels, shape (2, 3)."""
    scale: float
    source_top: float
    source_bottom: float
    """With `source_top`, the range of source rows that the framing keeps."""
    centre_x: float
    """In canvas pixels."""


def composite_scene(
    rng: Generator,
    canvas: Scene,
    source: Scene,
    *,
    height_fraction: float,
    framing: Framing | None = None,
    centre_fraction: float | None = None,
    rotation_sigma: float | None = None,
    cut_out: bool = True,
) -> Scene:
    """Paste the foreground of `source` onto `canvas`, with a random rotation, position and horizontal flip.

    The framed part fills `height_fraction` of the canvas's height and is centred at `centre_fraction` of its width.
    `framing` and `centre_fraction` default to random values. Without `cut_out`, the source's own background replaces
    the canvas's. `rotation_sigma` is the standard deviation of the angle in degrees, and is small by default.
    """
    height, width = canvas.region_map.shape
    framing = framing or _sample_framing(rng, source)
    rotation_sigma = rotation_sigma or (3 if source.has_person else 7)
    warp, scale, top, bottom, centre_x = _sample_placement(
        rng, canvas, source, framing, height_fraction, centre_fraction, rotation_sigma
    )

    antialiased = cv2.GaussianBlur(source.image, (0, 0), 0.35 / scale) if scale < 0.8 else source.image
    image = cv2.warpAffine(antialiased, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
    region_map = source.region_map.copy()
    if framing.top > WAIST_POSITION:
        # Below the waist a dress is indistinguishable from a skirt, and shops frame only skirts in this way.
        region_map[region_map == Region.DRESS] = Region.SKIRT
    keypoints = source.keypoints @ warp[:, :2].T + warp[:, 2]
    if cut_out:
        region_map[: int(max(top, 0))] = Region.BACKGROUND
        region_map[int(bottom) + 1 :] = Region.BACKGROUND
        keypoints[(source.keypoints[..., 1] < top) | (source.keypoints[..., 1] > bottom)] = np.nan
    region_map = cv2.warpAffine(region_map, warp, (width, height), flags=cv2.INTER_NEAREST)
    is_pasted = region_map != Region.BACKGROUND
    if cut_out:
        alpha = cv2.GaussianBlur(is_pasted.astype(np.float32), (0, 0), 0.7)[..., None] ** 2
        image = (alpha * image + (1 - alpha) * canvas.image).astype(np.uint8)
    assert canvas.person_centre_x_map is not None
    return replace(
        source,
        image=image,
        region_map=np.where(is_pasted, region_map, canvas.region_map),
        keypoints=np.concatenate([canvas.keypoints, keypoints]),
        person_centre_x_map=np.where(is_pasted, np.float32(centre_x), canvas.person_centre_x_map),
    )


def crop_to_random_roi(rng: Generator, scene: Scene) -> Scene:
    """Crop to a region of interest with errors like the ROI detector's: usually tight, occasionally far too large."""
    foreground = scene.foreground
    if not foreground.any() or rng.random() < UNCROPPED_PROBABILITY:
        return scene
    box = Box.from_mask(foreground)
    height, width = foreground.shape
    longer_side = max(box.height * height, box.width * width)
    # Outward shifts of the left, top, right and bottom edges, as fractions of the longer side.
    margins = rng.normal(0.01, 0.02, 4) + (rng.random(4) < 0.1) * rng.uniform(0, 0.3, 4)
    edges = np.add(box, margins.clip(-0.03) * (-1, -1, 1, 1) * longer_side / (width, height, width, height))
    return scene.crop_to_box(pad_roi(Box(*edges.clip(0, 1)), foreground.shape))


def _sample_framing(rng: Generator, source: Scene) -> Framing:
    if not source.has_person:
        return FULL_LENGTH
    framings = list(FRAMING_PROBABILITIES)
    return framings[rng.choice(len(framings), p=list(FRAMING_PROBABILITIES.values()))]


def _sample_placement(
    rng: Generator,
    canvas: Scene,
    source: Scene,
    framing: Framing,
    height_fraction: float,
    centre_fraction: float | None,
    rotation_sigma: float,
) -> _Placement:
    height, width = canvas.region_map.shape
    rows, columns = Box.from_mask(source.foreground).to_slices(source.region_map.shape)
    # Only an edge that cuts through the body is jittered.
    top, bottom = (
        rows.start + (rows.stop - rows.start) * (edge + (0 < edge < 1) * rng.uniform(-0.05, 0.05)) for edge in framing
    )
    scale = height_fraction * height / (bottom - top)
    if not source.has_person:
        scale = min(scale, height_fraction * width / (columns.stop - columns.start))
    spare_height = height - scale * (bottom - top)
    alignment = _sample_vertical_alignment(rng, framing, height_fraction)
    if centre_fraction is None:
        centre_fraction = 0.5 + rng.uniform(-0.5, 0.5) * max(0.1, 1 - height_fraction) * 0.9

    foreground_x = np.nonzero(source.region_map[int(max(top, 0)) : int(bottom)])[1]
    source_centre = (float(foreground_x.mean()), (top + bottom) / 2)
    target_centre = np.array([centre_fraction * width, spare_height * alignment + (height - spare_height) / 2])
    angle_degrees = rng.normal(0, rotation_sigma)
    warp = np.asarray(cv2.getRotationMatrix2D(source_centre, angle_degrees, scale), np.float64)
    warp[:, 2] += target_centre - source_centre
    if rng.random() < 0.5:  # Flip horizontally about the target centre.
        warp[0] = np.array([0, 0, 2 * centre_fraction * width]) - warp[0]
    return _Placement(warp, scale, top, bottom, centre_fraction * width)


def _sample_vertical_alignment(rng: Generator, framing: Framing, height_fraction: float) -> float:
    """Return a position from 0 (top) to 1 (bottom). A truncated body usually touches the image border at the cut."""
    if framing.bottom < 1 and rng.random() < 0.85:
        return 1.0
    if framing.top > 0 and height_fraction > 0.8:
        return 0.0
    return rng.random()
