"""On-demand thumbnail generation. Separate from the image store, which must be importable without Pillow."""

from pathlib import Path

from PIL import Image

from models.atomic_write import write_atomically
from models.decoding import decode_image, read_image_file
from search.catalogue.images import DEFAULT_THUMBNAIL_SIZE, ImageStore

JPEG_QUALITY = 85


def ensure_thumbnail(image_store: ImageStore, image_hash: str, size: int = DEFAULT_THUMBNAIL_SIZE) -> Path:
    """Return the path of an image's thumbnail, generating it on first use.

    The thumbnail is an upright JPEG of at most `size` pixels per side, without any of the original's metadata.
    """
    thumbnail_path = image_store.get_thumbnail_path(image_hash, size)
    if not thumbnail_path.exists():
        image = Image.fromarray(decode_image(read_image_file(image_store.get_path(image_hash))))
        image.thumbnail((size, size))
        with write_atomically(thumbnail_path) as temporary_path:
            image.save(temporary_path, "JPEG", quality=JPEG_QUALITY, optimize=True)
    return thumbnail_path
