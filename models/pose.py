"""A person's 2D pose as body keypoints."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from models.arrays import FloatArray

MIN_VISIBILITY = 0.2
"""The visibility below which a keypoint has no position."""
CONFIDENT_VISIBILITY = 0.5
MIN_CONFIDENT_KEYPOINTS = 2


class Keypoint(IntEnum):
    """The row of each keypoint in a pose. Left and right are the image's, whichever way the person faces."""

    NOSE = 0
    LEFT_SHOULDER = 1
    RIGHT_SHOULDER = 2
    LEFT_ELBOW = 3
    RIGHT_ELBOW = 4
    LEFT_WRIST = 5
    RIGHT_WRIST = 6
    LEFT_HIP = 7
    RIGHT_HIP = 8
    LEFT_KNEE = 9
    RIGHT_KNEE = 10
    LEFT_ANKLE = 11
    RIGHT_ANKLE = 12


KEYPOINT_NAMES = {
    Keypoint.NOSE: "nose",
    Keypoint.LEFT_SHOULDER: "left_shoulder",
    Keypoint.RIGHT_SHOULDER: "right_shoulder",
    Keypoint.LEFT_ELBOW: "left_elbow",
    Keypoint.RIGHT_ELBOW: "right_elbow",
    Keypoint.LEFT_WRIST: "left_wrist",
    Keypoint.RIGHT_WRIST: "right_wrist",
    Keypoint.LEFT_HIP: "left_hip",
    Keypoint.RIGHT_HIP: "right_hip",
    Keypoint.LEFT_KNEE: "left_knee",
    Keypoint.RIGHT_KNEE: "right_knee",
    Keypoint.LEFT_ANKLE: "left_ankle",
    Keypoint.RIGHT_ANKLE: "right_ankle",
}
"""Each keypoint's name in JSON responses and in dataset columns."""


# (2 limbs, 3 keypoints), from the torso outward.
ARM_KEYPOINTS = np.array(
    [
        [Keypoint.LEFT_SHOULDER, Keypoint.LEFT_ELBOW, Keypoint.LEFT_WRIST],
        [Keypoint.RIGHT_SHOULDER, Keypoint.RIGHT_ELBOW, Keypoint.RIGHT_WRIST],
    ]
)
LEG_KEYPOINTS = np.array(
    [
        [Keypoint.LEFT_HIP, Keypoint.LEFT_KNEE, Keypoint.LEFT_ANKLE],
        [Keypoint.RIGHT_HIP, Keypoint.RIGHT_KNEE, Keypoint.RIGHT_ANKLE],
    ]
)
SHOULDER_KEYPOINTS = [Keypoint.LEFT_SHOULDER, Keypoint.RIGHT_SHOULDER]
WRIST_KEYPOINTS = [Keypoint.LEFT_WRIST, Keypoint.RIGHT_WRIST]
HIP_KEYPOINTS = [Keypoint.LEFT_HIP, Keypoint.RIGHT_HIP]
KNEE_KEYPOINTS = [Keypoint.LEFT_KNEE, Keypoint.RIGHT_KNEE]


@dataclass(frozen=True)
class Pose:
    """The keypoints of one person."""

    keypoints: FloatArray
    """(len(Keypoint), 3): normalized x, normalized y, and visibility from 0 to 1."""

    @classmethod
    def from_detection(cls, keypoints: FloatArray) -> Self | None:
        """Return the pose, or None if too few keypoints are confident for there to be a person."""
        pose = cls(keypoints)
        confident_count = (pose.visibilities >= CONFIDENT_VISIBILITY).sum()
        return pose if confident_count >= MIN_CONFIDENT_KEYPOINTS else None

    @property
    def visibilities(self) -> FloatArray:
        return self.keypoints[:, 2]

    def to_pixel_coordinates(self, shape: tuple[int, ...]) -> FloatArray:
        """Return (len(Keypoint), 2) x and y in a (height, width, ...) array, with NaN for invisible keypoints."""
        height, width = shape[:2]
        return np.where(self.visibilities[:, None] >= MIN_VISIBILITY, self.keypoints[:, :2] * (width, height), np.nan)


def interpolate_limb(limb: FloatArray, positions: FloatArray) -> FloatArray:
    """Return (n, 2) points on the polyline through a limb's (3, 2) keypoints, which are at positions 0, 0.5 and 1."""
    upper_fractions = positions[:, None] * 2
    lower_fractions = upper_fractions - 1
    upper_points = limb[0] + upper_fractions * (limb[1] - limb[0])
    lower_points = limb[1] + lower_fractions * (limb[2] - limb[1])
    return np.where(lower_fractions <= 0, upper_points, lower_points)
