"""Reads input sizes from a transformers checkpoint's configuration files, without importing transformers."""

import json
from pathlib import Path
from typing import Any

DEFAULT_INPUT_SIZE = 224
SIGLIP_TEXT_LENGTH = 64
CLIP_TEXT_LENGTH = 77


def read_preprocessor_config(directory: Path) -> dict[str, Any]:
    return json.loads((directory / "preprocessor_config.json").read_text())


def read_input_size(directory: Path) -> int:
    """Return the side, in pixels, of the square images that the model was trained on."""
    config = read_preprocessor_config(directory)
    size = config.get("crop_size") or config.get("size") or DEFAULT_INPUT_SIZE
    return int(size if isinstance(size, int) else size.get("height") or size["shortest_edge"])


def read_text_length(directory: Path) -> int | None:
    """Return the sequence length of the model's text tower in tokens, or None if it has no text tower."""
    config = json.loads((directory / "config.json").read_text())
    if "text_config" not in config:
        return None
    default_length = SIGLIP_TEXT_LENGTH if "siglip" in config["model_type"] else CLIP_TEXT_LENGTH
    return int(config["text_config"].get("max_position_embeddings", default_length))
