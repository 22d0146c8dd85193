import numpy as np
import pytest

from search.errors import NotReadyError
from search.index.storage import load_index


def test_single_bit_flip_in_index_file_is_detected(indexed_harness, tmp_path):
    original = indexed_harness.site.paths.index_file.read_bytes()
    rng = np.random.default_rng(0)
    file_offsets = rng.integers(0, len(original), 10)
    header_offsets = rng.integers(0, 1000, 30)
    for offset in [*file_offsets, *header_offsets]:
        corrupted = bytearray(original)
        corrupted[offset] ^= 1 << rng.integers(8)
        (tmp_path / "index").write_bytes(corrupted)
        with pytest.raises(NotReadyError, match="damaged"):
            load_index(tmp_path / "index")
