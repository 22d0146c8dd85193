"""The similarity model: the signals that compare two garments, their weights, and the match level of their sum."""

from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from models.arrays import FloatArray, IntArray
from models.taxonomy import Region
from search.query.parameters import RankingMethod

if TYPE_CHECKING:  # The response schemas import `MatchLevel`, and shouldn't load the models with it.
    from search.index.index import SearchIndex
    from search.inventory.listings import ListingTable
    from search.query.encoding import EncodedQuery


class Signals(NamedTuple):
    """One value per similarity signal. Each signal is about 1 for two identical images."""

    embedding: float
    colour: float
    region: float
    category: float
    pattern: float
    cut: float
    """The mean over sleeve length, hem length and hem type."""


IMAGE_WEIGHTS = Signals(embedding=0.42, colour=0.25, region=0.33, category=0, pattern=0, cut=0)
"""The right kind first, then the style, then the colour. Detected attributes add nothing to the embedding."""
TEXT_WEIGHTS = Signals(embedding=0.47, colour=0.25, region=0.17, category=0.12, pattern=0.24, cut=0.18)
"""For a query with text, whose colour and attributes are requested rather than detected."""

MIN_COLOUR_FACTOR = 0.1
"""In an image query, colour counts in proportion to the embedding similarity, so it orders items of like style."""
LAYER_REGION_SIMILARITY = 0.75
"""Between a top and outerwear, since shops disagree on hoodies, cardigans and overshirts."""
UNKNOWN_REGION_SIMILARITY = 0.4
REGION_OVERRIDE_RANGE = (0.4, 0.6)
"""Over this range of embedding similarity, a region mismatch is increasingly treated as a classification error."""
RELATED_REGION_OVERRIDE_RANGE = (0.3, 0.5)
"""The same for regions with some similarity, where an error is more likely."""

# Columns of an array of attribute codes.
CATEGORY_COLUMN = 0
PATTERN_COLUMN = 1
CUT_COLUMNS = slice(2, None)
ATTRIBUTE_MISMATCH_DISTANCES = (1, 1, 3, 4, 1)
"""The difference in code at which each attribute scores 0. Lengths are ordinal, so a near miss gets partial credit."""
UNKNOWN_ATTRIBUTE_SIMILARITY = 0.6


class MatchThresholds(NamedTuple):
    """The similarity from which each match level applies."""

    similar: float
    similar_in_other_region: float
    """A garment of another region is similar only if it is probably the same region, misclassified."""
    very_close: float


IMAGE_THRESHOLDS: dict[RankingMethod, MatchThresholds] = {
    "fused": MatchThresholds(similar=0.435, similar_in_other_region=0.66, very_close=0.74),
    "words": MatchThresholds(similar=0.47, similar_in_other_region=0.61, very_close=0.63),
}
TEXT_THRESHOLDS = MatchThresholds(similar=0.5, similar_in_other_region=0.76, very_close=np.inf)
"""With text, no product can be the identical item."""


class MatchLevel(StrEnum):
    VERY_CLOSE = "very close"
    SIMILAR = "similar"
    LOOSE = "loose"


def _compute_region_similarity(first: Region, second: Region) -> float:
    """An image in which no garment was found has the region `BACKGROUND`."""
    if first == second:
        return 1.0
    if {first, second} == {Region.TOP, Region.OUTERWEAR}:
        return LAYER_REGION_SIMILARITY
    return UNKNOWN_REGION_SIMILARITY if Region.BACKGROUND in (first, second) else 0.0


REGION_SIMILARITY = np.array([[_compute_region_similarity(first, second) for first in Region] for second in Region])
"""A symmetric matrix, indexed by `Region`."""


def compute_signal_weights(query: "EncodedQuery") -> FloatArray:
    """Return weights in the order of `Signals` that sum to 1. A signal that `query` lacks has weight 0."""
    has_category, has_pattern, *has_cut_attributes = (value is not None for value in query.attributes)
    is_present = Signals(
        embedding=True,
        colour=query.colour is not None,
        region=_uses_region(query),
        category=has_category,
        pattern=has_pattern,
        cut=any(has_cut_attributes),
    )
    weights: FloatArray = np.multiply(IMAGE_WEIGHTS if query.is_image_only else TEXT_WEIGHTS, is_present)
    return weights / weights.sum()


def build_query_vectors(index: "SearchIndex", query: "EncodedQuery") -> FloatArray:
    """Return the (2, D) query vectors for the embedding signal and the colour signal."""
    assert query.embedding is not None
    colour = np.zeros(index.projection.colour_axes.shape[1], np.float32) if query.colour is None else query.colour
    return index.projection.build_query_vectors(query.embedding, colour)


def compute_signals(
    index: "SearchIndex", query: "EncodedQuery", listing_table: "ListingTable", listing_indices: IntArray
) -> FloatArray:
    """Return a (len(listing_indices), signal count) matrix, with its columns in the order of `Signals`."""
    rows = listing_table.rows[listing_indices]
    embedding, colour = build_query_vectors(index, query) @ index.vectors.dequantize(rows).T
    region = REGION_SIMILARITY[query.region or 0, index.get_regions(rows)]
    if query.is_image_only:
        colour = colour * embedding.clip(MIN_COLOUR_FACTOR, 1)
        related_override = np.interp(embedding, RELATED_REGION_OVERRIDE_RANGE, (0, 1))
        override = np.where(region > 0, related_override, np.interp(embedding, REGION_OVERRIDE_RANGE, (0, 1)))
        region = region + (1 - region) * override

    query_codes = np.array(query.attributes.to_codes())
    row_codes = index.get_attribute_codes(rows)
    row_codes[:, CATEGORY_COLUMN] = listing_table.get_category_codes(listing_indices)
    mismatches = np.minimum(np.abs(row_codes - query_codes) / ATTRIBUTE_MISMATCH_DISTANCES, 1)
    attributes = np.where(row_codes == 0, UNKNOWN_ATTRIBUTE_SIMILARITY, 1 - mismatches)
    has_cut_attributes = query_codes[CUT_COLUMNS] > 0
    cut = attributes[:, CUT_COLUMNS] @ has_cut_attributes / max(has_cut_attributes.sum(), 1)

    category, pattern = attributes[:, CATEGORY_COLUMN], attributes[:, PATTERN_COLUMN]
    return np.column_stack([embedding, colour, region, category, pattern, cut])


def get_match_thresholds(query: "EncodedQuery", method: RankingMethod) -> MatchThresholds:
    return IMAGE_THRESHOLDS[method] if query.is_image_only else TEXT_THRESHOLDS


def classify_match_level(similarity: float, query: "EncodedQuery", region: int, method: RankingMethod) -> MatchLevel:
    """Label a result, given its similarity and the region of its image."""
    thresholds = get_match_thresholds(query, method)
    is_other_region = _uses_region(query) and region != (query.region or 0)
    if similarity < (thresholds.similar_in_other_region if is_other_region else thresholds.similar):
        return MatchLevel.LOOSE
    return MatchLevel.VERY_CLOSE if similarity >= thresholds.very_close else MatchLevel.SIMILAR


def _uses_region(query: "EncodedQuery") -> bool:
    """Return False for a text query that names no category, which any region satisfies."""
    return query.is_image_only or query.region is not None
