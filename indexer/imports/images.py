"""Fetches a feed's images into the image store in parallel, and records them in the catalogue."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from indexer.download import DownloadError, fetch_in_parallel
from indexer.errors import LimitExceededError
from indexer.feeds.types import RowIssue
from indexer.feeds.urls import is_url
from indexer.imports.image_downloader import ImageDownloader, UrlState, select_urls_to_revalidate
from indexer.imports.options import ImportOptions
from indexer.imports.quota import ImageQuota
from models.cpus import count_usable_cpus
from models.decoding import check_image, read_image_file
from models.errors import ImageError, NearwearError
from search.catalogue.database import CacheScope, request_index_build
from search.catalogue.images import compute_image_hash
from search.catalogue.tables import Colourway, ColourwayImage, Product, StoredImage, get_utc_now
from search.site import Site

MAX_REVALIDATION_SECONDS = 300
UNKNOWN_FILE_MESSAGE = (
    "It isn't a web address, or the name of an uploaded photo. "
    "Use a URL that starts with https:// or http://, or upload this file and its photos in one zip."
)

ImageFiles = Mapping[str, Callable[[], bytes]]
"""A function that reads each image that came with a feed, by source."""


@dataclass
class FetchedImages:
    """The results by source. A source that failed keeps its hash if it gave an image in an earlier import."""

    hashes: dict[str, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    url_states: dict[str, UrlState] = field(default_factory=dict)

    def list_issues(self) -> list[RowIssue]:
        return [RowIssue(*failure) for failure in sorted(self.failures.items())]


@contextmanager
def provide_images(
    site: Site, sources: Collection[str], options: ImportOptions, image_files: ImageFiles
) -> Iterator[FetchedImages]:
    """Fetch `sources`, and protect their files from cleanup until the block has linked them.

    Open the import's transaction inside the block, so that a slow server blocks no other writer.
    """
    with site.image_store.create_lock().read_lock():
        fetcher = _ImageFetcher(site, sources, options, image_files)
        try:
            fetcher.fetch_images()
            yield fetcher.fetched
        except NearwearError:
            if fetcher.fetched.hashes and not options.dry_run:
                # Cleanup deletes only the unreferenced images that have a row.
                with site.database.write_transaction(invalidates=CacheScope.CATALOGUE) as session:
                    insert_images(session, fetcher.fetched)
                    request_index_build(session)
            raise


def insert_images(session: Session, fetched: FetchedImages) -> None:
    """Insert a `StoredImage` for each new hash."""
    new_hashes = set(fetched.hashes.values()).difference(session.scalars(select(StoredImage.hash)))
    if new_hashes:
        session.execute(insert(StoredImage), [{"hash": image_hash} for image_hash in new_hashes])


class _ImageFetcher:
    """Reads files, downloads new URLs and revalidates stored ones. It stores only what decodes as an image."""

    def __init__(self, site: Site, sources: Collection[str], options: ImportOptions, image_files: ImageFiles) -> None:
        self.fetched = FetchedImages()
        self._sources = sources
        self._options = options
        self._image_files = image_files
        self._image_store = site.image_store
        self._downloader = ImageDownloader(site.settings.private_origins if options.is_untrusted else None)
        self._decoding_slots = threading.Semaphore(count_usable_cpus())  # More would only take more memory.
        self._valid_hashes: set[str] = set()
        self._revalidation_deadline = 0.0
        with site.database.read_transaction() as session:
            retailer = options.find_retailer(session)
            if retailer:
                self._load_stored_images(session, retailer.id)
            elif options.is_untrusted:  # The retailer has been deleted, which the import's transaction reports.
                self._sources = ()
        self._quota = ImageQuota(site, retailer.id if retailer and options.is_untrusted else None)

    def fetch_images(self) -> None:
        stored_states = {
            url: state
            for url, state in self.fetched.url_states.items()
            if url not in self._image_files and self._image_store.get_path(self.fetched.hashes[url]).exists()
        }
        fetch_in_parallel(self._fetch_image, [source for source in self._sources if source not in stored_states])
        if not self._is_preview:
            self._revalidation_deadline = time.monotonic() + MAX_REVALIDATION_SECONDS
            fetch_in_parallel(self._revalidate_image, select_urls_to_revalidate(stored_states))

    @property
    def _is_preview(self) -> bool:
        return self._options.is_untrusted and self._options.dry_run

    def _load_stored_images(self, session: Session, retailer_id: int) -> None:
        """Load one retailer's images only, or naming another's source would give access to a private image."""
        link = ColourwayImage
        statement = (
            select(link.source, link.image_hash, link.duplicate_urls, link.etag, link.last_modified, link.checked_at)
            .join_from(link, StoredImage)
            .join(Colourway)
            .join(Product)
            .where(Product.retailer_id == retailer_id, StoredImage.decode_error.is_(None))
            .order_by(link.checked_at.nulls_first())  # Of one URL's versions, the latest wins.
        )
        for source, image_hash, duplicate_urls, etag, last_modified, checked_at in session.connection().execute(
            statement
        ):
            self._valid_hashes.add(image_hash)
            for url, values in (duplicate_urls or {}).items():
                self._add_stored_source(url, image_hash, UrlState.from_json(values))
            self._add_stored_source(source, image_hash, UrlState(etag, last_modified, checked_at))

    def _add_stored_source(self, source: str, image_hash: str, state: UrlState) -> None:
        if source in self._sources:
            self.fetched.hashes[source] = image_hash
            if is_url(source):
                self.fetched.url_states[source] = state

    def _fetch_image(self, source: str) -> None:
        try:
            if source in self._image_files:
                self._store_image(source, self._image_files[source]())
            elif not is_url(source):
                if self._options.is_untrusted:
                    raise ImageError(UNKNOWN_FILE_MESSAGE)
                self._store_image(source, read_image_file(Path(source)))
            elif self._is_preview:
                # A preview assumes that the download will succeed, and uses a placeholder hash.
                self.fetched.hashes[source] = compute_image_hash(source.encode())
            else:
                self._quota.check_capacity()
                data, state = self._downloader.download_image(source)
                self._store_image(source, data)
                self.fetched.url_states[source] = state
        except (ImageError, DownloadError, LimitExceededError) as error:
            self.fetched.failures[source] = str(error)

    def _revalidate_image(self, url: str) -> None:
        if time.monotonic() > self._revalidation_deadline:
            return
        state = self.fetched.url_states[url]
        stored_size = self._image_store.get_path(self.fetched.hashes[url]).stat().st_size
        try:
            download = self._downloader.revalidate_image(url, state, stored_size)
            if download.data is not None:
                self._store_image(url, download.data)
            self.fetched.url_states[url] = download.state
        except (ImageError, DownloadError, LimitExceededError) as error:
            self.fetched.failures[url] = f"The earlier picture was kept. {error}"
            self.fetched.url_states[url] = state._replace(checked_at=get_utc_now())

    def _store_image(self, source: str, data: bytes) -> None:
        image_hash = compute_image_hash(data)
        if image_hash not in self._valid_hashes:
            with self._decoding_slots:
                check_image(data)
            self._valid_hashes.add(image_hash)
        if not self._options.dry_run:
            self._quota.add_image(data)
        self.fetched.hashes[source] = image_hash
