"""Imports a retailer's products, with their colourways, variants and images."""

from collections.abc import Container

from babel.numbers import get_currency_precision

from indexer.feeds.types import Feed, ProductRow, RowIssue
from indexer.imports.image_writer import ColourwayImageWriter, find_shared_sources
from indexer.imports.images import FetchedImages, insert_images, provide_images
from indexer.imports.options import ImportOptions
from indexer.imports.photos import join_photos
from indexer.imports.product_stock import write_product_stock
from indexer.imports.product_writer import ProductWriter, RowsByColourway
from indexer.imports.summary import ImportSummary
from indexer.imports.transaction import import_transaction, plan_withdrawals
from indexer.progress import track_progress
from search.catalogue.database import Database, request_index_build
from search.site import Site

NO_IMAGE_NOTE = "It has no picture, so no search will find it. Give it a link, or import a zip of photos named by id."


def import_products(site: Site, feed: Feed[ProductRow], options: ImportOptions) -> ImportSummary:
    feed = join_photos(site, feed, options)
    sources = {
        source
        for _, row in feed.records
        for source in (row.image_source, *(row.additional_image_sources or ()))
        if source
    }
    with provide_images(site, sources, options, feed.image_files) as fetched:
        return _write_feed(site.database, feed, fetched, options)


def _write_feed(
    database: Database, feed: Feed[ProductRow], fetched: FetchedImages, options: ImportOptions
) -> ImportSummary:
    with (
        import_transaction(database, feed, options, "Items") as (session, retailer, summary),
        track_progress("Writing products", len(feed.records)) as advance,
    ):
        insert_images(session, fetched)
        summary.notes += fetched.list_issues()
        product_writer = ProductWriter(session, retailer.id)
        image_writer = ColourwayImageWriter(session, retailer.id, fetched)
        summary.new_image_count = image_writer.count_new_images()

        rows = [row for _, row in feed.records]
        group_ids = product_writer.get_withdrawable_group_ids()
        withdrawn_ids = plan_withdrawals(group_ids, feed, options, summary, group_ids)
        product_writer.withdraw_variants(withdrawn_ids)
        incomplete_ids = product_writer.find_incomplete_colourways({*withdrawn_ids, *(row.external_id for row in rows)})
        outcomes: dict[str, str] = {}
        for rows_by_colourway in product_writer.write_products_and_colourways(rows):
            outcomes |= _write_product(rows_by_colourway, incomplete_ids, product_writer, image_writer, summary)
            advance(sum(map(len, rows_by_colourway.values())))
        image_writer.finish()
        product_writer.finish()
        for external_id in write_product_stock(session, retailer, feed, options, summary):
            if outcomes[external_id] == "unchanged":
                outcomes[external_id] = "updated"
        summary.counts.update(outcomes.values())
        request_index_build(session)
    return summary


def _write_product(
    rows_by_colourway: RowsByColourway,
    incomplete_colourway_ids: Container[int],
    product_writer: ProductWriter,
    image_writer: ColourwayImageWriter,
    summary: ImportSummary,
) -> dict[str, str]:
    """Write the image links and the variants of one product, and return each variant's outcome by its external id."""
    outcomes = {}
    product_rows = [row for rows in rows_by_colourway.values() for row in rows]
    shared_sources = find_shared_sources(
        uncoloured_rows=[row for row in product_rows if not product_writer.get_colour(row)],
        coloured_rows=filter(product_writer.get_colour, product_rows),
    )
    for colourway_id, rows in rows_by_colourway.items():
        has_all_variants = colourway_id not in incomplete_colourway_ids
        image_update = image_writer.write_images(colourway_id, rows, shared_sources, has_all_variants=has_all_variants)
        for row in rows:
            outcome = product_writer.write_variant(row, colourway_id)
            outcomes[row.external_id] = "updated" if outcome == "unchanged" and image_update.is_changed else outcome
            if summary.needs_examples:
                variant_values = product_writer.get_colour(row), row.fields.get("size"), _format_price(row)
                product_values = product_writer.get_product_reading(row)
                summary.add_example(row.title or row.external_id, *variant_values, *product_values)
        if not image_update.has_images:
            summary.notes.append(RowIssue(rows[0].external_id, NO_IMAGE_NOTE))
    return outcomes


def _format_price(row: ProductRow) -> str:
    amount = row.fields.get("sale_price") or row.fields.get("price")
    currency = str(row.fields.get("currency") or "")
    return "" if amount is None else f"{amount:.{get_currency_precision(currency)}f} {currency}".strip()
