"""Encodes an image query, a text query or a composed (image and text) query into an index's vector space."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from models.arrays import FloatArray, l2_normalize
from models.encoders import TextEncoder
from models.features.colour import compute_colour_histogram
from models.features.colour_names import sample_shades
from models.garment import Garment, GarmentFeatures
from models.taxonomy import REGION_BY_CATEGORY, Attributes, Region
from search.index.index import SearchIndex
from search.query.text import parse_text_query

TEXT_SIMILARITY_GAIN = 2.5
"""Text-to-image similarities are lower than image-to-image ones. This gain puts both on one scale."""
NEUTRAL_PROMPT = "a photo of clothing"
"""Its embedding is subtracted from a text query's, as the mean is from an image's."""


@dataclass(frozen=True)
class EncodedQuery:
    """A query's value for each ranking signal. A signal that is None doesn't count."""

    embedding: FloatArray | None
    colour: FloatArray | None
    features: GarmentFeatures | None
    """Of an image-only query. The method `words` derives its visual words from them."""
    region: Region | None
    attributes: Attributes
    is_image_only: bool = True
    """False if text contributes, since then no product can be the identical item."""


def encode_image_query(index: SearchIndex, garment: Garment) -> EncodedQuery:
    features = garment.features
    assert features
    return EncodedQuery(
        embedding=None if features.embedding is None else index.projection.project_embeddings([garment])[0],
        colour=index.projection.project_colour(features.colour_histogram),
        features=features,
        region=garment.region,
        attributes=garment.attributes,
    )


def encode_text_query(index: SearchIndex, text_encoder: TextEncoder, text: str) -> EncodedQuery:
    parsed = parse_text_query(text)
    text_embedding, neutral_embedding = text_encoder.embed_texts([parsed.text, NEUTRAL_PROMPT])
    category = parsed.attributes.category
    return EncodedQuery(
        embedding=TEXT_SIMILARITY_GAIN * index.projection.project_direction(text_embedding - neutral_embedding),
        colour=_encode_colour_name(index, parsed.colour) if parsed.colour else None,
        features=None,
        region=REGION_BY_CATEGORY[category] if category else None,
        attributes=parsed.attributes,
        is_image_only=False,
    )


def encode_composed_query(index: SearchIndex, text_encoder: TextEncoder, garment: Garment, text: str) -> EncodedQuery:
    """Encode `garment` as modified by `text`.

    The image embedding is shifted by the difference between a caption of the target and one of the garment. A colour
    or attribute that the text names replaces the garment's.
    """
    parsed = parse_text_query(text)
    image_query = encode_image_query(index, garment)
    assert image_query.embedding is not None

    category = parsed.attributes.category
    noun = garment.attributes.category or "clothing"
    source_caption = f"{garment.colours[0].name} {noun}" if parsed.colour else noun
    target_caption = parsed.text if category else f"{noun} {parsed.text}"
    source_embedding, target_embedding = text_encoder.embed_texts([source_caption, target_caption])
    shift = index.projection.project_direction(target_embedding - source_embedding)

    attribute_pairs = zip(parsed.attributes, image_query.attributes, strict=True)
    return EncodedQuery(
        embedding=l2_normalize(image_query.embedding + shift) * np.linalg.norm(image_query.embedding),
        colour=_encode_colour_name(index, parsed.colour) if parsed.colour else image_query.colour,
        features=None,
        region=REGION_BY_CATEGORY[category] if category else garment.region,
        attributes=Attributes._make(requested or detected for requested, detected in attribute_pairs),
        is_image_only=False,
    )


def _encode_colour_name(index: SearchIndex, colour_name: str) -> FloatArray:
    return index.projection.project_colour(_compute_typical_histogram(colour_name))


@cache
def _compute_typical_histogram(colour_name: str) -> FloatArray:
    return compute_colour_histogram(sample_shades(colour_name))
