"""The weight files that ship with the package.

Their bytes are hashed into the analysis fingerprint, so changing a file makes every site re-analyse its catalogue.
"""

import hashlib
from functools import cache
from pathlib import Path

_DIRECTORY = Path(__file__).parent

ROI_DETECTOR_PATH = _DIRECTORY / "roi_detector.safetensors"
SEGMENTATION_HEAD_PATH = _DIRECTORY / "segmentation_head.safetensors"
GARMENT_CLASSIFIER_PATH = _DIRECTORY / "garment_classifier.safetensors"
EMBEDDING_CLASSIFIER_PATH = _DIRECTORY / "embedding_classifier.safetensors"
COLOUR_NAMES_PATH = _DIRECTORY / "colour_names.safetensors"
PROMPT_EMBEDDINGS_PATH = _DIRECTORY / "prompt_embeddings.safetensors"


@cache
def compute_digest(*paths: Path) -> str:
    """Return a short SHA-256 digest of the files' concatenated contents."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]
