"""`Scene`: a training image with its ground-truth annotations."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from models.arrays import Array, FloatArray, Mask, RgbImage
from models.geometry import Box
from models.pose import Keypoint
from models.taxonomy import Category, Region
from scripts.support.datasets import Sample

IGNORE_LABEL = 255
"""Marks pixels whose label is unknown. The losses skip them."""
CLOTHING_REGIONS = tuple(region for region in Region if region.is_clothing)


@dataclass(frozen=True)
class Scene:
    image: RgbImage
    region_map: Array
    """Shape (height, width), uint8: a `Region` value or `IGNORE_LABEL`."""
    categories: frozenset[Category] = frozenset()
    """The categories that its garments may have. Empty if the scene has several outfits."""
    pattern_probabilities: Mapping[Region, FloatArray] = field(default_factory=dict)
    """A distribution over `PATTERNS` for each garment whose pattern is labelled."""
    keypoints: FloatArray = field(default_factory=lambda: np.zeros((0, len(Keypoint), 2), np.float32))
    """Shape (people, keypoints, 2): x and y in pixels, NaN where a keypoint was cropped out."""
    person_centre_x_map: FloatArray | None = None
    """Shape (height, width): the x of the centre of the person at each pixel. May be None for a single person."""
    illuminant: FloatArray = field(default_factory=lambda: np.zeros(3, np.float32))
    """Logarithms of the red, green and blue gains of the image's colour cast."""

    @classmethod
    def from_sample(cls, sample: Sample, region_map: Array | None = None) -> "Scene":
        """Load a sample with `region_map` as its labels, by default its ground-truth mask."""
        if region_map is None:
            region_map = sample.load_region_map()
        scene = cls(sample.load_image(), region_map, sample.categories)
        if sample.keypoints is None:
            return scene
        return replace(scene, keypoints=sample.keypoints[None] * region_map.shape[::-1])

    @property
    def foreground(self) -> Mask:
        return (self.region_map != Region.BACKGROUND) & (self.region_map != IGNORE_LABEL)

    @property
    def has_person(self) -> bool:
        return len(self.keypoints) > 0

    def crop_to_box(self, box: Box) -> "Scene":
        rows, columns = box.to_slices(self.region_map.shape)
        centre_x_map = self.person_centre_x_map
        return replace(
            self,
            image=self.image[rows, columns],
            region_map=self.region_map[rows, columns],
            keypoints=self.keypoints - (columns.start, rows.start),
            person_centre_x_map=None if centre_x_map is None else centre_x_map[rows, columns] - columns.start,
        )

    def render_on_white(self, mask: Mask) -> RgbImage:
        """Return the image with white outside `mask`."""
        return np.where(mask[..., None], self.image, np.uint8(255))
