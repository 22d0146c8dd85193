"""Augmentations of one person: seated poses, single-colour outfits and mannequins."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from models.arrays import FloatArray, Mask, RgbImage
from models.pose import LEG_KEYPOINTS
from models.taxonomy import Region
from scripts.training.augmentation.photometric import compute_shading
from scripts.training.scene import CLOTHING_REGIONS, Scene

MIN_LEG_SEGMENT_PIXELS = 20
DARK_OUTFIT_PROBABILITY = 0.4


def bend_legs(rng: Generator, scene: Scene) -> Scene:
    """Imitate sitting: foreshorten and shear the thighs, and shear the shins back. Every row moves as a whole."""
    height, width = scene.region_map.shape
    hip_y, knee_y, _ = scene.keypoints[0, LEG_KEYPOINTS, 1].mean(0)
    thigh_length = knee_y - hip_y
    shin_length = height - knee_y
    if min(thigh_length, shin_length, hip_y) < MIN_LEG_SEGMENT_PIXELS:
        return scene
    source_ys = np.array([0, hip_y, knee_y, height])
    target_ys = np.cumsum([0, hip_y, thigh_length * rng.uniform(0.35, 0.8), shin_length * rng.uniform(0.7, 1.1)])
    knee_shift = thigh_length * rng.uniform(-0.9, 0.9)
    x_shifts = np.array([-rng.uniform(-0.2, 0.5), 0, 1, rng.uniform(0, 1.8)]) * knee_shift
    x_shifts -= x_shifts.mean()

    y, x = np.indices((int(target_ys[-1]), width), np.float32)
    map_x = x - np.interp(y[:, :1], target_ys, x_shifts).astype(np.float32)
    map_y = np.interp(y[:, :1], target_ys, source_ys).astype(np.float32).repeat(width, 1)
    keypoint_xs, keypoint_ys = np.moveaxis(scene.keypoints, -1, 0)
    shifted_xs = keypoint_xs + np.interp(keypoint_ys, source_ys, x_shifts)
    return replace(
        scene,
        image=cv2.remap(scene.image, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE),
        region_map=cv2.remap(scene.region_map, map_x, map_y, cv2.INTER_NEAREST),
        keypoints=np.stack([shifted_xs, np.interp(keypoint_ys, source_ys, target_ys)], axis=-1),
    )


def recolour_as_matching_set(rng: Generator, scene: Scene) -> Scene:
    """Give all clothes nearly one colour, so that colour alone doesn't separate a top and a skirt from a dress."""
    max_level = 70 if rng.random() < DARK_OUTFIT_PROBABILITY else 245
    albedo = rng.uniform(20, max_level) + rng.normal(0, 0.1 * max_level, 3)
    image = scene.image.copy()
    for region in CLOTHING_REGIONS:
        _paint_mask(image, scene.region_map == region, albedo * rng.uniform(0.85, 1.15))
    return replace(scene, image=image, pattern_probabilities={})


def convert_to_mannequin(rng: Generator, scene: Scene) -> Scene:
    """Paint the skin a neutral colour, and label the hair as background so that compositing removes it."""
    image = scene.image.copy()
    _paint_mask(image, scene.region_map == Region.SKIN, np.full(3, rng.choice([40, 150, 215, 235])))
    return replace(scene, image=image, region_map=scene.region_map * (scene.region_map != Region.HAIR))


def _paint_mask(image: RgbImage, mask: Mask, albedo: FloatArray) -> None:
    if mask.any():
        image[mask] = (compute_shading(image[mask]) * albedo).clip(0, 255)
