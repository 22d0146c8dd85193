"""Exports all of a retailer's data as a ZIP archive that can be imported whole, or one CSV file at a time."""

import csv
import io
import json
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC
from decimal import Decimal
from pathlib import PurePath
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload, selectinload

from indexer.feeds.fields.text import escape_entities
from indexer.feeds.formula_escaping import escape_formulas
from indexer.feeds.limits import MEGABYTE
from indexer.feeds.urls import is_url
from indexer.imports.export import detection
from indexer.imports.export.settings import FORMAT_VERSION, ScheduleRecord
from indexer.imports.saved_mappings import load_saved_options
from indexer.jobs.queue import JobQueue
from indexer.jobs.schedules import list_schedules
from search.catalogue.images import ImageStore
from search.catalogue.portal_tables import Account, Schedule, StoreEventCount
from search.catalogue.tables import (
    Colourway,
    ColourwayImage,
    Offer,
    PendingOffer,
    PriceMixin,
    Product,
    Retailer,
    Store,
    Variant,
)
from search.site import Site
from webapp.services.retailers import RetailerResponse

CsvRow = Sequence[object]

FETCH_BATCH_SIZE = 1000
MAX_BYTES_WITH_DOWNLOADS = 80 * MEGABYTE
"""Images that have a URL are included only up to this archive size, so that the archive can still be uploaded."""

STORES_HEADER = (
    "store_code",
    "name",
    "latitude",
    "longitude",
    "address",
    "unit",
    "phone",
    "website",
    "hours",
    "time_zone",
    "country",
    "last_full_list",
)
PRICE_COLUMNS = ("price", "sale_price", "sale_price_effective_date", "currency")
VARIANT_COLUMNS = ("id", "item_group_id", "title", "color", "size", "sku", "product_type", "link", "availability")
VARIANT_STATE_COLUMNS = ("size_system", "garment_region", "added_manually", "first_full_list")
IMAGE_COLUMNS = ("image_link", "additional_image_link")
LABEL_COLUMNS = ("brand", "gender", "age_group", "tags")
PRODUCTS_HEADER = (*VARIANT_COLUMNS, *PRICE_COLUMNS, *IMAGE_COLUMNS, *VARIANT_STATE_COLUMNS, *LABEL_COLUMNS)
OFFER_COLUMNS = ("id", "store_code", "availability", "quantity", "confirmed_at")
UNDO_COLUMNS = ("previous_availability", "previous_quantity", "previous_confirmed_at", "is_product_mark")
STOCK_HEADER = (*OFFER_COLUMNS, *PRICE_COLUMNS, *UNDO_COLUMNS)
IMAGES_HEADER = ("item_group_id", "color", "is_main", "file", "url", "name", "etag", "last_modified", "checked_at")
COUNTS_HEADER = ("store_code", "day", "event", "count")


def export_retailer_data(site: Site, retailer: Retailer, file: IO[bytes]) -> None:
    """Write the archive to `file`.

    Closed stores and withdrawn products have their own CSV files, so that importing the others does not restore them.
    """
    with site.database.read_transaction() as session, ZipFile(file, "w", ZIP_DEFLATED) as archive:
        _write_csv(archive, detection.STORES_FILE, _iter_store_rows(session, retailer, withdrawn=False))
        _write_csv(archive, detection.CLOSED_STORES_FILE, _iter_store_rows(session, retailer, withdrawn=True))
        _write_csv(archive, detection.PRODUCTS_FILE, _iter_product_rows(session, retailer, withdrawn=False))
        _write_csv(archive, detection.WITHDRAWN_PRODUCTS_FILE, _iter_product_rows(session, retailer, withdrawn=True))
        _write_csv(archive, detection.STOCK_FILE, _iter_stock_rows(session, retailer))
        _write_csv(archive, detection.PENDING_STOCK_FILE, _iter_pending_stock_rows(session, retailer))
        _write_csv(archive, detection.COUNTS_FILE, _iter_event_count_rows(session, retailer))
        account = _describe_account(session, JobQueue.from_site(site), retailer)
        archive.writestr(detection.ACCOUNT_FILE, json.dumps(account, indent=2, ensure_ascii=False))
        included_hashes = _write_images(archive, file, session, site.image_store, retailer)
        _write_csv(archive, detection.IMAGES_FILE, _iter_image_rows(session, retailer, included_hashes))


