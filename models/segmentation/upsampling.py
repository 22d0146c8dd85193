"""Edge-aware upsampling of region probabilities, with He and Sun's fast guided filter."""

import cv2
import numpy as np

from models.arrays import FloatArray, RgbImage

WINDOW_SIZE = (3, 3)
"""In cells of the head's output."""
REGULARIZATION = 20.0
"""Added to the colour variances, in squared 8-bit levels, so that noise in a uniform area isn't taken for an edge."""
MIN_PEAK_PROBABILITY = 0.1
"""A region that is less probable than this in every cell is interpolated without the guide, which is faster."""


def upsample_probabilities(probabilities: FloatArray, guide: RgbImage) -> FloatArray:
    """Resize (channels, rows, columns) `probabilities` to the size of `guide`, moving boundaries onto its edges.

    In each window, a probability is fitted as a linear function of colour. The functions are then applied to `guide`.
    """
    size = guide.shape[1::-1]
    guide_planes = cv2.split(guide.astype(np.float32))
    cell_size = probabilities.shape[:0:-1]
    colours = np.stack(cv2.split(cv2.resize(guide, cell_size, interpolation=cv2.INTER_AREA))).astype(np.float32)
    mean_colours = _compute_window_means(colours)
    covariances = _compute_window_means(colours[:, None] * colours) - mean_colours[:, None] * mean_colours
    precisions = _invert_symmetric_matrices(covariances + REGULARIZATION * np.eye(3, dtype=np.float32)[..., None, None])

    upsampled = np.empty((len(probabilities), *guide.shape[:2]), np.float32)
    for plane, output in zip(probabilities, upsampled, strict=True):
        if plane.max() < MIN_PEAK_PROBABILITY:
            cv2.resize(plane, size, output)
            continue
        mean_plane = _compute_window_means(plane)
        slopes = (precisions * (_compute_window_means(colours * plane) - mean_colours * mean_plane)).sum(1)
        cv2.resize(mean_plane - (slopes * mean_colours).sum(0), size, output)
        for slope, guide_plane in zip(slopes, guide_planes, strict=True):
            cv2.accumulateProduct(cv2.resize(slope, size), guide_plane, output)
    return upsampled


def _compute_window_means(planes: FloatArray) -> FloatArray:
    """Apply a box filter over the last two axes."""
    means = np.empty(planes.shape, np.float32)
    for index in np.ndindex(planes.shape[:-2]):
        cv2.blur(planes[index], WINDOW_SIZE, means[index])
    return means


def _invert_symmetric_matrices(matrices: FloatArray) -> FloatArray:
    """Invert (3, 3, rows, columns) matrices by their adjugates, as `np.linalg.inv` calls LAPACK once per matrix."""
    adjugates = np.cross(np.roll(matrices, -1, axis=0), np.roll(matrices, -2, axis=0), axis=1)
    return adjugates / (adjugates[0] * matrices[0]).sum(0)
