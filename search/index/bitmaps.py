"""Filter bitmaps: sets of index rows, one bit a row."""

import numpy as np

from models.arrays import Array, IntArray, Mask

Bitmap = Array
"""Little-endian uint64 words. Row r is bit r % 64 of word r // 64, the layout of faiss's `IDSelectorBitmap`."""

WORD_BITS = 64


def pack_bitmap(mask: Mask) -> Bitmap:
    padded = np.pad(mask, (0, -len(mask) % WORD_BITS))
    return np.packbits(padded, bitorder="little").view("<u8")


def count_rows(bitmap: Bitmap) -> int:
    return int(np.bitwise_count(bitmap).sum())


def list_rows(bitmap: Bitmap) -> IntArray:
    """Return the rows whose bit is set, in ascending order. Only non-zero words are unpacked."""
    (word_indices,) = bitmap.nonzero()
    (bit_indices,) = np.unpackbits(bitmap[word_indices].view(np.uint8), bitorder="little").view(bool).nonzero()
    return word_indices[bit_indices // WORD_BITS] * WORD_BITS + bit_indices % WORD_BITS


class RetailerBitmaps:
    """The index rows of each retailer, stored so that the union for any set of retailers is cheap.

    A retailer's rows are mostly contiguous, so most words belong to one retailer and a union costs about one
    operation per 64 rows.
    """

    def __init__(self, rows: IntArray, retailer_indices: IntArray, row_count: int) -> None:
        """`rows` must be sorted and below `row_count`. `retailer_indices[i]` is the retailer that lists `rows[i]`."""
        word_indices = rows // WORD_BITS
        (run_starts,) = (np.diff(word_indices, prepend=-1) | np.diff(retailer_indices, prepend=-1)).nonzero()
        run_bits = np.bitwise_or.reduceat(np.uint64(1) << (rows % WORD_BITS).astype(np.uint64), run_starts)
        run_words = word_indices[run_starts]
        run_retailers = retailer_indices[run_starts]

        # The first run of each word goes in dense arrays, and any further runs in a sparse overflow list.
        is_first_run = np.diff(run_words, prepend=-1) > 0
        word_count = -(-row_count // WORD_BITS)
        self._dense_bits = np.zeros(word_count, "<u8")
        self._dense_retailers = np.zeros(word_count, int)
        self._dense_bits[run_words[is_first_run]] = run_bits[is_first_run]
        self._dense_retailers[run_words[is_first_run]] = run_retailers[is_first_run]
        self._overflow_words = run_words[~is_first_run]
        self._overflow_bits = run_bits[~is_first_run]
        self._overflow_retailers = run_retailers[~is_first_run]

    def compute_union(self, retailer_mask: Mask) -> Bitmap:
        """Return a new bitmap of the rows that any selected retailer lists."""
        bitmap = self._dense_bits * (retailer_mask.take(self._dense_retailers) if len(retailer_mask) else False)
        (selected_runs,) = retailer_mask.take(self._overflow_retailers).nonzero()
        np.bitwise_or.at(bitmap, self._overflow_words[selected_runs], self._overflow_bits[selected_runs])
        return bitmap
