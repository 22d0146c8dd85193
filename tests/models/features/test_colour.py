import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageColor

from models.features.colour import (
    FRACTION_COLUMN,
    HSV_BIN_COUNT,
    LAB_COLUMNS,
    compute_band_colours,
    compute_colour_histogram,
    compute_dominant_colours,
)
from models.features.colour_names import COLOUR_NAMES, name_colours

RED = (255, 0, 0)
GREEN = (0, 255, 0)
BLUE = (0, 0, 255)
WHITE = (255, 255, 255)
BLACK = (0, 0, 0)
LAB_BY_RGB = {RED: (53.24, 80.09, 67.20), BLUE: (32.30, 79.19, -107.86), WHITE: (100, 0, 0), BLACK: (0, 0, 0)}
PADDING_ROW = [0] * 4


def create_pixels(counts_by_colour):
    return np.array([colour for colour, count in counts_by_colour.items() for _ in range(count)], np.uint8)


def test_hsv_histogram_has_162_bins():
    assert HSV_BIN_COUNT == 162


@pytest.mark.parametrize("rgb", LAB_BY_RGB)
def test_solid_colour_gives_one_dominant_colour_in_unscaled_lab(rgb):
    expected = [[*LAB_BY_RGB[rgb], 1], PADDING_ROW, PADDING_ROW]
    np.testing.assert_allclose(compute_dominant_colours(create_pixels({rgb: 50})), expected, atol=0.2)


def test_dominant_colours_are_sorted_by_descending_fraction():
    expected = [[*LAB_BY_RGB[BLUE], 0.7], [*LAB_BY_RGB[RED], 0.3], PADDING_ROW]
    np.testing.assert_allclose(compute_dominant_colours(create_pixels({RED: 30, BLUE: 70})), expected, atol=0.2)


def test_dominant_colours_merge_reds_across_hue_zero():
    colours = compute_dominant_colours(create_pixels({(255, 0, 17): 50, (255, 17, 0): 50}))
    np.testing.assert_allclose(colours[0], [*LAB_BY_RGB[RED], 1], atol=0.5)


@pytest.mark.parametrize("grey_level", [12, 128, 240])
def test_dominant_colours_ignore_hue_near_grey_and_black(grey_level):
    noisy_grey = (grey_level + np.random.default_rng(0).integers(-6, 7, (500, 3))).astype(np.uint8)
    _, a, b, fraction = compute_dominant_colours(noisy_grey)[0]
    assert fraction == pytest.approx(1)
    assert np.hypot(a, b) < 1.5


def test_small_cluster_merges_into_the_nearest_colour():
    colours = compute_dominant_colours(create_pixels({RED: 58, BLUE: 40, (255, 150, 0): 2}))
    assert colours[:, FRACTION_COLUMN].tolist() == pytest.approx([0.6, 0.4, 0])


def test_dominant_colours_keep_only_the_three_largest():
    colours = compute_dominant_colours(create_pixels({RED: 40, BLUE: 30, WHITE: 20, GREEN: 10}))
    assert colours[:, FRACTION_COLUMN].tolist() == pytest.approx([0.4, 0.3, 0.2])


def test_band_colours_have_60_values_from_masked_pixels_only():
    image = np.full((50, 20, 3), GREEN, np.uint8)
    image[:20, :10] = RED
    image[20:40, :10] = BLUE
    bands = compute_band_colours(image, image[..., 1] == 0)
    assert bands.size == 60
    expected_lab = [LAB_BY_RGB[RED]] * 2 + [LAB_BY_RGB[BLUE]] * 2 + [(0, 0, 0)]
    np.testing.assert_allclose(bands[:, 0, LAB_COLUMNS], expected_lab, atol=0.2)
    assert bands[:, 0, FRACTION_COLUMN].tolist() == [1, 1, 1, 1, 0]


