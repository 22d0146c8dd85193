"""Within-class whitening: suppresses the directions in which views of one garment differ.

Those directions encode background, lighting and viewpoint. A group is a (view count, D) array of one garment's
embeddings.
"""

from collections.abc import Sequence

import numpy as np

from models.arrays import FloatArray, l2_normalize

DIRECTION_COUNT = 96
REGULARIZATION_VARIANCE = 0.003
"""Inner products are halved along a direction with this within-class variance."""
MIN_GROUP_COUNT = 20


def estimate_within_class_directions(groups: Sequence[FloatArray]) -> FloatArray:
    """Return the top eigenvectors of the within-class covariance as rows, each scaled by its standard deviation."""
    deviations = np.concatenate([group - group.mean(0) for group in groups])
    covariance = deviations.T @ deviations / (len(deviations) - len(groups))
    variances, eigenvectors = np.linalg.eigh(covariance)
    return (eigenvectors * np.sqrt(variances.clip(0))).T[-DIRECTION_COUNT:].copy()


def compute_whitening_matrix(directions: FloatArray) -> FloatArray:
    """Return the (D, D) matrix that shrinks the span of `directions` and is the identity on its complement."""
    _, standard_deviations, axes = np.linalg.svd(directions, full_matrices=False)
    shrinkage = 1 - (1 + standard_deviations**2 / REGULARIZATION_VARIANCE) ** -0.5
    return np.eye(directions.shape[1], dtype=np.float32) - (axes.T * shrinkage) @ axes


def adapt_directions(prior_directions: FloatArray, groups: Sequence[FloatArray]) -> FloatArray:
    """Append the catalogue's own directions to the prior's, if that wins in two-fold cross-validation."""
    if len(groups) < MIN_GROUP_COUNT:
        return prior_directions

    def extend_prior(training_groups: Sequence[FloatArray]) -> FloatArray:
        return np.vstack([prior_directions, estimate_within_class_directions(training_groups)])

    even_groups, odd_groups = groups[::2], groups[1::2]
    gain = sum(
        _compute_mean_reciprocal_rank(extend_prior(training_groups), validation_groups)
        - _compute_mean_reciprocal_rank(prior_directions, validation_groups)
        for training_groups, validation_groups in ((even_groups, odd_groups), (odd_groups, even_groups))
    )
    return extend_prior(groups) if gain > 0 else prior_directions


def _compute_mean_reciprocal_rank(directions: FloatArray, groups: Sequence[FloatArray]) -> float:
    """Evaluate a whitening, with each group's first view as the gallery and its other views as queries."""
    whitening_matrix = compute_whitening_matrix(directions)
    gallery = l2_normalize(np.stack([group[0] for group in groups]) @ whitening_matrix)
    queries = l2_normalize(np.concatenate([group[1:] for group in groups]) @ whitening_matrix)
    labels = np.repeat(np.arange(len(groups)), [len(group) - 1 for group in groups])
    similarities = queries @ gallery.T
    ranks = (similarities >= similarities[np.arange(len(labels)), labels, None]).sum(1)
    return float((1 / ranks).mean())
