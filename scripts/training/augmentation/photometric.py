"""Photometric augmentation: colour casts, exposure, blur and JPEG artefacts, and garment recolouring."""

from dataclasses import replace
from random import Random

import cv2
import numpy as np
from numpy.random import Generator

from indexer.demo.synthetic.fabric import Fabric, generate_noise
from models.arrays import Array, FloatArray
from models.taxonomy import PATTERNS, Pattern
from models.transforms import resize_image
from scripts.training.scene import CLOTHING_REGIONS, Scene

PATTERN_BY_FABRIC = {
    "solid": Pattern.SOLID,
    "striped": Pattern.STRIPE,
    "checked": Pattern.PLAID,
    "dotted": Pattern.SPOT,
}
FABRIC_PROBABILITIES = (0.4, 0.2, 0.2, 0.2)
BLUR_PROBABILITY = 0.2
RECOLOUR_PROBABILITY = 0.6
SOLID_CONFIDENCE_THRESHOLD = 0.7
"""Only a garment that is solid with a higher probability than this gets a synthetic pattern."""


def encode_one_hot(pattern: Pattern) -> FloatArray:
    return np.array([candidate == pattern for candidate in PATTERNS], np.float32)


def apply_camera_effects(rng: Generator, scene: Scene, cast_probability: float) -> Scene:
    """Blur and JPEG-compress a scene as a camera or web shop would.

    With `cast_probability`, also change the exposure and add a colour cast, which becomes the scene's `illuminant`.
    """
    illuminant = np.zeros(3, np.float32)
    image = scene.image
    if rng.random() < cast_probability:
        illuminant = rng.normal(0, 0.08, 3).astype(np.float32)
        illuminant -= illuminant.mean()
        log_exposure = rng.normal(-0.06, 0.12)
        image = cv2.transform(image, np.diag(np.exp(illuminant + log_exposure)))
    height, width = scene.region_map.shape
    if rng.random() < BLUR_PROBABILITY:
        scale = rng.uniform(0.45, 0.7)
        image = resize_image(image, int(width * scale), int(height * scale))
    _, jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 100))))
    image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return replace(scene, image=resize_image(image, width, height), illuminant=illuminant)


def recolour_garments(rng: Generator, scene: Scene) -> Scene:
    """Give random garments a new colour, and solid ones possibly a pattern, while keeping their shading.

    Street fashion is mostly plain black, whereas catalogues are not.
    """
    image = scene.image.copy()
    pattern_probabilities = dict(scene.pattern_probabilities)
    for region in CLOTHING_REGIONS:
        mask = scene.region_map == region
        if not mask.any() or rng.random() > RECOLOUR_PROBABILITY:
            continue
        albedo = rng.uniform(rng.uniform(0, 200), 245, 3)
        probabilities = pattern_probabilities.pop(region, None)
        if probabilities is not None and probabilities[PATTERNS.index(Pattern.SOLID)] > SOLID_CONFIDENCE_THRESHOLD:
            fabric_name = str(rng.choice(list(PATTERN_BY_FABRIC), p=FABRIC_PROBABILITIES))
            accent_coverage = _render_accent_coverage(rng, fabric_name, mask.shape)[mask, None]
            dark = albedo * rng.uniform(0.1, 0.6)
            pale = rng.uniform(190, 250) + rng.normal(0, 10, 3)
            base_colour, accent_colour = (albedo, albedo) if fabric_name == "solid" else rng.permutation([dark, pale])
            albedo = base_colour + accent_coverage * (accent_colour - base_colour)
            pattern_probabilities[region] = encode_one_hot(PATTERN_BY_FABRIC[fabric_name])
        image[mask] = (compute_shading(image[mask]) * albedo).clip(0, 255)
    return replace(scene, image=image, pattern_probabilities=pattern_probabilities)


def compute_shading(pixels: Array) -> FloatArray:
    """Return the (n, 1) brightness of (n, 3) RGB pixels relative to their median, with reduced contrast."""
    luminance = cv2.cvtColor(pixels[:, None], cv2.COLOR_RGB2GRAY).astype(np.float32) + 12
    return (luminance / np.median(luminance)) ** 0.4


def _render_accent_coverage(rng: Generator, fabric_name: str, shape: tuple[int, ...]) -> FloatArray:
    """Return the accent colour's coverage of each pixel, from 0 to 1, warped by noise to imitate draping."""
    fabric_rng = Random(int(rng.integers(2**32)))
    frequency = rng.uniform(1.2, 4.5)
    size = (shape[1], shape[0])
    y, x = (frequency * (axis + 4 * generate_noise(fabric_rng, size, (12, 14))) for axis in np.indices(shape))
    coverage = Fabric("black", fabric_name, fabric_rng).compute_accent_coverage(x, y)
    return np.asarray(cv2.blur(coverage, (2, 2)), np.float32)
