"""Simulated views of one garment: in its own street, in another street, in a studio, and unworn."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from models.arrays import RgbImage
from models.features.colour_spaces import apply_white_balance
from models.geometry import Box
from models.taxonomy import Region
from models.transforms import compute_context_box
from scripts.training.augmentation.backgrounds import generate_street_background, generate_studio_background
from scripts.training.augmentation.compositing import FULL_LENGTH, composite_scene
from scripts.training.augmentation.photometric import apply_camera_effects
from scripts.training.scene import Scene

MIN_CLOTHING_PIXELS = 4000
MIN_ACCESSORY_PIXELS = 1000
MIN_CLOTHING_BOX_FILL = 0.4
ILLUMINANT_ERROR_STD = 0.025
"""The residual error of the segmenter's illuminant estimate, in log gain."""


def has_clear_garment(scene: Scene, region: Region) -> bool:
    """Return whether the scene's garment of that region is large and, if it is clothing, mostly unoccluded."""
    mask = scene.region_map == region
    if not region.is_clothing:
        return bool(mask.sum() > MIN_ACCESSORY_PIXELS)
    return bool(mask.sum() > MIN_CLOTHING_PIXELS and mask.mean() > MIN_CLOTHING_BOX_FILL * Box.from_mask(mask).area)


def simulate_flat_lay(scene: Scene, region: Region) -> Scene:
    """Return a scene whose only foreground is one garment, with the gaps left by arms and straps inpainted."""
    mask = scene.region_map == region
    closed_mask = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8)) > 0
    image = cv2.inpaint(scene.image, (closed_mask & ~mask).astype(np.uint8), 3, cv2.INPAINT_TELEA)
    return Scene(image, closed_mask * np.uint8(region))


def generate_view_crops(rng: Generator, scene: Scene, region: Region, street_scenes: Sequence[Scene]) -> list[RgbImage]:
    """Return four crops of one garment: in its own street, in another, worn in a studio, and unworn in a studio."""
    canvas = generate_street_background(rng, street_scenes)
    street_view = composite_scene(rng, canvas, scene, height_fraction=rng.uniform(0.4, 0.9), framing=FULL_LENGTH)
    street_view = apply_camera_effects(rng, street_view, cast_probability=1)

    canvas = generate_studio_background(rng)
    studio_view = composite_scene(rng, canvas, scene, height_fraction=0.97, framing=FULL_LENGTH)

    canvas = generate_studio_background(rng)
    unworn_view = composite_scene(rng, canvas, simulate_flat_lay(scene, region), height_fraction=0.8)

    return [_crop_garment(rng, view, region) for view in (scene, street_view, studio_view, unworn_view)]


def _crop_garment(rng: Generator, view: Scene, region: Region) -> RgbImage:
    """Crop and white-balance a garment, with errors like the segmenter's in the box and the illuminant."""
    box = Box.from_mask(view.region_map == region)
    box = box.expand(rng.uniform(-0.04, 0.06) * box.width, rng.uniform(-0.04, 0.06) * box.height)
    box = compute_context_box(box, view.image.shape)
    illuminant = view.illuminant + rng.normal(0, ILLUMINANT_ERROR_STD, 3) * view.illuminant.any()
    return apply_white_balance(view.image[box.to_slices(view.image.shape)], illuminant)
