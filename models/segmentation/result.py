"""The segmenter's output for one image."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from models.arrays import Array, FloatArray, Mask
from models.pose import Pose
from models.taxonomy import CATEGORIES, PATTERNS, REGION_BY_CATEGORY, Category, Pattern, Region

NO_INSTANCE = 0
_CATEGORY_COLUMN = 0


@dataclass(frozen=True)
class GarmentInstance:
    """One garment's mask and labels. With only a mask, it is an image area that substitutes for a detected garment."""

    mask: Mask
    """The same shape as `Segmentation.region_map`."""
    category: Category | None = None
    pattern: Pattern | None = None
    pose: Pose | None = None
    instance_id: int = NO_INSTANCE
    """Its value in `Segmentation.instance_map`."""
    is_partial: bool = False
    """Whether a user-drawn box cropped the mask, in which case the hem and sleeves can't be measured."""

    @property
    def region(self) -> Region | None:
        return REGION_BY_CATEGORY[self.category] if self.category else None


@dataclass(frozen=True)
class Segmentation:
    """The garments of one image, as arrays that can be stored. Instance i is row i - 1 of the per-instance arrays."""

    region_map: Array
    """(height, width) uint8: each pixel's `Region`, over the whole upright image at a reduced resolution."""
    instance_map: Array
    """(height, width) uint8: each pixel's instance id, from 1, or `NO_INSTANCE`."""
    class_indices: Array
    """(instance_count, 2) uint8: indices into `CATEGORIES` and `PATTERNS`."""
    category_log_probabilities: FloatArray
    """(instance_count, len(CATEGORIES))."""
    keypoints: FloatArray
    """(instance_count, len(Keypoint), 3): the `Pose.keypoints` of each instance's wearer."""
    illuminant: FloatArray
    """(3,): the logarithms of the illuminant's red, green and blue gains."""

    def get_instances(self) -> list[GarmentInstance]:
        return [self._get_instance(row) for row in range(len(self.class_indices))]

    def get_category_log_probabilities(self, instance: GarmentInstance) -> FloatArray:
        return self.category_log_probabilities[instance.instance_id - 1]

    def reclassify_instance(self, instance: GarmentInstance, category: Category) -> Self:
        """Return a copy in which `instance` has `category`, and its pixels have that category's region."""
        class_indices = self.class_indices.copy()
        class_indices[instance.instance_id - 1, _CATEGORY_COLUMN] = CATEGORIES.index(category)
        region = np.uint8(REGION_BY_CATEGORY[category])
        region_map = np.where(self.instance_map == instance.instance_id, region, self.region_map)
        return replace(self, region_map=region_map, class_indices=class_indices)

    def without_instances(self) -> Self:
        """Return a copy in which every pixel is background."""
        return replace(
            self,
            region_map=np.zeros_like(self.region_map),
            instance_map=np.zeros_like(self.instance_map),
            class_indices=self.class_indices[:0],
            category_log_probabilities=self.category_log_probabilities[:0],
            keypoints=self.keypoints[:0],
        )

    def _get_instance(self, row: int) -> GarmentInstance:
        category_index, pattern_index = self.class_indices[row]
        category = CATEGORIES[category_index]
        instance_id = row + 1
        return GarmentInstance(
            mask=self.instance_map == instance_id,
            category=category,
            pattern=PATTERNS[pattern_index] if REGION_BY_CATEGORY[category].is_clothing else None,
            pose=Pose.from_detection(self.keypoints[row]),
            instance_id=instance_id,
        )
