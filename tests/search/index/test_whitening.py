import numpy as np

from models.arrays import l2_normalize
from search.index.whitening import adapt_directions, compute_whitening_matrix, estimate_within_class_directions

NO_DIRECTIONS = np.zeros((1, 64))


def generate_view_groups(rng, product_count, background_std):
    """Generate three views per product, which differ along the first four axes by `background_std`."""
    view_std = np.r_[np.full(4, background_std), np.full(60, 0.2)]
    return [l2_normalize(rng.normal(0, 1, 64) + rng.normal(0, view_std, (3, 64))) for _ in range(product_count)]


def compute_top_1_accuracy(groups, directions):
    whitening_matrix = compute_whitening_matrix(directions)
    gallery = l2_normalize(np.stack([group[0] for group in groups]) @ whitening_matrix)
    queries = l2_normalize(np.stack([group[1] for group in groups]) @ whitening_matrix)
    return ((queries @ gallery.T).argmax(1) == np.arange(len(groups))).mean()


def test_learned_directions_improve_retrieval_of_unseen_products():
    rng = np.random.default_rng(0)
    directions = adapt_directions(NO_DIRECTIONS, generate_view_groups(rng, 100, 6))
    test_groups = generate_view_groups(rng, 200, 6)
    assert compute_top_1_accuracy(test_groups, directions) > compute_top_1_accuracy(test_groups, NO_DIRECTIONS) + 0.3


def test_prior_is_kept_when_learned_directions_lose_cross_validation():
    assert adapt_directions(NO_DIRECTIONS, generate_view_groups(np.random.default_rng(0), 100, 0.2)) is NO_DIRECTIONS


def test_prior_is_kept_with_too_few_groups():
    assert adapt_directions(NO_DIRECTIONS, generate_view_groups(np.random.default_rng(0), 10, 6)) is NO_DIRECTIONS


def test_whitening_shrinks_only_within_class_directions():
    matrix = compute_whitening_matrix(estimate_within_class_directions([np.array([[1.0, 0, 0], [-1, 0, 0]])]))
    assert matrix[0, 0] < 0.1
    assert np.allclose(matrix[1:], np.eye(3)[1:])
