"""Creates the demo's own site, and fills it through the same imports that a real site uses."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from indexer.demo.examples import EXAMPLE_COUNT, DemoExamples
from indexer.demo.products import download_dataset_catalogue, generate_synthetic_catalogue, read_photo_catalogue
from indexer.demo.retailers import EXAMPLE_LOCATIONS, write_feeds
from indexer.imports.dispatch import import_source
from indexer.imports.options import ImportOptions
from models.decoding import read_image_file
from models.errors import ImageError
from search.catalogue.images import ImageStore
from search.catalogue.thumbnails import ensure_thumbnail
from search.paths import SitePaths
from search.settings import Settings
from search.site import Site

logger = logging.getLogger(__name__)


def create_demo_site(
    settings: Settings, photo_directory: Path | None = None, download: bool = False
) -> tuple[Site, DemoExamples]:
    """Import the demo's feeds. Each product source has its own home directory, and never uses the real database."""
    real_paths = SitePaths(settings.home)
    if photo_directory:
        directory_digest = hashlib.sha256(bytes(photo_directory.resolve())).hexdigest()[:8]
        paths = real_paths.get_demo_paths(f"photos-{directory_digest}")
        catalogue = read_photo_catalogue(photo_directory)
    elif download:
        paths = real_paths.get_demo_paths("downloaded")
        catalogue = download_dataset_catalogue(paths.demo_source_directory, settings.demo_photos_url)
    else:
        paths = real_paths.get_demo_paths("drawn")
        catalogue = generate_synthetic_catalogue(paths.demo_source_directory)

    site = Site(settings.model_copy(update={"home": paths.home, "database_url": None}))
    for feed in write_feeds(catalogue.products, paths.demo_feeds_directory):
        import_source(site, feed.kind, feed.path, ImportOptions(feed.retailer_name, full=True, confirmed=True))
    logger.info("The demo's shops are stocked. Their feeds are in %s.", paths.demo_feeds_directory)
    image_hashes = islice(_store_readable_photos(site.image_store, catalogue.example_photo_paths), EXAMPLE_COUNT)
    return site, DemoExamples(list(image_hashes), EXAMPLE_LOCATIONS)


def _store_readable_photos(image_store: ImageStore, photo_paths: Sequence[Path]) -> Iterator[str]:
    """Store each photo with its thumbnail and yield its hash, skipping those that can't be decoded."""
    for path in photo_paths:
        with suppress(ImageError):
            image_hash = image_store.add_image(read_image_file(path))
            ensure_thumbnail(image_store, image_hash)
            yield image_hash
