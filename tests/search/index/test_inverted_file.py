import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from search.index.inverted_file import InvertedFile


@given(seed=st.integers(0, 10**6))
def test_histogram_intersection_matches_l1_distance(seed):
    counts = np.random.default_rng(seed).poisson(0.2, (31, 300))
    histograms = counts / counts.sum(1, keepdims=True)
    query, gallery = histograms[0], histograms[1:]
    inverted_file = InvertedFile.from_histograms(gallery[:8]).concatenate([InvertedFile.from_histograms(gallery[8:])])

    scores = inverted_file.score_all(query)
    np.testing.assert_allclose(scores, 1 - np.abs(gallery - query).sum(1) / 2, atol=0.03)
