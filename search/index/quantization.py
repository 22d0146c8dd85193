"""The index's vectors under 8-bit scalar quantization, and filtered top-k inner-product search over them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from models.arrays import Array, FloatArray, IntArray
from search.index.bitmaps import Bitmap, count_rows, list_rows

MIN_IVFPQ_VECTORS = 3_000
"""A smaller catalogue is always searched exhaustively."""
MAX_CODE = 127
RANGE_MARGIN = 0.1
"""Headroom for later vectors outside the sample's range, as a fraction of that range on each side."""
SCORING_BATCH_SIZE = 128
"""This many rows stay in the CPU cache while they are converted to floats and multiplied."""
SCORE_BOUND_STD_DEVS = 3
"""A row that a scan skipped is assumed to exceed its approximate score by at most this many standard errors."""


class Scanner(Protocol):
    """A top-k search that is faster than exact scoring. `k_fraction` is k divided by the number of allowed rows."""

    def estimate_cost(self, k_fraction: float) -> float:
        """Return the time of one scan, as the number of vectors that could be scored exactly in it."""

    def scan_top_k(
        self, query_vector: FloatArray, filter_bitmap: Bitmap, k: int, k_fraction: float
    ) -> tuple[IntArray, FloatArray]:
        """Return at most `k` allowed rows and their approximate inner products, in descending order."""


class TopKResult(NamedTuple):
    rows: IntArray
    inner_products: FloatArray
    upper_bound: float
    """An upper bound on the inner product of any allowed row that is not in `rows`."""


@dataclass(frozen=True)
class QuantizedVectors:
    """N vectors of D dimensions, in insertion order. Vector i is approximately `codes[i] * scales + offsets`."""

    offsets: FloatArray
    """(D,)"""
    scales: FloatArray
    """(D,)"""
    codes: Array
    """(N, D) int8."""
    ivfpq_data: Array
    """A serialized faiss index of the same vectors. Empty for a small catalogue."""

    @classmethod
    def train(cls, sample: FloatArray, total_count: int, *, use_gpu: bool = False) -> Self:
        """Return an empty collection, trained for `total_count` vectors distributed like `sample`."""
        ivfpq_data = np.zeros(0, np.uint8)
        if total_count >= MIN_IVFPQ_VECTORS:
            from search.index.ivfpq import train_ivfpq

            ivfpq_data = train_ivfpq(sample, total_count, use_gpu=use_gpu)
        minimums, maximums = sample.min(0), sample.max(0)
        scales = np.maximum((maximums - minimums) * (1 + 2 * RANGE_MARGIN) / (2 * MAX_CODE), 1e-9)
        return cls((minimums + maximums) / 2, scales, np.zeros((0, len(scales)), np.int8), ivfpq_data)

    def quantize(self, vectors: FloatArray) -> Array:
        return np.rint((vectors - self.offsets) / self.scales).clip(-MAX_CODE, MAX_CODE).astype(np.int8)

    def dequantize(self, rows: IntArray) -> FloatArray:
        return self.codes.take(rows, 0) * self.scales + self.offsets

    def with_codes(self, batches: Sequence[Array]) -> Self:
        """Return a copy with these batches from `quantize` appended."""
        ivfpq_data = self.ivfpq_data
        if len(ivfpq_data):
            from search.index.ivfpq import add_to_ivfpq

            ivfpq_data = add_to_ivfpq(ivfpq_data, (codes * self.scales + self.offsets for codes in batches))
        return replace(self, codes=np.concatenate([self.codes, *batches]), ivfpq_data=ivfpq_data)

    def compute_inner_products(self, query_vector: FloatArray, rows: IntArray) -> FloatArray:
        """Score `rows` exactly. The scales are folded into the float32 query, so no row is dequantized."""
        inner_products = np.empty(len(rows), np.float32)
        weights = query_vector * self.scales
        for start in range(0, len(rows), SCORING_BATCH_SIZE):
            batch = slice(start, start + SCORING_BATCH_SIZE)
            np.dot(self.codes.take(rows[batch], 0).astype(np.float32), weights, inner_products[batch])
        return inner_products + query_vector @ self.offsets

    def create_scanner(self, device: str | None = None) -> Scanner | None:
        """Return a scanner on the torch `device`, or else the IVF-PQ one. A small catalogue needs none."""
        if not len(self.ivfpq_data):
            return None
        if device:
            from search.index.gpu_scan import GpuScanner

            return GpuScanner(self.codes, self.offsets, self.scales, device)
        from search.index.ivfpq import IvfPqScanner

        return IvfPqScanner(self.ivfpq_data)

    def search_top_k(
        self, query_vector: FloatArray, filter_bitmap: Bitmap, k: int, scanner: Scanner | None
    ) -> TopKResult:
        """Return about the top `k` allowed rows with exact scores, or all allowed rows where that is faster."""
        allowed_count = count_rows(filter_bitmap)
        if scanner is None or allowed_count <= k or allowed_count <= 2 * k + scanner.estimate_cost(k / allowed_count):
            rows = list_rows(filter_bitmap)
            return TopKResult(rows, self.compute_inner_products(query_vector, rows), -np.inf)

        rows, approximate_scores = scanner.scan_top_k(query_vector, filter_bitmap, k, k / allowed_count)
        exact_scores = self.compute_inner_products(query_vector, rows)
        if len(rows) != k:  # The probed lists held too few allowed rows to bound the others.
            return TopKResult(rows, exact_scores, np.inf)
        standard_error = (exact_scores - approximate_scores).std()
        return TopKResult(rows, exact_scores, approximate_scores[-1] + SCORE_BOUND_STD_DEVS * standard_error)
