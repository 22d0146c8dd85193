"""Persistence of segmentations and garment features, so that no image is analysed twice."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Result, Select, func, select, update
from sqlalchemy.orm import Session

from models.analysis import Analysis
from models.arrays import IntArray
from models.garment import Garment
from models.pipeline import GarmentAnalyser
from models.segmentation.result import Segmentation
from models.serialization import (
    deserialize_garment,
    deserialize_segmentation,
    serialize_garment,
    serialize_segmentation,
)
from search.catalogue.column_packing import pack_hash_prefixes, pack_integers, unpack_hash_prefixes, unpack_integers
from search.catalogue.tables import (
    Colourway,
    ColourwayImage,
    Product,
    StoredGarment,
    StoredImage,
    StoredSegmentation,
    Variant,
)

QUERY_BATCH_SIZE = 500


class IndexEntry(NamedTuple):
    """The identity of one index row: an image, and the region of the product that it shows (0 if unspecified)."""

    image_hash: str
    region: int


class EntryKeys(NamedTuple):
    """Index entries in columnar form, as two int64 arrays of the same length."""

    hash_prefixes: IntArray
    regions: IntArray


def select_listed_images(*columns: Any) -> Select[*tuple[Any, ...]]:
    """Select `(image_hash, region, *columns)` for each image of a colourway with a listed variant, sorted by entry."""
    is_listed = Colourway.id.in_(select(Variant.colourway_id).where(~Variant.withdrawn))
    return (
        select(ColourwayImage.image_hash, Product.region, *columns)
        .join_from(ColourwayImage, Colourway)
        .join(Product)
        .where(is_listed)
        .order_by(ColourwayImage.image_hash, Product.region)
    )


def load_listed_entries(session: Session) -> list[IndexEntry]:
    """Return the distinct entries that the index should contain, grouped by retailer."""
    statement = (
        select_listed_images().order_by(None).order_by(Product.retailer_id, ColourwayImage.image_hash, Product.region)
    )
    return list(dict.fromkeys(map(IndexEntry._make, session.connection().execute(statement))))


def load_listed_keys(session: Session) -> EntryKeys:
    """Return the keys of the entries that the index should contain, unordered and with duplicates."""
    return _load_keys(session, select_listed_images().order_by(None))


def load_analysed_keys(session: Session, analyser_fingerprint: str) -> EntryKeys:
    """Return the keys of all garments stored for an analyser. One scan is much faster than a lookup per entry."""
    statement = select(StoredGarment.image_hash, StoredGarment.region)
    return _load_keys(session, statement.filter_by(analyser_fingerprint=analyser_fingerprint))


def expand_hash_prefix(session: Session, prefix: str) -> str:
    """Return the full hash of the stored image whose hash starts with `prefix`, which must exist."""
    statement = select(StoredImage.hash).where(StoredImage.hash >= prefix).order_by(StoredImage.hash).limit(1)
    return session.scalars(statement).one()


def get_image_source(session: Session, entry: IndexEntry) -> str:
    """Return a URL or path from which the entry's image was fetched, or its hash if no colourway references it."""
    statement = select(func.min(ColourwayImage.source)).filter_by(image_hash=entry.image_hash)
    return session.scalar(statement) or entry.image_hash


def load_view_groups(session: Session) -> list[list[IndexEntry]]:
    """Return disjoint groups of entries that are views of the same garment, one per colourway with several images."""
    rows = session.execute(select_listed_images(Colourway.id))
    colourway_id_by_entry = {IndexEntry(image_hash, region): colourway_id for image_hash, region, colourway_id in rows}
    entries_by_colourway = defaultdict(list)
    for entry, colourway_id in colourway_id_by_entry.items():
        entries_by_colourway[colourway_id].append(entry)
    return [views for views in entries_by_colourway.values() if len(views) > 1]


def find_analysed_entries(
    session: Session, analyser: GarmentAnalyser, entries: Collection[IndexEntry]
) -> set[IndexEntry]:
    """Return the entries with a stored garment, for all regions of the images that `entries` reference."""
    return {
        IndexEntry(*row)
        for batch in split_into_batches(list(entries), QUERY_BATCH_SIZE)
        for row in _query_garments(session, analyser, batch)
    }


def load_segmentations(
    session: Session, analyser: GarmentAnalyser, image_hashes: Collection[str]
) -> dict[str, Segmentation]:
    """Return the stored segmentations by image hash, omitting images that have none."""
    statement = (
        select(StoredSegmentation)
        .filter_by(segmenter_fingerprint=analyser.segmenter.fingerprint)
        .where(StoredSegmentation.image_hash.in_(image_hashes))
    )
    return {row.image_hash: deserialize_segmentation(row.data) for row in session.scalars(statement)}


def load_garments(
    session: Session, analyser: GarmentAnalyser, entries: Sequence[IndexEntry]
) -> Iterator[tuple[IndexEntry, Garment]]:
    """Lazily yield each entry with its stored garment, in order. Every entry must have been analysed."""
    for batch in split_into_batches(entries, QUERY_BATCH_SIZE):
        rows = _query_garments(session, analyser, batch, StoredGarment.data)
        data_by_entry = {IndexEntry(image_hash, region): data for image_hash, region, data in rows}
        for entry in batch:
            yield entry, deserialize_garment(data_by_entry[entry])


def save_analysis(session: Session, analyser: GarmentAnalyser, entry: IndexEntry, analysis: Analysis) -> None:
    """Store the entry's segmentation and selected garment, and clear any decode error of its image."""
    segmentation = StoredSegmentation(
        image_hash=entry.image_hash,
        segmenter_fingerprint=analyser.segmenter.fingerprint,
        data=serialize_segmentation(analysis.segmentation),
    )
    garment = StoredGarment(
        image_hash=entry.image_hash,
        region=entry.region,
        analyser_fingerprint=analyser.fingerprint,
        data=serialize_garment(analysis.selected_garment),
    )
    session.merge(segmentation)
    session.merge(garment)
    save_decode_error(session, entry.image_hash, None)


def save_decode_error(session: Session, image_hash: str, message: str | None) -> None:
    session.execute(update(StoredImage).filter_by(hash=image_hash).values(decode_error=message))


def split_into_batches(entries: Sequence[IndexEntry], batch_size: int) -> Iterator[Sequence[IndexEntry]]:
    return (entries[start : start + batch_size] for start in range(0, len(entries), batch_size))


def _load_keys(session: Session, statement: Select[*tuple[Any, ...]]) -> EntryKeys:
    """Execute a statement that selects an image hash and a region, transferring both columns packed."""
    hash_column, region_column = statement.selected_columns
    packed_statement = statement.with_only_columns(pack_hash_prefixes(hash_column), pack_integers(region_column))
    packed_hashes, packed_regions = session.execute(packed_statement).one()
    return EntryKeys(unpack_hash_prefixes([packed_hashes]), unpack_integers([packed_regions]))


def _query_garments(
    session: Session, analyser: GarmentAnalyser, entries: Sequence[IndexEntry], *columns: Any
) -> Result[*tuple[Any, ...]]:
    """Return `(image_hash, region, *columns)` for every garment stored for the entries' images."""
    statement = (
        select(StoredGarment.image_hash, StoredGarment.region, *columns)
        .filter_by(analyser_fingerprint=analyser.fingerprint)
        .where(StoredGarment.image_hash.in_([entry.image_hash for entry in entries]))
    )
    return session.execute(statement)
