"""Imports a retailer's export in one transaction. It never changes the retailer's name, approval, accounts or keys."""

from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from indexer.console import format_count
from indexer.feeds.types import Feed, RowIssue
from indexer.imports.export.catalogue_writer import CatalogueWriter
from indexer.imports.export.first_format import upgrade_export
from indexer.imports.export.reading import Export, ExportArchive, read_export
from indexer.imports.export.settings import restore_settings
from indexer.imports.images import insert_images, provide_images
from indexer.imports.options import ImportOptions
from indexer.imports.product_writer import ProductWriter
from indexer.imports.summary import ImportSummary
from indexer.imports.transaction import ConfirmationRequiredError, import_transaction, plan_withdrawals
from search.catalogue.database import request_index_build
from search.catalogue.tables import Store
from search.site import Site


def restore_export(site: Site, path: Path, options: ImportOptions, name: str | None = None) -> ImportSummary:
    """Write everything in the export at `path`, or nothing. Messages use `name`, or else the path.

    Overwriting a store, a variant or an offer that differs requires confirmation, since the export may be older.
    Stores and variants that the export lacks are kept, unless the import is full.
    """
    archive = ExportArchive(path, name or str(path))
    export = read_export(archive)
    if export.settings.is_first_format:
        upgrade_export(export, archive)

    feed: Feed[Export] = Feed(archive.name, [(archive.name, export)])
    image_files = {image.file: file.read_image for image in export.images if (file := archive.find_file(image.file))}
    images = [(image.file if image.file in image_files else image.url or "", image) for image in export.images]
    reason = "One of its pictures isn't in the export."
    feed.notes = [RowIssue(image.group_id, reason) for source, image in images if not source]
    with (
        provide_images(site, {source for source, _ in images if source}, options, image_files) as fetched,
        import_transaction(site.database, feed, options, "Export") as (session, retailer, summary),
    ):
        insert_images(session, fetched)
        summary.notes += fetched.list_issues()
        writer = CatalogueWriter(session, retailer.id, export, archive.name)
        counts_by_noun = {"store": writer.write_stores(), "item": writer.write_products()}
        summary.new_image_count = writer.write_images(images, fetched)
        counts_by_noun["stock row"] = writer.write_stock()
        writer.write_event_counts()
        for noun, counts in counts_by_noun.items():
            summary.counts += counts
            summary.add_example(format_count(counts.total() - counts["withdrawn"], noun))
        if not options.confirmed and (overwritten_count := summary.counts["updated"] + summary.counts["withdrawn"]):
            reason = f"would overwrite {format_count(overwritten_count, 'record')} with its own, possibly older values"
            raise ConfirmationRequiredError(f"{archive.name} {reason}.", summary)
        _withdraw_other_records(session, retailer.id, export, options, summary)
        restore_settings(session, retailer, export.settings, summary)
        request_index_build(session)
    return summary


def _withdraw_other_records(
    session: Session, retailer_id: int, export: Export, options: ImportOptions, summary: ImportSummary
) -> None:
    listed_stores = session.scalars(select(Store).filter_by(retailer_id=retailer_id, withdrawn=False))
    stores = {store.code: store for store in listed_stores}
    store_feed: Feed[None] = Feed("", keys={(store.code,) for store in export.stores})
    for code in plan_withdrawals(stores, store_feed, options, summary):
        stores[code].withdrawn = True
    writer = ProductWriter(session, retailer_id)
    variant_feed: Feed[None] = Feed("", keys={(variant.external_id,) for variant in export.variants})
    group_ids = writer.get_withdrawable_group_ids()
    writer.withdraw_variants(plan_withdrawals(group_ids, variant_feed, options, summary, group_ids))
    writer.finish()
