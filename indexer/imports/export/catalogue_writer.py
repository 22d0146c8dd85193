"""Merges an export's records into a retailer's rows, column for column."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, bindparam, delete, select
from sqlalchemy.orm import Session

from indexer.imports.bulk import BulkWriter, StoredRow
from indexer.imports.export.reading import Export, InvalidExportError
from indexer.imports.export.records import ImageRecord, VariantRecord
from indexer.imports.images import FetchedImages
from search.catalogue.portal_tables import StoreEventCount
from search.catalogue.tables import Base, Colourway, ColourwayImage, Offer, PendingOffer, Product, Store, Variant
from search.vocabulary import ProductLabels, classify_product

Fields = dict[str, Any]
RowKey = tuple[Any, ...]
Name = TypeVar("Name")

NON_VARIANT_FIELDS = ("group_id", "colour", "region", "image_link", "additional_image_link", *ProductLabels._fields)


class _TableMerger:
    """Upserts rows by `key_columns`, among the rows of `table` that satisfy `condition`."""

    def __init__(self, session: Session, table: type[Base], condition: ColumnElement[bool], *key_columns: str) -> None:
        self._session = session
        self._table = table
        self._condition = condition
        self._key_columns = key_columns
        self._unmatched_rows = self._load_rows()

    def merge_rows(self, rows: Iterable[Fields]) -> Counter[str]:
        """Write `rows`, and return the count of each outcome. Of rows with the same key, the first is written."""
        writer = BulkWriter(self._session, self._table)
        counts: Counter[str] = Counter()
        written_keys = set()
        for fields in rows:
            key = tuple([fields[column] for column in self._key_columns])
            if key not in written_keys:
                written_keys.add(key)
                stored_row = self._unmatched_rows.pop(key, None)
                is_changed = writer.upsert_row(stored_row, fields)
                counts["added" if stored_row is None else "updated" if is_changed else "unchanged"] += 1
        writer.flush()
        return counts

    def delete_unmatched_rows(self, is_replaced: Callable[[StoredRow], bool]) -> int:
        """Delete the stored rows that `merge_rows` didn't name and that satisfy `is_replaced`. Return their number."""
        parameters = [
            {f"key_{column}": value for column, value in zip(self._key_columns, key, strict=True)}
            for key, row in self._unmatched_rows.items()
            if is_replaced(row)
        ]
        if parameters:
            key_fields: Fields = {column: bindparam(f"key_{column}") for column in self._key_columns}
            self._session.connection().execute(delete(self._table).filter_by(**key_fields), parameters)
        return len(parameters)

    def load_ids(self) -> dict[RowKey, int]:
        return {key: row.id for key, row in self._load_rows().items()}

    def _load_rows(self) -> dict[RowKey, StoredRow]:
        rows = self._session.connection().execute(select(self._table.__table__).where(self._condition))
        return {tuple([getattr(row, column) for column in self._key_columns]): row for row in rows}


