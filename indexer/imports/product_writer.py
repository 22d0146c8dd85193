"""Bulk writer of a retailer's products, colourways and variants."""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Sequence

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from indexer.feeds.fields.labels import join_label_values
from indexer.feeds.types import ProductRow
from indexer.imports.bulk import BulkWriter, StoredRow
from indexer.imports.sales import end_outdated_sale
from search.catalogue.tables import Colourway, Product, Variant
from search.vocabulary import ProductLabels, classify_product

RowsByColourway = dict[int, list[ProductRow]]
"""The rows of one product, by colourway id."""


class ProductWriter:
    """Merges feed rows into one retailer's stored products. Call `finish` after the last variant."""

    def __init__(self, session: Session, retailer_id: int) -> None:
        self._session = session
        self._connection = session.connection()
        self._retailer_id = retailer_id
        self._variant_writer = BulkWriter(session, Variant)
        self._reclassified_ids: set[str] = set()
        """The external id of the first variant of each product whose labels or classification change."""
        self._readings: dict[str, tuple[str | None, ...]] = {}
        statement = (
            select(Variant.__table__, Product.external_id.label("group_id"), Colourway.name.label("colour"))
            .join_from(Variant, Colourway)
            .join(Product)
            .where(Variant.retailer_id == retailer_id)
        )
        self._stored_variants = {variant.external_id: variant for variant in self._connection.execute(statement)}

    def get_withdrawable_group_ids(self) -> dict[str, str]:
        """Return the product's external id by that of each listed variant. No import withdraws a manual one."""
        return {
            external_id: variant.group_id
            for external_id, variant in self._stored_variants.items()
            if not (variant.withdrawn or variant.is_manual)
        }

    def withdraw_variants(self, external_ids: Iterable[str]) -> None:
        for external_id in external_ids:
            self._variant_writer.upsert_row(self._stored_variants[external_id], {"withdrawn": True})

    def find_incomplete_colourways(self, external_ids: Container[str]) -> set[int]:
        """Return the ids of the colourways that have a listed variant outside `external_ids`."""
        return {
            variant.colourway_id
            for external_id, variant in self._stored_variants.items()
            if external_id not in external_ids and not variant.withdrawn
        }

    def write_products_and_colourways(self, rows: Sequence[ProductRow]) -> list[RowsByColourway]:
        """Upsert the products and colourways of `rows`, and return the rows grouped by product and colourway."""
        product_ids = self._write_products(rows)
        product_colours = [(product_ids[self._get_group_id(row)], self.get_colour(row)) for row in rows]
        colourway_ids = self._write_colourways(product_colours)
        rows_by_product: dict[int, RowsByColourway] = {}
        for row, (product_id, colour) in zip(rows, product_colours, strict=True):
            colourway_id = colourway_ids[product_id, colour.casefold()]
            rows_by_product.setdefault(product_id, {}).setdefault(colourway_id, []).append(row)
        return list(rows_by_product.values())

    def write_variant(self, row: ProductRow, colourway_id: int) -> str:
        """Upsert the row's variant, and return "added", "updated" or "unchanged"."""
        stored_variant = self._stored_variants.get(row.external_id)
        fields = {**row.fields, "title": self._get_title(row), "colourway_id": colourway_id, "withdrawn": False}
        if stored_variant is None:
            self._variant_writer.upsert_row(None, fields | self._build_key_fields(row.external_id))
            return "added"
        is_changed = self._variant_writer.upsert_row(stored_variant, end_outdated_sale(fields, stored_variant))
        return "updated" if is_changed or row.external_id in self._reclassified_ids else "unchanged"

    def finish(self) -> None:
        """Flush the variants, and delete the colourways and products that renaming or regrouping left empty."""
        self._variant_writer.flush()
        is_retailer_product = Product.retailer_id == self._retailer_id
        is_retailer_colourway = Colourway.product_id.in_(select(Product.id).where(is_retailer_product))
        has_variants = exists().where(Variant.colourway_id == Colourway.id)
        self._connection.execute(delete(Colourway).where(is_retailer_colourway, ~has_variants))
        self._connection.execute(delete(Product).where(is_retailer_product, ~Product.colourways.any()))

    def get_colour(self, row: ProductRow) -> str:
        """Return the row's colour or, if the feed has no colour column, the stored one."""
        if row.colour is not None:
            return row.colour
        stored_variant = self._stored_variants.get(row.external_id)
        return stored_variant.colour if stored_variant else ""

    def get_product_reading(self, row: ProductRow) -> tuple[str | None, ...]:
        """Return the brand, the department and the category that were written for the row's product."""
        return self._readings[self._get_group_id(row)]

    def _get_group_id(self, row: ProductRow) -> str:
        if row.group_id:
            return row.group_id
        stored_variant = self._stored_variants.get(row.external_id)
        return stored_variant.group_id if stored_variant else row.external_id

    def _get_title(self, row: ProductRow) -> str:
        if row.title:
            return row.title
        stored_variant = self._stored_variants.get(row.external_id)
        return stored_variant.title if stored_variant else re.sub(r"[_\s]+", " ", row.external_id)

    def _write_products(self, rows: Sequence[ProductRow]) -> dict[str, int]:
        """Upsert each product from its rows. Return the ids of the retailer's products by external id."""
        statement = select(Product.__table__).filter_by(retailer_id=self._retailer_id)
        stored_products = {product.external_id: product for product in self._connection.execute(statement)}
        rows_by_group: dict[str, list[ProductRow]] = defaultdict(list)
        for row in rows:
            rows_by_group[self._get_group_id(row)].append(row)

        writer = BulkWriter(self._session, Product)
        for group_id, product_rows in rows_by_group.items():
            row = product_rows[0]
            stored_product = stored_products.get(group_id)
            stored_variant = self._stored_variants.get(row.external_id)
            is_manual = row.category is None and stored_variant is not None and stored_variant.is_manual
            labels = _merge_labels(product_rows, stored_product)
            classification = classify_product(self._get_title(row), labels, is_manual=is_manual)
            self._readings[group_id] = labels.brand, classification.department, classification.category
            fields = labels._asdict() | classification.to_columns()
            if stored_product is None:
                fields |= self._build_key_fields(group_id)
            if writer.upsert_row(stored_product, fields):
                self._reclassified_ids.add(row.external_id)
        writer.flush()
        id_statement = select(Product.external_id, Product.id).filter_by(retailer_id=self._retailer_id)
        return {product.external_id: product.id for product in self._connection.execute(id_statement)}

    def _write_colourways(self, product_colours: Collection[tuple[int, str]]) -> dict[tuple[int, str], int]:
        """Insert the missing (product id, colour) pairs, ignoring case. Return `_load_colourway_ids()`."""
        known_keys = set(self._load_colourway_ids())
        writer = BulkWriter(self._session, Colourway)
        for product_id, colour in product_colours:
            key = product_id, colour.casefold()
            if key not in known_keys:
                known_keys.add(key)
                writer.upsert_row(None, {"product_id": product_id, "name": colour})
        writer.flush()
        return self._load_colourway_ids()

    def _load_colourway_ids(self) -> dict[tuple[int, str], int]:
        """Return the ids of the retailer's colourways by product id and case-folded name."""
        statement = select(Colourway.product_id, Colourway.name, Colourway.id).join(Product)
        colourways = self._connection.execute(statement.filter_by(retailer_id=self._retailer_id))
        return {(product_id, name.casefold()): colourway_id for product_id, name, colourway_id in colourways}

    def _build_key_fields(self, external_id: str) -> dict[str, object]:
        return {"retailer_id": self._retailer_id, "external_id": external_id}


def _merge_labels(rows: Sequence[ProductRow], stored_product: StoredRow | None) -> ProductLabels:
    """Return a product's labels: from its `rows` if the file has the column, and otherwise as stored."""
    first_row = rows[0]
    labels = dict(first_row.labels)
    if any(row.labels != labels for row in rows):
        for name in labels:
            values = [value for row in rows if (value := row.labels.get(name))]
            # Variants for both genders make a product unisex, but it has only one brand.
            labels[name] = join_label_values(name, values[:1] if name == "brand" else values)
    if first_row.category is not None:
        labels["category"] = first_row.category
    return ProductLabels._make(
        (labels[name] or None) if name in labels else getattr(stored_product, name, None)
        for name in ProductLabels._fields
    )
