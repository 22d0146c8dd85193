"""Colour naming with a linear classifier on the colour histogram."""

from functools import cache

import numpy as np
from safetensors.numpy import load_file

from models.arrays import Array, FloatArray
from models.features.colour import (
    DOMINANT_COLOUR_COUNT,
    FRACTION_COLUMN,
    LAB_COLUMNS,
    compute_colour_histogram,
    compute_dominant_colours,
)
from models.features.colour_spaces import apply_white_balance, compute_chroma, lab_to_rgb, rgb_to_lab
from models.garment import NamedColour
from models.weights import COLOUR_NAMES_PATH

# fmt: off
COLOUR_NAMES = (
    "beige", "black", "blue", "brown", "burgundy", "green", "grey", "light blue", "navy",
    "olive", "orange", "pink", "purple", "red", "teal", "white", "yellow",
)
# fmt: on

GARMENT_PRIOR_WEIGHT = 8
"""The weight of the whole garment's prediction in the name of each shade: a white shirt's shadow is white too."""
TARGET_SAMPLE_SIZE = 300
MAX_NEUTRAL_CHROMA = 12
MIN_GREY_LIGHTNESS = 26
MAX_GREY_LIGHTNESS = 77
MIN_PATTERN_CONTRAST = 52
"""A larger range of lightness than folds and shadows produce."""
ILLUMINANT_SHRINKAGE = 0.04
"""This much of an illuminant's norm may be estimation error."""
MAX_ENCODER_EVIDENCE = 7
"""In logits. The encoder's crop includes neighbouring garments, so it must not overrule an unambiguous histogram."""
COOL_TINT_CHROMAS = (3, 8, 30)
COOL_TINT_INCREMENTS = (0, 6, 0)
"""The chroma that is added to a pale, cool pixel of a studio image at each of `COOL_TINT_CHROMAS`."""
COOL_TINT_LIGHTNESS_RANGE = (30, 65)
"""The increment fades in over this range, because black fabric reflects blue in a studio too."""


