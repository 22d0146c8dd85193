"""Decodes the segmentation head's per-patch votes: into people by Hough voting, and into each person's keypoints."""

import cv2
import numpy as np

from models.arrays import Array, FloatArray, Mask
from models.taxonomy import Region

BINS_PER_PATCH = 4
VOTE_SIGMA_BINS = 0.6 * BINS_PER_PATCH
MIN_PEAK_RATIO = 0.12
"""Relative to the highest peak of the vote density."""
MAX_VALLEY_RATIO = 0.55
"""Two peaks are two people only if the density between them falls to this fraction of the lower peak."""
MIN_STACKED_PART_FRACTION = 0.15
"""Of a person's area. It is more than the shoes have, so that undetected legs don't separate them from their wearer."""
MAX_FRAGMENT_AREA_RATIO = 0.2
"""Relative to the largest part of the same segment. Above it, two people's garments merely touch."""
FULL_VISIBILITY_HEAT = 3.5
"""The heatmap's sum around its peak at visibility 1. A keypoint between patches activates several, each weakly."""


def assign_people(region_probabilities: FloatArray, centre_offsets: FloatArray, size: tuple[int, int]) -> Array:
    """Return a uint8 map of each pixel's person index at `size` (width, height). An unworn garment counts as a person.

    Every patch votes for the x of its person's centre, and each peak of the vote density is one person.
    `region_probabilities` is (len(Region), cell rows, cell columns). `centre_offsets` is (rows, columns), in patches.
    """
    rows, columns = centre_offsets.shape
    votes = BINS_PER_PATCH * (centre_offsets + np.arange(columns, dtype=np.float32) + 0.5)
    foreground_probabilities = 1 - region_probabilities[Region.BACKGROUND]
    weights = cv2.resize(foreground_probabilities, (columns, rows), interpolation=cv2.INTER_AREA) ** 2
    bins = np.arange(columns * BINS_PER_PATCH)
    density = np.exp(-0.5 * ((bins[:, None] - votes.ravel()) / VOTE_SIGMA_BINS) ** 2) @ weights.ravel()
    # Background votes are meaningless, so the upsampling is weighted to keep them out of their neighbours.
    pixel_votes = cv2.resize(votes * weights, size) / (cv2.resize(weights, size) + 1e-9)
    return np.searchsorted(_find_valleys(density), pixel_votes).astype(np.uint8)


def split_at_vertical_gaps(person_map: Array, foreground: Mask) -> Array:
    """Return a person map in which people or items that lie above one another, as in a collage, are distinct.

    A gap is a row without any of a person's `foreground`, with a significant part of it on each side.
    """
    split_map = np.zeros_like(person_map)
    next_index = 0
    for person_index in range(person_map.max() + 1):
        person_mask = person_map == person_index
        row_areas = np.count_nonzero(person_mask & foreground, axis=1)
        min_part_area = MIN_STACKED_PART_FRACTION * row_areas.sum()
        areas_above = row_areas.cumsum()
        starts_part = np.zeros(len(row_areas), np.uint8)
        assigned_area = 0
        for row in np.flatnonzero(row_areas == 0):
            if min(areas_above[row] - assigned_area, areas_above[-1] - areas_above[row]) > min_part_area:
                starts_part[row] = 1
                assigned_area = areas_above[row]
        np.copyto(split_map, next_index + starts_part.cumsum(dtype=np.uint8)[:, None], where=person_mask)
        next_index += int(starts_part.sum()) + 1
    return split_map


def reassign_fragments(person_map: Array, label_map: Array) -> Array:
    """Give a connected segment's minor parts to the person who has most of it. Label 0 is in no segment.

    Votes are per patch, so the edge of a garment can fall to a neighbour, where it would be an instance of its own.
    """
    person_count = int(person_map.max()) + 1
    if person_count == 1:
        return person_map
    person_map = person_map.copy()
    for label in np.unique(label_map[label_map > 0]):
        mask = label_map == label
        component_count, component_map = cv2.connectedComponents(mask.astype(np.uint8))
        components, people = component_map[mask], person_map[mask]
        areas = np.bincount(components * person_count + people, minlength=component_count * person_count)
        areas = areas.reshape(component_count, person_count)
        is_fragment = areas < MAX_FRAGMENT_AREA_RATIO * areas.max(1, keepdims=True)
        person_map[mask] = np.where(is_fragment[components, people], areas.argmax(1)[components], people)
    return person_map


def _find_valleys(density: FloatArray) -> list[int]:
    """Return the indices of the minima that separate significant peaks."""
    valleys = []
    min_peak_height = MIN_PEAK_RATIO * density.max()
    peak_height = 0.0
    valley_index = 0
    for index, height in enumerate(density):
        if min(peak_height, height) > max(min_peak_height, density[valley_index] / MAX_VALLEY_RATIO):
            valleys.append(valley_index)
            peak_height = 0.0
        if height > peak_height:
            peak_height = height
            valley_index = index
        elif height < density[valley_index]:
            valley_index = index
    return valleys


def decode_keypoints(keypoint_votes: FloatArray, person_mask: Mask) -> FloatArray:
    """Return one person's (len(Keypoint), 3) float32 keypoints: x and y normalized to the ROI, and visibility.

    `keypoint_votes` is (rows, columns, len(Keypoint), 3): a logit, and x and y offsets in patches.
    `person_mask` is (rows, columns).
    """
    rows, columns = person_mask.shape
    patch_centres = np.indices(person_mask.shape).reshape(2, -1)[::-1].T + 0.5
    votes = keypoint_votes.reshape(rows * columns, -1, 3)
    logits = votes[..., 0]
    offsets = votes[..., 1:]
    heatmaps = (0.5 + 0.5 * np.tanh(logits / 2)) * person_mask.reshape(-1, 1)
    peak_indices = heatmaps.argmax(0)
    is_near_peak = np.abs(patch_centres[:, None] - patch_centres[peak_indices]).max(-1) <= 1
    weights = (is_near_peak * heatmaps**2 + 1e-12)[..., None]
    positions = (weights * (patch_centres[:, None] + offsets)).sum(0) / weights.sum(0) / (columns, rows)
    is_inside = ((positions >= 0) & (positions <= 1)).all(1)
    visibilities = np.minimum((is_near_peak * heatmaps).sum(0) / FULL_VISIBILITY_HEAT, 1) * is_inside
    return np.column_stack([positions, visibilities]).astype(np.float32)
