"""Sleeve length, from the position along the arm at which the sleeve ends: shoulder 0, elbow 0.5, wrist 1."""

from bisect import bisect_right

import numpy as np

from models.arrays import FloatArray, Mask
from models.attributes.sampling import sample_mask
from models.pose import ARM_KEYPOINTS, interpolate_limb
from models.taxonomy import SLEEVE_LENGTHS, SleeveLength

SLEEVE_LENGTH_THRESHOLDS = (0.06, 0.2, 0.41, 0.61, 0.82)
"""The lower bound of the end position for each of `SLEEVE_LENGTHS` after the first."""

ELBOW_POSITION = 0.5
SAMPLE_POSITIONS = np.linspace(0.01, 0.99, 50)
SAMPLE_OFFSETS = np.linspace(-0.06, 0.24, 11)
"""Perpendicular to the arm and away from the torso, in upper-arm lengths. The torso's fabric adjoins the inner side."""
OUTWARD_SIGNS = (-1, 1)
"""For each of `ARM_KEYPOINTS`, the x direction away from the torso when the arm hangs down."""
TANGENT_STEP = 0.005

MAX_UPPER_ARM_OCCLUSION = 0.4
UNDERLYING_WEIGHT = 4
"""A bare arm is thin and often in front of the garment, so a little skin must outweigh a lot of fabric."""
MAX_UNDERLYING_EVIDENCE = 1.6
"""Per arm and position, so that a hand in front of the other sleeve doesn't end that sleeve."""
SCORE_TOLERANCE = 0.01
MIN_LONG_SLEEVE_POSITION = 0.65
MAX_END_UNCERTAINTY = 0.4


def classify_sleeve_length(
    garment_mask: Mask, underlying_mask: Mask, occluder_mask: Mask, keypoints: FloatArray
) -> SleeveLength | None:
    """Return the sleeve length, or None if the sleeves aren't visible.

    `underlying_mask` covers what is visible beyond a sleeve's end, and `occluder_mask` what is worn over the sleeve.
    `keypoints` is (len(Keypoint), 2), in the masks' pixels.
    """
    is_upper_arm = SAMPLE_POSITIONS < ELBOW_POSITION
    occlusion = _sample_coverage(occluder_mask, keypoints)[:, is_upper_arm].mean()
    if occlusion > MAX_UPPER_ARM_OCCLUSION:
        return None
    end_position = _find_sleeve_end(garment_mask, underlying_mask, keypoints)
    return None if end_position is None else SLEEVE_LENGTHS[bisect_right(SLEEVE_LENGTH_THRESHOLDS, end_position)]


def _find_sleeve_end(garment_mask: Mask, underlying_mask: Mask, keypoints: FloatArray) -> float | None:
    """Return the position that best separates sleeve from bare arm on both arms, or None if it is ambiguous."""
    underlying_evidence = UNDERLYING_WEIGHT * _sample_coverage(underlying_mask, keypoints)
    evidence = (_sample_coverage(garment_mask, keypoints) - underlying_evidence.clip(0, MAX_UNDERLYING_EVIDENCE)).sum(0)
    scores = np.concatenate([[0], np.cumsum(evidence)]) / len(SAMPLE_POSITIONS)
    best_positions = np.flatnonzero(scores > scores.max() - SCORE_TOLERANCE) / len(SAMPLE_POSITIONS)
    if best_positions[-1] == 1:
        # No bare arm is visible. That implies a long sleeve only if the fabric extends well down the forearm.
        return 1.0 if best_positions[0] > MIN_LONG_SLEEVE_POSITION else None
    return float(best_positions.mean()) if np.ptp(best_positions) < MAX_END_UNCERTAINTY else None


def _sample_coverage(mask: Mask, keypoints: FloatArray) -> FloatArray:
    """Return (2, len(SAMPLE_POSITIONS)): the fraction of each arm's `SAMPLE_OFFSETS` that `mask` covers."""
    arms = zip(keypoints[ARM_KEYPOINTS], OUTWARD_SIGNS, strict=True)
    return np.stack([_sample_arm_coverage(mask, arm, sign * SAMPLE_OFFSETS) for arm, sign in arms])


def _sample_arm_coverage(mask: Mask, arm: FloatArray, offsets: FloatArray) -> FloatArray:
    points_ahead = interpolate_limb(arm, SAMPLE_POSITIONS + TANGENT_STEP)
    points_behind = interpolate_limb(arm, SAMPLE_POSITIONS - TANGENT_STEP)
    tangents = points_ahead - points_behind
    normals = tangents[:, ::-1] * (1, -1) / (np.linalg.norm(tangents, axis=1, keepdims=True) + 1e-9)
    upper_arm_length = np.linalg.norm(arm[1] - arm[0])
    centres = interpolate_limb(arm, SAMPLE_POSITIONS)
    points = centres[:, None] + normals[:, None] * offsets[:, None] * upper_arm_length
    return sample_mask(mask, points).mean(1)
