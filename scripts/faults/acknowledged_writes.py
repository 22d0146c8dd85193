"""The crash test's oracle: records the writes that a site acknowledged, and checks that they are durable."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import select, text

from indexer.demo.synthetic.designs import generate_designs
from indexer.demo.synthetic.rendering import render_studio_image
from search.catalogue.images import compute_image_hash
from search.catalogue.portal_tables import Job, JobState
from search.catalogue.tables import Store, StoredImage, Variant
from search.engine import SearchEngine
from search.query.parameters import SearchQuery
from search.site import Site

ROWS_PER_FEED = 1000
"""Enough for the import's transaction to last until a kill can interrupt it."""
IMAGES_PER_FEED = 3
SEARCH_LIMIT = 1000


class InvariantViolationError(Exception):
    """The site lost or corrupted data, or a process failed."""


def check_invariant(condition: bool, message: str) -> None:
    if not condition:
        raise InvariantViolationError(message)


@dataclass
class AcknowledgedWrites:
    """Feeds are numbered from 0, and a product's external id is `FEED-ROW`."""

    site: Site
    image_directory: Path
    feed_count: int = 0
    imported_feeds: set[int] = field(default_factory=set)
    indexed_feeds: set[int] = field(default_factory=set)
    feeds_by_job_id: dict[str, int] = field(default_factory=dict)
    store_codes: set[str] = field(default_factory=set)

    def generate_feed(self, image_base: str) -> tuple[int, str]:
        """Return a new feed's id and CSV text. Its first rows link to new images under the URL or path `image_base`."""
        feed_id = self.feed_count
        self.feed_count += 1
        for row, (design, *_) in enumerate(generate_designs(IMAGES_PER_FEED, feed_id)):
            # The comment makes the file's hash unique.
            render_studio_image(design).save(self.image_directory / f"{feed_id}-{row}.jpg", comment=f"{feed_id}-{row}")
        lines = ["id,title,image_link\n"]
        for row in range(ROWS_PER_FEED):
            image_link = f"{image_base}/{feed_id}-{row}.jpg" if row < IMAGES_PER_FEED else ""
            lines.append(f"{feed_id}-{row},Item,{image_link}\n")
        return feed_id, "".join(lines)

    def read_query_photo(self) -> bytes:
        return (self.image_directory / "0-0.jpg").read_bytes()

    def check_site(self) -> None:
        """Check the database, the images and the index. A write that has become visible must be durable too."""
        self._check_database()
        self._check_images()
        # A new engine, so that the results come from what is on disk.
        response = SearchEngine(self.site).search_photo("", self.read_query_photo(), SearchQuery(limit=SEARCH_LIMIT))
        self.check_search_results([result.external_id for result in response.results])

    def check_search_results(self, product_ids: Sequence[str]) -> None:
        expected_ids = {f"{feed_id}-{row}" for feed_id in self.indexed_feeds for row in range(IMAGES_PER_FEED)}
        missing_ids = expected_ids - set(product_ids)
        check_invariant(not missing_ids, f"Indexed products are missing from the results: {sorted(missing_ids)}.")
        self.indexed_feeds.update(map(_parse_feed_id, product_ids))

    def _check_database(self) -> None:
        with self.site.database.read_transaction() as session:
            if self.site.database.engine.name == "sqlite":
                integrity = session.scalar(text("PRAGMA quick_check"))
                check_invariant(integrity == "ok", f"PRAGMA quick_check returned {integrity!r}.")
            row_counts = Counter(map(_parse_feed_id, session.scalars(select(Variant.external_id))))
            job_states = dict(session.execute(select(Job.id, Job.state)).all())
            missing_codes = self.store_codes - set(session.scalars(select(Store.code)))
        check_invariant(not missing_codes, f"Acknowledged stores are missing: {sorted(missing_codes)}.")
        check_invariant(
            set(row_counts.values()) == {ROWS_PER_FEED},
            f"An import was not atomic. Expected {ROWS_PER_FEED} rows per feed, got {dict(row_counts)}.",
        )
        missing_feeds = self.imported_feeds - row_counts.keys()
        check_invariant(not missing_feeds, f"Acknowledged imports are missing: feeds {sorted(missing_feeds)}.")
        for job_id, feed_id in self.feeds_by_job_id.items():
            state = job_states.get(job_id)
            check_invariant(
                state in (JobState.QUEUED, JobState.RUNNING, JobState.DONE),
                f"Acknowledged job {job_id} has state {state}. Expected queued, running or done.",
            )
            check_invariant(
                (state == JobState.DONE) == (feed_id in row_counts),
                f"Job {job_id} has state {state}, but its feed {feed_id} has {row_counts[feed_id]} rows.",
            )
        self.imported_feeds |= row_counts.keys()

    def _check_images(self) -> None:
        with self.site.database.read_transaction() as session:
            image_hashes = session.scalars(select(StoredImage.hash)).all()
        for image_hash in image_hashes:
            actual_hash = compute_image_hash(self.site.image_store.get_path(image_hash).read_bytes())
            check_invariant(actual_hash == image_hash, f"Image {image_hash} is corrupt: its hash is {actual_hash}.")


def _parse_feed_id(product_id: str) -> int:
    return int(product_id.partition("-")[0])
