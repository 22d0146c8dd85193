"""Augmentation policies for what shoppers upload: seated people, selfies, cluttered rooms, mannequins and collages."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.random import Generator

from models.arrays import RgbImage
from scripts.training.augmentation.backgrounds import (
    generate_photo_background,
    generate_street_background,
    generate_studio_background,
    generate_surface_background,
)
from scripts.training.augmentation.collages import composite_item_collage, composite_photo_collage
from scripts.training.augmentation.compositing import FULL_LENGTH, Framing, composite_scene
from scripts.training.augmentation.figures import bend_legs, convert_to_mannequin, recolour_as_matching_set
from scripts.training.augmentation.photometric import apply_camera_effects, recolour_garments
from scripts.training.scene import Scene

LAYOUT_PROBABILITIES = {"seated": 0.36, "close_up": 0.26, "tilted": 0.14, "cluttered": 0.16, "mannequin": 0.08}
CLOSE_UP_FRAMINGS = (
    Framing(0.0, 0.55),
    Framing(0.1, 0.62),
    Framing(0.15, 0.8),
    Framing(0.2, 1.0),
    Framing(0.33, 0.75),
    Framing(0.6, 1.0),
    Framing(0.76, 1.0),
)
MATCHING_SET_PROBABILITY = 0.15
RECOLOUR_PROBABILITY = 0.3
STUDIO_COLLAGE_PROBABILITY = 0.45


@dataclass(frozen=True)
class UploadAugmenter:
    """Generates scenes, with backgrounds from its fields."""

    street_scenes: Sequence[Scene]
    flat_lays: Sequence[Scene]
    negative_photos: Sequence[RgbImage]

    def augment_person(self, rng: Generator, source: Scene) -> Scene:
        """Recolour, repose and reframe a street scene."""
        if rng.random() < MATCHING_SET_PROBABILITY:
            source = recolour_as_matching_set(rng, source)
        elif rng.random() < RECOLOUR_PROBABILITY:
            source = recolour_garments(rng, source)
        layout = rng.choice(list(LAYOUT_PROBABILITIES), p=list(LAYOUT_PROBABILITIES.values()))
        if layout == "mannequin":
            mannequin = convert_to_mannequin(rng, source)
            scene = composite_scene(
                rng, generate_studio_background(rng), mannequin, height_fraction=rng.uniform(0.8, 1)
            )
            return apply_camera_effects(rng, scene, cast_probability=0.1)
        if layout == "cluttered":
            return apply_camera_effects(rng, self._composite_in_clutter(rng, source), cast_probability=0.6)
        is_close_up = layout == "close_up"
        scene = composite_scene(
            rng,
            generate_studio_background(rng),
            bend_legs(rng, source) if layout == "seated" else source,
            height_fraction=rng.uniform(0.9, 1.05) if is_close_up else rng.uniform(0.75, 0.95),
            framing=CLOSE_UP_FRAMINGS[rng.integers(len(CLOSE_UP_FRAMINGS))] if is_close_up else FULL_LENGTH,
            rotation_sigma=30 if layout == "tilted" else 10,
            cut_out=False,
        )
        return apply_camera_effects(rng, scene, cast_probability=0.6)

    def generate_item_collage(self, rng: Generator, items: Sequence[Scene]) -> Scene:
        if rng.random() < STUDIO_COLLAGE_PROBABILITY:
            scene = composite_item_collage(rng, generate_studio_background(rng, wide=True), items)
            return apply_camera_effects(rng, scene, cast_probability=0.08)
        scene = composite_item_collage(rng, generate_surface_background(rng, self.flat_lays), items)
        return apply_camera_effects(rng, scene, cast_probability=0.5)

    def generate_photo_collage(self, rng: Generator) -> Scene:
        scene = composite_photo_collage(rng, generate_studio_background(rng, wide=True), self.street_scenes)
        return apply_camera_effects(rng, scene, cast_probability=0.5)

    def generate_negative(self, rng: Generator) -> Scene:
        return apply_camera_effects(rng, generate_photo_background(rng, self.negative_photos), cast_probability=0.5)

    def _composite_in_clutter(self, rng: Generator, source: Scene) -> Scene:
        """Paste a small person among objects that the head must not take for unworn garments."""
        if rng.random() < 0.5:
            canvas = generate_photo_background(rng, self.negative_photos)
        else:
            canvas = generate_street_background(rng, self.street_scenes, wide=True)
        if rng.random() < 0.5:
            source = bend_legs(rng, source)
        return composite_scene(rng, canvas, source, height_fraction=rng.uniform(0.3, 0.7), framing=FULL_LENGTH)
