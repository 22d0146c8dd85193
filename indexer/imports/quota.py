"""The image storage quota of unapproved retailers. Anyone can sign up, so their disk use must be bounded."""

import threading
from contextlib import suppress

from sqlalchemy import select

from indexer.errors import LimitExceededError
from search.catalogue.images import compute_image_hash
from search.catalogue.tables import Colourway, ColourwayImage, Product, Retailer
from search.site import Site

GIGABYTE = 2**30
MAX_IMAGES = 10_000
MAX_TOTAL_BYTES = 2 * GIGABYTE


class ImageQuota:
    """Adds a retailer's images to the image store while it is within its quota. Thread-safe.

    There is no limit for an approved retailer, or if `retailer_id` is None, which stands for the operator.
    """

    def __init__(self, site: Site, retailer_id: int | None) -> None:
        self._image_store = site.image_store
        self._lock = threading.Lock()
        self._is_enforced = False
        self._image_hashes: set[str] = set()
        self._total_bytes = 0
        with site.database.read_transaction() as session:
            if retailer_id is not None and not session.scalar(select(Retailer.approved).filter_by(id=retailer_id)):
                self._is_enforced = True
                statement = select(ColourwayImage.image_hash).join(Colourway).join(Product)
                self._image_hashes.update(session.scalars(statement.filter_by(retailer_id=retailer_id)))
        for image_hash in self._image_hashes:
            with suppress(FileNotFoundError):
                self._total_bytes += site.image_store.get_path(image_hash).stat().st_size

    def check_capacity(self) -> None:
        if len(self._image_hashes) >= MAX_IMAGES or self._total_bytes >= MAX_TOTAL_BYTES:
            raise LimitExceededError(
                f"Until a shop is approved it can have at most {MAX_IMAGES:,} pictures, "
                f"or {MAX_TOTAL_BYTES // GIGABYTE} GB of them. Add the rest after approval."
            )

    def add_image(self, data: bytes) -> str:
        """Store an image and return its hash. One that the retailer already has doesn't count again."""
        if self._is_enforced:
            image_hash = compute_image_hash(data)
            with self._lock:
                if image_hash not in self._image_hashes:
                    self.check_capacity()
                    self._image_hashes.add(image_hash)
                    self._total_bytes += len(data)
        return self._image_store.add_image(data)
