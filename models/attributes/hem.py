"""Hem length and hem type of a dress or skirt.

Measurements use leg coordinates, which make them independent of the image's size and framing: the origin is midway
between the hips, `depth` runs along the legs, `lateral` runs across them, and the unit is the hip-to-ankle length.
"""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from models.arrays import FloatArray, Mask
from models.attributes.sampling import sample_mask
from models.pose import LEG_KEYPOINTS, WRIST_KEYPOINTS
from models.taxonomy import HEM_LENGTHS, HemLength, HemType, Region

HEMMED_REGIONS = (Region.DRESS, Region.SKIRT)

GRID_STEP = 0.01
GRID_DEPTHS = np.arange(-0.3, 1.4, GRID_STEP)
GRID_LATERALS = np.linspace(-0.7, 0.7, 141)
KNEE_DEPTH = 0.51
MIN_LEG_LENGTH_PIXELS = 8
MIN_HEM_DEPTH = 0.05
BOTTOM_QUANTILE = 0.92
"""Used instead of the maximum depth, to ignore a few stray pixels."""
HEM_BAND_HEIGHT = 0.15
"""The hem is the part of the garment within this distance of its bottom."""
MAX_BORDER_CONTACT = 0.1
"""A garment that touches the image's bottom edge over a greater width is truncated."""
FULL_LENGTH_DEPTH = 1.1
"""A garment that reaches this depth is measured even if it is truncated."""

HEM_LENGTH_THRESHOLDS = (0.3, 0.375, 0.475, 0.515, 0.6, 0.675, 0.75, 0.9, 1.05)
"""The lower bound of the paper's H for each of `HEM_LENGTHS` after the first."""
# Our keypoints give a shorter leg than the paper's, where mid-calf is 0.64. These are corresponding depths.
MEASURED_DEPTHS = (0, 0.34, 0.8, 1.2)
PAPER_DEPTHS = (0, 0.335, 0.66, 1.07)

ASYMMETRY_THRESHOLD = 0.13
"""In leg lengths. The paper uses 5 pixels."""
HIGH_LOW_THRESHOLD = 0.2
"""Larger, because a corner of a level hem that swings sideways also lies below the hem at both legs."""
MAX_LEG_OCCLUSION = 0.3
LEG_HALF_WIDTH = 0.03
A_LINE_FLARE_THRESHOLD = 1.08
FLARE_BAND_HEIGHT = 0.2
"""The band in which the hem's width is measured. It contains both corners of a hem that is tilted by a stride."""
HIP_BAND_DEPTHS = (-0.1, -0.05, 0, 0.05)
HIP_BAND_HEIGHT = 0.05
MIN_HIP_WIDTH = 0.5
"""A garment that is narrower at the hips is assumed to be partly occluded by a hand or a bag."""
MIN_FLARE_BAND_DEPTH = 0.1
MIN_HANGING_WRIST_DEPTH = -0.12
CUFF_WIDTH = 0.08


@dataclass(frozen=True)
class HemProfile:
    """A garment's mask and its wearer's limbs, in leg coordinates."""

    mask: Mask
    """(len(GRID_DEPTHS), len(GRID_LATERALS))."""
    legs: FloatArray
    """(2, 3, 2): each leg's hip, knee and ankle as (lateral, depth), with NaN where invisible."""
    wrists: FloatArray
    """(2, 2), in the same form."""
    to_image_matrix: FloatArray
    """(2, 3): the affine transform from (lateral, depth, 1) to pixel x and y."""

    @classmethod
    def from_mask(cls, mask: Mask, keypoints: FloatArray) -> Self | None:
        """Resample a garment's mask, given (len(Keypoint), 2) keypoints in its pixels.

        Returns None if the legs aren't visible, or the hem is outside the image or above the hips.
        """
        legs = keypoints[LEG_KEYPOINTS]
        hips, knees, ankles = (_drop_invisible(pair) for pair in legs.swapaxes(0, 1))
        if not len(hips) or not len(knees) + len(ankles):
            return None
        origin = hips.mean(0)
        leg_vectors = ankles - origin if len(ankles) else (knees - origin) / KNEE_DEPTH
        # The longer leg sets the scale: when a person walks, the standing leg shows the true length.
        mean_vector = leg_vectors.mean(0)
        depth_axis = mean_vector * np.linalg.norm(leg_vectors, axis=1).max() / (np.linalg.norm(mean_vector) + 1e-9)
        leg_length = np.linalg.norm(depth_axis)
        if leg_length < MIN_LEG_LENGTH_PIXELS:
            return None

        axes = np.array([[depth_axis[1], depth_axis[0]], [-depth_axis[0], depth_axis[1]]])
        grid_origin = origin - 0.5 + axes @ (GRID_LATERALS[0], GRID_DEPTHS[0])
        coverage = cv2.warpAffine(
            mask.astype(np.float32),
            np.column_stack([axes * GRID_STEP, grid_origin]),
            (len(GRID_LATERALS), len(GRID_DEPTHS)),
            flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
        )
        grid_mask = coverage > 0.5
        if not grid_mask[GRID_DEPTHS > MIN_HEM_DEPTH].any():
            return None

        projected_keypoints = (keypoints - origin) @ np.linalg.inv(axes).T
        to_image_matrix = np.column_stack([axes, origin])
        hem = cls(grid_mask, projected_keypoints[LEG_KEYPOINTS], projected_keypoints[WRIST_KEYPOINTS], to_image_matrix)
        is_truncated = mask[-1].sum() > MAX_BORDER_CONTACT * leg_length
        return None if is_truncated and hem.bottom_depth < FULL_LENGTH_DEPTH else hem

    @cached_property
    def edge_depths(self) -> FloatArray:
        """(len(GRID_LATERALS),): the depth of the garment's lower edge, with NaN beside the garment."""
        return np.where(self.mask.any(0), GRID_DEPTHS[-1] - GRID_STEP * self.mask[::-1].argmax(0), np.nan)

    @cached_property
    def bottom_depth(self) -> float:
        """The paper's T: the depth of the garment's lowest point."""
        return float(np.nanquantile(self.edge_depths, BOTTOM_QUANTILE))

    def measure_width(self, min_depth: float, max_depth: float) -> float:
        """Return the garment's edge-to-edge width within a range of depths."""
        rows = (min_depth <= GRID_DEPTHS) & (max_depth >= GRID_DEPTHS)
        columns = np.flatnonzero(self.mask[rows].any(0))
        return GRID_STEP * float(np.ptp(columns) + 1) if columns.size else 0.0

    def compute_line_endpoints(self) -> FloatArray:
        """Return the (2, 2) ends of the hem line as pixel x and y."""
        laterals = GRID_LATERALS[self.edge_depths > self.bottom_depth - HEM_BAND_HEIGHT]
        return self.to_pixel_coordinates(laterals[[0, -1]], self.bottom_depth)

    def to_pixel_coordinates(self, laterals: ArrayLike, depths: ArrayLike) -> FloatArray:
        """Return the (n, 2) pixel x and y of `laterals` and `depths`, which are broadcast to (n,)."""
        return np.column_stack(np.broadcast_arrays(laterals, depths, 1)) @ self.to_image_matrix.T


