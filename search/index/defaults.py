"""The shipped visual vocabulary and embedding priors, which a new or small catalogue starts from."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from models.features.visual_words import VisualVocabulary
from search.index.projection import EmbeddingPrior

DEFAULTS_PATH = Path(__file__).with_name("defaults.safetensors")

# The file's tensor names. A prior's are in the order of its fields, and end in its feature space.
COLOUR_CENTROIDS_KEY = "colour words"
HOG_CENTROIDS_KEY = "hog words"
PRIOR_KEY_PREFIXES = ("studio means ", "street means ", "nuisance ")


def load_default_vocabulary() -> VisualVocabulary:
    tensors = load_file(DEFAULTS_PATH)
    return VisualVocabulary(tensors[COLOUR_CENTROIDS_KEY], tensors[HOG_CENTROIDS_KEY])


def load_default_prior(feature_space: str) -> EmbeddingPrior | None:
    """Return the shipped prior for `feature_space`, or None if none was measured for that encoder."""
    tensors = load_file(DEFAULTS_PATH)
    keys = [prefix + feature_space for prefix in PRIOR_KEY_PREFIXES]
    return EmbeddingPrior(*(tensors[key].astype(np.float32) for key in keys)) if keys[0] in tensors else None


def save_defaults(
    vocabulary: VisualVocabulary, priors: Mapping[str, EmbeddingPrior], path: Path = DEFAULTS_PATH
) -> None:
    """Write a defaults file. `priors` is keyed by feature space, and is stored as float16."""
    tensors = {COLOUR_CENTROIDS_KEY: vocabulary.colour_centroids, HOG_CENTROIDS_KEY: vocabulary.hog_centroids}
    for feature_space, prior in priors.items():
        for prefix, tensor in zip(PRIOR_KEY_PREFIXES, prior, strict=True):
            tensors[prefix + feature_space] = tensor.astype(np.float16)
    save_file(tensors, path)
