"""NumPy type aliases, and vectorized operations on ragged arrays and unit vectors."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
RgbImage = NDArray[Any]
"""(height, width, 3) uint8, in sRGB."""


def l2_normalize(vectors: FloatArray) -> FloatArray:
    """Scale the vectors along the last axis to unit length. A zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def concatenate_ranges(starts: IntArray, lengths: IntArray) -> IntArray:
    """Concatenate `range(start, start + length)` for each pair: ([10, 4], [2, 3]) gives [10, 11, 4, 5, 6]."""
    ends = lengths.cumsum()
    offsets = (starts - ends + lengths).repeat(lengths)
    return offsets + np.arange(len(offsets))


def repeat_group_indices(lengths: ArrayLike) -> IntArray:
    """Return the group index of each element of consecutive groups: [2, 0, 1] gives [0, 0, 2]."""
    lengths = np.asarray(lengths, int)
    return np.arange(len(lengths)).repeat(lengths)
