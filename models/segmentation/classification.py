"""Instance classification: token pooling for the garment classifier, and reclassification from an embedding."""

from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from models.arrays import FloatArray, Mask
from models.networks.dimensions import POOLED_GRID_SIZE
from models.segmentation.result import GarmentInstance
from models.taxonomy import CATEGORIES, Category
from models.weights import EMBEDDING_CLASSIFIER_PATH

PRIOR_WEIGHT = 0.35
"""The weight of the garment classifier's log-probabilities relative to the embedding classifier's logits."""


class PooledTokens(NamedTuple):
    cell_tokens: FloatArray
    """(POOLED_GRID_SIZE, POOLED_GRID_SIZE, PATCH_TOKEN_DIM): each cell's mean token over the instance's pixels."""
    coverage: FloatArray
    """(POOLED_GRID_SIZE, POOLED_GRID_SIZE, 1): the fraction of each cell that the instance covers."""


class ClassPrediction(NamedTuple):
    """The garment classifier's output for one instance, ordered as `CATEGORIES` and `PATTERNS`."""

    category_log_probabilities: FloatArray
    pattern_log_probabilities: FloatArray


def pool_instance_tokens(patch_tokens: FloatArray, mask: Mask) -> PooledTokens:
    """Apply masked ROI pooling to (rows, columns, dim) tokens, on a grid over the mask's bounding box.

    `mask` covers the same area as the tokens, at any resolution.
    """
    rows, columns = patch_tokens.shape[:2]
    patch_count = rows * columns
    cell_count = POOLED_GRID_SIZE**2
    y, x = np.nonzero(mask)
    box_height = np.ptp(y) + 1
    box_width = np.ptp(x) + 1
    cell_rows = (y - y.min()) * POOLED_GRID_SIZE // box_height
    cell_columns = (x - x.min()) * POOLED_GRID_SIZE // box_width
    cell_indices = cell_rows * POOLED_GRID_SIZE + cell_columns
    patch_indices = y * rows // mask.shape[0] * columns + x * columns // mask.shape[1]

    # (cell_count, patch_count): the number of the mask's pixels in each pair of a cell and a patch.
    pixel_counts = np.bincount(cell_indices * patch_count + patch_indices, minlength=cell_count * patch_count)
    pixel_counts = pixel_counts.reshape(cell_count, -1).astype(np.float32)
    cell_totals = pixel_counts.sum(1, keepdims=True)
    is_patch_used = pixel_counts.any(0)
    weights = pixel_counts[:, is_patch_used] / np.maximum(cell_totals, 1)
    cell_tokens = weights @ patch_tokens.reshape(patch_count, -1)[is_patch_used]
    coverage = cell_totals * cell_count / float(box_height * box_width)
    return PooledTokens(
        cell_tokens.reshape(POOLED_GRID_SIZE, POOLED_GRID_SIZE, -1),
        coverage.reshape(POOLED_GRID_SIZE, POOLED_GRID_SIZE, 1),
    )


class EmbeddingClassifier:
    """A linear probe on the image encoder's embedding, which separates a polo from a T-shirt better than DINOv2 does.

    Weights are keyed by the encoder's fingerprint, and ship only for the default encoder.
    """

    def __init__(self, encoder_fingerprint: str | None) -> None:
        self._weights = load_file(EMBEDDING_CLASSIFIER_PATH).get(encoder_fingerprint) if encoder_fingerprint else None

    def is_applicable(self, instance: GarmentInstance) -> bool:
        """Only whole, unworn clothing qualifies: the box of a worn garment contains other garments too."""
        is_clothing = instance.region is not None and instance.region.is_clothing
        return self._weights is not None and is_clothing and instance.pose is None and not instance.is_partial

    def predict_category(self, embedding: FloatArray, prior_log_probabilities: FloatArray) -> Category:
        assert self._weights is not None
        logits = embedding @ self._weights[:-1] + self._weights[-1]
        # A category that was absent from the training data has NaN weights.
        return CATEGORIES[int(np.nanargmax(logits + PRIOR_WEIGHT * prior_log_probabilities))]
