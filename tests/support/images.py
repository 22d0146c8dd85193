"""Synthetic garment images, and functions to encode and decode them."""

import io
from functools import cache

import numpy as np
from PIL import ExifTags, Image

from indexer.demo.synthetic import rendering
from indexer.demo.synthetic.designs import GarmentDesign

DESIGNS = {
    "red-dress": GarmentDesign("dress", "red", seed=1),
    "blue-dress": GarmentDesign("dress", "blue", seed=1),
    "dotted-dress": GarmentDesign("dress", "navy", "dotted", 3),
    "green-tee": GarmentDesign("t-shirt", "green"),
    "striped-sweater": GarmentDesign("sweater", "burgundy", "striped"),
    "checked-shirt": GarmentDesign("shirt", "light blue", "checked"),
    "beige-coat": GarmentDesign("coat", "beige"),
    "yellow-jacket": GarmentDesign("jacket", "yellow"),
    "black-trousers": GarmentDesign("trousers", "black"),
    "pink-skirt": GarmentDesign("skirt", "pink"),
    "brown-shoes": GarmentDesign("shoes", "brown"),
    "orange-bag": GarmentDesign("bag", "orange"),
}

# For each EXIF orientation, the transform from the upright image to the stored rows and columns.
ORIENTATION_TRANSFORMS = {
    1: lambda upright: upright,
    2: lambda upright: upright[:, ::-1],
    3: lambda upright: upright[::-1, ::-1],
    4: lambda upright: upright[::-1],
    5: lambda upright: upright.swapaxes(0, 1),
    6: lambda upright: np.rot90(upright),
    7: lambda upright: upright[::-1, ::-1].swapaxes(0, 1),
    8: lambda upright: np.rot90(upright, -1),
}


def encode_image(image, format="JPEG", **options):
    if format != "TIFF":  # Pillow rejects `quality` for uncompressed TIFF.
        options.setdefault("quality", 92)
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def open_image(data):
    return Image.open(io.BytesIO(data))


@cache
def render_product_image(name):
    """Return the JPEG studio image of `DESIGNS[name]`, as a retailer would supply it."""
    return encode_image(rendering.render_studio_image(DESIGNS[name]))


@cache
def render_query_photo(name):
    """Return a JPEG photo of `DESIGNS[name]`, as a shopper would take it."""
    return encode_image(rendering.render_query_photo(DESIGNS[name]))


def encode_with_orientation(data, orientation, format="JPEG"):
    """Re-encode an upright image as a rotated or mirrored camera would store it, with the matching EXIF tag."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored_pixels = ORIENTATION_TRANSFORMS[orientation](np.asarray(open_image(data)))
    return encode_image(Image.fromarray(stored_pixels), format, exif=exif)
