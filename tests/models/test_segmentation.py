"""The segmenter's post-processing, on constructed probabilities."""

import cv2
import numpy as np
import pytest

from models.segmentation.instances import group_instances
from models.segmentation.people import reassign_fragments, split_at_vertical_gaps
from models.segmentation.upsampling import upsample_probabilities
from models.taxonomy import Region

SHAPE = (200, 100)


def create_probabilities(*areas):
    """Return (len(Region), *SHAPE) probabilities from (slices, {region: probability}) pairs, on a background."""
    probabilities = np.zeros((len(Region), *SHAPE), np.float32)
    probabilities[Region.BACKGROUND] = 1
    for (rows, columns), probability_by_region in areas:
        probabilities[:, rows, columns] = 0
        for region, probability in probability_by_region.items():
            probabilities[region, rows, columns] = probability
    return probabilities


def find_instance_regions(probabilities):
    grouping = group_instances(probabilities, np.zeros(SHAPE, np.uint8), np.zeros((*SHAPE, 3), np.uint8))
    return [proposal.region for proposal in grouping.proposals]


@pytest.mark.parametrize("edge_x", [17, 18, 19])
def test_upsampled_boundary_follows_an_edge_inside_a_cell(edge_x):
    guide = np.full((16, 40, 3), (200, 40, 40), np.uint8)
    guide[:, edge_x:] = (40, 120, 40)  # Of about the same luminance.
    left_probabilities = np.tile(np.float32([1, 1, 1, 0.9, 0.5, 0.1, 0, 0, 0, 0]), (4, 1))
    upsampled = upsample_probabilities(np.stack([left_probabilities, 1 - left_probabilities]), guide)
    assert (upsampled.argmax(0) == (np.arange(40) >= edge_x)).all()


def test_upsampling_on_a_uniform_guide_keeps_the_sum_of_probabilities():
    probabilities = np.random.default_rng(0).dirichlet([1, 1, 1], (4, 5)).transpose(2, 0, 1).astype(np.float32)
    upsampled = upsample_probabilities(probabilities, np.full((13, 17, 3), 255, np.uint8))
    assert upsampled.sum(0) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("row_ranges", "expected_people"),
    [
        ([(0, 90), (110, 200)], [0, 1]),
        ([(0, 50), (60, 120), (140, 200)], [0, 1, 2]),
        ([(0, 160), (190, 200)], [0, 0]),
        ([(0, 10), (30, 100), (120, 200)], [0, 0, 1]),
    ],
)
def test_only_significant_parts_are_split_at_vertical_gaps(row_ranges, expected_people):
    foreground = np.zeros(SHAPE, bool)
    for top, bottom in row_ranges:
        foreground[top:bottom] = True
    person_map = split_at_vertical_gaps(np.zeros(SHAPE, np.uint8), foreground)
    assert [np.unique(person_map[top:bottom]).item() for top, bottom in row_ranges] == expected_people


@pytest.mark.parametrize(("segment_right", "expected_people"), [(54, [0]), (90, [0, 1])])
def test_only_a_minor_part_of_a_segment_is_reassigned(segment_right, expected_people):
    person_map = np.zeros(SHAPE, np.uint8)
    person_map[:, 50:] = 1
    label_map = np.zeros(SHAPE, np.uint8)
    label_map[20:80, 10:segment_right] = 1
    assert np.unique(reassign_fragments(person_map, label_map)[label_map > 0]).tolist() == expected_people


def test_narrow_top_in_an_open_jacket_is_a_separate_instance():
    probabilities = create_probabilities(
        (np.s_[20:120, 20:80], {Region.OUTERWEAR: 1}), (np.s_[20:120, 46:54], {Region.TOP: 1})
    )
    blurred = np.stack([cv2.blur(plane, (9, 9)) for plane in probabilities])
    assert find_instance_regions(blurred) == [Region.TOP, Region.OUTERWEAR]


def test_ambiguous_segments_are_merged():
    probabilities = create_probabilities(
        (np.s_[20:60, 20:80], {Region.TOP: 0.6, Region.DRESS: 0.4}), (np.s_[60:160, 20:80], {Region.DRESS: 1})
    )
    assert find_instance_regions(probabilities) == [Region.DRESS]


def test_small_shoes_below_a_long_dress_are_an_instance():
    probabilities = create_probabilities(
        (np.s_[20:180, 20:80], {Region.DRESS: 1}), (np.s_[180:186, 44:56], {Region.SHOES: 1})
    )
    assert find_instance_regions(probabilities) == [Region.DRESS, Region.SHOES]
