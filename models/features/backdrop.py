"""Recognition of studio images, whose lighting is controlled, by their backdrop."""

import numpy as np

from models.arrays import Array, RgbImage
from models.features.colour_spaces import compute_chroma, rgb_to_lab
from models.taxonomy import Region
from models.transforms import resize_label_map

SAMPLE_GRID_SIZE = 32
MIN_BACKDROP_LIGHTNESS = 78
MAX_BACKDROP_CHROMA = 4
MIN_BACKDROP_FRACTION = 0.75
"""Of the background. The rest may be shadows, props and segmentation errors."""


def has_studio_backdrop(image: RgbImage, region_map: Array) -> bool:
    """Return whether the background is white or pale grey, which implies that the image has no colour cast."""
    is_background = resize_label_map(region_map, SAMPLE_GRID_SIZE, SAMPLE_GRID_SIZE) == Region.BACKGROUND
    if not is_background.any():
        return False
    lab = rgb_to_lab(resize_label_map(image, SAMPLE_GRID_SIZE, SAMPLE_GRID_SIZE)[is_background])
    is_backdrop = (lab[:, 0] >= MIN_BACKDROP_LIGHTNESS) & (compute_chroma(lab) <= MAX_BACKDROP_CHROMA)
    return bool(np.mean(is_backdrop) >= MIN_BACKDROP_FRACTION)
