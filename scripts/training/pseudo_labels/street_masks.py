"""Model-labelled masks for street photos that have only tags, and a correction of the dataset's dress labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from models.arrays import FloatArray
from models.networks.segmentation_head import SegmentationHead
from models.parallel import map_in_threads
from models.pose import ARM_KEYPOINTS, LEG_KEYPOINTS
from models.segmentation.backbone import Backbone, RoiBackbone, resize_to_output_grid
from models.segmentation.roi import detect_roi
from models.taxonomy import GARMENT_REGIONS, Category, Region
from scripts.support.datasets import Sample
from scripts.training.examples import TrainingExample, build_example
from scripts.training.scene import IGNORE_LABEL, Scene

CONFIDENCE_THRESHOLD = 0.5
MASKED_LOGIT = -1e4
MIN_DRESS_TO_TOP_RATIO = 0.15
"""A real dress covers at least this fraction of the area that the top covers, above the middle of the torso."""


class LabelledStreetPhoto(NamedTuple):
    scene: Scene
    example: TrainingExample
    """The unaugmented ROI, on the tokens that the teacher saw."""


def label_street_samples(
    samples: Sequence[Sample],
    roi_backbone: RoiBackbone,
    roi_weights: FloatArray,
    backbone: Backbone,
    teacher: SegmentationHead,
) -> list[LabelledStreetPhoto]:
    """Predict masks with `teacher`, restricted to each sample's tags. Low-confidence pixels get `IGNORE_LABEL`."""

    def label_sample(sample: Sample) -> LabelledStreetPhoto:
        image = sample.load_image()
        (roi_tokens,) = roi_backbone.extract_tokens([image])
        roi_box = detect_roi(roi_tokens.patch_tokens, roi_weights, image.shape)
        roi = roi_box.to_slices(image.shape)
        crop = image[roi]
        (tokens,) = backbone.extract_tokens([crop])
        with torch.inference_mode():
            patch_tokens = torch.tensor(tokens.patch_tokens[None])
            region_logits, *_ = teacher(patch_tokens, torch.tensor(resize_to_output_grid(crop)[None]))
            cell_probabilities = _compute_restricted_probabilities(region_logits[0], sample.regions)
        probabilities = cv2.resize(cell_probabilities.permute(1, 2, 0).numpy(), crop.shape[1::-1])
        is_confident = probabilities.max(-1) > CONFIDENCE_THRESHOLD
        region_map = np.zeros(image.shape[:2], np.uint8)
        region_map[roi] = np.where(is_confident, probabilities.argmax(-1), IGNORE_LABEL)
        scene = Scene.from_sample(sample, region_map)
        return LabelledStreetPhoto(scene, build_example(correct_skirt_labels(scene).crop_to_box(roi_box), tokens))

    return list(map_in_threads(label_sample, samples))


def _compute_restricted_probabilities(logits: Tensor, tagged_regions: frozenset[Region]) -> Tensor:
    """Apply softmax to (regions, height, width) logits, and move untagged garments' probability to the tagged ones.

    A pixel that the teacher assigns to an absent garment is still clothing.
    """
    absent_regions = [region for region in GARMENT_REGIONS if region not in tagged_regions]
    restricted_logits = logits.index_fill(0, torch.tensor(absent_regions), MASKED_LOGIT)
    garments = slice(Region.TOP, Region.HAT + 1)
    probabilities = logits.softmax(0)
    probabilities[garments] = probabilities[garments].sum(0) * restricted_logits[garments].softmax(0)
    return probabilities


def correct_skirt_labels(scene: Scene) -> Scene:
    """Relabel as a skirt a "dress" that starts at the waist, below a top. The street dataset has many."""
    if Category.DRESS not in scene.categories or Category.SKIRT in scene.categories:
        return scene
    shoulder_y, hip_y = (scene.keypoints[0, limbs[:, 0], 1].mean() for limbs in (ARM_KEYPOINTS, LEG_KEYPOINTS))
    upper_body = scene.region_map[: int((shoulder_y + hip_y) / 2)]
    pixel_counts = np.bincount(upper_body.ravel(), minlength=len(Region))
    if pixel_counts[Region.DRESS] >= MIN_DRESS_TO_TOP_RATIO * pixel_counts[Region.TOP]:
        return scene
    return replace(
        scene,
        region_map=np.where(scene.region_map == Region.DRESS, np.uint8(Region.SKIRT), scene.region_map),
        categories=(scene.categories - {Category.DRESS}) | {Category.SKIRT},
        pattern_probabilities={
            Region.SKIRT if region == Region.DRESS else region: probabilities
            for region, probabilities in scene.pattern_probabilities.items()
        },
    )
