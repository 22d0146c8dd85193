"""Content-addressed file storage for catalogue images."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from filelock import ReadWriteLock

from models.atomic_write import write_atomically
from search.paths import SitePaths

DEFAULT_THUMBNAIL_SIZE = 480
THUMBNAIL_SIZES = (160, DEFAULT_THUMBNAIL_SIZE, 960)
"""Maximum side lengths, in pixels."""

SHARD_PREFIX_LENGTH = 2


def compute_image_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def get_thumbnail_url(image_hash: str) -> str:
    return f"/pictures/{image_hash}.jpg"


class ImageStore:
    """Stores each image once under its SHA-256, in directories sharded by the first digits of the hash."""

    def __init__(self, paths: SitePaths) -> None:
        self._paths = paths

    def __iter__(self) -> Iterator[str]:
        """Yield the hash of every stored image. Temporary files, which have a suffix, are skipped."""
        return (path.name for path in self._paths.images_directory.glob("*/*") if not path.suffix)

    def create_lock(self) -> ReadWriteLock:
        """Return the inter-process lock that protects images which no colourway references yet.

        An import holds it shared from fetching its images until it has linked them. Deletion holds it exclusively.
        """
        return ReadWriteLock(self._paths.images_lock, is_singleton=False)

    def get_path(self, image_hash: str) -> Path:
        return self._paths.images_directory / image_hash[:SHARD_PREFIX_LENGTH] / image_hash

    def get_thumbnail_path(self, image_hash: str, size: int) -> Path:
        stem = image_hash if size == DEFAULT_THUMBNAIL_SIZE else f"{image_hash}-{size}"
        return self._paths.thumbnails_directory / image_hash[:SHARD_PREFIX_LENGTH] / f"{stem}.jpg"

    def has_thumbnail(self, image_hash: str) -> bool:
        """Return whether a thumbnail of any size exists, which means that the image has been served."""
        return any(self.get_thumbnail_path(image_hash, size).exists() for size in THUMBNAIL_SIZES)

    def add_image(self, data: bytes) -> str:
        """Store an encoded image unless it is already present, and return its hash."""
        image_hash = compute_image_hash(data)
        path = self.get_path(image_hash)
        if not path.exists():
            with write_atomically(path) as temporary_path:
                temporary_path.write_bytes(data)
        return image_hash

    def remove_image(self, image_hash: str) -> None:
        """Delete an image and its thumbnails, if they exist."""
        self.get_path(image_hash).unlink(missing_ok=True)
        for size in THUMBNAIL_SIZES:
            self.get_thumbnail_path(image_hash, size).unlink(missing_ok=True)
