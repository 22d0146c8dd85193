"""Groups per-pixel region probabilities into garment instances: at most one per person and region."""

import math
from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from models.arrays import Array, FloatArray, Mask, RgbImage
from models.features.colour import compute_colour_histogram
from models.geometry import Box, remove_small_components
from models.segmentation.people import reassign_fragments
from models.taxonomy import GARMENT_REGIONS, Region

GARMENT_CHANNELS = slice(GARMENT_REGIONS[0], GARMENT_REGIONS[-1] + 1)
NON_GARMENT_REGIONS = np.array([region for region in Region if region not in GARMENT_REGIONS], np.uint8)

MIN_OUTFIT_CONFIDENCE = 0.7
"""An outfit whose pixels have a lower mean garment probability is a false positive in the background."""
MIN_INSTANCE_CONFIDENCE = 0.6
"""The same for one instance, which has proportionally more boundary pixels."""
MIN_OUTFIT_ROI_FRACTION = 0.006
MIN_INSTANCE_ROI_FRACTION = 0.001
MIN_CLOTHING_OUTFIT_FRACTION = 0.015
MIN_ACCESSORY_OUTFIT_FRACTION = 0.005

CORE_FRACTION = 0.4
"""A segment's core is this fraction of its pixels, those with the highest probability of its region."""
MERGE_THRESHOLD = 0.25
"""Two segments are one garment if the core of either has this mean probability of being the other's region."""
# Piecewise-linear: the bonus that is added to the merge score of two segments with this colour similarity.
COLOUR_SIMILARITIES = (0.9, 0.96, 0.995)
COLOUR_MERGE_BONUSES = (0, 0.15, 0.3)
MAX_BLACK_VALUE = 70
"""Black segments get no colour bonus, because too many different garments are black."""
MAX_COLOUR_SAMPLE_SIZE = 200
MAX_SAMPLE_SIZE = 2500
"""In pixels. The probabilities of an outfit or an instance are estimated from a regular sample."""


class InstanceProposal(NamedTuple):
    """An instance before classification."""

    mask: Mask
    region: Region
    person_index: int
    region_probabilities: FloatArray
    """(len(Region),): the mean over the instance's pixels."""


class InstanceGrouping(NamedTuple):
    """The instances of one ROI. The maps and the masks are (height, width) and cover the ROI."""

    region_map: Array
    person_map: Array
    proposals: list[InstanceProposal]


def group_instances(probabilities: FloatArray, person_map: Array, image: RgbImage) -> InstanceGrouping:
    """Group (len(Region), height, width) probabilities, given a person map and an image of the same size."""
    # Garment classes are summed, so that uncertainty between two of them doesn't give the pixel to the background.
    garment_probabilities = probabilities[GARMENT_CHANNELS].sum(0)
    non_garment_probabilities = probabilities[NON_GARMENT_REGIONS]
    is_garment = garment_probabilities > non_garment_probabilities.max(0)
    region_map = NON_GARMENT_REGIONS.take(_argmax_over_channels(non_garment_probabilities))
    channel_map = _argmax_over_channels(probabilities[GARMENT_CHANNELS])
    person_map = reassign_fragments(person_map, label_map=is_garment * (channel_map + 1))
    flat_probabilities = probabilities.reshape(len(probabilities), -1)
    roi_area = is_garment.size

    proposals = []
    outfit_areas = np.bincount(person_map[is_garment])
    for person_index in np.flatnonzero(outfit_areas >= MIN_OUTFIT_ROI_FRACTION * roi_area):
        pixel_indices = np.flatnonzero(is_garment & (person_map == person_index))
        if garment_probabilities.take(pixel_indices).mean() < MIN_OUTFIT_CONFIDENCE:
            continue
        sample_indices = _sample_regularly(pixel_indices, MAX_SAMPLE_SIZE)
        region_by_channel = _merge_segments(
            flat_probabilities[GARMENT_CHANNELS].take(sample_indices, 1), image.reshape(-1, 3).take(sample_indices, 0)
        )
        pixel_regions = region_by_channel.take(channel_map.take(pixel_indices))
        region_map.put(pixel_indices, pixel_regions)
        region_areas = np.bincount(pixel_regions, minlength=len(Region))
        for region in GARMENT_REGIONS:
            outfit_fraction = MIN_CLOTHING_OUTFIT_FRACTION if region.is_clothing else MIN_ACCESSORY_OUTFIT_FRACTION
            min_area = max(MIN_INSTANCE_ROI_FRACTION * roi_area, outfit_fraction * len(pixel_indices))
            if region_areas[region] >= min_area:
                mask = np.zeros_like(is_garment)
                instance_indices = pixel_indices[pixel_regions == region]
                mask.put(instance_indices, True)
                sample_indices = _sample_regularly(instance_indices, MAX_SAMPLE_SIZE)
                mean_probabilities = flat_probabilities.take(sample_indices, 1).mean(1)
                if mean_probabilities[GARMENT_CHANNELS].sum() < MIN_INSTANCE_CONFIDENCE:
                    continue
                proposals.append(InstanceProposal(_clean_mask(mask), region, int(person_index), mean_probabilities))
    return InstanceGrouping(region_map, person_map, proposals)


