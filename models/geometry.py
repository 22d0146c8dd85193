"""Bounding boxes, polygon outlines and connected components of masks.

Normalized coordinates run from 0 to 1 over the upright image, with x to the right and y down.
"""

from typing import NamedTuple, Self

import cv2
import numpy as np

from models.arrays import FloatArray, Mask

Outline = tuple[FloatArray, ...]
"""One polygon per connected component, largest first. Each is (vertex_count, 2) float16: normalized x and y."""

MAX_OUTLINE_POLYGONS = 4
MIN_POLYGON_AREA_RATIO = 0.04
"""Relative to the area of the largest polygon."""
OUTLINE_TOLERANCE = 0.003
"""The maximum distance between a polygon and the mask's edge, as a fraction of the image's longer side."""
MIN_COMPONENT_AREA_RATIO = 0.12
"""Relative to the area of the largest connected component."""


class Box(NamedTuple):
    """An axis-aligned bounding box in normalized coordinates."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def from_mask(cls, mask: Mask) -> Self:
        """Return the tight bounding box of a non-empty (height, width) mask."""
        height, width = mask.shape
        rows = np.flatnonzero(mask.any(axis=1))
        columns = np.flatnonzero(mask.any(axis=0))
        return cls(
            left=int(columns[0]) / width,
            top=int(rows[0]) / height,
            right=int(columns[-1] + 1) / width,
            bottom=int(rows[-1] + 1) / height,
        )

    @property
    def width(self) -> float:
        return max(self.right - self.left, 0)

    @property
    def height(self) -> float:
        return max(self.bottom - self.top, 0)

    @property
    def area(self) -> float:
        return self.width * self.height

    def expand(self, margin_x: float, margin_y: float) -> "Box":
        """Add a margin on each side, clipped to the image."""
        return Box(
            left=max(self.left - margin_x, 0),
            top=max(self.top - margin_y, 0),
            right=min(self.right + margin_x, 1),
            bottom=min(self.bottom + margin_y, 1),
        )

    def compute_iou(self, other: "Box") -> float:
        """Return the intersection over union of the two boxes."""
        intersection = Box(
            left=max(self.left, other.left),
            top=max(self.top, other.top),
            right=min(self.right, other.right),
            bottom=min(self.bottom, other.bottom),
        )
        return intersection.area / (self.area + other.area - intersection.area)

    def to_image_coordinates(self, roi: "Box") -> "Box":
        """Convert a box that is normalized to `roi` into one that is normalized to the whole image."""
        corners = np.reshape(self, (2, 2)) * (roi.width, roi.height) + (roi.left, roi.top)
        return Box(*corners.ravel().tolist())

    def to_roi_coordinates(self, roi: "Box") -> "Box":
        """Invert `to_image_coordinates`."""
        corners = (np.reshape(self, (2, 2)) - (roi.left, roi.top)) / (roi.width, roi.height)
        return Box(*corners.ravel().tolist())

    def to_slices(self, shape: tuple[int, ...]) -> tuple[slice, slice]:
        """Return the rows and columns that the box covers in a (height, width, ...) array: at least one of each."""
        return _to_slice(self.top, self.bottom, shape[0]), _to_slice(self.left, self.right, shape[1])


FULL_IMAGE_BOX = Box(0.0, 0.0, 1.0, 1.0)


def _to_slice(start: float, end: float, length: int) -> slice:
    first_index = min(round(start * length), length - 1)
    return slice(first_index, max(round(end * length), first_index + 1))


def trace_outline(mask: Mask) -> Outline:
    """Approximate the outer contours of a mask by polygons.

    Holes are ignored, because a garment that occludes another has an outline of its own.
    """
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest_contours = sorted(contours, key=cv2.contourArea, reverse=True)[:MAX_OUTLINE_POLYGONS]
    polygons = []
    for contour in largest_contours:
        if cv2.contourArea(contour) < MIN_POLYGON_AREA_RATIO * cv2.contourArea(largest_contours[0]):
            break
        vertices = cv2.approxPolyDP(contour, OUTLINE_TOLERANCE * max(mask.shape), closed=True)[:, 0]
        if len(vertices) > 2:
            # float16 is the serialized precision, so that a search token round-trips to the same vertices.
            polygons.append(((vertices + 0.5) / mask.shape[::-1]).astype(np.float16))
    return tuple(polygons)


def remove_small_components(mask: Mask, min_area_ratio: float = MIN_COMPONENT_AREA_RATIO) -> Mask:
    """Drop the connected components that are smaller than `min_area_ratio` of the largest."""
    _, component_map, statistics, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = statistics[:, cv2.CC_STAT_AREA]
    areas[0] = 0  # Component 0 is the background.
    return mask & (areas >= min_area_ratio * areas.max())[component_map]
