"""Converts scenes to training examples: tokens of the served backbone, and targets on the heads' output grids."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from models.arrays import Array, FloatArray, RgbImage
from models.networks.dimensions import CELLS_PER_PATCH
from models.pose import ARM_KEYPOINTS, LEG_KEYPOINTS, Keypoint
from models.segmentation.backbone import ImageTokens, resize_to_output_grid
from models.taxonomy import Category, Region
from models.transforms import resize_label_map
from scripts.training.scene import Scene

MAX_PEOPLE = 3
ABSENT_COORDINATE = -99
"""The x and y of a missing keypoint: far enough outside the grid that its heatmap is negligible."""
LIMB_SIDE_WEIGHTS = (4, 1, 0.1)
"""How much each keypoint of a limb, from the torso outwards, counts in deciding which limb is further left."""


class TrainingExample(NamedTuple):
    """Rows and columns count patches. A patch is `CELLS_PER_PATCH` cells on each side."""

    patch_tokens: Array
    """Shape (rows, columns, PATCH_TOKEN_DIM), float16."""
    class_token: Array
    small_image: RgbImage
    """One pixel per cell."""
    region_map: Array
    """One label per cell."""
    centre_offsets: FloatArray
    """Shape (rows, columns): the x distance from each patch to its person's centre, in patches."""
    keypoints: FloatArray
    """Shape (MAX_PEOPLE, keypoints, 2): x and y in patches."""
    illuminant: FloatArray
    categories: frozenset[Category]
    pattern_probabilities: Mapping[Region, FloatArray]


def build_example(scene: Scene, tokens: ImageTokens) -> TrainingExample:
    """Pair the backbone's `tokens` for `scene.image` with the scene's annotations."""
    rows, columns = tokens.patch_tokens.shape[:2]
    height, width = scene.region_map.shape
    patch_centres_x = np.arange(columns) + 0.5
    person_centres_x = resize_label_map(_get_person_centre_x_map(scene), columns, rows)
    centre_offsets = person_centres_x * columns / width - patch_centres_x
    return TrainingExample(
        patch_tokens=tokens.patch_tokens.astype(np.float16, copy=False),
        class_token=tokens.class_token,
        small_image=resize_to_output_grid(scene.image),
        region_map=resize_label_map(scene.region_map, columns * CELLS_PER_PATCH, rows * CELLS_PER_PATCH),
        centre_offsets=centre_offsets.astype(np.float32),
        keypoints=_canonicalize_keypoints(scene.keypoints * (columns / width, rows / height)),
        illuminant=scene.illuminant,
        categories=scene.categories,
        pattern_probabilities=scene.pattern_probabilities,
    )


def _get_person_centre_x_map(scene: Scene) -> FloatArray:
    if scene.person_centre_x_map is not None:
        return scene.person_centre_x_map
    foreground_x = np.nonzero(scene.region_map)[1]
    return np.full(scene.region_map.shape, foreground_x.mean() if foreground_x.size else 0, np.float32)


def _canonicalize_keypoints(keypoints: FloatArray) -> FloatArray:
    """Pad to `MAX_PEOPLE`, and label as "left" whichever arm and leg is further left in the image."""
    padded = np.full((MAX_PEOPLE, len(Keypoint), 2), np.nan, np.float32)
    padded[: len(keypoints)] = keypoints
    for person in padded:
        for limb_pair in (ARM_KEYPOINTS, LEG_KEYPOINTS):
            x_differences = person[limb_pair[0], 0] - person[limb_pair[1], 0]
            if np.nansum(x_differences * LIMB_SIDE_WEIGHTS) > 0:
                person[limb_pair] = person[limb_pair[::-1]]
    return np.nan_to_num(padded, nan=ABSENT_COORDINATE)
