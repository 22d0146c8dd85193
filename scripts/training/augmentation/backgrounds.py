"""Synthetic backgrounds for compositing: studio backdrops, empty streets and phone screens."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from models.arrays import RgbImage
from models.geometry import Box
from models.taxonomy import Region
from models.transforms import resize_image, resize_label_map
from scripts.training.scene import Scene

CANVAS_SHAPES = ((600, 288), (540, 360), (520, 390), (440, 440), (390, 520), (340, 600))
"""Height and width, from the narrowest to the widest."""
CANVAS_SHAPE_PROBABILITIES = (0.06, 0.22, 0.42, 0.12, 0.12, 0.06)
FIRST_WIDE_SHAPE_INDEX = 2
PHONE_SCREEN_SHAPE = CANVAS_SHAPES[0]
MIN_STRIP_WIDTH = 40
TEXT_LINE_COUNT = 14
TOOLBAR_COUNT = 2
TOOLBAR_HEIGHT = 28


def create_canvas(image: RgbImage) -> Scene:
    """Return a scene that is all background, for foregrounds to be composited onto."""
    shape = image.shape[:2]
    return Scene(image, np.zeros(shape, np.uint8), person_centre_x_map=np.zeros(shape, np.float32))


def generate_studio_background(rng: Generator, *, wide: bool = False) -> Scene:
    """Generate a uniform backdrop: usually white, otherwise light grey or a random colour."""
    if wide:
        shape = CANVAS_SHAPES[rng.integers(FIRST_WIDE_SHAPE_INDEX, len(CANVAS_SHAPES))]
    else:
        shape = CANVAS_SHAPES[rng.choice(len(CANVAS_SHAPES), p=CANVAS_SHAPE_PROBABILITIES)]
    colours = [np.full(3, 255), np.full(3, rng.integers(200, 255)), rng.integers(0, 256, 3)]
    colour = colours[rng.choice(len(colours), p=(0.6, 0.28, 0.12))]
    return create_canvas(np.full((*shape, 3), colour, np.uint8))


def generate_street_background(rng: Generator, street_scenes: Sequence[Scene], *, wide: bool = False) -> Scene:
    """Generate an empty street by concatenating the strips to the left and right of people in `street_scenes`."""
    canvas = generate_studio_background(rng, wide=wide)
    height, width = canvas.region_map.shape
    strips: list[RgbImage] = []
    while sum(strip.shape[1] for strip in strips) < 0.7 * width:
        source = street_scenes[int(rng.integers(len(street_scenes)))]
        person_columns = np.flatnonzero(source.region_map.any(axis=0))
        for strip in (source.image[:, : person_columns[0]], source.image[:, person_columns[-1] + 1 :]):
            strip_height, strip_width = strip.shape[:2]
            if strip_width > MIN_STRIP_WIDTH:
                strips.append(resize_image(strip, strip_width * height // strip_height, height))
    return replace(canvas, image=resize_image(np.hstack(strips), width, height))


def generate_photo_background(rng: Generator, photos: Sequence[RgbImage]) -> Scene:
    """Stretch a random part of one of `photos`, which must show no clothes, over a canvas."""
    height, width = generate_studio_background(rng).region_map.shape
    photo = photos[int(rng.integers(len(photos)))]
    side = rng.uniform(0.4, 1)
    left, top = rng.uniform(0, 1 - side, 2)
    crop = photo[Box(left, top, left + side, top + side).to_slices(photo.shape)]
    return create_canvas(resize_image(crop, width, height))


def generate_surface_background(rng: Generator, flat_lays: Sequence[Scene]) -> Scene:
    """Generate an empty floor or bed by mirroring the largest garment-free square of a flat lay over a canvas."""
    height, width = generate_studio_background(rng).region_map.shape
    source = flat_lays[int(rng.integers(len(flat_lays)))]
    is_free = np.pad(source.region_map == Region.BACKGROUND, 1).astype(np.uint8)
    distances = cv2.distanceTransform(is_free, cv2.DIST_C, 3)[1:-1, 1:-1]
    _, max_distance, _, (x, y) = cv2.minMaxLoc(distances)
    radius = int(max_distance) - 1
    square = cv2.resize(source.image[y - radius : y + radius + 1, x - radius : x + radius + 1], None, fx=2, fy=2)
    return create_canvas(cv2.copyMakeBorder(square, 0, height, 0, width, cv2.BORDER_REFLECT)[:height, :width])


def embed_in_screenshot(rng: Generator, scene: Scene) -> Scene:
    """Downscale `scene` and paste it at a random position on a phone screen with text and toolbars."""
    image = _generate_phone_screen(rng)
    height, width = PHONE_SCREEN_SHAPE
    scene_height, scene_width = scene.region_map.shape
    scale = rng.uniform(0.55, 1) * min(width / scene_width, height / scene_height)
    inset_width, inset_height = int(scene_width * scale), int(scene_height * scale)
    left = rng.integers(0, width - inset_width + 1)
    top = rng.integers(0, height - inset_height + 1)
    inset = np.s_[top : top + inset_height, left : left + inset_width]
    image[inset] = resize_image(scene.image, inset_width, inset_height)
    region_map = np.zeros((height, width), np.uint8)
    region_map[inset] = resize_label_map(scene.region_map, inset_width, inset_height)
    keypoints = scene.keypoints * scale + (left, top)
    return replace(scene, image=image, region_map=region_map, keypoints=keypoints, person_centre_x_map=None)


def _generate_phone_screen(rng: Generator) -> RgbImage:
    height, width = PHONE_SCREEN_SHAPE
    grey_level = int(rng.choice([255, 245, 20]))
    image = np.full((height, width, 3), grey_level, np.uint8)
    for y in rng.integers(0, height, TEXT_LINE_COUNT):
        text = "".join(rng.choice(list("abcdefgh  ijklmnoprstu"), rng.integers(5, 30)))
        cv2.putText(image, text, (10, int(y)), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255 - grey_level,) * 3)
    for y in rng.integers(0, height, TOOLBAR_COUNT):
        image[y : y + TOOLBAR_HEIGHT] = rng.integers(0, 256, 3)
    return image
