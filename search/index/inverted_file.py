"""The inverted file of Cushen and Nixon's search: a posting list of images for each visual word."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from models.arrays import Array, FloatArray, IntArray
from models.features.visual_words import VISUAL_WORD_COUNT

WEIGHT_BITS = 7
MAX_WEIGHT_CODE = 2**WEIGHT_BITS - 1
WEIGHT_STEP = np.float32(1 / 3 / MAX_WEIGHT_CODE)
"""The quantization step of a weight. No visual word holds more than a third of a histogram."""


@dataclass(frozen=True)
class InvertedFile:
    """Ranks images by the L1 distance between visual-word histograms.

    For histograms that sum to 1, L1 = 2 − 2·Σ min(q, d). That sum, the histogram intersection, runs from 0 to 1 and
    needs only the words that occur in the query. Postings are stored by row, for reranking and appending, and are
    transposed into posting lists on first use.
    """

    postings: Array
    """uint16, one per non-zero histogram bin: the word's id in the high bits, its weight code in the low ones."""
    row_offsets: IntArray
    """(N + 1,): row i's postings are `postings[row_offsets[i] : row_offsets[i + 1]]`."""

    @classmethod
    def from_histograms(cls, histograms: FloatArray) -> Self:
        """Quantize (N, VISUAL_WORD_COUNT) histograms."""
        weight_codes = np.rint(histograms / WEIGHT_STEP).clip(0, MAX_WEIGHT_CODE).astype(np.uint16)
        rows, word_ids = weight_codes.nonzero()
        postings = word_ids.astype(np.uint16) << WEIGHT_BITS | weight_codes[rows, word_ids]
        return cls(postings, np.searchsorted(rows, np.arange(len(histograms) + 1)))

    def concatenate(self, others: Sequence[Self]) -> Self:
        parts = [self, *others]
        row_offsets = np.concatenate([[0], *(np.diff(part.row_offsets) for part in parts)]).cumsum()
        return replace(self, postings=np.concatenate([part.postings for part in parts]), row_offsets=row_offsets)

    def score_all(self, histogram: FloatArray) -> FloatArray:
        """Return the (N,) intersections with every row, by traversing the posting list of each query word."""
        posting_lists = self._posting_lists
        scores = np.zeros(posting_lists.shape[0], np.float32)
        for word_id in np.flatnonzero(histogram):
            span = slice(posting_lists.indptr[word_id], posting_lists.indptr[word_id + 1])
            weights = posting_lists.data[span] * WEIGHT_STEP
            scores[posting_lists.indices[span]] += np.minimum(weights, histogram[word_id])
        return scores

    @cached_property
    def _posting_lists(self) -> Any:
        """A sparse (N, VISUAL_WORD_COUNT) matrix of weight codes in CSC form: each column is a posting list."""
        from scipy.sparse import csr_array

        weight_codes = (self.postings & MAX_WEIGHT_CODE).astype(np.uint8)
        word_ids = self.postings >> WEIGHT_BITS
        shape = (len(self.row_offsets) - 1, VISUAL_WORD_COUNT)
        return csr_array((weight_codes, word_ids, self.row_offsets), shape).tocsc()
