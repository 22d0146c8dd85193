"""Conversions between sRGB (0 to 255), HSV and CIELAB, and white balancing. Conversions return (n, 3) rows."""

import cv2
import numpy as np

from models.arrays import Array, FloatArray, RgbImage


def rgb_to_hsv(rgb: Array) -> FloatArray:
    """Return hue in degrees, and saturation and value from 0 to 1."""
    return _convert_colours(rgb / np.float32(255), cv2.COLOR_RGB2HSV)


def rgb_to_lab(rgb: Array) -> FloatArray:
    return _convert_colours(rgb / np.float32(255), cv2.COLOR_RGB2Lab)


def lab_to_rgb(lab: Array) -> FloatArray:
    return 255 * _convert_colours(lab, cv2.COLOR_Lab2RGB)


def compute_chroma(lab: FloatArray) -> FloatArray:
    return np.hypot(lab[:, 1], lab[:, 2])


def hsv_to_cone(hsv: FloatArray) -> FloatArray:
    """Return Cartesian coordinates in the HSV cone, where hue wraps around and vanishes towards grey and black."""
    hue, saturation, value = hsv.T
    angle = np.radians(hue)
    radius = saturation * value
    return np.stack([radius * np.cos(angle), radius * np.sin(angle), value], axis=1)


def cone_to_lab(cone: FloatArray) -> FloatArray:
    x, y, value = cone.T
    hue = np.degrees(np.arctan2(y, x)) % 360
    saturation = np.hypot(x, y) / np.maximum(value, 1e-6)
    rgb = _convert_colours(np.stack([hue, saturation, value], axis=1), cv2.COLOR_HSV2RGB)
    return _convert_colours(rgb, cv2.COLOR_RGB2Lab)


def apply_white_balance(image: RgbImage, illuminant: FloatArray) -> RgbImage:
    """Divide out an illuminant, given as the (3,) logarithms of its red, green and blue gains."""
    return cv2.transform(image, np.diag(np.exp(-illuminant)))


def _convert_colours(colours: Array, conversion_code: int) -> FloatArray:
    # OpenCV returns degrees and unscaled CIELAB only for floating-point input.
    return cv2.cvtColor(colours.astype(np.float32).reshape(1, -1, 3), conversion_code)[0]
