"""The hem and sleeve rules, on a synthetic figure whose hips are at depth 0 and whose ankles are at depth 1."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.attributes.hem import HemProfile, classify_hem_length, classify_hem_type
from models.attributes.sleeve import classify_sleeve_length
from models.pose import ARM_KEYPOINTS, WRIST_KEYPOINTS, Keypoint, interpolate_limb
from models.taxonomy import HEM_LENGTHS, SLEEVE_LENGTHS, HemLength

LEFT_KEYPOINTS = [(-0.2, -0.6), (-0.3, -0.28), (-0.42, 0.02), (-0.1, 0), (-0.1, 0.51), (-0.1, 1)]
STANDING_POSE = np.array([(0, -0.85), *(point for x, y in LEFT_KEYPOINTS for point in ((x, y), (-x, y)))])
HANDS_ON_HIPS_POSE = STANDING_POSE.copy()
HANDS_ON_HIPS_POSE[[Keypoint.LEFT_ELBOW, Keypoint.RIGHT_ELBOW]] = (-0.45, -0.38), (0.45, -0.38)
HANDS_ON_HIPS_POSE[[Keypoint.LEFT_WRIST, Keypoint.RIGHT_WRIST]] = (-0.24, -0.1), (0.24, -0.1)

HEM_POINTS = {
    "straight": [(0.2, 0.66), (-0.2, 0.66)],
    "a_line": [(0.36, 0.66), (-0.36, 0.66)],
    "high_low": [(0.33, 0.96), (0.2, 0.96), (0.16, 0.4), (-0.16, 0.4), (-0.2, 0.96), (-0.33, 0.96)],
    "asymmetrical": [(0.22, 1.02), (-0.22, 0.35)],
}
SLEEVE_ENDS = {"sleeveless": 0, "cap": 0.12, "short": 0.26, "elbow": 0.5, "bracelet": 0.74, "long": 0.97}
HEM_DEPTHS = dict(zip(HEM_LENGTHS, (0.22, 0.34, 0.47, 0.565, 0.66, 0.77, 0.85, 0.96, 1.1, 1.24), strict=True))


class SyntheticFigure:
    """The garment mask, skin mask and keypoints of a person in a dress."""

    def __init__(
        self,
        hem_points=HEM_POINTS["straight"],
        sleeve_end=0.0,
        pose=STANDING_POSE,
        leg_pixels=200,
        mirrored=False,
        tilt_degrees=0,
        max_depth=1.3,
    ):
        self._transform = cv2.getRotationMatrix2D((0, 0), tilt_degrees, leg_pixels)[:, :2] * (-1 if mirrored else 1, 1)
        self._origin = (leg_pixels, 1.1 * leg_pixels)
        # The poses are symmetric, and a left keypoint remains on the image's left when the figure is mirrored.
        self.keypoints = self._to_pixels(pose * (-1 if mirrored else 1, 1))
        self.garment = np.zeros((int((1.1 + max_depth) * leg_pixels), 2 * leg_pixels), np.uint8)
        self.skin = np.zeros_like(self.garment)
        for arm in pose[ARM_KEYPOINTS]:
            for position in np.linspace(0, 1, 120):
                start, end = interpolate_limb(arm, np.array([position, position + 0.02]))
                self._draw_arm_segment(self.garment if position < sleeve_end else self.skin, start, end)
        dress = [(-0.16, -0.62), (0.16, -0.62), (0.15, -0.25), (0.2, 0), *hem_points, (-0.2, 0), (-0.15, -0.25)]
        self._fill_polygon(self.garment, dress)

    def _to_pixels(self, points):
        return np.asarray(points) @ self._transform.T + self._origin

    def _draw_arm_segment(self, mask, start, end):
        normal = 0.05 * (end - start)[::-1] * (1, -1) / np.linalg.norm(end - start)
        self._fill_polygon(mask, [start - normal, start + normal, end + normal, end - normal])

    def _fill_polygon(self, mask, points):
        cv2.fillPoly(mask, [np.round(16 * (self._to_pixels(points) - 0.5)).astype(np.int32)], 1, shift=4)

    def hide_keypoints(self, *name_suffixes):
        self.keypoints[[keypoint for keypoint in Keypoint if keypoint.name.lower().endswith(name_suffixes)]] = np.nan
        return self

    def measure_hem(self):
        return HemProfile.from_mask(self.garment > 0, self.keypoints)

    def classify_hem(self, occluder_points=None):
        occluder = np.zeros_like(self.garment)
        if occluder_points:
            self._fill_polygon(occluder, occluder_points)
        return classify_hem_type(HemProfile.from_mask(self.garment > occluder, self.keypoints), occluder > 0)

    def classify_sleeves(self):
        no_occluder = np.zeros(self.garment.shape, bool)
        return classify_sleeve_length(self.garment > 0, self.skin > self.garment, no_occluder, self.keypoints)


def build_level_hem(depth):
    return [(0.2, depth), (-0.2, depth)]


@pytest.mark.parametrize(("expected", "depth"), HEM_DEPTHS.items())
def test_hem_length_follows_hem_depth(expected, depth):
    assert classify_hem_length(SyntheticFigure(build_level_hem(depth)).measure_hem()) == expected


@pytest.mark.parametrize("expected", HEM_POINTS)
@pytest.mark.parametrize("sleeve_end", [0, 1])
def test_hem_type_is_independent_of_sleeves(expected, sleeve_end):
    assert SyntheticFigure(HEM_POINTS[expected], sleeve_end).classify_hem() == expected


def test_bag_in_front_of_one_leg_does_not_make_the_hem_asymmetrical():
    assert SyntheticFigure().classify_hem([(0.03, 0.3), (0.4, 0.3), (0.4, 0.8), (0.03, 0.8)]) == "straight"


def test_hip_width_excludes_sleeves_that_hang_beside_the_hips():
    pose = STANDING_POSE.copy()
    pose[WRIST_KEYPOINTS] = (-0.27, 0.1), (0.27, 0.1)
    assert SyntheticFigure([(0.3, 0.66), (-0.3, 0.66)], sleeve_end=1, pose=pose).classify_hem() == "a_line"


@pytest.mark.parametrize("expected", SLEEVE_ENDS)
@pytest.mark.parametrize("pose", [STANDING_POSE, HANDS_ON_HIPS_POSE])
def test_sleeve_length_is_measured_along_the_arm(expected, pose):
    assert SyntheticFigure(sleeve_end=SLEEVE_ENDS[expected], pose=pose).classify_sleeves() == expected


def test_sleeve_length_tolerates_arm_keypoints_that_drift_onto_the_torso():
    figure = SyntheticFigure(sleeve_end=0)
    figure.keypoints[ARM_KEYPOINTS, 0] += [[10], [-10]]
    assert figure.classify_sleeves() == "sleeveless"


@given(st.floats(0, 1))
def test_sleeve_length_is_defined_for_every_end_position(sleeve_end):
    assert SyntheticFigure(sleeve_end=sleeve_end).classify_sleeves() in SLEEVE_LENGTHS


@given(
    st.sampled_from(list(HEM_POINTS)),
    st.sampled_from(list(SLEEVE_ENDS)),
    st.integers(110, 500),
    st.booleans(),
    st.integers(-12, 12),
)
def test_attributes_are_invariant_to_scale_mirroring_and_tilt(hem_type, sleeve_length, leg_pixels, mirrored, tilt):
    figure = SyntheticFigure(
        HEM_POINTS[hem_type], SLEEVE_ENDS[sleeve_length], leg_pixels=leg_pixels, mirrored=mirrored, tilt_degrees=tilt
    )
    reference = SyntheticFigure(HEM_POINTS[hem_type])
    assert (figure.classify_hem(), figure.classify_sleeves()) == (hem_type, sleeve_length)
    assert classify_hem_length(figure.measure_hem()) == classify_hem_length(reference.measure_hem())


def test_hem_length_uses_knees_when_ankles_are_outside_the_image():
    figure = SyntheticFigure(build_level_hem(0.34), max_depth=0.7).hide_keypoints("ankle")
    assert classify_hem_length(figure.measure_hem()) == HemLength.MINI


@pytest.mark.parametrize(
    "figure",
    [
        SyntheticFigure().hide_keypoints("hip"),
        SyntheticFigure().hide_keypoints("knee", "ankle"),
        SyntheticFigure(build_level_hem(0.9), max_depth=0.7).hide_keypoints("ankle"),
    ],
    ids=["no hips", "no legs", "truncated hem"],
)
def test_hem_is_none_when_it_cannot_be_measured(figure):
    assert figure.measure_hem() is None


@pytest.mark.parametrize(
    ("sleeve_end", "hidden_keypoints", "expected"),
    [(1, "elbow", None), (1, "wrist", None), (0.26, "wrist", "short"), (1, "left_elbow", "long")],
)
def test_sleeve_length_requires_the_sleeve_end_on_one_visible_arm(sleeve_end, hidden_keypoints, expected):
    assert SyntheticFigure(sleeve_end=sleeve_end).hide_keypoints(hidden_keypoints).classify_sleeves() == expected


def test_sleeve_length_is_none_when_outerwear_occludes_the_arms():
    figure = SyntheticFigure()
    no_skin = np.zeros(figure.skin.shape, bool)
    assert classify_sleeve_length(figure.garment > 0, no_skin, figure.skin > 0, figure.keypoints) is None
