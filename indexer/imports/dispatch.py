"""The entry point of imports: selects the parser and the importer for a file or a directory.

Modules that handle images are imported only for products, because loading their libraries takes longer than importing
a list of stores.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from indexer.feeds.columns import normalize_header
from indexer.feeds.detection import read_feed
from indexer.feeds.errors import EmptyFeedError, FeedError
from indexer.feeds.types import Feed, ParseOptions
from indexer.imports.export.detection import is_export
from indexer.imports.inventory import import_inventory
from indexer.imports.open_questions import parse_with_safe_defaults
from indexer.imports.options import ImportOptions
from indexer.imports.saved_mappings import resolve_parse_options
from indexer.imports.stores import import_stores
from indexer.imports.summary import ImportSummary
from search.catalogue.database import Database
from search.catalogue.tables import Variant
from search.site import Site


def import_source(
    site: Site, kind: str, source: Path, options: ImportOptions, name: str | None = None
) -> ImportSummary:
    """Import a feed, photos or an export. `kind` is "stores", "products" or "stock", and an export ignores it."""
    if is_export(source):
        from indexer.imports.export.restore import restore_export

        return restore_export(site, source, options, name)
    return import_feed(site, kind, read_source(site, kind, source, options, name), options)


def read_source(site: Site, kind: str, source: Path, options: ImportOptions, name: str | None = None) -> Feed[Any]:
    """Parse `source` with the retailer's saved settings. Messages use `name`, or else the path."""
    name = name or str(source)
    if kind == "products":
        from indexer.feeds.formats.photo_bundle import is_photo_bundle, read_photo_bundle

        if is_photo_bundle(source):
            return read_photo_bundle(source, name, partial(_read_file, site, kind, options, None))
    base_directory = None if options.is_untrusted else source.absolute().parent
    return _read_file(site, kind, options, base_directory, source, name)


def import_feed(site: Site, kind: str, feed: Feed[Any], options: ImportOptions) -> ImportSummary:
    if kind == "products":
        from indexer.imports.products import import_products

        return import_products(site, feed, options)
    if kind == "stock":
        return import_inventory(site.database, feed, options)
    return import_stores(site, feed, options)


def _read_file(
    site: Site, kind: str, options: ImportOptions, base_directory: Path | None, path: Path, name: str
) -> Feed[Any]:
    with site.database.read_transaction() as session:
        retailer = options.find_retailer(session)
        parse_options = resolve_parse_options(session, kind, options, site.settings.currency)
        if kind == "stock" and retailer and _has_other_currency(session, retailer.id, parse_options.currency):
            parse_options = replace(parse_options, currency=None)  # A store's bare price is in its product's currency.
    retailer_id = retailer.id if retailer else None
    parse_options = replace(
        parse_options,
        base_directory=base_directory,
        load_stored_skus=partial(_load_stored_skus, site.database, retailer_id),
    )

    def parse_file(parse_options: ParseOptions) -> Feed[Any]:
        return read_feed(kind, path, parse_options, name)

    try:
        feed = parse_with_safe_defaults(site.database, retailer_id, kind, parse_file, parse_options)
    except EmptyFeedError:
        if not options.full:
            raise
        return Feed(name)  # This requires confirmation, like any full import with no rows.
    _check_overrides_applied(feed, options.columns)
    return feed


def _has_other_currency(session: Session, retailer_id: int, currency: str | None) -> bool:
    condition = exists().where(Variant.retailer_id == retailer_id, ~Variant.withdrawn, Variant.currency != currency)
    return bool(currency and session.scalar(select(condition)))


def _load_stored_skus(database: Database, retailer_id: int | None) -> dict[str, str | None]:
    statement = select(Variant.external_id, Variant.sku).filter_by(retailer_id=retailer_id)
    with database.read_transaction() as session:
        return dict(session.execute(statement).all())


def _check_overrides_applied(feed: Feed[Any], overrides: Mapping[str, str]) -> None:
    """Reject an override whose header the file lacks. Detection would have fallen back to another mapping."""
    applied_headers = feed.header_mapping.columns if feed.header_mapping else {}
    for column, header in overrides.items():
        if header and normalize_header(applied_headers.get(column, "")) != normalize_header(header):
            raise FeedError(f"{feed.source} has no column {header} to take {column} from.")
