"""Nearest-neighbour sampling of a mask at points that are derived from keypoints."""

import numpy as np

from models.arrays import FloatArray, Mask


def sample_mask(mask: Mask, points: FloatArray) -> Mask:
    """Return the mask's value at (..., 2) pixel x and y. It is False for a point that is NaN or out of bounds."""
    is_inside: Mask = np.all((points >= 0) & (points < mask.shape[::-1]), axis=-1)
    x, y = np.moveaxis(np.where(is_inside[..., None], points, 0).astype(int), -1, 0)
    return mask[y, x] & is_inside
