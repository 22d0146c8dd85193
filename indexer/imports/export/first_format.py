"""Infers what an export of format 1 doesn't state: image links, manual products, and which stock lists were full."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from indexer.feeds.fields.images import parse_image_sources
from indexer.feeds.types import ParseOptions
from indexer.feeds.urls import is_url
from indexer.imports.export.detection import STOCK_FILE
from indexer.imports.export.reading import Export, ExportArchive
from indexer.imports.export.records import ImageRecord, OfferRecord, VariantRecord
from indexer.imports.full_stock_list import NEVER_CONFIRMED_AT
from search.catalogue.tables import Availability

MANUAL_PRODUCT_ID_REGEX = re.compile(r"[0-9a-f]{8}")


def upgrade_export(export: Export, archive: ExportArchive) -> None:
    """Complete `export` so that shoppers see what they saw, as migration 0006 does for a database of that version."""
    for variant in export.variants:
        variant.is_manual = _is_manual(variant)
    colourway_variants = {(variant.group_id, variant.colour): variant for variant in export.variants}
    export.images = [image for variant in colourway_variants.values() for image in _iter_images(variant)]

    stock = _StockSurvey(export, archive.iter_records(STOCK_FILE, OfferRecord))
    if stock.is_from_stock_file:
        for store in export.stores:
            store.last_full_list = 1
        for variant in export.variants:
            variant.first_full_list = 1
            variant.sold_out = variant.sold_out and variant.external_id not in stock.available_ids
    else:
        for variant in export.variants:
            if 0 < stock.offer_counts[variant.external_id] < len(export.stores):
                variant.first_full_list = 0
        sold_out_ids = {variant.external_id for variant in export.variants if variant.sold_out}
        export.offers = (_expire_overridden_offer(offer, sold_out_ids) for offer in export.offers)


class _StockSurvey:
    """Decides whether the retailer had sent a stock file, after which a variant without an offer was hidden."""

    def __init__(self, export: Export, offers: Iterable[OfferRecord]) -> None:
        self.offer_counts: Counter[str] = Counter()
        self.available_ids: set[str] = set()
        group_ids = {variant.external_id: variant.group_id for variant in export.variants if not variant.is_manual}
        open_store_codes = {store.code for store in export.stores if not store.withdrawn}
        open_offer_counts: Counter[str] = Counter()
        group_ids_by_time: dict[datetime, set[str]] = defaultdict(set)
        has_file_values = has_placeholders = False
        for offer in offers:
            self.offer_counts[offer.external_id] += 1
            if offer.availability != Availability.OUT_OF_STOCK:
                self.available_ids.add(offer.external_id)
            has_file_values |= offer.quantity is not None or offer.price is not None
            has_placeholders |= offer.availability == Availability.UNKNOWN
            if offer.external_id in group_ids and offer.store_code in open_store_codes:
                open_offer_counts[offer.external_id] += 1
                group_ids_by_time[offer.confirmed_at].add(group_ids[offer.external_id])

        # A tap wrote a row without a quantity for every open store, and for one product at a time.
        skips_stores = any(count < len(open_store_codes) for count in open_offer_counts.values())
        is_bulk_write = 2 * len(open_offer_counts) > len(group_ids) and any(
            len(written_ids) > 1 for written_ids in group_ids_by_time.values()
        )
        self.is_from_stock_file = has_file_values or (not has_placeholders and (skips_stores or is_bulk_write))


def _is_manual(variant: VariantRecord) -> bool:
    generated_id = f"{variant.group_id}-{variant.size}" if variant.size else variant.group_id
    is_generated = bool(MANUAL_PRODUCT_ID_REGEX.fullmatch(variant.group_id)) and variant.external_id == generated_id
    return is_generated and not is_url(variant.image_link) and not variant.sku


def _iter_images(variant: VariantRecord) -> Iterator[ImageRecord]:
    links = (variant.image_link, *parse_image_sources(variant.additional_image_link, ParseOptions()))
    for index, link in enumerate(filter(None, links)):
        name = f"{variant.group_id}_{index + 1}.jpg" if index else f"{variant.group_id}.jpg"
        location = {"url": link} if is_url(link) else {"file": link, "name": name}
        yield ImageRecord.model_construct(
            None, group_id=variant.group_id, colour=variant.colour, is_main=not index, **location
        )


def _expire_overridden_offer(offer: OfferRecord, sold_out_ids: set[str]) -> OfferRecord:
    """The sold-out flag overrode every offer, and unknown offers were placeholders."""
    is_overridden = offer.availability == Availability.UNKNOWN or offer.external_id in sold_out_ids
    if is_overridden and offer.availability != Availability.OUT_OF_STOCK:
        offer.availability, offer.confirmed_at = Availability.UNKNOWN, NEVER_CONFIRMED_AT
    return offer
