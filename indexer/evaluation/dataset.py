"""The gallery and the labelled queries of a retrieval evaluation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.errors import NearwearError
from search.catalogue.analyses import IndexEntry, select_listed_images
from search.catalogue.images import ImageStore
from search.catalogue.tables import Colourway, ColourwayImage, Product, Variant

MAX_HELD_OUT_QUERIES = 2_000


class GalleryImage(NamedTuple):
    """One catalogue image of one colourway."""

    entry: IndexEntry
    colourway_id: int
    product_id: int
    external_id: str
    is_main: bool


@dataclass(frozen=True)
class LabelledQuery:
    name: str
    path: Path
    relevant_product_ids: frozenset[int]
    """Retrieving any of them counts as a hit."""
    held_out_image_hash: str | None = None
    """Set if the query is a catalogue image, which must then be excluded from the index."""


class DirectoryQueries(NamedTuple):
    queries: list[LabelledQuery]
    unmatched_paths: list[Path]
    """The files whose name and directory match no id."""


def load_gallery(session: Session) -> list[GalleryImage]:
    """Return the images of all products that are not withdrawn."""
    statement = select_listed_images(Colourway.id, Product.id, Product.external_id, ColourwayImage.is_main)
    return [
        GalleryImage(IndexEntry(image_hash, region), colourway_id, product_id, external_id, is_main)
        for image_hash, region, colourway_id, product_id, external_id, is_main in session.execute(statement)
    ]


def select_held_out_queries(gallery: Sequence[GalleryImage], image_store: ImageStore) -> list[LabelledQuery]:
    """Select one additional image of each product as a query. No product's main image is eligible."""
    main_hashes = {image.entry.image_hash for image in gallery if image.is_main}
    product_ids_by_hash = defaultdict(set)
    for image in gallery:
        product_ids_by_hash[image.entry.image_hash].add(image.product_id)
    image_by_product_id = {image.product_id: image for image in gallery if image.entry.image_hash not in main_hashes}
    names_by_hash = {image.entry.image_hash: image.external_id for image in image_by_product_id.values()}
    if not names_by_hash:
        raise NearwearError(
            "No product has an additional image to use as a query. Add `additional_image_link` to the feed, "
            "or pass QUERIES, a directory of photos that are named by their products' ids."
        )
    return [
        LabelledQuery(name, image_store.get_path(image_hash), frozenset(product_ids_by_hash[image_hash]), image_hash)
        for image_hash, name in sorted(names_by_hash.items())[:MAX_HELD_OUT_QUERIES]
    ]


def read_query_directory(session: Session, gallery: Sequence[GalleryImage], directory: Path) -> DirectoryQueries:
    """Label each photo by the product or variant id that is its parent directory's name, or else its stem."""
    product_ids_by_name = _index_product_ids(session, gallery)
    queries, unmatched_paths = [], []
    for path in sorted(directory.rglob("*")):
        relative_path = path.relative_to(directory)
        if not path.is_file() or any(part.startswith(".") for part in relative_path.parts):
            continue
        directory_name, stem = relative_path.parent.name.casefold(), relative_path.stem.casefold()
        if product_ids := product_ids_by_name.get(directory_name) or product_ids_by_name.get(stem):
            queries.append(LabelledQuery(str(relative_path), path, frozenset(product_ids)))
        else:
            unmatched_paths.append(path)
    if not queries:
        raise NearwearError(f"No photo in {directory} is named by a product's id. Name each ID.jpg, or put it in ID/.")
    return DirectoryQueries(queries, unmatched_paths)


def _index_product_ids(session: Session, gallery: Sequence[GalleryImage]) -> dict[str, set[int]]:
    """Map each casefolded external id of a product or variant to the gallery's products that use it."""
    gallery_product_ids = {image.product_id for image in gallery}
    products = [(image.external_id, image.product_id) for image in gallery]
    variants = session.execute(select(Variant.external_id, Colourway.product_id).join_from(Variant, Colourway))
    product_ids_by_name = defaultdict(set)
    for external_id, product_id in (*products, *variants):
        if product_id in gallery_product_ids:
            product_ids_by_name[external_id.casefold()].add(product_id)
    return product_ids_by_name
