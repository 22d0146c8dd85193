"""Exhaustive top-k search over the quantized vectors on a torch device. A million vectors take 1 GB there."""

import numpy as np
import torch

from models.arrays import Array, FloatArray, IntArray
from search.index.bitmaps import Bitmap

UPLOAD_BATCH_SIZE = 2**18
SCAN_COST = 1000


class GpuScanner:
    """A `Scanner` that scores every vector in float16 and masks out the filtered rows."""

    def __init__(self, codes: Array, offsets: FloatArray, scales: FloatArray, device: str) -> None:
        self._offsets = offsets
        self._scales = scales
        self._codes = torch.empty(codes.shape, dtype=torch.float16, device=device)
        for start in range(0, len(codes), UPLOAD_BATCH_SIZE):
            batch = slice(start, start + UPLOAD_BATCH_SIZE)
            self._codes[batch] = torch.tensor(codes[batch], device=device)
        self._bit_masks = 1 << torch.arange(8, dtype=torch.uint8, device=device)

    def estimate_cost(self, k_fraction: float) -> float:
        return SCAN_COST

    def scan_top_k(
        self, query_vector: FloatArray, filter_bitmap: Bitmap, k: int, k_fraction: float
    ) -> tuple[IntArray, FloatArray]:
        weights = query_vector * self._scales
        # L1-normalized, so that in float16 the weights don't underflow and their sum doesn't overflow.
        weight_norm = np.abs(weights).sum() + 1e-30
        scores = self._codes @ torch.tensor(weights / weight_norm).to(self._codes)

        filter_bytes = torch.tensor(filter_bitmap.view(np.uint8), device=self._bit_masks.device)
        is_excluded = (filter_bytes[:, None] & self._bit_masks).flatten()[: len(scores)] == 0
        top_k = scores.masked_fill_(is_excluded, -torch.inf).topk(k)
        inner_products = top_k.values.float().cpu().numpy() * weight_norm + query_vector @ self._offsets
        return top_k.indices.cpu().numpy(), inner_products
