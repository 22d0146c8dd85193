"""Locates, downloads and fingerprints pretrained checkpoints."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from models.errors import ModelError

logger = logging.getLogger(__name__)

DINOV2_MODEL = "facebook/dinov2-small"
SIGLIP_MODEL = "google/siglip-base-patch16-224"

# The shipped weights were trained against exactly these revisions. Both models are Apache-2.0.
PINNED_REVISIONS = {
    DINOV2_MODEL: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    SIGLIP_MODEL: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
}

# Safetensors only, because loading pickled weights can execute code.
MODEL_FILE_PATTERNS = ("config.json", "preprocessor_config.json", "model*.safetensors")
TOKENIZER_FILE_PATTERNS = ("tokenizer.json", "tokenizer_config.json")
_VERSION_LENGTH = 12


@dataclass(frozen=True)
class Checkpoint:
    """A pretrained transformers model on the local disk."""

    name: str
    """The Hugging Face name, or the absolute path of a local model."""
    directory: Path
    fingerprint: str
    """Identifies the model and its version."""

    @classmethod
    def fetch(cls, name: str) -> Self:
        """Resolve a local directory or a Hugging Face name, using the network only if the model isn't cached."""
        directory = Path(name).expanduser()
        is_local = directory.is_dir()
        if not is_local:
            directory = _fetch_snapshot(name, PINNED_REVISIONS.get(name), MODEL_FILE_PATTERNS)
        if missing_pattern := _find_missing_pattern(directory, MODEL_FILE_PATTERNS):
            raise ModelError(f"The model {name} has no {missing_pattern}. Choose a transformers vision model.")
        if is_local:
            return cls(str(directory.resolve()), directory.resolve(), _compute_directory_fingerprint(directory))
        revision = directory.name
        return cls(name, directory, f"{name}@{revision[:_VERSION_LENGTH]}")

    def fetch_tokenizer(self) -> None:
        """Download the tokenizer's files, which only text search needs, unless they are present."""
        if not Path(self.name).is_dir():
            _fetch_snapshot(self.name, self.directory.name, TOKENIZER_FILE_PATTERNS)
        if missing_pattern := _find_missing_pattern(self.directory, TOKENIZER_FILE_PATTERNS):
            raise ModelError(f"The model {self.name} has no {missing_pattern}, so it can't encode text.")


def _find_missing_pattern(directory: Path, patterns: Sequence[str]) -> str | None:
    return next((pattern for pattern in patterns if not any(directory.glob(pattern))), None)


def _compute_directory_fingerprint(directory: Path) -> str:
    # Size and modification time substitute for the contents, which would take seconds to hash at every start.
    paths = sorted(path for pattern in MODEL_FILE_PATTERNS for path in directory.glob(pattern))
    file_signatures = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    digest = hashlib.sha256(repr(file_signatures).encode()).hexdigest()
    return f"{directory.resolve().name}@{digest[:_VERSION_LENGTH]}"


def _fetch_snapshot(name: str, revision: str | None, patterns: Sequence[str]) -> Path:
    """Return the snapshot's directory in the Hugging Face cache, downloading `patterns` if any is missing."""
    from huggingface_hub import constants, try_to_load_from_cache

    try:
        config_path = try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(config_path, str) and not _find_missing_pattern(Path(config_path).parent, patterns):
            return Path(config_path).parent
        from huggingface_hub import snapshot_download  # It imports an HTTP client, which is slow.

        logger.info("Downloading %s. This happens once.", name)
        allow_patterns = [*patterns, "model.safetensors.index.json"]
        return Path(snapshot_download(name, revision=revision, allow_patterns=allow_patterns))
    except Exception as error:  # The Hub client propagates its HTTP library's exceptions.
        raise ModelError(
            f"The model {name} isn't complete in {constants.HF_HUB_CACHE} and couldn't be downloaded "
            f"({type(error).__name__}). Check its name, the connection to huggingface.co and that the directory is "
            "writable, or run `nearwear prepare` on another machine and copy the directory."
        ) from error
