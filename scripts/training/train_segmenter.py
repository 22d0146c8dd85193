"""Train the segmenter's heads and overwrite the shipped weights.

A teacher head is trained on the street photos that have masks, and pseudo-labels those that have only tags. The
final heads are then trained on augmented street photos, flat lays and synthetic renders. Last, the segmentation head is
fine-tuned on seated people, close-ups and collages. The work directory caches about 14 GB of tokens.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click
import safetensors.numpy
import safetensors.torch
from numpy.random import Generator

from models.arrays import FloatArray
from models.encoders import ImageEncoder, TextEncoder
from models.inference.checkpoints import SIGLIP_MODEL
from models.inference.runtime import InferenceRuntime
from models.networks.segmentation_head import SegmentationHead
from models.segmentation.backbone import Backbone, RoiBackbone
from models.taxonomy import Region
from models.weights import EMBEDDING_CLASSIFIER_PATH, GARMENT_CLASSIFIER_PATH, ROI_DETECTOR_PATH, SEGMENTATION_HEAD_PATH
from scripts.support.cache import load_or_compute
from scripts.support.datasets import Sample, load_phone_samples, load_street_samples
from scripts.support.options import data_directory_argument, work_directory_option
from scripts.training.augmentation.extra_scenes import (
    extract_accessory_scenes,
    rebalance_categories,
    render_synthetic_scenes,
)
from scripts.training.examples import TrainingExample, build_example
from scripts.training.fine_tuning import fine_tune_head
from scripts.training.heads.embedding_classifier import embed_box_crops, fit_embedding_classifier
from scripts.training.heads.garment_classifier import train_garment_classifier
from scripts.training.heads.roi_detector import RoiExample, build_roi_example, train_roi_detector
from scripts.training.heads.segmentation_head import train_segmentation_head
from scripts.training.pseudo_labels.flat_lay_masks import label_flat_lays
from scripts.training.pseudo_labels.patterns import embed_masked_garments, label_patterns
from scripts.training.pseudo_labels.street_masks import correct_skirt_labels, label_street_samples
from scripts.training.sampling import SceneSampler, SceneSamplers, generate_head_examples, sample_examples
from scripts.training.scene import Scene
from search.settings import Settings

TEACHER_EPOCHS = 5
BALANCED_FLAT_LAY_COUNT = 1300
EMBEDDING_CLASSIFIER_RENDER_COUNT = 110
SEEDS = {
    "masked_weak": b"plain",
    "masked_strong": b"staged",
    "tagged_weak": b"tagged plain",
    "tagged_strong": b"tagged staged",
    "flat_lays_strong": b"flat staged",
    "synthetic": b"drawn",
    "accessories": b"accessories",
    "negatives": b"empty",
    "roi_detector": b"glance",
}
"""The random seed of each subset. The values are arbitrary, but they are those of the shipped weights."""


class TrainingPipeline:
    """The training stages. Each caches its result in `work_directory`, so that an interrupted run can resume."""

    def __init__(self, data_directory: Path, work_directory: Path) -> None:
        self._data_directory = data_directory
        self._work_directory = work_directory
        runtime = InferenceRuntime(Settings().model_cache, "cpu", thread_count=1)
        self._runtime = runtime
        self._backbone = Backbone(runtime)
        self._roi_backbone = RoiBackbone(runtime)
        self._image_encoder = ImageEncoder(runtime, SIGLIP_MODEL)
        self._text_encoder = TextEncoder(runtime, self._image_encoder.checkpoint)

    def train_heads(self, epochs: int) -> None:
        head = self._train_base_heads(epochs)
        head = fine_tune_head(head, self._runtime, self._data_directory, self._work_directory / "fine_tuning")
        safetensors.torch.save_file(head.to_stored_tensors(), SEGMENTATION_HEAD_PATH)

    def _train_base_heads(self, epochs: int) -> SegmentationHead:
        """Save the ROI detector and the classifiers, and return the segmentation head before fine-tuning."""
        street_samples = load_street_samples(self._data_directory, "train")
        street_samples = [sample for sample in street_samples if sample.keypoints is not None]
        masked_scenes = [Scene.from_sample(sample) for sample in street_samples if sample.mask_path]
        masked_scenes = [correct_skirt_labels(scene) for scene in self._label_patterns("masked", masked_scenes)]
        samplers = SceneSamplers(masked_scenes)
        masked_examples = [
            *self._generate_examples("masked_weak", samplers.create_weak(masked_scenes), 1800),
            *self._generate_examples("masked_strong", samplers.create_strong(masked_scenes), 2000),
        ]
        teacher = load_or_compute(
            self._work_directory / "teacher.pickle", partial(train_segmentation_head, masked_examples, TEACHER_EPOCHS)
        )

        flat_lays, flat_lay_examples = self._label_flat_lays()
        synthetic_scenes = render_synthetic_scenes()
        self._fit_embedding_classifier(flat_lays, synthetic_scenes)
        flat_lays = rebalance_categories(flat_lays, BALANCED_FLAT_LAY_COUNT)

        roi_weights = self._train_roi_detector(
            (samplers.create_weak(masked_scenes), 400),
            (samplers.create_strong(masked_scenes), 900),
            (samplers.create_strong(flat_lays), 600),
            (samplers.create_strong(synthetic_scenes), 150),
            (samplers.create_negative(), 150),
        )

        tagged_samples = [sample for sample in street_samples if not sample.mask_path]
        tagged_scenes = self._label_tagged_samples(tagged_samples, roi_weights, teacher)
        accessory_scenes = extract_accessory_scenes(masked_scenes)
        examples = [
            *masked_examples,
            *self._generate_examples("tagged_weak", samplers.create_weak(tagged_scenes), 1500),
            *self._generate_examples("tagged_strong", samplers.create_strong(tagged_scenes), 1900),
            *self._generate_examples("flat_lays_strong", samplers.create_strong(flat_lays), len(flat_lays)),
            *self._generate_examples("synthetic", samplers.create_strong(synthetic_scenes), 400),
            *self._generate_examples("accessories", samplers.create_strong(accessory_scenes), 200),
            *self._generate_examples("negatives", samplers.create_negative(), 250),
        ]
        classifier = train_garment_classifier(examples + 2 * flat_lay_examples)
        safetensors.torch.save_file(classifier.to_stored_tensors(), GARMENT_CLASSIFIER_PATH)

        head_examples = examples + flat_lay_examples[::2]
        print(f"Training on {len(head_examples)} examples", flush=True)
        return train_segmentation_head(head_examples, epochs, initial_head=teacher)

    def _generate_examples(self, subset: str, sample_scene: SceneSampler, count: int) -> list[TrainingExample]:
        return load_or_compute(
            self._work_directory / f"{subset}_examples.pickle",
            partial(generate_head_examples, self._backbone, sample_scene, count, SEEDS[subset]),
        )

    def _embed_masked_garments(self, subset: str, scenes: Sequence[Scene]) -> list[dict[Region, FloatArray]]:
        return load_or_compute(
            self._work_directory / f"{subset}_garment_embeddings.pickle",
            partial(embed_masked_garments, self._image_encoder, scenes),
        )

    def _label_patterns(self, subset: str, scenes: Sequence[Scene]) -> list[Scene]:
        return label_patterns(self._text_encoder, scenes, self._embed_masked_garments(subset, scenes))

    def _label_flat_lays(self) -> tuple[list[Scene], list[TrainingExample]]:
        """Return the flat lays as scenes and as unaugmented examples. Every second one has pattern labels."""
        flat_lays = load_or_compute(
            self._work_directory / "flat_lay_masks.pickle",
            lambda: label_flat_lays(self._backbone, load_phone_samples(self._data_directory, "train")),
        )
        scenes = [flat_lay.scene for flat_lay in flat_lays]
        scenes[::2] = self._label_patterns("flat_lays", scenes[::2])
        examples = [build_example(scene, flat_lay.tokens) for scene, flat_lay in zip(scenes, flat_lays, strict=True)]
        return scenes, examples

    def _label_tagged_samples(
        self, samples: Sequence[Sample], roi_weights: FloatArray, teacher: SegmentationHead
    ) -> list[Scene]:
        """Pseudo-label the masks of all `samples`, and the patterns of every second one."""
        photos = load_or_compute(
            self._work_directory / "tagged_masks.pickle",
            partial(label_street_samples, samples, self._roi_backbone, roi_weights, self._backbone, teacher),
        )
        scenes = [photo.scene for photo in photos]
        scenes[::2] = self._label_patterns("tagged", scenes[::2])
        return [correct_skirt_labels(scene) for scene in scenes]

    def _fit_embedding_classifier(self, flat_lays: list[Scene], synthetic_scenes: list[Scene]) -> None:
        """Fit on the masked embeddings that pattern labelling cached, and on box crops of the other scenes."""
        masked_scenes = flat_lays[::2]
        cropped_scenes = flat_lays[1::2] + synthetic_scenes[:EMBEDDING_CLASSIFIER_RENDER_COUNT]
        masked_embeddings = self._embed_masked_garments("flat_lays", masked_scenes)
        crop_embeddings = load_or_compute(
            self._work_directory / "box_crop_embeddings.pickle",
            partial(embed_box_crops, self._image_encoder, cropped_scenes),
        )
        weights = fit_embedding_classifier(masked_scenes + cropped_scenes, masked_embeddings + crop_embeddings)
        safetensors.numpy.save_file({self._image_encoder.checkpoint.fingerprint: weights}, EMBEDDING_CLASSIFIER_PATH)

    def _train_roi_detector(self, *mixture: tuple[SceneSampler, int]) -> FloatArray:
        """Train on the given number of scenes from each sampler, save the weights and return them."""

        def to_example(_: Generator, scene: Scene) -> RoiExample:
            return build_roi_example(self._roi_backbone, scene)

        def compute_weights() -> FloatArray:
            examples: list[RoiExample] = []
            for sample_scene, count in mixture:
                examples += sample_examples(sample_scene, count, SEEDS["roi_detector"], to_example)
            return train_roi_detector(examples)

        weights = load_or_compute(self._work_directory / "roi_detector.pickle", compute_weights)
        safetensors.numpy.save_file({"weights": weights}, ROI_DETECTOR_PATH)
        return weights


@click.command(help=__doc__)
@data_directory_argument
@work_directory_option
@click.option("--epochs", default=7, show_default=True, help="Epochs for the segmentation head before fine-tuning.")
def main(data_directory: Path, work_directory: Path, epochs: int) -> None:
    TrainingPipeline(data_directory, work_directory).train_heads(epochs)


if __name__ == "__main__":
    main()
