"""The last training stage: adapts the segmentation head to seated people, close-ups, clutter and collages."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path

import torch
from safetensors.numpy import load_file

from models.decoding import decode_image
from models.inference.runtime import InferenceRuntime
from models.networks.segmentation_head import SegmentationHead
from models.segmentation.backbone import Backbone, RoiBackbone
from models.taxonomy import GARMENT_REGIONS, Category, Region
from models.weights import ROI_DETECTOR_PATH
from scripts.support.cache import load_or_compute
from scripts.support.datasets import Sample, list_negative_photos, load_phone_samples, load_street_samples
from scripts.training.augmentation.extra_scenes import (
    extract_accessory_scenes,
    rebalance_categories,
    render_synthetic_scenes,
)
from scripts.training.augmentation.upload_policies import UploadAugmenter
from scripts.training.examples import TrainingExample, build_example
from scripts.training.heads.segmentation_head import train_segmentation_head
from scripts.training.pseudo_labels.flat_lay_masks import label_flat_lays
from scripts.training.pseudo_labels.street_masks import correct_skirt_labels, label_street_samples
from scripts.training.sampling import SceneSampler, SceneSamplers, generate_head_examples
from scripts.training.scene import Scene

EPOCHS = 2
LEARNING_RATE = 1e-3
FINE_TUNED_WEIGHT = 0.75
"""The result is this weighted average of the parameters after and before fine-tuning, which limits forgetting."""

FLAT_LAY_COUNTS = {region: 40 if region == Region.HAT else 70 for region in GARMENT_REGIONS}
COLLAGE_BAG_COUNT = 90
CONFUSED_CATEGORIES = frozenset({Category.SKIRT, Category.DRESS, Category.SHORTS})
"""Of the photos without a mask, only those with one of these tags are pseudo-labelled."""


def fine_tune_head(
    head: SegmentationHead, runtime: InferenceRuntime, data_directory: Path, work_directory: Path
) -> SegmentationHead:
    """Return a fine-tuned copy of `head`, which is also the teacher for the pseudo-labels."""
    examples = _generate_examples(head, runtime, data_directory, work_directory)
    print(f"Fine-tuning on {len(examples)} examples", flush=True)
    tuned_head = train_segmentation_head(examples, EPOCHS, deepcopy(head), LEARNING_RATE)
    with torch.no_grad():
        for tuned_parameter, parameter in zip(tuned_head.parameters(), head.parameters(), strict=True):
            tuned_parameter.lerp_(parameter, 1 - FINE_TUNED_WEIGHT)
    return tuned_head


def _generate_examples(
    teacher: SegmentationHead, runtime: InferenceRuntime, data_directory: Path, work_directory: Path
) -> list[TrainingExample]:
    """Return the new kinds of scene, and a sample of the earlier stage's kinds so that the head retains them."""
    backbone = Backbone(runtime)
    street_samples = [sample for sample in load_street_samples(data_directory, "train") if sample.keypoints is not None]
    masked_scenes = [correct_skirt_labels(Scene.from_sample(sample)) for sample in street_samples if sample.mask_path]
    tagged_samples = [
        sample for sample in street_samples if not sample.mask_path and sample.categories & CONFUSED_CATEGORIES
    ]
    roi_weights = load_file(ROI_DETECTOR_PATH)["weights"]
    tagged_photos = load_or_compute(
        work_directory / "tagged_masks.pickle",
        partial(label_street_samples, tagged_samples, RoiBackbone(runtime), roi_weights, backbone, teacher),
    )
    flat_lays = load_or_compute(
        work_directory / "flat_lay_masks.pickle",
        partial(label_flat_lays, backbone, _select_flat_lay_samples(data_directory)),
    )
    negative_photos = [decode_image(path.read_bytes()) for path in list_negative_photos(data_directory, "train")]
    augmenter = UploadAugmenter(masked_scenes, [flat_lay.scene for flat_lay in flat_lays], negative_photos)
    subsets = _create_subsets(augmenter, [correct_skirt_labels(photo.scene) for photo in tagged_photos])

    examples = [photo.example for photo in tagged_photos]
    examples += [build_example(flat_lay.scene, flat_lay.tokens) for flat_lay in flat_lays]
    for name, (sample_scene, count) in subsets.items():
        examples += load_or_compute(
            work_directory / f"{name}_examples.pickle",
            partial(generate_head_examples, backbone, sample_scene, count, seed=name.encode()),
        )
    return examples


def _select_flat_lay_samples(data_directory: Path) -> list[Sample]:
    samples = load_phone_samples(data_directory, "train")
    selected_samples = []
    for region, count in FLAT_LAY_COUNTS.items():
        selected_samples += [sample for sample in samples if region in sample.regions][:count]
    return selected_samples


def _create_subsets(augmenter: UploadAugmenter, tagged_scenes: Sequence[Scene]) -> dict[str, tuple[SceneSampler, int]]:
    """Return each subset's sampler and example count by its name, which is also its random seed."""
    masked_scenes = augmenter.street_scenes
    samplers = SceneSamplers(masked_scenes)
    accessories = extract_accessory_scenes(masked_scenes)
    bags = [scene for scene in accessories if Category.BAG in scene.categories]
    collage_items = [*augmenter.flat_lays, *bags[:COLLAGE_BAG_COUNT]]

    def create_upload_sampler(scenes: Sequence[Scene]) -> SceneSampler:
        return lambda rng, index: augmenter.augment_person(rng, scenes[index % len(scenes)])

    return {
        "photo_collages": (lambda rng, _: augmenter.generate_photo_collage(rng), 100),
        "item_collages": (lambda rng, _: augmenter.generate_item_collage(rng, collage_items), 400),
        "masked_uploads": (create_upload_sampler(masked_scenes), 1000),
        "tagged_uploads": (create_upload_sampler(tagged_scenes), 400),
        "negative_photos": (lambda rng, _: augmenter.generate_negative(rng), 80),
        "masked_weak": (samplers.create_weak(masked_scenes), 600),
        "masked_strong": (samplers.create_strong(masked_scenes), 350),
        "flat_lays_strong": (samplers.create_strong(rebalance_categories(augmenter.flat_lays, 150)), 150),
        "accessories": (samplers.create_strong(accessories), 130),
        "synthetic": (samplers.create_strong(render_synthetic_scenes()), 130),
        "negatives": (samplers.create_negative(), 60),
    }