def _merge_segments(probabilities: FloatArray, rgb: Array) -> Array:
    """Return the `Region` of each garment channel, greedily merging the segments that the head can't distinguish.

    `probabilities` is (len(GARMENT_REGIONS), n) and `rgb` is (n, 3), for a sample of the pixels of one outfit.
    """
    regions = np.array(GARMENT_REGIONS, np.uint8)
    channels = _argmax_over_channels(probabilities)
    while True:
        masks = {segment: channels == segment for segment in np.flatnonzero(np.bincount(channels)).tolist()}
        means = {segment: _compute_core_mean(probabilities[:, mask], segment) for segment, mask in masks.items()}
        histograms = {
            segment: _compute_segment_histogram(rgb[mask])
            for segment, mask in masks.items()
            if GARMENT_REGIONS[segment].is_clothing
        }
        merge_scores = {
            (first, second): max(means[first][second], means[second][first])
            + _compute_colour_bonus(histograms, first, second)
            for first, second in combinations(masks, 2)
        }
        if not merge_scores or max(merge_scores.values()) < MERGE_THRESHOLD:
            return regions
        first, second = max(merge_scores, key=merge_scores.__getitem__)
        merged_mask = masks[first] | masks[second]
        kept, removed = sorted((first, second), key=lambda segment: -probabilities[segment, merged_mask].sum())
        channels[merged_mask] = kept
        regions[regions == GARMENT_REGIONS[removed]] = GARMENT_REGIONS[kept]


def _sample_regularly(values: Array, max_count: int) -> Array:
    return values[:: 1 + len(values) // max_count]


def _compute_core_mean(probabilities: FloatArray, channel: int) -> FloatArray:
    """Average a segment's (channels, n) probabilities over its core. Its region is `channel`.

    A small garment is mostly boundary, where its neighbour's probability is high even if the two are distinct.
    """
    core_size = math.ceil(CORE_FRACTION * probabilities.shape[1])
    return probabilities[:, probabilities[channel].argsort()[-core_size:]].mean(1)


def _compute_segment_histogram(rgb: Array) -> FloatArray:
    """Return the colour histogram of a sample of the pixels, or zeros if they are black."""
    sample = _sample_regularly(rgb, MAX_COLOUR_SAMPLE_SIZE)
    return compute_colour_histogram(sample) * (np.median(sample.max(1)) > MAX_BLACK_VALUE)


def _compute_colour_bonus(histograms: Mapping[int, FloatArray], first: int, second: int) -> float:
    """Return the merge bonus of two garment channels, where `first < second`."""
    # A suit, or a matching top and trousers, is still two garments.
    is_matching_set = GARMENT_REGIONS[first] <= Region.OUTERWEAR and GARMENT_REGIONS[second] == Region.TROUSERS
    if is_matching_set or first not in histograms or second not in histograms:
        return 0.0
    return float(np.interp(histograms[first] @ histograms[second], COLOUR_SIMILARITIES, COLOUR_MERGE_BONUSES))


def _argmax_over_channels(probabilities: FloatArray) -> Array:
    """Return `probabilities.argmax(0)` as uint8. This is faster, because NumPy's argmax iterates per pixel."""
    best_channels = np.zeros(probabilities.shape[1:], np.uint8)
    maxima = probabilities[0]
    for channel, plane in enumerate(probabilities[1:], 1):
        best_channels = np.maximum(best_channels, np.uint8(channel) * (plane > maxima))
        maxima = np.maximum(maxima, plane)
    return best_channels


def _clean_mask(mask: Mask) -> Mask:
    """Remove, in place, thin false positives and small components, which would stretch the bounding box."""
    box_slices = Box.from_mask(mask).to_slices(mask.shape)
    crop = mask[box_slices]
    opened = cv2.morphologyEx(crop.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8), borderValue=0)
    mask[box_slices] = remove_small_components(opened > 0 if opened.any() else crop)
    return mask