@given(st.lists(st.tuples(*[st.integers(0, 255)] * 3), min_size=1, max_size=200))
def test_arbitrary_pixels_give_sorted_fractions_and_known_names(rgb_values):
    pixels = np.array(rgb_values, np.uint8)
    colours = compute_dominant_colours(pixels)
    fractions = colours[:, FRACTION_COLUMN]
    assert np.isfinite(colours).all()
    assert fractions.tolist() == sorted(fractions, reverse=True)
    assert 0 < fractions.sum() <= 1.0001
    assert {colour.name for colour in name_colours(pixels)} <= set(COLOUR_NAMES)


def test_histogram_is_similar_for_a_darker_shade_but_not_for_another_colour():
    red, dark_red, blue = (
        compute_colour_histogram(create_pixels({rgb: 9})) for rgb in ((200, 30, 40), (185, 30, 35), (40, 60, 200))
    )
    assert red @ red == pytest.approx(1, abs=1e-4)
    assert red @ dark_red > 0.9
    assert red @ blue < 0.05


@pytest.mark.parametrize(
    ("expected_name", "hex_codes"),
    {
        "black": "#000 #1a1a1c #26242a",
        "white": "#fff #f2f0ea #e4e6ea",
        "grey": "#808080 #55565a #b8b8bc",
        "red": "#f00 #c81e28 #dc143c #b22222",
        "burgundy": "#800020 #5c1a2b",
        "pink": "#ffc0cb #ff69b4 #f0a8b8 #e0218a",
        "orange": "#ffa500 #e8731c",
        "yellow": "#ff0 #f0d040",
        "beige": "#d8c3a0 #d2b48c",
        "brown": "#8b4513 #5c4033",
        "olive": "#808000 #556b2f",
        "green": "#008000 #2e8b57 #98fb98",
        "teal": "#008080",
        "light blue": "#add8e6 #9cc0e8",
        "blue": "#00f #4169e1 #3060b0",
        "navy": "#000080 #1b2448",
        "purple": "#800080 #7040a0 #c8b0e0",
    }.items(),
)
def test_typical_shades_get_the_expected_name(expected_name, hex_codes):
    names = {code: name_colours(create_pixels({ImageColor.getrgb(code): 1}))[0].name for code in hex_codes.split()}
    assert names == dict.fromkeys(names, expected_name)


@pytest.mark.parametrize(
    ("hex_code", "expected_name"),
    [
        ("#c0c9d8", "light blue"),
        ("#dae4f4", "light blue"),
        ("#cdc3d3", "purple"),
        ("#e8e9ed", "white"),
        ("#f2f0ea", "white"),
        ("#808184", "grey"),
        ("#1c1e26", "black"),
    ],
)
def test_studio_image_keeps_pale_tints_and_neutral_colours_distinct(hex_code, expected_name):
    (colour,) = name_colours(create_pixels({ImageColor.getrgb(hex_code): 1}), is_studio_image=True)
    assert colour.name == expected_name


@pytest.mark.parametrize(
    ("rgb", "is_studio_image", "expected_name"),
    [((72, 72, 74), True, "black"), ((72, 72, 74), False, "grey"), ((200, 30, 40), True, "red")],
)
def test_encoder_logits_decide_only_an_ambiguous_colour_of_a_studio_image(rgb, is_studio_image, expected_name):
    encoder_logits = 200.0 * np.equal(COLOUR_NAMES, "black")
    (colour,) = name_colours(create_pixels({rgb: 1}), is_studio_image=is_studio_image, encoder_logits=encoder_logits)
    assert colour.name == expected_name


def test_illuminant_changes_the_name_but_not_the_lab_value():
    illuminant = np.array([0.14, -0.16, 0.02])
    pixels = np.full((100, 3), 130 * np.exp(illuminant))
    (uncorrected,) = name_colours(pixels)
    (corrected,) = name_colours(pixels, illuminant)
    assert (uncorrected.name, corrected.name, corrected.lab) == ("pink", "grey", uncorrected.lab)


def test_blurred_black_and_white_stripes_are_not_named_grey():
    grey_levels = 135 + 115 * np.sin(np.linspace(0, 40, 2000))
    colours = name_colours(np.repeat(grey_levels[:, None], 3, axis=1))
    assert {colour.name for colour in colours} == {"black", "white"}
