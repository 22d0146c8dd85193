"""Bulk writer of the links between a retailer's colourways and their images."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from indexer.feeds.types import ProductRow
from indexer.imports.bulk import BulkWriter, StoredRow
from indexer.imports.images import FetchedImages
from search.catalogue.tables import Colourway, ColourwayImage, Product

ImageSources = dict[str, bool]
"""Whether each source is a main image."""


class ImageUpdate(NamedTuple):
    is_changed: bool
    has_images: bool


class ColourwayImageWriter:
    """Writes the `ColourwayImage` rows of one retailer. Call `finish` after the last colourway."""

    def __init__(self, session: Session, retailer_id: int, fetched: FetchedImages) -> None:
        self._connection = session.connection()
        self._fetched = fetched
        self._writer = BulkWriter(session, ColourwayImage)
        self._pending_deletions: list[dict[str, object]] = []
        self._stored_links: dict[int, dict[str, StoredRow]] = defaultdict(dict)
        """By colourway id and image hash."""
        statement = select(ColourwayImage.__table__).join_from(ColourwayImage, Colourway).join(Product)
        for link in self._connection.execute(statement.filter_by(retailer_id=retailer_id)):
            self._stored_links[link.colourway_id][link.image_hash] = link

    def count_new_images(self) -> int:
        """Count the fetched images that none of the retailer's colourways had before the import."""
        stored_hashes = {image_hash for links in self._stored_links.values() for image_hash in links}
        return len(set(self._fetched.hashes.values()) - stored_hashes)

    def write_images(
        self, colourway_id: int, rows: Sequence[ProductRow], shared_sources: ImageSources, *, has_all_variants: bool
    ) -> ImageUpdate:
        """Link a colourway to the images of its `rows` and to its product's `shared_sources`.

        A stored link is deleted only if the feed clearly replaces it. Either its source now gives another image, or the
        feed has all of the colourway's variants, a column for that kind of image (main or additional), and an image for
        every source.
        """
        sources = shared_sources | _collect_sources(rows)
        stored_links = self._stored_links[colourway_id]
        hashes = self._fetched.hashes
        new_links: dict[str, list[str]] = defaultdict(list)
        for source in sources:
            if source in hashes:
                new_links[hashes[source]].append(source)

        is_complete = has_all_variants and sources and all(source in hashes for source in sources)
        has_additional_column = rows[0].additional_image_sources is not None
        replaced_hashes = [
            image_hash
            for image_hash, link in stored_links.items()
            if image_hash not in new_links
            and (
                (link.source in sources and link.source in hashes)
                or (is_complete and (has_additional_column or link.is_main))
            )
        ]
        self._pending_deletions += [{"colourway": colourway_id, "hash": image_hash} for image_hash in replaced_hashes]
        for image_hash, link_sources in new_links.items():
            fields = self._build_source_fields(link_sources)
            fields["is_main"] = any(map(sources.get, link_sources))
            key = {"colourway_id": colourway_id, "image_hash": image_hash}
            self._writer.upsert_row(stored_links.get(image_hash), {**fields, **key})
        return ImageUpdate(
            is_changed=bool(replaced_hashes or new_links.keys() - stored_links.keys()),
            has_images=bool(new_links or stored_links),
        )

    def finish(self) -> None:
        self._writer.flush()
        if self._pending_deletions:
            statement = delete(ColourwayImage).filter_by(
                colourway_id=bindparam("colourway"), image_hash=bindparam("hash")
            )
            self._connection.execute(statement, self._pending_deletions)

    def _build_source_fields(self, sources: Sequence[str]) -> dict[str, object]:
        """Return a link's columns for the `sources` of one image. Feeds often give each size its own URL for it."""
        *other_sources, source = sources
        states = self._fetched.url_states
        duplicate_urls = {url: states[url].to_json() for url in other_sources if url in states}
        state_fields = states[source]._asdict() if source in states else {}
        return {"source": source, "duplicate_urls": duplicate_urls or None, **state_fields}


def find_shared_sources(uncoloured_rows: Iterable[ProductRow], coloured_rows: Iterable[ProductRow]) -> ImageSources:
    """Return the sources of one product that no row with a colour uses. They belong to all of its colourways."""
    uncoloured_sources = _collect_sources(list(uncoloured_rows))
    if not uncoloured_sources:
        return {}
    coloured_sources = _collect_sources(list(coloured_rows))
    return {source: is_main for source, is_main in uncoloured_sources.items() if source not in coloured_sources}


def _collect_sources(rows: Sequence[ProductRow]) -> ImageSources:
    additional_sources = {source: False for row in rows for source in row.additional_image_sources or ()}
    return additional_sources | {row.image_source: True for row in rows if row.image_source}
