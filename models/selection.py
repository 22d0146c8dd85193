"""Selects the target garment among an image's instances: by index, box, region or prominence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from models.errors import GarmentIndexError
from models.geometry import FULL_IMAGE_BOX, Box
from models.pose import CONFIDENT_VISIBILITY, KNEE_KEYPOINTS, SHOULDER_KEYPOINTS, Keypoint
from models.segmentation.result import GarmentInstance
from models.taxonomy import CONFUSABLE_REGIONS, Region

MAX_OUTFIT_SIZE = 8

CENTRALITY_RADIUS = 0.4
"""The normalized distance from the image's centre at which prominence falls to 1/e."""
OUT_OF_FRAME_WEIGHT = 0.3
TRUNCATED_WEIGHT = 0.7
FRAMING_KEYPOINTS: dict[Region | None, list[Keypoint]] = {
    Region.TOP: SHOULDER_KEYPOINTS,
    Region.SKIRT: KNEE_KEYPOINTS,
    Region.TROUSERS: KNEE_KEYPOINTS,
}
"""An image that is framed on a garment of this region shows at least one of these keypoints."""

CONFUSABLE_REGION_WEIGHT = 0.3
OTHER_REGION_WEIGHT = 0.005

MIN_MATCHING_BOX_IOU = 0.75
"""A user-drawn box with this IoU with an instance's box selects the whole instance."""
MIN_CONTAINED_MASK_FRACTION = 0.95
"""A box that contains this fraction of an instance's mask also selects the whole instance."""
MIN_BOX_COVERAGE = 0.15
"""A box selects part of an instance if the instance covers this fraction of it."""


@dataclass(frozen=True)
class GarmentSelector:
    """Specifies the target garment. The default selects the most prominent."""

    region: Region | None = None
    """The region of the product that the retailer lists."""
    box: Box | None = None
    """A box that the shopper drew."""
    garment_index: int | None = None
    """The index of the garment that the shopper chose, in order of descending prominence."""
    include_outfit: bool = False
    """Whether to extract features for the rest of the selected garment's outfit too."""


class GarmentSelection(NamedTuple):
    instances: list[GarmentInstance]
    """By descending prominence, followed by any instance that was created for a box. Never empty."""
    selected_index: int


def select_garment(
    instances: Sequence[GarmentInstance], shape: tuple[int, ...], selector: GarmentSelector
) -> GarmentSelection:
    """Rank the instances, whose masks have the given `shape`, and select one. With none, select the whole image."""
    ranked = sorted(instances, key=lambda instance: -compute_prominence(instance))
    last_index = max(len(ranked) - 1, 0)
    if selector.garment_index is not None and selector.garment_index > last_index:
        raise GarmentIndexError(f"There is no garment {selector.garment_index}: the last one is {last_index}.")
    if selector.box or not ranked:
        return _select_by_box(ranked, shape, selector.box or FULL_IMAGE_BOX)
    if selector.region is None:
        return GarmentSelection(ranked, selector.garment_index or 0)
    scores = [
        compute_prominence(instance) * _get_region_weight(instance.region, selector.region) for instance in ranked
    ]
    return GarmentSelection(ranked, int(np.argmax(scores)))


def compute_prominence(instance: GarmentInstance) -> float:
    """Score an instance by its area and centrality, discounted if it is only incidentally in the frame."""
    mask = instance.mask
    rows, columns = np.nonzero(mask)
    centre_distance = np.hypot(rows.mean() / mask.shape[0] - 0.5, columns.mean() / mask.shape[1] - 0.5)
    centrality = np.exp(-((centre_distance / CENTRALITY_RADIUS) ** 2))
    return float(mask.mean() * centrality * _get_framing_weight(instance))


def find_outfit_indices(instances: Sequence[GarmentInstance], selected_index: int) -> list[int]:
    """Return `selected_index`, then the indices of the same wearer's other garments. Unworn ones form one outfit."""
    wearer_keys = [instance.pose.keypoints.tobytes() if instance.pose else None for instance in instances]
    selected_id = instances[selected_index].instance_id
    other_indices = [
        index
        for index, instance in enumerate(instances)
        if wearer_keys[index] == wearer_keys[selected_index] and instance.instance_id != selected_id
    ]
    return [selected_index, *other_indices][:MAX_OUTFIT_SIZE]


def _get_framing_weight(instance: GarmentInstance) -> float:
    keypoints = FRAMING_KEYPOINTS.get(instance.region)
    if instance.pose and keypoints and instance.pose.visibilities[keypoints].max() < CONFIDENT_VISIBILITY:
        return OUT_OF_FRAME_WEIGHT
    is_truncated = instance.mask[0].any() or instance.mask[-1].any()
    return TRUNCATED_WEIGHT if is_truncated else 1.0


def _get_region_weight(predicted_region: Region | None, expected_region: Region) -> float:
    if predicted_region == expected_region:
        return 1.0
    is_confusable = {predicted_region, expected_region} in CONFUSABLE_REGIONS
    return CONFUSABLE_REGION_WEIGHT if is_confusable else OTHER_REGION_WEIGHT


def _select_by_box(instances: list[GarmentInstance], shape: tuple[int, ...], box: Box) -> GarmentSelection:
    """Select the instance that `box` matches, else the part of an instance inside it, else the box itself."""
    box_ious = [box.compute_iou(Box.from_mask(instance.mask)) for instance in instances]
    if box_ious and max(box_ious) >= MIN_MATCHING_BOX_IOU:
        return GarmentSelection(instances, int(np.argmax(box_ious)))

    box_mask = np.zeros(shape, bool)
    box_mask[box.to_slices(shape)] = True
    if instances:
        # Mask IoU rewards both filling the box and lying inside it, so a box around a bag isn't the coat behind it.
        mask_ious = [(instance.mask & box_mask).sum() / (instance.mask | box_mask).sum() for instance in instances]
        best_index = int(np.argmax(mask_ious))
        best_instance = instances[best_index]
        intersection = best_instance.mask & box_mask
        if intersection.sum() >= MIN_CONTAINED_MASK_FRACTION * best_instance.mask.sum():
            return GarmentSelection(instances, best_index)
        if intersection.sum() >= MIN_BOX_COVERAGE * box_mask.sum():
            partial_instance = replace(best_instance, mask=intersection, is_partial=True)
            return GarmentSelection([*instances, partial_instance], len(instances))
    return GarmentSelection([*instances, GarmentInstance(box_mask)], len(instances))
