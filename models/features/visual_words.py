"""Bag of visual words over colour bands and HOG cells, after Cushen and Nixon, "Mobile Visual Clothing Search"."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from models.arrays import FloatArray
from models.features.colour import COLUMN_COUNT, DOMINANT_COLOUR_COUNT, FRACTION_COLUMN, LAB_COLUMNS
from models.features.hog import ORIENTATION_COUNT, mirror_hog
from models.garment import GarmentFeatures
from models.kmeans import fit_kmeans

COLOUR_WORD_COUNT = 200
HOG_WORD_COUNT = 100
VISUAL_WORD_COUNT = COLOUR_WORD_COUNT + HOG_WORD_COUNT

COLOUR_WORD_WEIGHT = 0.35
"""The colour words' fraction of a histogram's mass."""
FRACTION_SCALE = 20
"""The scale of a colour's pixel fraction relative to CIELAB units in a band descriptor."""
SOFT_ASSIGNMENT_COUNT = 3
"""A descriptor votes for this many nearest words, because a slight change would flip a hard assignment."""
SOFT_ASSIGNMENT_DECAY = 0.6


@dataclass(frozen=True)
class VisualVocabulary:
    """The two k-means codebooks."""

    colour_centroids: FloatArray
    """(COLOUR_WORD_COUNT, 12): each quantizes one band's dominant colours."""
    hog_centroids: FloatArray
    """(HOG_WORD_COUNT, 8): each quantizes one HOG cell."""

    @classmethod
    def fit(cls, samples: Sequence[GarmentFeatures], *, use_gpu: bool = False) -> Self:
        return cls(
            colour_centroids=fit_kmeans(_stack_band_descriptors(samples), COLOUR_WORD_COUNT, use_gpu=use_gpu),
            hog_centroids=fit_kmeans(_stack_cell_descriptors(samples), HOG_WORD_COUNT, use_gpu=use_gpu),
        )

    def compute_histograms(self, features: Sequence[GarmentFeatures]) -> FloatArray:
        """Return (len(features), VISUAL_WORD_COUNT) histograms, colour words first. Each row sums to 1."""
        colour_histograms = _compute_word_frequencies(_stack_band_descriptors(features), self.colour_centroids)
        hog_histograms = _compute_word_frequencies(_stack_cell_descriptors(features), self.hog_centroids)
        return np.hstack([COLOUR_WORD_WEIGHT * colour_histograms, (1 - COLOUR_WORD_WEIGHT) * hog_histograms])


def _stack_band_descriptors(features: Sequence[GarmentFeatures]) -> FloatArray:
    """Return (len(features), 5, 12)."""
    colours = np.stack([garment_features.band_colours for garment_features in features])
    fractions = colours[..., FRACTION_COLUMN, None]
    # Colours are weighted by their fraction, or a tiny cluster would move the descriptor as far as the main colour.
    descriptors = np.concatenate([colours[..., LAB_COLUMNS] * fractions, FRACTION_SCALE * fractions], axis=-1)
    return descriptors.reshape(len(features), -1, DOMINANT_COLOUR_COUNT * COLUMN_COUNT)


def _stack_cell_descriptors(features: Sequence[GarmentFeatures]) -> FloatArray:
    """Return (len(features), 50, 8)."""
    hog = np.stack([garment_features.hog for garment_features in features])
    # Selfies are mirrored. Including each cell's mirror image makes the histogram invariant to that.
    return np.concatenate([hog, mirror_hog(hog)], axis=1).reshape(len(features), -1, ORIENTATION_COUNT)


def _compute_word_frequencies(descriptors: FloatArray, centroids: FloatArray) -> FloatArray:
    """Soft-assign (garments, descriptors, dim) to (words, dim), and return L1-normalized (garments, words)."""
    # Squared distances, omitting the descriptor's own norm, which doesn't affect the order.
    distances = (centroids**2).sum(1) - 2 * descriptors @ centroids.T
    nearest_words = np.argsort(distances, axis=-1)[..., :SOFT_ASSIGNMENT_COUNT]
    vote_weights = SOFT_ASSIGNMENT_DECAY ** np.arange(SOFT_ASSIGNMENT_COUNT, dtype=np.float32)
    counts = np.zeros((len(descriptors), len(centroids)), np.float32)
    np.add.at(counts, (np.arange(len(descriptors))[:, None, None], nearest_words), vote_weights)
    return counts / counts.sum(1, keepdims=True)
