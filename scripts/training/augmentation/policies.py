"""Augmentation policies that turn centred, full-length photos into the images that shoppers and shops supply."""

from collections.abc import Sequence
from dataclasses import replace

from numpy.random import Generator

from scripts.training.augmentation.backgrounds import (
    create_canvas,
    embed_in_screenshot,
    generate_street_background,
    generate_studio_background,
)
from scripts.training.augmentation.compositing import FULL_LENGTH, composite_scene
from scripts.training.augmentation.photometric import apply_camera_effects, recolour_garments
from scripts.training.scene import Scene

LAYOUT_PROBABILITIES = {"original": 0.3, "studio": 0.33, "street": 0.2, "group": 0.13, "screenshot": 0.04}
OUTFIT_RECOLOUR_PROBABILITY = 0.35


def apply_weak_augmentation(rng: Generator, source: Scene) -> Scene:
    """Rotate, flip and relight a scene, and keep its background."""
    canvas = create_canvas(source.image)
    height_fraction = rng.uniform(0.8, 0.94)
    scene = composite_scene(rng, canvas, source, height_fraction=height_fraction, framing=FULL_LENGTH, cut_out=False)
    return apply_camera_effects(rng, scene, cast_probability=0.5)


def apply_strong_augmentation(
    rng: Generator, source: Scene, companion_scenes: Sequence[Scene], street_scenes: Sequence[Scene]
) -> Scene:
    """Recolour, reframe and relight a scene, and composite it in a random layout.

    The other members of a group come from `companion_scenes`, and street backgrounds from `street_scenes`.
    """
    if source.has_person and rng.random() < OUTFIT_RECOLOUR_PROBABILITY:
        source = recolour_garments(rng, source)
    layout = rng.choice(list(LAYOUT_PROBABILITIES), p=list(LAYOUT_PROBABILITIES.values()))
    if layout == "original":
        canvas = generate_studio_background(rng)
        scene = composite_scene(rng, canvas, source, height_fraction=rng.uniform(0.72, 1.02), cut_out=False)
        return apply_camera_effects(rng, scene, cast_probability=0.6)
    if layout == "street":
        canvas = generate_street_background(rng, street_scenes)
        height_fraction = rng.uniform(0.2 if source.has_person else 0.4, 0.95)
        scene = composite_scene(rng, canvas, source, height_fraction=height_fraction)
        return apply_camera_effects(rng, scene, cast_probability=0.7)
    if layout == "group":
        scene = _composite_group(rng, source, companion_scenes, street_scenes)
        return apply_camera_effects(rng, scene, cast_probability=0.5)

    cut_out = layout == "studio" or rng.random() < 0.5
    canvas = generate_studio_background(rng)
    scene = composite_scene(rng, canvas, source, height_fraction=rng.uniform(0.8, 1), cut_out=cut_out)
    if layout == "screenshot":
        scene = embed_in_screenshot(rng, scene)
    return apply_camera_effects(rng, scene, cast_probability=0.08)


def _composite_group(
    rng: Generator, source: Scene, companion_scenes: Sequence[Scene], street_scenes: Sequence[Scene]
) -> Scene:
    """Composite `source` and one or two companions in a row, in random depth order."""
    if rng.random() < 0.7:
        scene = generate_street_background(rng, street_scenes, wide=True)
    else:
        scene = generate_studio_background(rng, wide=True)
    member_count = 3 if rng.random() < 0.2 else 2
    spacing = rng.uniform(0.24, 0.5) if member_count == 2 else 0.3
    for position in rng.permutation(member_count):
        member = source if position == 0 else companion_scenes[int(rng.integers(len(companion_scenes)))]
        height_fraction = rng.uniform(0.65, 0.95) if source.has_person else spacing
        centre_fraction = 0.5 + spacing * (position - (member_count - 1) / 2)
        scene = composite_scene(rng, scene, member, height_fraction=height_fraction, centre_fraction=centre_fraction)
    return replace(scene, categories=frozenset(), pattern_probabilities={})