def _write_csv(archive: ZipFile, name: str, rows: Iterable[CsvRow]) -> None:
    with io.TextIOWrapper(archive.open(name, "w", force_zip64=True), "utf-8-sig", newline="") as text_file:
        csv.writer(text_file).writerows(map(escape_formulas, rows))


def _write_images(
    archive: ZipFile, file: IO[bytes], session: Session, image_store: ImageStore, retailer: Retailer
) -> set[str]:
    """Add each image that has no URL, and then as many others as fit. Return their hashes."""
    statement = select(ColourwayImage.source, ColourwayImage.image_hash).join(Colourway).join(Product)
    links = session.execute(statement.filter_by(retailer_id=retailer.id))
    included_hashes = set()
    for has_url, image_hash in sorted({(is_url(source), image_hash) for source, image_hash in links}):
        path = image_store.get_path(image_hash)
        with suppress(FileNotFoundError):
            fits = not has_url or file.tell() + path.stat().st_size <= MAX_BYTES_WITH_DOWNLOADS
            if fits and image_hash not in included_hashes:
                archive.write(path, _get_member_name(image_hash), ZIP_STORED)
                included_hashes.add(image_hash)
    return included_hashes


def _describe_account(session: Session, queue: JobQueue, retailer: Retailer) -> dict[str, object]:
    parse_options = load_saved_options(session, retailer, default_currency=None)
    return {
        "format": FORMAT_VERSION,
        **RetailerResponse.from_retailer(retailer).model_dump(),
        "email": session.scalar(select(Account.email).filter_by(retailer_id=retailer.id)),
        "feeds": list(_iter_schedules(session, queue, retailer)),
        "encoding": parse_options.encoding,
        "columns": parse_options.column_mappings,
        "locations": parse_options.location_store_codes,
    }


def _iter_schedules(session: Session, queue: JobQueue, retailer: Retailer) -> Iterator[dict[str, object]]:
    """Yield each schedule as the API describes it, with the stored values that a restore needs besides."""
    responses = {response.id: response.model_dump(mode="json") for response in list_schedules(queue, retailer)}
    for schedule in session.scalars(select(Schedule).filter_by(retailer_id=retailer.id).order_by(Schedule.id)):
        record = ScheduleRecord.model_construct(**vars(schedule))
        yield record.model_dump(mode="json") | responses.get(schedule.id, {})


def _iter_store_rows(session: Session, retailer: Retailer, *, withdrawn: bool) -> Iterator[CsvRow]:
    yield STORES_HEADER
    statement = select(Store).filter_by(retailer_id=retailer.id, withdrawn=withdrawn).order_by(Store.id)
    for store in session.scalars(statement):
        yield (
            store.code,
            _escape_text(store.name),
            store.latitude,
            store.longitude,
            _escape_text(store.address),
            _escape_text(store.unit),
            store.phone,
            store.website,
            store.hours,
            store.time_zone,
            store.country,
            store.last_full_list,
        )


def _iter_product_rows(session: Session, retailer: Retailer, *, withdrawn: bool) -> Iterator[CsvRow]:
    yield PRODUCTS_HEADER
    statement = (
        select(Variant)
        .filter_by(retailer_id=retailer.id, withdrawn=withdrawn)
        .order_by(Variant.id)
        .options(joinedload(Variant.colourway).options(joinedload(Colourway.product), selectinload(Colourway.images)))
        .execution_options(yield_per=FETCH_BATCH_SIZE)
    )
    for variant in session.scalars(statement):
        colourway = variant.colourway
        images = sorted(colourway.images, key=lambda image: not image.is_main)
        main_link, *additional_links = [_get_image_link(image) for image in images] or [""]
        yield (
            variant.external_id,
            colourway.product.external_id,
            _escape_text(variant.title),
            _escape_text(colourway.name),
            _escape_text(variant.size),
            variant.sku,
            _escape_text(colourway.product.category),
            variant.link,
            "out_of_stock" if variant.sold_out else "",
            *_format_prices(variant),
            main_link,
            ", ".join(additional_links),
            variant.size_system,
            colourway.product.region,
            variant.is_manual,
            variant.first_full_list,
            *(_escape_text(getattr(colourway.product, column)) for column in LABEL_COLUMNS),
        )


