"""Region of interest (ROI) detection, so that the backbone spends its patches on people and clothes.

`shape` is always the whole image's (height, width, ...), and ROIs are normalized to the whole image.
"""

import cv2
import numpy as np

from models.arrays import Array, FloatArray
from models.geometry import FULL_IMAGE_BOX, Box, remove_small_components
from models.taxonomy import GARMENT_REGIONS, Region

ROI_CELLS_PER_PATCH = 2
"""The ROI detector predicts this many cells along each side of a patch."""
UPSAMPLING_FACTOR = 3
FOREGROUND_THRESHOLD = 0.4
ROI_MARGIN = 0.04
"""As a fraction of the box's longer side."""
FEET_MARGIN = 0.11
"""Ankles and feet are too thin for the ROI detector, so its box is extended down by this fraction of its height."""
MIN_ASPECT_RATIO = 0.32
"""The minimum ratio of an ROI's shorter side to its longer side."""
MAX_ZOOM_AREA_RATIO = 0.5
"""A second pass is worth its cost if its ROI has less than this fraction of the first's area."""
TRUNCATION_THRESHOLD = 0.1
"""The foreground is truncated by an ROI edge if it covers more than this fraction of the edge."""
BORDER_TOLERANCE = 0.01
MIN_FOREGROUND_AREA_RATIO = 0.03
"""Relative to the largest component. It keeps a bag or a shoe that lies apart from the clothes in the ROI."""
BODY_HEIGHT_IN_HEADS = 6


def pad_roi(box: Box, shape: tuple[int, ...]) -> Box:
    """Add a margin to `box`, and widen it to at least `MIN_ASPECT_RATIO`."""
    image_height, image_width = shape[:2]
    height = box.height * image_height
    width = box.width * image_width
    longer_side = max(height, width)
    margin_x, margin_y = (
        max(ROI_MARGIN * longer_side, (MIN_ASPECT_RATIO * longer_side - side) / 2) for side in (width, height)
    )
    return box.expand(margin_x / image_width, margin_y / image_height)


def detect_roi(patch_tokens: FloatArray, weights: FloatArray, shape: tuple[int, ...]) -> Box:
    """Locate the foreground with a linear classifier on `RoiBackbone` tokens.

    `weights` is (PATCH_TOKEN_DIM + 1, ROI_CELLS_PER_PATCH²), with the bias in its last row.
    """
    rows, columns = patch_tokens.shape[:2]
    patch_logits = patch_tokens @ weights[:-1] + weights[-1]
    cell_logits = patch_logits.reshape(rows, columns, ROI_CELLS_PER_PATCH, ROI_CELLS_PER_PATCH).swapaxes(1, 2)
    probabilities = 0.5 + 0.5 * np.tanh(cell_logits.reshape(rows * ROI_CELLS_PER_PATCH, -1) / 2)  # The sigmoid.
    upsampled = cv2.resize(probabilities, None, fx=UPSAMPLING_FACTOR, fy=UPSAMPLING_FACTOR)
    foreground = remove_small_components(upsampled > FOREGROUND_THRESHOLD)
    if not foreground.any():
        return FULL_IMAGE_BOX
    box = Box.from_mask(foreground)
    return pad_roi(box._replace(bottom=min(box.bottom + FEET_MARGIN * box.height, 1)), shape)


def refine_roi(roi: Box, region_map: Array, shape: tuple[int, ...]) -> Box | None:
    """Return an ROI for a second pass if the foreground of `region_map` is empty, truncated or small, else None.

    `region_map` covers `roi`.
    """
    foreground = remove_small_components(region_map != Region.BACKGROUND, MIN_FOREGROUND_AREA_RATIO)
    if not foreground.any():
        return FULL_IMAGE_BOX if roi.area < MAX_ZOOM_AREA_RATIO else None

    # Left, top, right and bottom, as in `Box`.
    edges = (foreground[:, 0], foreground[0], foreground[:, -1], foreground[-1])
    edge_coverages = np.array([edge.mean() for edge in edges])
    can_expand = np.abs(np.subtract(roi, FULL_IMAGE_BOX)) > BORDER_TOLERANCE
    is_truncated = (edge_coverages > TRUNCATION_THRESHOLD) & can_expand
    box = Box.from_mask(foreground).to_image_coordinates(roi)
    if _is_mostly_hair(region_map):
        box = _extend_to_body(box, Box.from_mask(region_map == Region.HAIR).to_image_coordinates(roi))
    if is_truncated.any():
        expanded_box = box.expand(box.width / 2, box.height / 2)
        return pad_roi(Box(*np.where(is_truncated, expanded_box, box).tolist()), shape)
    zoomed_roi = pad_roi(box, shape)
    return zoomed_roi if zoomed_roi.area < MAX_ZOOM_AREA_RATIO * roi.area else None


def _is_mostly_hair(region_map: Array) -> bool:
    """Return whether hair exceeds garments, as for a distant person whose body is taken for a passer-by's."""
    areas = np.bincount(region_map.ravel(), minlength=len(Region))
    return bool(areas[Region.HAIR] > areas.take(GARMENT_REGIONS).sum())


def _extend_to_body(box: Box, hair_box: Box) -> Box:
    bottom = min(hair_box.top + BODY_HEIGHT_IN_HEADS * hair_box.height, 1)
    return box.expand(hair_box.width, 0)._replace(bottom=max(box.bottom, bottom))
