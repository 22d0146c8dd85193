"""Renders a design as a transparent cutout, as a retailer's studio image and as a shopper's query photo."""

from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from indexer.demo.synthetic.canvas import IMAGE_HEIGHT, IMAGE_SIZE, IMAGE_WIDTH, rasterize_shapes
from indexer.demo.synthetic.designs import GarmentDesign
from indexer.demo.synthetic.fabric import Fabric, Float32Array, RgbColour, blur_layer, generate_noise

STUDIO_COLOUR = (247, 246, 244)


class Background(NamedTuple):
    colour: RgbColour
    texture: Float32Array
    """(IMAGE_HEIGHT, IMAGE_WIDTH): a multiplier of the colour."""


def render_cutout(design: GarmentDesign) -> Image.Image:
    """Render the garment alone, in RGBA."""
    rng = Random(f"{design.garment_type} {design.pattern} {design.seed}")
    shapes = design.generate_shapes(rng)
    return rasterize_shapes(shapes, Fabric(design.colour, design.pattern, rng), rng)


def render_studio_image(design: GarmentDesign) -> Image.Image:
    """Render the garment on a near-white background."""
    background = Background(STUDIO_COLOUR, np.ones((IMAGE_HEIGHT, IMAGE_WIDTH), np.float32))
    return _composite_on_background(render_cutout(design), background, shadow_opacity=0.2)


def render_query_photo(design: GarmentDesign, seed: int = 0) -> Image.Image:
    """Render the garment rotated and off-centre on a floor, rug or wall, under uneven lighting."""
    rng = Random(f"{design.seed_key} {seed}")
    angle_degrees = rng.uniform(-10, 10)
    scale = rng.uniform(0.7, 0.84)
    transform = cv2.getRotationMatrix2D((IMAGE_WIDTH / 2, IMAGE_HEIGHT / 2), angle_degrees, scale)
    transform[:, 2] += np.array([rng.uniform(-24, 24), rng.uniform(-28, 28)])
    # Alpha is premultiplied, or the colour of transparent pixels would bleed into the edge.
    warped = cv2.warpAffine(np.asarray(render_cutout(design).convert("RGBa")), transform, IMAGE_SIZE)
    garment = Image.frombytes("RGBa", IMAGE_SIZE, warped.tobytes()).convert("RGBA")

    generate_background = rng.choice([_generate_floor, _generate_rug, _generate_wall])
    photo = _composite_on_background(garment, generate_background(rng), shadow_opacity=0.38)
    brightness = 0.96 + 0.06 * generate_noise(rng, IMAGE_SIZE, (2, 3))
    warmth = rng.uniform(-0.01, 0.03)
    illumination = cv2.merge([brightness + warmth, brightness, brightness - warmth])
    return Image.fromarray(cv2.multiply(np.asarray(photo), illumination, dtype=cv2.CV_8U))


def _composite_on_background(garment: Image.Image, background: Background, shadow_opacity: float) -> Image.Image:
    shadow = np.roll(np.asarray(garment.getchannel("A"), np.float32), (7, 3), (0, 1))
    shading = background.texture * (1 - blur_layer(shadow, 7) * (shadow_opacity / 255))
    image = Image.fromarray(cv2.merge([cv2.convertScaleAbs(shading, alpha=value) for value in background.colour]))
    image.paste(garment, mask=garment)
    return image


def _generate_floor(rng: Random) -> Background:
    plank_indices, x_in_plank = np.divmod(np.arange(IMAGE_WIDTH) + rng.randrange(60), rng.randint(70, 110))
    plank_brightnesses = np.array([rng.uniform(0.9, 1.07) for _ in range(plank_indices.max() + 1)])
    brightness = plank_brightnesses[plank_indices] - 0.25 * (x_in_plank < 2)
    grain = 0.045 * generate_noise(rng, IMAGE_SIZE, (170, 7)) + 0.03 * generate_noise(rng, IMAGE_SIZE, (30, 4))
    colour = rng.choice([(198, 160, 116), (152, 110, 76), (216, 194, 162)])
    return Background(colour, grain + brightness.astype(np.float32))


def _generate_rug(rng: Random) -> Background:
    weave = 0.03 * np.sin(np.arange(IMAGE_HEIGHT, dtype=np.float32) * rng.uniform(0.5, 0.9))[:, None]
    pile = 0.06 * generate_noise(rng, IMAGE_SIZE, (200, 250)) + 0.025 * generate_noise(rng, IMAGE_SIZE, (14, 18))
    colour = rng.choice([(208, 198, 182), (150, 156, 162), (176, 150, 136)])
    return Background(colour, 1 + weave + pile)


def _generate_wall(rng: Random) -> Background:
    plaster = 1 + 0.012 * generate_noise(rng, IMAGE_SIZE, (120, 150)) + 0.025 * generate_noise(rng, IMAGE_SIZE, (5, 6))
    skirting_y = rng.randint(540, 570)
    plaster[skirting_y:] *= 1.1
    plaster[skirting_y : skirting_y + 3] *= 0.75
    colour = rng.choice([(222, 216, 204), (194, 204, 198), (204, 208, 218)])
    return Background(colour, plaster)