def name_colours(
    rgb: Array,
    illuminant: FloatArray | None = None,
    *,
    is_studio_image: bool = False,
    encoder_logits: FloatArray | None = None,
) -> tuple[NamedColour, ...]:
    """Name the dominant colours of (n, 3) sRGB pixels, largest first, merging shades that get the same name.

    The CIELAB values are as photographed, whereas the names are predicted after white balancing.
    `encoder_logits`, from `ZeroShotClassifier`, is further evidence for the whole garment's colour. It is used only
    for a studio image, since in the street the encoder's crop shows other garments too.
    """
    sample = rgb[:: max(1, len(rgb) // TARGET_SAMPLE_SIZE)]
    sample_lab = rgb_to_lab(sample)
    balanced_sample = sample if illuminant is None else remove_colour_cast(sample, illuminant)
    if is_studio_image:
        balanced_sample = _amplify_cool_tints(balanced_sample)
    shades = _split_blended_greys(compute_dominant_colours(rgb), sample_lab)

    # Each pixel belongs to its nearest shade, and each shade gets at least its nearest pixel.
    distances = np.linalg.norm(sample_lab - shades[:, None, LAB_COLUMNS], axis=2)
    shade_masks = (distances == distances.min(0)) | (distances == distances.min(1, keepdims=True))
    garment_logits = _compute_logits(balanced_sample)
    if is_studio_image and encoder_logits is not None:
        garment_logits = garment_logits + (encoder_logits - encoder_logits.max()).clip(-MAX_ENCODER_EVIDENCE)
    garment_scores = np.exp(garment_logits - garment_logits.max())
    prior = GARMENT_PRIOR_WEIGHT * garment_scores / garment_scores.sum()
    name_indices = np.array([np.argmax(_compute_logits(balanced_sample[mask]) + prior) for mask in shade_masks])

    colours = [_merge_shades(COLOUR_NAMES[index], shades[name_indices == index]) for index in np.unique(name_indices)]
    return tuple(sorted(colours, key=lambda colour: -colour.fraction)[:DOMINANT_COLOUR_COUNT])


def remove_colour_cast(rgb: Array, illuminant: FloatArray) -> Array:
    """White-balance (n, 3) pixels conservatively, soft-thresholding the illuminant by `ILLUMINANT_SHRINKAGE`."""
    strength = max(0, 1 - ILLUMINANT_SHRINKAGE / (np.linalg.norm(illuminant) + 1e-9))
    return apply_white_balance(rgb[None], illuminant * strength)[0]


def sample_shades(colour_name: str) -> Array:
    """Return the (n, 3) sRGB colours of a regular CIELAB grid that are classified as `colour_name`."""
    lab_grid = np.mgrid[6:100:7, -60:80:10, -70:90:10].reshape(3, -1).T
    rgb = lab_to_rgb(lab_grid)
    in_gamut_rgb = rgb[np.abs(rgb_to_lab(rgb) - lab_grid).max(1) < 1]
    return in_gamut_rgb[[COLOUR_NAMES[_compute_logits(shade[None]).argmax()] == colour_name for shade in in_gamut_rgb]]


@cache
def _load_weights() -> FloatArray:
    weights_by_name = load_file(COLOUR_NAMES_PATH)
    return np.stack([weights_by_name[name] for name in COLOUR_NAMES])


def _compute_logits(rgb: Array) -> FloatArray:
    return _load_weights() @ compute_colour_histogram(rgb)


def _amplify_cool_tints(rgb: Array) -> FloatArray:
    """Saturate pale blue and lilac pixels.

    The classifier learnt from daylight photos that a slight blue tint is skylight on white or grey fabric. Under
    studio lighting it is the fabric's colour.
    """
    lab = rgb_to_lab(rgb)
    chroma = compute_chroma(lab) + 1e-6
    # 1 within 60 degrees of the negative b axis, and 0 for every hue with a positive b.
    coolness = np.clip(-2 * lab[:, 2] / chroma, 0, 1)
    paleness = np.interp(lab[:, 0], COOL_TINT_LIGHTNESS_RANGE, (0, 1))
    increments = coolness * paleness * np.interp(chroma, COOL_TINT_CHROMAS, COOL_TINT_INCREMENTS)
    lab[:, 1:] *= (1 + increments / chroma)[:, None]
    return lab_to_rgb(lab)


def _merge_shades(name: str, shades: FloatArray) -> NamedColour:
    fractions = shades[:, FRACTION_COLUMN]
    lightness, a, b = np.average(shades[:, LAB_COLUMNS], axis=0, weights=fractions).tolist()
    return NamedColour(name, (lightness, a, b), float(fractions.sum()))


def _split_blended_greys(dominant_colours: FloatArray, pixel_lab: FloatArray) -> FloatArray:
    """Drop the padding rows, and replace high-contrast neutral colours by one dark and one light shade.

    A fine black-and-white pattern blurs into grey, but people perceive the two colours.
    """
    shades = dominant_colours[dominant_colours[:, FRACTION_COLUMN] > 0]
    is_neutral = compute_chroma(shades) < MAX_NEUTRAL_CHROMA
    neutral_pixels = pixel_lab[compute_chroma(pixel_lab) < MAX_NEUTRAL_CHROMA]
    has_grey = any(MIN_GREY_LIGHTNESS < lightness < MAX_GREY_LIGHTNESS for lightness in shades[is_neutral, 0])
    if not len(neutral_pixels) or not has_grey:
        return shades
    pixel_lightness = neutral_pixels[:, 0]
    low_lightness, high_lightness = np.quantile(pixel_lightness, (0.1, 0.9))
    if high_lightness - low_lightness < MIN_PATTERN_CONTRAST:
        return shades
    neutral_fraction = shades[is_neutral, FRACTION_COLUMN].sum()
    light_fraction = (pixel_lightness > (low_lightness + high_lightness) / 2).mean()
    a, b = neutral_pixels[:, 1:].mean(0)
    dark_shade = (low_lightness, a, b, neutral_fraction * (1 - light_fraction))
    light_shade = (high_lightness, a, b, neutral_fraction * light_fraction)
    return np.vstack([shades[~is_neutral], dark_shade, light_shade])
