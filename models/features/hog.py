"""Histograms of oriented gradients (HOG) on a grid, after Cushen and Nixon, "Mobile Visual Clothing Search"."""

import cv2
import numpy as np

from models.arrays import Array, FloatArray, Mask, RgbImage
from models.features.colour import FRACTION_COLUMN, LAB_COLUMNS, get_band_slices
from models.features.colour_spaces import rgb_to_lab

GRID_SIZE = 5
ORIENTATION_COUNT = 8

SILHOUETTE_CONTRAST = 60
"""The edge strength of the garment's silhouette in CIELAB units, regardless of the background."""
NORMALIZATION_EPSILON = 1.0
"""A cell whose mean gradient is well below this stays near zero instead of being normalized to unit length."""


def compute_hog(image: RgbImage, mask: Mask, band_colours: FloatArray) -> FloatArray:
    """Return the paper's 200-dimensional descriptor as (5 rows, 5 columns, 8 orientations) float32.

    Orientations are signed: bin k points at k × 45°. `band_colours` is the result of `compute_band_colours`.
    """
    quantized = _quantize_colours(image, band_colours)
    interior = cv2.erode(mask.astype(np.uint8), np.ones((3, 3), np.uint8)).astype(np.float32)
    silhouette = cv2.GaussianBlur(mask.astype(np.float32) * SILHOUETTE_CONTRAST, (0, 0), 1)
    texture_dx, texture_dy = _compute_gradients(quantized)
    silhouette_dx, silhouette_dy = _compute_gradients(silhouette)
    # (height, width, 4): L, a, b and the silhouette.
    dx = np.dstack([texture_dx * interior[..., None], silhouette_dx])
    dy = np.dstack([texture_dy * interior[..., None], silhouette_dy])

    magnitudes = np.hypot(dx, dy)
    orientations = np.round(np.arctan2(dy, dx) * ORIENTATION_COUNT / (2 * np.pi)).astype(int) % ORIENTATION_COUNT
    cell_rows, cell_columns = (np.arange(length) * GRID_SIZE // length for length in mask.shape)
    cell_indices = (cell_rows[:, None] * GRID_SIZE + cell_columns)[..., None]
    bin_indices = cell_indices * ORIENTATION_COUNT + orientations
    sums = np.bincount(bin_indices.ravel(), magnitudes.ravel(), GRID_SIZE**2 * ORIENTATION_COUNT)
    histograms = sums.reshape(GRID_SIZE, GRID_SIZE, ORIENTATION_COUNT) * GRID_SIZE**2 / mask.size
    norms = np.sqrt((histograms**2).sum(-1, keepdims=True) + NORMALIZATION_EPSILON**2)
    return (histograms / norms).astype(np.float32)


def mirror_hog(hog: FloatArray) -> FloatArray:
    """Return the (..., 5, 5, 8) descriptor of the mirrored image: columns reverse, and θ becomes 180° − θ."""
    mirrored_orientations = (ORIENTATION_COUNT // 2 - np.arange(ORIENTATION_COUNT)) % ORIENTATION_COUNT
    return hog[..., ::-1, mirrored_orientations]


def _quantize_colours(image: RgbImage, band_colours: FloatArray) -> FloatArray:
    """Return the image in CIELAB, with each pixel replaced by the nearest dominant colour of its band."""
    lab = rgb_to_lab(image).reshape(image.shape)
    quantized = np.zeros_like(lab)
    for rows, colours in zip(get_band_slices(len(image)), band_colours, strict=True):
        palette = colours[colours[:, FRACTION_COLUMN] > 0, LAB_COLUMNS]
        if len(palette):
            squared_distances = ((lab[rows, :, None] - palette) ** 2).sum(-1)
            quantized[rows] = palette[squared_distances.argmin(-1)]
    return quantized


def _compute_gradients(image: Array) -> tuple[Array, Array]:
    """Return the x and y derivatives per pixel."""
    return cv2.Sobel(image, cv2.CV_32F, 1, 0, scale=1 / 8), cv2.Sobel(image, cv2.CV_32F, 0, 1, scale=1 / 8)
