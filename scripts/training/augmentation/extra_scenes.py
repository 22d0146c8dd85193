"""Scenes that supplement the datasets: resampled categories, accessories, renders and negatives."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.random import Generator

from indexer.demo.synthetic.designs import GarmentDesign, generate_designs
from indexer.demo.synthetic.rendering import render_cutout, render_studio_image
from models.geometry import Box
from models.taxonomy import Category, Region
from models.transforms import resize_image
from scripts.training.augmentation.backgrounds import generate_street_background, generate_studio_background
from scripts.training.augmentation.photometric import PATTERN_BY_FABRIC, apply_camera_effects, encode_one_hot
from scripts.training.scene import Scene

REBALANCING_EXPONENT = 0.7
"""0 keeps the category frequencies, and 1 makes them uniform."""
MIN_ACCESSORY_PIXELS = 2500
MIN_ACCESSORY_BOX_FILL = 0.5
SYNTHETIC_STYLE_COUNT = 220
SYNTHETIC_SEED = 1
"""The demo renders with seed 0, so none of its garments is in the training set."""


def rebalance_categories(scenes: Sequence[Scene], count: int) -> list[Scene]:
    """Sample `count` scenes with replacement, oversampling rare categories."""
    frequencies = Counter(scene.categories for scene in scenes)
    weights = np.array([frequencies[scene.categories] ** -REBALANCING_EXPONENT for scene in scenes])
    indices = np.random.default_rng(0).choice(len(scenes), count, p=weights / weights.sum())
    return [scenes[index] for index in indices]


def extract_accessory_scenes(street_scenes: Sequence[Scene]) -> list[Scene]:
    """Cut bags and hats out of street scenes onto white, as a shop shows them. The flat lays include no bags."""
    scenes = []
    for scene, region in product(street_scenes, (Region.BAG, Region.HAT)):
        mask = scene.region_map == region
        if mask.sum() > MIN_ACCESSORY_PIXELS and mask.mean() > MIN_ACCESSORY_BOX_FILL * Box.from_mask(mask).area:
            categories = frozenset({Category(region.label)})
            scenes.append(Scene(scene.render_on_white(mask), scene.region_map * mask, categories))
    return scenes


def render_synthetic_scenes() -> list[Scene]:
    """Render garments in the demo's style, with exact labels."""
    return [_render_scene(colourways[0]) for colourways in generate_designs(SYNTHETIC_STYLE_COUNT, SYNTHETIC_SEED)]


def _render_scene(design: GarmentDesign) -> Scene:
    region = Region.from_label(design.region)
    is_opaque = np.asarray(render_cutout(design))[..., 3] > 127
    return Scene(
        image=np.asarray(render_studio_image(design)),
        region_map=is_opaque * np.uint8(region),
        categories=frozenset({Category(design.garment_type)}),
        pattern_probabilities={region: encode_one_hot(PATTERN_BY_FABRIC[design.pattern])},
    )


def generate_negative_scene(rng: Generator, street_scenes: Sequence[Scene]) -> Scene:
    """Generate a scene with no person and no garment."""
    if rng.random() < 0.2:
        return generate_studio_background(rng)
    scene = generate_street_background(rng, street_scenes)
    if rng.random() < 0.35:  # A magnified corner of a street is pure texture: leaves, bricks or cloud.
        height, width = scene.region_map.shape
        scene = replace(scene, image=resize_image(scene.image[: height // 3, : width // 3], width, height))
    return apply_camera_effects(rng, scene, cast_probability=0.5)
