"""Approximate top-k search with faiss's IVF-PQ fast scan.

Each vector has a 32-byte code that is scored in a few nanoseconds. The caller rescores the best of them exactly.
"""

from collections.abc import Iterable

import faiss
import numpy as np

from models.arrays import Array, FloatArray, IntArray
from models.kmeans import fit_kmeans
from search.index.bitmaps import Bitmap

SUBQUANTIZER_COUNT = 64
SUBQUANTIZER_BITS = 4
SUBVECTOR_DIMENSIONS = 4
"""The dimensions with the least variance are left out of every subvector."""
PROBE_FRACTION_SCALE = 0.95
"""A search for the top fraction f of the allowed rows probes PROBE_FRACTION_SCALE × f^¼ of the inverted lists."""

# The cost model, in units of one exact inner product.
SCAN_OVERHEAD = 1000
CODES_PER_EXACT_SCORE = 80


def train_ivfpq(sample: FloatArray, total_count: int, *, use_gpu: bool) -> Array:
    """Return an empty serialized index, trained for `total_count` vectors distributed like the (N, D) `sample`."""
    by_variance = np.argsort(-sample.var(0), kind="stable")[: SUBQUANTIZER_COUNT * SUBVECTOR_DIMENSIONS]
    assignment = by_variance.reshape(SUBVECTOR_DIMENSIONS, -1)
    assignment[1::2] = assignment[1::2, ::-1]  # Serpentine order balances the variance between the subvectors.
    dimensions = assignment.T.ravel().astype(np.int32)

    coarse_quantizer = faiss.IndexFlatL2(len(dimensions))
    coarse_quantizer.add(fit_kmeans(sample[:, dimensions], int(total_count**0.5), use_gpu=use_gpu))
    ivfpq = faiss.IndexIVFPQFastScan(
        coarse_quantizer,
        coarse_quantizer.d,
        coarse_quantizer.ntotal,
        assignment.shape[1],
        SUBQUANTIZER_BITS,
        faiss.METRIC_INNER_PRODUCT,
    )
    ivfpq.by_residual = True
    remapping = faiss.RemapDimensionsTransform(sample.shape[1], coarse_quantizer.d, faiss.swig_ptr(dimensions))
    index = faiss.IndexPreTransform(remapping, ivfpq)
    index.train(sample)
    return faiss.serialize_index(index)


def add_to_ivfpq(ivfpq_data: Array, batches: Iterable[FloatArray]) -> Array:
    """Return the serialized index with these batches of vectors appended."""
    index = faiss.deserialize_index(ivfpq_data)
    for vectors in batches:
        index.add(vectors)
    return faiss.serialize_index(index)


class IvfPqScanner:
    """A `Scanner` over a serialized IVF-PQ index. The filter bitmap is applied during the scan."""

    def __init__(self, ivfpq_data: Array) -> None:
        self._index = faiss.deserialize_index(ivfpq_data)
        ivfpq = faiss.extract_index_ivf(self._index)
        self._list_count = ivfpq.nlist
        # Vectors are assigned to lists by L2 distance, but lists are probed by inner product.
        ivfpq.quantizer.metric_type = faiss.METRIC_INNER_PRODUCT

    def estimate_cost(self, k_fraction: float) -> float:
        return SCAN_OVERHEAD + self._index.ntotal * _compute_probe_fraction(k_fraction) / CODES_PER_EXACT_SCORE

    def scan_top_k(
        self, query_vector: FloatArray, filter_bitmap: Bitmap, k: int, k_fraction: float
    ) -> tuple[IntArray, FloatArray]:
        nprobe = int(np.ceil(self._list_count * _compute_probe_fraction(k_fraction)))
        parameters = faiss.SearchParametersIVF(sel=faiss.IDSelectorBitmap(filter_bitmap.view(np.uint8)), nprobe=nprobe)
        (inner_products,), (rows,) = self._index.search(query_vector[None], k, params=parameters)
        is_found = rows >= 0
        return rows[is_found], inner_products[is_found]


def _compute_probe_fraction(k_fraction: float) -> float:
    return min(1.0, PROBE_FRACTION_SCALE * k_fraction**0.25)