class CatalogueWriter:
    """Writes one export. Call its methods in their order here, because each needs the ids from those before it."""

    def __init__(self, session: Session, retailer_id: int, export: Export, archive_name: str) -> None:
        self._session = session
        self._retailer_id = retailer_id
        self._export = export
        self._archive_name = archive_name
        self._store_ids: dict[str, int] = {}
        self._variant_ids: dict[str, int] = {}
        self._colourway_ids: dict[tuple[str, str], int] = {}
        # The export's full lists are renumbered to follow those of the stores that it lacks, which named none of its
        # variants.
        store_codes = {store.code for store in export.stores}
        stored_lists = session.execute(select(Store.code, Store.last_full_list).filter_by(retailer_id=retailer_id))
        self._list_offset = max((number for code, number in stored_lists if code not in store_codes), default=0)

    def write_stores(self) -> Counter[str]:
        merger = _TableMerger(self._session, Store, Store.retailer_id == self._retailer_id, "code")
        counts = merger.merge_rows(
            self._add_retailer_id(store.get_fields(), last_full_list=self._renumber_list(store.last_full_list))
            for store in self._export.stores
        )
        ids = merger.load_ids()
        self._store_ids = {store.code: ids[store.code,] for store in self._export.stores}
        return counts

    def write_products(self) -> Counter[str]:
        """Write the products, colourways and variants, and return the outcomes of the variants."""
        variants = self._export.variants
        self._write_colourways(variants)
        merger = _TableMerger(self._session, Variant, Variant.retailer_id == self._retailer_id, "external_id")
        counts = merger.merge_rows(
            self._add_retailer_id(
                variant.get_fields(*NON_VARIANT_FIELDS),
                colourway_id=self._colourway_ids[variant.group_id, variant.colour],
                first_full_list=self._renumber_list(variant.first_full_list),
            )
            for variant in variants
        )
        ids = merger.load_ids()
        self._variant_ids = {variant.external_id: ids[variant.external_id,] for variant in variants}
        return counts

    def write_images(self, images: Sequence[tuple[str, ImageRecord]], fetched: FetchedImages) -> int:
        """Link each image that its source gave, and return the number of new links.

        A colourway's other links are deleted only if none of its images is missing.
        """
        rows = []
        incomplete_ids = set()
        for source, image in images:
            colourway_id = self._get_id(self._colourway_ids, (image.group_id, image.colour))
            if source not in fetched.hashes:
                incomplete_ids.add(colourway_id)
                continue
            fields = image.get_fields("group_id", "colour", "file", "url", "name")
            if source in fetched.url_states:
                fields |= fetched.url_states[source]._asdict()
            # Without its directories, a name can't pass for a path on this server.
            fields["source"] = image.url or PurePosixPath(image.name).name
            rows.append({**fields, "colourway_id": colourway_id, "image_hash": fetched.hashes[source]})
        colourway_ids = select(Colourway.id).join(Product).filter_by(retailer_id=self._retailer_id)
        is_own = ColourwayImage.colourway_id.in_(colourway_ids)
        merger = _TableMerger(self._session, ColourwayImage, is_own, "colourway_id", "image_hash")
        counts = merger.merge_rows(rows)
        complete_ids = {fields["colourway_id"] for fields in rows} - incomplete_ids
        merger.delete_unmatched_rows(lambda link: link.colourway_id in complete_ids)
        return counts["added"]

    def write_stock(self) -> Counter[str]:
        """Make the offers of the export's variants at its stores exactly its own, and return their outcomes."""
        own_variant_ids = select(Variant.id).filter_by(retailer_id=self._retailer_id)
        is_own = PendingOffer.variant_id.in_(own_variant_ids)
        _TableMerger(self._session, PendingOffer, is_own, "variant_id", "store_code").merge_rows(
            {**offer.get_fields("external_id"), "variant_id": self._get_id(self._variant_ids, offer.external_id)}
            for offer in self._export.pending_offers
        )
        merger = _TableMerger(self._session, Offer, Offer.variant_id.in_(own_variant_ids), "variant_id", "store_id")
        counts = merger.merge_rows(
            {
                **offer.get_fields("external_id", "store_code"),
                "variant_id": self._get_id(self._variant_ids, offer.external_id),
                "store_id": self._get_id(self._store_ids, offer.store_code),
            }
            for offer in self._export.offers
        )
        variant_ids, store_ids = set(self._variant_ids.values()), set(self._store_ids.values())
        deleted_count = merger.delete_unmatched_rows(
            lambda offer: offer.variant_id in variant_ids and offer.store_id in store_ids
        )
        return counts + Counter(withdrawn=deleted_count)

    def write_event_counts(self) -> None:
        """Add the counts of the stores that have none, so that an older export never lowers a count."""
        own_store_ids = select(Store.id).filter_by(retailer_id=self._retailer_id)
        is_own = StoreEventCount.store_id.in_(own_store_ids)
        counted_ids = set(self._session.scalars(select(StoreEventCount.store_id).where(is_own).distinct()))
        rows = (
            {**count.get_fields("store_code"), "store_id": self._get_id(self._store_ids, count.store_code)}
            for count in self._export.event_counts
        )
        merger = _TableMerger(self._session, StoreEventCount, is_own, "store_id", "day", "event")
        merger.merge_rows(fields for fields in rows if fields["store_id"] not in counted_ids)

    def _write_colourways(self, variants: Sequence[VariantRecord]) -> None:
        is_own = Product.retailer_id == self._retailer_id
        product_merger = _TableMerger(self._session, Product, is_own, "external_id")
        first_variants: dict[str, VariantRecord] = {}
        for variant in variants:
            first_variants.setdefault(variant.group_id, variant)
        product_merger.merge_rows(
            self._add_retailer_id(_build_product_fields(variant)) for variant in first_variants.values()
        )
        product_ids = product_merger.load_ids()
        is_own_colourway = Colourway.product_id.in_(select(Product.id).where(is_own))
        merger = _TableMerger(self._session, Colourway, is_own_colourway, "product_id", "name")
        merger.merge_rows(
            {"product_id": product_ids[variant.group_id,], "name": variant.colour} for variant in variants
        )
        ids = merger.load_ids()
        self._colourway_ids = {
            (variant.group_id, variant.colour): ids[product_ids[variant.group_id,], variant.colour]
            for variant in variants
        }

    def _add_retailer_id(self, fields: Fields, **other_fields: object) -> Fields:
        return {**fields, **other_fields, "retailer_id": self._retailer_id}

    def _renumber_list(self, list_number: int | None) -> int | None:
        return list_number and list_number + self._list_offset

    def _get_id(self, ids: Mapping[Name, int], name: Name) -> int:
        if name not in ids:
            raise InvalidExportError(self._archive_name, f"It refers to {name!r}, which its stores and products lack")
        return ids[name]


def _build_product_fields(variant: VariantRecord) -> Fields:
    """Classify the product anew, since the export may be from a version that read fewer languages."""
    labels = ProductLabels.from_attributes(variant)
    fields = labels._asdict() | classify_product(variant.title, labels, is_manual=variant.is_manual).to_columns()
    return fields | {"external_id": variant.group_id, "region": fields["region"] or variant.region}
