"""Retrieval by plain SigLIP: the cosine similarity of whole images. Embeddings are cached by file content."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from indexer.progress import track_progress
from models.arrays import FloatArray
from models.atomic_write import write_atomically

if TYPE_CHECKING:
    from scripts.support.baselines import SiglipBaseline

BATCH_SIZE = 8


class PlainSiglip:
    def __init__(self, cache_directory: Path) -> None:
        self._cache_directory = cache_directory

    def rank_products(self, photo_paths: Sequence[Path], image_paths: Sequence[Path]) -> list[list[str]]:
        """Return, for each photo, the stems of `image_paths` by descending similarity."""
        product_ids = np.array([path.stem for path in image_paths])
        return product_ids[np.argsort(-self.embed_images(photo_paths) @ self.embed_images(image_paths).T)].tolist()

    def embed_images(self, image_paths: Sequence[Path]) -> FloatArray:
        cache_paths = {path: self._build_cache_path(path) for path in image_paths}
        if uncached_paths := [path for path, cache_path in cache_paths.items() if not cache_path.exists()]:
            with track_progress("Embedding with plain SigLIP", len(uncached_paths), persistent=True) as advance:
                for start in range(0, len(uncached_paths), BATCH_SIZE):
                    batch = uncached_paths[start : start + BATCH_SIZE]
                    for path, embedding in zip(batch, self._baseline.embed_images(batch), strict=True):
                        _save_embedding(embedding, cache_paths[path])
                    advance(len(batch))
        return np.stack([np.load(cache_paths[path]) for path in image_paths])

    def _build_cache_path(self, image_path: Path) -> Path:
        return self._cache_directory / f"{hashlib.sha256(image_path.read_bytes()).hexdigest()}.npy"

    @cached_property
    def _baseline(self) -> "SiglipBaseline":
        from scripts.support.baselines import SiglipBaseline  # A run with a complete cache never imports PyTorch.

        return SiglipBaseline()


def _save_embedding(embedding: FloatArray, path: Path) -> None:
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.save(file, embedding)