def classify_hem_length(hem: HemProfile) -> HemLength:
    """Classify by the paper's H = (hip to hem) / (hip to ankle)."""
    length_ratio = float(np.interp(hem.bottom_depth, MEASURED_DEPTHS, PAPER_DEPTHS))
    return HEM_LENGTHS[bisect_right(HEM_LENGTH_THRESHOLDS, length_ratio)]


def classify_hem_type(hem: HemProfile, occluder_mask: Mask) -> HemType:
    """Classify by whether the hem is level over the legs and, if so, whether it is wider than the hips.

    The paper's rule as printed classifies every level hem as high-low. Here, a high-low hem is one that ends well
    above T over both legs. `occluder_mask`, in the pixels of the garment's mask, covers what may hide the hem.
    """
    min_rise, max_rise = sorted(hem.bottom_depth - _measure_depth_over_leg(hem, leg, occluder_mask) for leg in hem.legs)
    if min_rise > HIGH_LOW_THRESHOLD and max_rise - min_rise < min_rise:
        return HemType.HIGH_LOW
    if max_rise - min_rise > ASYMMETRY_THRESHOLD:
        return HemType.ASYMMETRICAL
    return HemType.A_LINE if _measure_flare(hem) > A_LINE_FLARE_THRESHOLD else HemType.STRAIGHT


def _measure_flare(hem: HemProfile) -> float:
    """Return the ratio of hem width to hip width."""
    hem_width = hem.measure_width(max(hem.bottom_depth - FLARE_BAND_HEIGHT, MIN_FLARE_BAND_DEPTH), hem.bottom_depth)
    return hem_width / max(_measure_hip_width(hem), MIN_HIP_WIDTH)


def _measure_hip_width(hem: HemProfile) -> float:
    """Return the narrowest width near the hips, without the sleeves of arms that hang on both sides of them."""
    mask_width = min(hem.measure_width(depth, depth + HIP_BAND_HEIGHT) for depth in HIP_BAND_DEPTHS)
    laterals, depths = hem.wrists.T
    if laterals.prod() < 0 and depths.min() > MIN_HANGING_WRIST_DEPTH:
        return min(mask_width, float(np.ptp(laterals)) - CUFF_WIDTH)
    return mask_width


def _measure_depth_over_leg(hem: HemProfile, leg: FloatArray, occluder_mask: Mask) -> float:
    """Return the paper's E: the depth at which the garment ends over a leg, or T if that end is occluded."""
    visible_points = _drop_invisible(leg)
    if not len(visible_points):
        return hem.bottom_depth
    leg_lateral = np.interp(hem.bottom_depth, visible_points[:, 1], visible_points[:, 0])
    is_over_leg = np.abs(GRID_LATERALS - leg_lateral) <= LEG_HALF_WIDTH
    depths = hem.edge_depths[is_over_leg & ~np.isnan(hem.edge_depths)]
    if not depths.size:
        return hem.bottom_depth
    edge_depth = float(np.median(depths))
    points_below_edge = hem.to_pixel_coordinates(leg_lateral, np.linspace(edge_depth, hem.bottom_depth))
    is_occluded = sample_mask(occluder_mask, points_below_edge).mean() > MAX_LEG_OCCLUSION
    return hem.bottom_depth if is_occluded else edge_depth


def _drop_invisible(points: FloatArray) -> FloatArray:
    return points[~np.isnan(points[:, 0])]
