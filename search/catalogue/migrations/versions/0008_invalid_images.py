"""Delete the stored files that are not images, with their rows. Imports used to store a file before decoding it.

It also adds the column for an image's other URLs.
"""

from pathlib import Path

import sqlalchemy as sa
from alembic import op
from PIL import Image

from models.decoding import decode_image
from models.errors import ImageError, ImageTooLargeError
from search.catalogue.images import ImageStore
from search.catalogue.tables import generate_inventory_version

revision = "0008"
down_revision = "0007"

OPTIONAL_FORMAT_BY_SIGNATURE = {
    b"ftyphei": "HEIF",
    b"ftyphev": "HEIF",
    b"ftypmif": "HEIF",
    b"ftypmsf": "HEIF",
    b"ftypavi": "AVIF",
}
SIGNATURE_SLICE = slice(4, 11)
INVALIDATE_INVENTORIES = sa.text("UPDATE retailer SET inventory_version = :version")


def upgrade() -> None:
    op.add_column("colourway_image", sa.Column("duplicate_urls", sa.JSON(none_as_null=True)))
    connection = op.get_bind()
    image_store = ImageStore(connection.get_execution_options()["site_paths"])
    # An image with a segmentation has been decoded before.
    statement = sa.text("SELECT hash FROM image WHERE NOT EXISTS (SELECT 1 FROM segmentation WHERE image_hash = hash)")
    for image_hash in connection.scalars(statement).all():
        if _is_invalid_image(image_store.get_path(image_hash)):
            for table, column in (("colourway_image", "image_hash"), ("garment", "image_hash"), ("image", "hash")):
                connection.execute(sa.text(f"DELETE FROM {table} WHERE {column} = :hash"), {"hash": image_hash})
            image_store.remove_image(image_hash)
            connection.execute(INVALIDATE_INVENTORIES, {"version": generate_inventory_version()})


def _is_invalid_image(path: Path) -> bool:
    """Return False for a file that can't be read, exceeds a limit, or lacks only a decoder or memory."""
    try:
        data = path.read_bytes()
        decode_image(data)
    except (OSError, ImageTooLargeError):
        return False
    except ImageError as error:
        optional_format = OPTIONAL_FORMAT_BY_SIGNATURE.get(data[SIGNATURE_SLICE])
        lacks_decoder = optional_format is not None and optional_format not in Image.OPEN
        return not lacks_decoder and not isinstance(error.__cause__, MemoryError)
    return False
