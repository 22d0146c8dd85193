"""Reproducible, parallel generation of training examples from augmented scenes."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from models.parallel import map_in_threads
from models.segmentation.backbone import Backbone
from scripts.training.augmentation.compositing import crop_to_random_roi
from scripts.training.augmentation.extra_scenes import generate_negative_scene
from scripts.training.augmentation.policies import apply_strong_augmentation, apply_weak_augmentation
from scripts.training.examples import TrainingExample, build_example
from scripts.training.scene import Scene

Example = TypeVar("Example")
SceneSampler = Callable[[Generator, int], Scene]
"""Returns the augmented scene with a given index."""


def sample_examples(
    sample_scene: SceneSampler, count: int, seed: bytes, to_example: Callable[[Generator, Scene], Example]
) -> Iterator[Example]:
    """Generate examples in parallel. Each has its own generator, so the result does not depend on thread order."""

    def sample_example(index: int) -> Example:
        rng = np.random.default_rng([*seed, index])
        return to_example(rng, sample_scene(rng, index))

    yield from map_in_threads(sample_example, range(count))


def generate_head_examples(
    backbone: Backbone, sample_scene: SceneSampler, count: int, seed: bytes
) -> list[TrainingExample]:
    """Sample `count` scenes, crop each to a random ROI and extract its tokens."""

    def to_example(rng: Generator, scene: Scene) -> TrainingExample:
        scene = crop_to_random_roi(rng, scene)
        return build_example(scene, backbone.extract_tokens([scene.image])[0])

    return list(sample_examples(sample_scene, count, seed, to_example))


class SceneSamplers:
    """Creates samplers that cycle through a list of scenes, with street backgrounds from `street_scenes`."""

    def __init__(self, street_scenes: Sequence[Scene]) -> None:
        self._street_scenes = street_scenes

    def create_weak(self, scenes: Sequence[Scene]) -> SceneSampler:
        return lambda rng, index: apply_weak_augmentation(rng, scenes[index % len(scenes)])

    def create_strong(self, scenes: Sequence[Scene]) -> SceneSampler:
        return lambda rng, index: apply_strong_augmentation(
            rng, scenes[index % len(scenes)], scenes, self._street_scenes
        )

    def create_negative(self) -> SceneSampler:
        return lambda rng, _: generate_negative_scene(rng, self._street_scenes)
