"""Converts the networks' raw outputs for one ROI into a `Segmentation` of the whole image."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from models.arrays import Array, FloatArray, Mask, RgbImage
from models.geometry import Box
from models.pose import HIP_KEYPOINTS, SHOULDER_KEYPOINTS, Keypoint, Pose
from models.segmentation.backbone import ImageTokens
from models.segmentation.classification import ClassPrediction
from models.segmentation.instances import InstanceGrouping, InstanceProposal, group_instances
from models.segmentation.people import assign_people, decode_keypoints, split_at_vertical_gaps
from models.segmentation.result import Segmentation
from models.segmentation.upsampling import upsample_probabilities
from models.taxonomy import CATEGORIES, REGION_BY_CATEGORY, Region

TARGET_ROI_PIXELS = 40_000
MAX_MAP_SIDE = 800
"""The maximum side of the whole image's label maps."""

CATEGORY_REGIONS = np.array([REGION_BY_CATEGORY[category] for category in CATEGORIES])
PRIOR_RATIOS = {Region.DRESS: 2.0, Region.OTHER: 2.5}
"""Multipliers of the head's probabilities.

Dresses are more common in catalogue images than in the street photos that the head was trained on. A scarf, a belt or
tights compete with the sum of all garment regions, and would mostly lose their pixels to it.
"""
MIN_REGION_PROBABILITY = 1e-3
REGION_WEIGHT = 2.0
"""The weight of the head's region log-probabilities relative to the garment classifier's, which sees less context."""

SEPARATES_REGIONS = (Region.TOP, Region.SKIRT, Region.TROUSERS)
ONE_PIECE_LOGIT_BONUS = 8.0
# In torso lengths: a one-piece garment starts at the chest or above, and ends well down the thighs.
MAX_TOP_BELOW_SHOULDERS = 0.4
MIN_BOTTOM_BELOW_HIPS = 0.45
MIN_PERSON_PATCH_COVERAGE = 0.05


class HeadOutput(NamedTuple):
    """The segmentation head's output for an ROI of rows × columns patches."""

    region_logits: FloatArray
    """(len(Region), rows × CELLS_PER_PATCH, columns × CELLS_PER_PATCH)."""
    centre_offsets: FloatArray
    """(rows, columns)."""
    keypoint_votes: FloatArray
    """(rows, columns, len(Keypoint), 3)."""
    illuminant: FloatArray
    """(3,)."""