def _iter_stock_rows(session: Session, retailer: Retailer) -> Iterator[CsvRow]:
    yield STOCK_HEADER
    statement = (
        select(Variant.external_id, Store.code, Offer)
        .join_from(Offer, Variant)
        .join(Store, Offer.store_id == Store.id)
        .where(Store.retailer_id == retailer.id)
        .execution_options(yield_per=FETCH_BATCH_SIZE)
    )
    for external_id, store_code, offer in session.execute(statement):
        yield (
            external_id,
            store_code,
            offer.availability.value,
            offer.quantity,
            offer.confirmed_at,
            *_format_prices(offer),
            offer.previous_availability,
            offer.previous_quantity,
            offer.previous_confirmed_at,
            offer.is_product_mark,
        )


def _iter_pending_stock_rows(session: Session, retailer: Retailer) -> Iterator[CsvRow]:
    yield OFFER_COLUMNS
    statement = select(Variant.external_id, PendingOffer).join_from(PendingOffer, Variant)
    for external_id, offer in session.execute(statement.filter_by(retailer_id=retailer.id)):
        yield external_id, offer.store_code, offer.availability, offer.quantity, offer.confirmed_at


def _iter_image_rows(session: Session, retailer: Retailer, included_hashes: Container[str]) -> Iterator[CsvRow]:
    """Of a local file's path, only the name is exported. The directories are the operator's."""
    yield IMAGES_HEADER
    statement = (
        select(Product.external_id, Colourway.name, ColourwayImage)
        .join_from(ColourwayImage, Colourway)
        .join(Product)
        .where(Product.retailer_id == retailer.id)
        .execution_options(yield_per=FETCH_BATCH_SIZE)
    )
    for group_id, colour, image in session.execute(statement):
        url, name = (image.source, "") if is_url(image.source) else ("", PurePath(image.source).name)
        file_name = _get_member_name(image.image_hash) if image.image_hash in included_hashes else ""
        validation_cells = image.etag, image.last_modified, image.checked_at
        yield group_id, _escape_text(colour), image.is_main, file_name, url, name, *validation_cells


def _iter_event_count_rows(session: Session, retailer: Retailer) -> Iterator[CsvRow]:
    yield COUNTS_HEADER
    statement = select(Store.code, StoreEventCount.day, StoreEventCount.event, StoreEventCount.event_count)
    yield from session.execute(statement.join(Store).filter_by(retailer_id=retailer.id))


def _format_prices(row: PriceMixin) -> CsvRow:
    """Return the cells of `PRICE_COLUMNS`."""
    sale_bounds = [bound.replace(tzinfo=UTC).isoformat() if bound else "" for bound in (row.sale_starts, row.sale_ends)]
    sale_period = "/".join(sale_bounds) if any(sale_bounds) else ""
    return _format_amount(row.price), _format_amount(row.sale_price), sale_period, row.currency


def _format_amount(amount: Decimal | None) -> str | None:
    """Format with two or four decimals. With three, an import could take the point for a thousands separator."""
    return None if amount is None else f"{amount:.4f}".removesuffix("00")


def _get_image_link(image: ColourwayImage) -> str:
    """Return the image's source URL or, if it has none, its path in the archive."""
    return image.source if is_url(image.source) else _get_member_name(image.image_hash)


def _get_member_name(image_hash: str) -> str:
    return f"pictures/{image_hash}.jpg"


def _escape_text(text: str | None) -> str | None:
    return text and escape_entities(text)
