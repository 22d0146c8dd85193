import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.features.colour import compute_band_colours
from models.features.hog import compute_hog, mirror_hog

FULL_MASK = np.ones((80, 80), bool)
RIGHT, DOWN, LEFT, UP = 0, 2, 4, 6


def extract_hog(image, mask=FULL_MASK):
    image = np.ascontiguousarray(image)
    return compute_hog(image, mask, compute_band_colours(image, mask))


def draw_horizontal_stripes(first_colour=(20, 30, 90), second_colour=(250, 250, 250)):
    rows = np.where((np.arange(80)[:, None] + 2) // 4 % 2, second_colour, first_colour).astype(np.uint8)
    return np.repeat(rows[:, None], 80, axis=1)


def test_uniform_image_gives_200_zeros():
    hog = extract_hog(np.full((80, 80, 3), 99, np.uint8))
    assert hog.shape == (5, 5, 8)
    assert not hog.any()


@pytest.mark.parametrize(("quarter_turns", "orientations"), [(0, [DOWN, UP]), (1, [RIGHT, LEFT])])
def test_stripes_have_only_perpendicular_gradients(quarter_turns, orientations):
    hog = extract_hog(np.rot90(draw_horizontal_stripes(), quarter_turns))
    assert (hog[..., orientations] > 0.5).all()
    assert np.delete(hog, orientations, axis=2).max() < 0.01


def test_orientations_are_signed():
    image = np.zeros((80, 80, 3), np.uint8)
    image[:, 40:] = 255
    assert extract_hog(image)[2, 2].argmax() == RIGHT
    assert extract_hog(255 - image)[2, 2].argmax() == LEFT


def test_colour_quantization_removes_faint_shading():
    assert extract_hog(draw_horizontal_stripes((200, 30, 40), (185, 28, 37))).max() < 0.05


def test_hog_ignores_pixels_outside_the_mask():
    mask = np.zeros((80, 80), bool)
    mask[:, 20:60] = True
    uniform = np.full((80, 80, 3), 99, np.uint8)
    on_stripes = np.where(mask[..., None], uniform, draw_horizontal_stripes())
    np.testing.assert_allclose(extract_hog(on_stripes, mask), extract_hog(uniform, mask))


@given(st.integers(0, 1000))
def test_mirroring_an_image_only_permutes_cells_and_bins(seed):
    rng = np.random.default_rng(seed)
    palette = rng.integers(0, 256, (3, 3), np.uint8)
    image = palette[rng.integers(0, 3, (8, 8))].repeat(10, 0).repeat(10, 1)
    np.testing.assert_allclose(extract_hog(image[:, ::-1]), mirror_hog(extract_hog(image)), atol=1e-3)
