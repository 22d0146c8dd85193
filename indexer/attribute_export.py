"""CSV export of the attributes detected in a retailer's product images, joinable to its feed on `id`."""

import csv
import io
from typing import NamedTuple

from sqlalchemy.orm import Session

from indexer.feeds.formula_escaping import escape_formulas
from indexer.pipeline.batch import create_batch_analyser
from indexer.pipeline.encoder_choice import get_site_encoder
from indexer.pipeline.extraction import analyse_new_entries
from models.garment import Garment
from models.taxonomy import ATTRIBUTE_NAMES
from search.catalogue.analyses import IndexEntry, load_garments, select_listed_images
from search.catalogue.queries import get_retailer_by_name
from search.catalogue.tables import ColourwayImage, Product, Variant
from search.site import Site

VARIANT_COLUMNS = ("id", "item_group_id", "title")
GARMENT_COLUMNS = ("region", "colours", *ATTRIBUTE_NAMES, "description")
CSV_HEADER = VARIANT_COLUMNS + GARMENT_COLUMNS


class _VariantCells(NamedTuple):
    external_id: str
    product_external_id: str
    title: str


def export_attributes(site: Site, retailer_name: str) -> bytes:
    """Return a CSV file with a row per listed variant that has an image, analysing any new images first.

    The garment columns are empty for a variant whose image can't be decoded.
    """
    with site.database.read_transaction() as session:
        retailer = get_retailer_by_name(session, retailer_name)
        entry_by_variant = _load_main_entries(session, retailer.id)

    entries = set(entry_by_variant.values())
    analyser = create_batch_analyser(site.settings, get_site_encoder(site))
    extraction = analyse_new_entries(site.database, site.image_store, analyser, entries)
    with site.database.read_transaction() as session:
        garments = load_garments(session, analyser, sorted(entries - extraction.errors.keys()))
        cells_by_entry = {entry: _format_garment_cells(garment) for entry, garment in garments}

    empty_cells = (None,) * len(GARMENT_COLUMNS)
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(CSV_HEADER)
    for variant_cells, entry in entry_by_variant.items():
        writer.writerow(escape_formulas((*variant_cells, *cells_by_entry.get(entry, empty_cells))))
    return output.getvalue().encode("utf-8-sig")


def _load_main_entries(session: Session, retailer_id: int) -> dict[_VariantCells, IndexEntry]:
    """Return the index entry of each listed variant's main image."""
    statement = (
        select_listed_images(Variant.external_id, Product.external_id, Variant.title)
        .join(Variant)
        .where(Product.retailer_id == retailer_id, ~Variant.withdrawn)
        .order_by(None)
        .order_by(Variant.id, ColourwayImage.is_main)  # The main image sorts last, so it overwrites the others.
    )
    return {
        _VariantCells(*variant_cells): IndexEntry(image_hash, region)
        for image_hash, region, *variant_cells in session.execute(statement)
    }


def _format_garment_cells(garment: Garment) -> tuple[object, ...]:
    region_label = garment.region.label if garment.region else None
    colour_names = "/".join(colour.name for colour in garment.colours)
    return region_label, colour_names, *garment.attributes, garment.description
