"""Projects a garment's embedding and colour histogram into the single vector that retrieval compares.

The embedding is centred, whitened, L2-normalized and reduced by PCA. The histogram is reduced by PCA.

Street photos differ from shops' images in ways that say nothing about the garment, and differently for shoes than for
coats. So each of the two has its own mean for each region.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from models.arrays import FloatArray, l2_normalize
from models.garment import Garment, GarmentFeatures
from models.taxonomy import GARMENT_REGIONS, Region
from search.index.whitening import adapt_directions, compute_whitening_matrix

EMBEDDING_DIMENSIONS = 384
COLOUR_DIMENSIONS = 128
# The norms of a stored vector's two parts, which set each part's influence when the index is clustered.
EMBEDDING_SCALE = 0.7**0.5
COLOUR_SCALE = 0.3**0.5
PRIOR_SAMPLE_WEIGHT = 20
"""A region's prior mean counts as this many of the catalogue's own images."""
REGION_MEAN_WEIGHT = 0.5
"""Of a region's mean against the mean of all regions. Below 1, garments of different regions remain comparable."""
DOMAIN_GAP_SHRINKAGE = 0.5
"""Street photos are more or less like a studio's, so this much of their variation in that direction is removed."""


class EmbeddingPrior(NamedTuple):
    """Statistics of an encoder's D-dimensional embeddings, measured before any catalogue is seen."""

    studio_means: FloatArray
    """(len(GARMENT_REGIONS), D)"""
    street_means: FloatArray
    """(len(GARMENT_REGIONS), D)"""
    within_class_directions: FloatArray
    """(direction count, D)"""


@dataclass(frozen=True)
class FeatureProjection:
    """The fitted linear maps from raw features to index vectors."""

    means: FloatArray
    """(2, len(Region), D): the component that would dominate every inner product, in the catalogue and the street."""
    embedding_axes: FloatArray
    """(D, at most EMBEDDING_DIMENSIONS)"""
    colour_axes: FloatArray
    """(histogram bins, at most COLOUR_DIMENSIONS)"""
    within_class_directions: FloatArray = field(default_factory=lambda: np.zeros(0, np.float32))
    """(direction count, D). Empty means no whitening."""

    @classmethod
    def fit(
        cls, sample: Sequence[Garment], prior: EmbeddingPrior | None, view_groups: Sequence[Sequence[Garment]] = ()
    ) -> Self:
        """Fit on `sample`, shrinking the means towards `prior`. Each of `view_groups` shows one garment."""
        means = _fit_means(sample, prior)
        prior_directions = prior.within_class_directions if prior else np.zeros_like(means[0, :1])
        centred_groups = [l2_normalize(_centre_embeddings(group, means)) for group in view_groups]
        directions = adapt_directions(prior_directions, centred_groups)
        whitened = l2_normalize(_centre_embeddings(sample, means) @ compute_whitening_matrix(directions))
        return cls(
            means=means,
            embedding_axes=_compute_principal_axes(whitened, EMBEDDING_DIMENSIONS),
            colour_axes=_compute_principal_axes(_stack_histograms(sample), COLOUR_DIMENSIONS),
            within_class_directions=directions,
        )

    def project_embeddings(self, garments: Sequence[Garment]) -> FloatArray:
        whitened = _centre_embeddings(garments, self.means) @ self._whitening_matrix
        is_in_street = [garment.is_in_street for garment in garments]
        gaps, gaps_inverse = self._domain_gaps
        whitened[is_in_street] -= DOMAIN_GAP_SHRINKAGE * whitened[is_in_street] @ gaps_inverse @ gaps
        return l2_normalize(whitened) @ self.embedding_axes

    def project_direction(self, differences: FloatArray) -> FloatArray:
        """Project (..., D) differences between embeddings, which need no centring."""
        return l2_normalize(differences @ self._whitening_matrix) @ self.embedding_axes

    def project_colour(self, histograms: FloatArray) -> FloatArray:
        return histograms @ self.colour_axes

    def project_garments(self, garments: Sequence[Garment]) -> FloatArray:
        """Return the vectors that the index stores: the scaled embedding part, then the scaled colour part."""
        embeddings = self.project_embeddings(garments)
        colours = self.project_colour(_stack_histograms(garments))
        return np.hstack([EMBEDDING_SCALE * embeddings, COLOUR_SCALE * colours])

    def build_query_vectors(self, embedding: FloatArray, colour: FloatArray) -> FloatArray:
        """Return two rows, whose inner products with a stored vector are its embedding and colour similarity."""
        return np.block([[embedding / EMBEDDING_SCALE, 0 * colour], [0 * embedding, colour / COLOUR_SCALE]])

    @cached_property
    def _whitening_matrix(self) -> FloatArray:
        return compute_whitening_matrix(self.within_class_directions.reshape(-1, len(self.embedding_axes)))

    @cached_property
    def _domain_gaps(self) -> tuple[FloatArray, FloatArray]:
        """The whitened differences of each region's street mean from its catalogue mean, and their pseudo-inverse."""
        gaps = (self.means[1] - self.means[0])[list(GARMENT_REGIONS)] @ self._whitening_matrix
        return gaps, np.linalg.pinv(gaps)


def get_features(garments: Sequence[Garment]) -> list[GarmentFeatures]:
    return [garment.features for garment in garments if garment.features]


def _fit_means(sample: Sequence[Garment], prior: EmbeddingPrior | None) -> FloatArray:
    """Return `FeatureProjection.means`. Without a prior, the street's means are the catalogue's."""
    embeddings = _stack_embeddings(sample)
    membership = np.array([[garment.region == region for garment in sample] for region in GARMENT_REGIONS], np.float32)
    prior_means = prior.studio_means if prior else np.zeros((len(GARMENT_REGIONS), embeddings.shape[1]), np.float32)
    region_sums = membership @ embeddings
    # A shop's photographic style is common to all regions, so even a small catalogue's can be removed.
    residuals = region_sums.sum(0) - membership.sum(1) @ prior_means
    prior_means = prior_means + residuals / (membership.sum() + PRIOR_SAMPLE_WEIGHT)
    sample_counts = membership.sum(1, keepdims=True) + PRIOR_SAMPLE_WEIGHT
    catalogue_means = (region_sums + PRIOR_SAMPLE_WEIGHT * prior_means) / sample_counts

    region_means = np.stack([catalogue_means, prior.street_means if prior else catalogue_means])
    overall_means = region_means.mean(1, keepdims=True)
    means = overall_means.repeat(len(Region), axis=1)
    means[:, GARMENT_REGIONS] += REGION_MEAN_WEIGHT * (region_means - overall_means)
    return means


def _centre_embeddings(garments: Sequence[Garment], means: FloatArray) -> FloatArray:
    garment_means = [means[int(garment.is_in_street), garment.region or 0] for garment in garments]
    return _stack_embeddings(garments) - garment_means


def _stack_embeddings(garments: Sequence[Garment]) -> FloatArray:
    return np.array([features.embedding for features in get_features(garments)], np.float32)


def _stack_histograms(garments: Sequence[Garment]) -> FloatArray:
    return np.stack([features.colour_histogram for features in get_features(garments)])


def _compute_principal_axes(vectors: FloatArray, axis_count: int) -> FloatArray:
    """Return the top axes of an uncentred PCA as columns.

    They best preserve inner products between `vectors`, and do so exactly for up to `axis_count` vectors.
    """
    _, eigenvectors = np.linalg.eigh(vectors.T @ vectors)
    return np.ascontiguousarray(eigenvectors[:, ::-1][:, :axis_count])
