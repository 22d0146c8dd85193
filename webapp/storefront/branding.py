"""The operator's logo and brand colour, adjusted to WCAG contrast in the light and the dark colour scheme."""

import io
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from models.arrays import FloatArray
from models.errors import NearwearError

DEFAULT_LOGO_PATH = Path(__file__).parents[1] / "static" / "icon.svg"
DEFAULT_BRAND_COLOUR = "#1d6b57"
MAX_LOGO_SIZE = (384, 96)
"""(width, height) in pixels."""

# Of each colour scheme's backgrounds in base.css, the one that gives text the least contrast.
LIGHT_BACKGROUND = "#f7f5f0"
DARK_BACKGROUND = "#1f2522"

MIN_CONTRAST_RATIO = 5.4
"""WCAG requires 4.5. The margin is for text on a tint of the brand colour itself."""
SHADE_COUNT = 51
"""The number of shades tried, evenly spaced from the brand colour to black or white."""

# From WCAG's definitions of relative luminance and contrast ratio.
LUMINANCE_WEIGHTS = (0.2126, 0.7152, 0.0722)
FLARE_LUMINANCE = 0.05


class Logo(NamedTuple):
    data: bytes
    media_type: str


@cache
def load_logo(path: Path | None, brand_colour: str | None) -> Logo:
    """Load the logo at `path`, downscaled if it is a raster image. Without a path, recolour the default logo."""
    if path is None:
        colour = _format_hex_colour(_parse_hex_colour(brand_colour or DEFAULT_BRAND_COLOUR))
        svg = DEFAULT_LOGO_PATH.read_text().replace(DEFAULT_BRAND_COLOUR, colour)
        return Logo(svg.encode(), "image/svg+xml")
    if path.suffix.lower() == ".svg":
        return Logo(path.read_bytes(), "image/svg+xml")
    try:
        with Image.open(path) as original:
            image = ImageOps.exif_transpose(original).convert("RGBA")
    except OSError as error:
        raise NearwearError(
            "NEARWEAR_LOGO can't be read. It must be the path of an SVG, PNG, WebP or JPEG file."
        ) from error
    image.thumbnail(MAX_LOGO_SIZE)
    buffer = io.BytesIO()
    image.save(buffer, "PNG", optimize=True)
    return Logo(buffer.getvalue(), "image/png")


def build_theme_css(brand_colour: str) -> str:
    light_scheme_colour = ensure_contrast(brand_colour, LIGHT_BACKGROUND)
    dark_scheme_colour = ensure_contrast(brand_colour, DARK_BACKGROUND)
    return f":root {{ --brand: light-dark({light_scheme_colour}, {dark_scheme_colour}); }}\n"


def ensure_contrast(colour: str, background: str) -> str:
    """Darken or lighten a hex `colour` just enough to reach `MIN_CONTRAST_RATIO` on `background`."""
    rgb = _parse_hex_colour(colour)
    is_light_background = _compute_relative_luminance(background) > 0.5
    target_value = 0 if is_light_background else 255
    shades = (_format_hex_colour(rgb + fraction * (target_value - rgb)) for fraction in np.linspace(0, 1, SHADE_COUNT))
    return next(shade for shade in shades if compute_contrast_ratio(shade, background) >= MIN_CONTRAST_RATIO)


def compute_contrast_ratio(foreground: str, background: str) -> float:
    """Return the WCAG contrast ratio of two hex colours, from 1 to 21."""
    darker, lighter = sorted(_compute_relative_luminance(colour) for colour in (foreground, background))
    return (lighter + FLARE_LUMINANCE) / (darker + FLARE_LUMINANCE)


def _compute_relative_luminance(colour: str) -> float:
    srgb = _parse_hex_colour(colour) / 255
    linear_rgb = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)  # The sRGB transfer function.
    return float(linear_rgb @ LUMINANCE_WEIGHTS)


def _parse_hex_colour(colour: str) -> FloatArray:
    """Return RGB values of shape (3,), from 0 to 255."""
    return np.array(list(bytes.fromhex(colour.removeprefix("#"))), float)


def _format_hex_colour(rgb: FloatArray) -> str:
    return f"#{bytes(rgb.round().astype(np.uint8)).hex()}"