@dataclass(frozen=True)
class RoiPrediction:
    """The result of one pass of the backbone and the segmentation head over an ROI."""

    roi: Box
    image: RgbImage
    """The whole image."""
    tokens: ImageTokens
    head_output: HeadOutput

    @property
    def cell_region_map(self) -> Array:
        """The most probable region of each of the head's output cells."""
        return self.head_output.region_logits.argmax(0)

    @cached_property
    def _map_shape(self) -> tuple[int, int]:
        """The shape of the whole image's label maps, chosen to give the ROI about `TARGET_ROI_PIXELS`."""
        height, width = self.image.shape[:2]
        scale = min((TARGET_ROI_PIXELS / (self.roi.area * height * width)) ** 0.5, MAX_MAP_SIDE / max(height, width))
        return max(1, round(height * scale)), max(1, round(width * scale))

    @cached_property
    def grouping(self) -> InstanceGrouping:
        """The ROI's instances, at the resolution of the label maps."""
        rows, columns = self.roi.to_slices(self._map_shape)
        size = (columns.stop - columns.start, rows.stop - rows.start)
        logits = self.head_output.region_logits
        probabilities = np.exp(logits - logits.max(0))
        for region, ratio in PRIOR_RATIOS.items():
            probabilities[region] *= ratio
        probabilities /= probabilities.sum(0)
        guide = cv2.resize(self.image[self.roi.to_slices(self.image.shape)], size)
        upsampled = upsample_probabilities(probabilities, guide)
        person_map = assign_people(probabilities, self.head_output.centre_offsets, size)
        person_map = split_at_vertical_gaps(person_map, foreground=upsampled[Region.BACKGROUND] < 0.5)
        return group_instances(upsampled, person_map, guide)

    def build_segmentation(self, class_predictions: Sequence[ClassPrediction]) -> Segmentation:
        """Assemble the result, given the garment classifier's output for each of `grouping.proposals`."""
        grouping = self.grouping
        region_map = np.zeros(self._map_shape, np.uint8)
        instance_map = np.zeros(self._map_shape, np.uint8)
        roi_slices = self.roi.to_slices(self._map_shape)
        region_map[roi_slices] = grouping.region_map
        person_indices = {proposal.person_index for proposal in grouping.proposals}
        keypoints_by_person = {index: self._decode_person_keypoints(index) for index in person_indices}
        class_indices = np.zeros((len(class_predictions), 2), np.uint8)

        # A person has at most one instance per region, so a category can't move into a region that is occupied.
        occupied = {(proposal.person_index, proposal.region) for proposal in grouping.proposals}
        for row, (proposal, prediction) in enumerate(zip(grouping.proposals, class_predictions, strict=True)):
            person_index = proposal.person_index
            occupied.remove((person_index, proposal.region))
            scores = self._score_categories(proposal, prediction, keypoints_by_person[person_index])
            scores[[(person_index, region) in occupied for region in CATEGORY_REGIONS]] = -np.inf
            category_index = scores.argmax()
            final_region = CATEGORY_REGIONS[category_index]
            occupied.add((person_index, final_region))

            class_indices[row] = category_index, prediction.pattern_log_probabilities.argmax()
            segment_mask = (grouping.region_map == proposal.region) & (grouping.person_map == person_index)
            region_map[roi_slices][segment_mask] = final_region
            instance_map[roi_slices][proposal.mask] = row + 1

        keypoints = [keypoints_by_person[proposal.person_index] for proposal in grouping.proposals]
        log_probabilities = [prediction.category_log_probabilities for prediction in class_predictions]
        return Segmentation(
            region_map=region_map,
            instance_map=instance_map,
            class_indices=class_indices,
            category_log_probabilities=np.array(log_probabilities, np.float32),
            keypoints=np.array(keypoints, np.float32).reshape(-1, len(Keypoint), 3),
            illuminant=self.head_output.illuminant,
        )

    def _score_categories(
        self, proposal: InstanceProposal, prediction: ClassPrediction, keypoints: FloatArray
    ) -> FloatArray:
        """Combine the classifier, the head's region probabilities and the garment's extent into log-scores."""
        region_probabilities = proposal.region_probabilities[CATEGORY_REGIONS].clip(MIN_REGION_PROBABILITY)
        scores = prediction.category_log_probabilities + REGION_WEIGHT * np.log(region_probabilities)
        if self._is_only_separate(proposal) and self._is_one_piece(proposal.mask, keypoints):
            scores[CATEGORY_REGIONS == Region.DRESS] += ONE_PIECE_LOGIT_BONUS
        return scores

    def _is_only_separate(self, proposal: InstanceProposal) -> bool:
        """Return whether `proposal` is a top without a bottom, or the reverse, which suggests a dress."""
        outfit = (other for other in self.grouping.proposals if other.person_index == proposal.person_index)
        return [other.region for other in outfit if other.region in SEPARATES_REGIONS] == [proposal.region]

    def _is_one_piece(self, mask: Mask, keypoints: FloatArray) -> bool:
        box = Box.from_mask(mask).to_image_coordinates(self.roi)
        keypoint_ys = Pose(keypoints).to_pixel_coordinates((1, 1))[:, 1]
        shoulder_y = keypoint_ys[SHOULDER_KEYPOINTS].mean()
        hip_y = keypoint_ys[HIP_KEYPOINTS].mean()
        torso_length = hip_y - shoulder_y
        covers_chest = box.top < shoulder_y + MAX_TOP_BELOW_SHOULDERS * torso_length
        covers_thighs = box.bottom > hip_y + MIN_BOTTOM_BELOW_HIPS * torso_length
        return bool(covers_chest and covers_thighs)

    def _decode_person_keypoints(self, person_index: int) -> FloatArray:
        """Return a person's `Pose.keypoints`, normalized to the whole image."""
        rows, columns = self.head_output.centre_offsets.shape
        person_mask = (self.grouping.person_map == person_index) & (self.grouping.region_map != Region.BACKGROUND)
        patch_coverage = cv2.resize(person_mask.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
        patch_mask = cv2.blur(patch_coverage, (3, 3)) > MIN_PERSON_PATCH_COVERAGE
        keypoints = decode_keypoints(self.head_output.keypoint_votes, patch_mask)
        keypoints[:, :2] = keypoints[:, :2] * (self.roi.width, self.roi.height) + (self.roi.left, self.roi.top)
        return keypoints
