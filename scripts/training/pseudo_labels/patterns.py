"""Model-labelled garment patterns, from zero-shot classification with SigLIP."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from models.arrays import FloatArray, l2_normalize
from models.encoders import ImageEncoder, TextEncoder
from models.geometry import Box
from models.parallel import map_in_threads
from models.taxonomy import PATTERNS, Pattern, Region
from scripts.training.scene import CLOTHING_REGIONS, Scene

MIN_GARMENT_PIXELS = 2500
PROMPT_NOUNS = ("top", "dress", "jacket")
PROMPT_TEMPLATES = {
    Pattern.SOLID: ("a plain {}", "a solid colour {}", "a plain black {}", "a plain white {}", "a plain denim {}"),
    Pattern.STRIPE: ("a striped {}", "a {} with stripes"),
    Pattern.PLAID: ("a plaid {}", "a checked {}"),
    Pattern.SPOT: ("a polka dot {}", "a leopard print {}"),
    Pattern.FLORAL: ("a floral print {}", "a {} with flowers"),
    Pattern.GRAPHICS: ("a graphic print {}", "a {} with a slogan print", "a {} with an abstract print"),
}
LOGIT_SCALE = 150
PATTERN_PRIOR_WEIGHTS = np.array([5 if pattern == Pattern.FLORAL else 1 for pattern in PATTERNS])
"""Floral garments match the prompts for any print almost as well as their own."""


def embed_masked_garments(encoder: ImageEncoder, scenes: Sequence[Scene]) -> list[dict[Region, FloatArray]]:
    """Embed each large garment of each scene on white, so that a neighbouring garment's pattern has no influence."""

    def embed_scene(scene: Scene) -> dict[Region, FloatArray]:
        embeddings = {}
        for region in CLOTHING_REGIONS:
            mask = scene.region_map == region
            if mask.sum() > MIN_GARMENT_PIXELS:
                crop = scene.render_on_white(mask)[Box.from_mask(mask).to_slices(mask.shape)]
                embeddings[region] = encoder.embed_images([crop])[0]
        return embeddings

    return list(map_in_threads(embed_scene, scenes))


def label_patterns(
    text_encoder: TextEncoder, scenes: Sequence[Scene], embeddings_by_scene: Sequence[Mapping[Region, FloatArray]]
) -> list[Scene]:
    """Return `scenes` with pattern probabilities for the garments that `embed_masked_garments` embedded."""
    prompt_embeddings = [_embed_prompts(text_encoder, pattern) for pattern in PATTERNS]

    def classify_pattern(embedding: FloatArray) -> FloatArray:
        similarities = np.array([(prompts @ embedding).max() for prompts in prompt_embeddings], np.float64)
        scores = PATTERN_PRIOR_WEIGHTS * np.exp(LOGIT_SCALE * similarities)
        return (scores / scores.sum()).astype(np.float32)

    labelled_scenes = []
    for scene, embeddings in zip(scenes, embeddings_by_scene, strict=True):
        probabilities = {region: classify_pattern(embedding) for region, embedding in embeddings.items()}
        labelled_scenes.append(replace(scene, pattern_probabilities=probabilities))
    return labelled_scenes


def _embed_prompts(text_encoder: TextEncoder, pattern: Pattern) -> FloatArray:
    """Return one unit vector per template, averaged over the nouns. Shape (templates, dimensions)."""
    prompt_groups = [[template.format(noun) for noun in PROMPT_NOUNS] for template in PROMPT_TEMPLATES[pattern]]
    return np.stack([l2_normalize(text_encoder.embed_texts(prompts).mean(0)) for prompts in prompt_groups])
