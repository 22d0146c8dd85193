"""Google Merchant Center's product feed, which is also Nearwear's native products format."""

import re
from dataclasses import replace
from datetime import time

from indexer.feeds.columns import ColumnSchema, UnmappedColumns, normalize_header
from indexer.feeds.errors import ExcludedRowError, RowError
from indexer.feeds.fields.availability import parse_availability, parse_quantity
from indexer.feeds.fields.category import build_category_path
from indexer.feeds.fields.dates import parse_timestamp
from indexer.feeds.fields.images import IMAGE_SUFFIX_REGEX, parse_image_sources
from indexer.feeds.fields.labels import LABEL_COLUMNS, LabelParser
from indexer.feeds.fields.prices import PRICE_COLUMNS, PriceParser
from indexer.feeds.fields.stock import build_stock
from indexer.feeds.fields.text import BOOLEAN_BY_SPELLING, normalize_text, parse_text
from indexer.feeds.formats.merchant import create_price_parser
from indexer.feeds.table import KeyedCells, Table
from indexer.feeds.types import Cells, Feed, ParseOptions, ProductRow, RowIssue
from indexer.feeds.urls import is_url, parse_web_link
from search.catalogue.tables import Availability, get_utc_now

QUANTITY_HEADERS = (
    *("qty", "stock_quantity", "quantity_in_stock", "stock", "inventory", "on_hand", "qty_on_hand"),
    *("bestand", "lagerbestand", "quantité", "cantidad", "existencias", "saldo", "varastosaldo"),
)
CATEGORY_HEADERS = (
    *("category", "categories", "product_category", "kategorie", "warengruppe", "produkttyp", "catégorie"),
    *("categorie", "categoría", "categoria", "kategoria", "tuoteryhmä", "tuotetyyppi"),
)
SUBCATEGORY_HEADERS = ("unterkategorie", "sous-catégorie", "subcategoría", "alakategoria")
SCHEMA = ColumnSchema(
    aliases={
        "id": (),
        "title": (),
        "image_link": (),
        "item_group_id": (),
        "color": ("colour", "farbe", "couleur", "coloris", "väri"),
        "size": (),
        "price": (),
        "quantity": QUANTITY_HEADERS,
        "sku": (),
        **PRICE_COLUMNS,
        "store_code": (),
        "size_system": (),
        "additional_image_link": (),
        "link": (),
        "availability": (),
        "product_type": CATEGORY_HEADERS,
        "subcategory": SUBCATEGORY_HEADERS,
        "google_product_category": (),
        **LABEL_COLUMNS,
        "expiration_date": (),
        "pause": (),
        "excluded_destination": (),
    },
    required=[["id"], ["title"]],
    repeatable=("additional_image_link", "product_type", "subcategory", "excluded_destination", *LABEL_COLUMNS),
)
PAUSE_VALUES = ("ads", "all")
LOCAL_DESTINATIONS = ("localinventoryads", "freelocallistings", "localsurfacesacrossgoogle")
"""Google's names for where a store's products are shown, without spaces and underscores."""


def parse_products(table: Table, options: ParseOptions) -> Feed[ProductRow]:
    price_parser = create_price_parser(table, options, "price", "sale_price")
    label_parser = LabelParser(table.collect_values)
    has_stores = {"store_code", "quantity"} <= table.column_indices.keys()
    quantity_notes: dict[str, RowIssue] = {}

    def parse_record(cells: Cells) -> ProductRow:
        try:
            parse_quantity(cells.get("quantity", ""))
        except RowError as error:  # The column is optional, so the product is imported without its stock.
            quantity_notes.setdefault(str(error), RowIssue(cells["id"], f"{error} Rows with it state no stock."))
            cells["quantity"] = ""
        return _parse_product(cells, price_parser, label_parser, options)

    if has_stores:
        feed = table.parse_records(_split_store_row, parse_record, key_name="id and store_code")
        _merge_store_rows(feed)
    else:
        feed = table.parse_rows(["id"], parse_record)
    feed.add_findings([*price_parser.notes, *quantity_notes.values()], price_parser.questions)
    return feed


def find_unmapped_columns(table: Table) -> UnmappedColumns:
    """Expect `image_link` if an unknown column has URLs or image names. Otherwise uploads supply the images."""
    if "image_link" in table.column_indices:
        return UnmappedColumns()
    values = set[str]().union(*table.sample_unmatched_columns().values())
    has_images = any(is_url(value) or IMAGE_SUFFIX_REGEX.search(value) for value in values)
    return UnmappedColumns(expected=["image_link"] if has_images else [])


def _parse_product(
    cells: Cells, price_parser: PriceParser, label_parser: LabelParser, options: ParseOptions
) -> ProductRow:
    if reason := _find_exclusion_reason(cells, options):
        raise ExcludedRowError(cells["id"], reason)
    if not cells["title"]:
        raise RowError("It has no title.")
    fields: dict[str, object] = {**price_parser.parse_prices(cells)}
    fields |= {column: parse_text(cells[column]) or None for column in ("size", "size_system") if column in cells}
    if "sku" in cells:
        fields["sku"] = normalize_text(cells["sku"]) or None
    if "link" in cells:
        fields["link"] = parse_web_link(cells["link"])
    if "product_type" in cells:
        cells["product_type"] = cells["product_type"].partition("\n")[0]  # As at Google, the first of several counts.

    # `availability` says whether a product can be shipped, so on its own it is no store's stock.
    is_unavailable = parse_availability(cells.get("availability", "")) == Availability.OUT_OF_STOCK
    quantity = parse_quantity(cells.get("quantity", ""))
    stock = build_stock(quantity, is_unavailable=is_unavailable)
    store_code = cells.get("store_code") if stock else None
    if "availability" in cells or "quantity" in cells:
        fields["sold_out"] = not store_code and (is_unavailable or quantity == 0)

    main_source, *other_sources = parse_image_sources(cells.get("image_link", ""), options) or [""]
    additional_sources = tuple(other_sources) or None
    if "additional_image_link" in cells:
        additional_sources = (*other_sources, *parse_image_sources(cells["additional_image_link"], options))
    return ProductRow(
        cells["id"],
        main_source,
        additional_sources,
        title=parse_text(cells["title"]),
        group_id=(cells["item_group_id"] or cells["id"]) if "item_group_id" in cells else None,
        colour=parse_text(cells["color"]) if "color" in cells else None,
        category=build_category_path(cells, "google_product_category", "product_type", "subcategory"),
        labels=label_parser.parse_labels(cells),
        fields=fields,
        stock=None if store_code else stock,
        stock_by_store={store_code: stock} if store_code and stock else {},
    )


def _find_exclusion_reason(cells: Cells, options: ParseOptions) -> str | None:
    pause = cells.get("pause", "").casefold()
    if pause in PAUSE_VALUES or BOOLEAN_BY_SPELLING.get(pause):
        return "paused"
    if destinations := cells.get("excluded_destination"):
        names = destinations.replace("\n", ",").split(",")
        if any(normalize_header(name) in LOCAL_DESTINATIONS for name in names):
            return "excluded from local listings"
    expiration_date = cells.get("expiration_date", "")
    if re.search("[1-9]", expiration_date):  # Shops write "never" or 0000-00-00 for none.
        expires_at = parse_timestamp(expiration_date, time.max, options.time_zone)
        if expires_at and expires_at < get_utc_now():
            return "past its expiration date"
    return None


def _split_store_row(cells: Cells) -> list[KeyedCells]:
    if not cells["id"]:
        raise RowError("It has no id.")
    return [((cells["id"], cells["store_code"]), cells)]


def _merge_store_rows(feed: Feed[ProductRow]) -> None:
    """Merge the rows that give one variant's stock at several stores. The rest of their cells must agree."""

    def remove_stock(row: ProductRow) -> ProductRow:
        return replace(row, fields={**row.fields, "sold_out": False}, stock=None, stock_by_store={})

    records_by_id: dict[str, tuple[str, ProductRow]] = {}
    for location, row in feed.records:
        first_location, first_row = records_by_id.setdefault(row.external_id, (location, row))
        if first_row is row:
            continue
        if row.stock or first_row.stock or remove_stock(row) != remove_stock(first_row):
            reason = f"It has the same id as {first_location}, which was kept, and differs in more than its store."
            feed.rejected.append(RowIssue(location, reason))
        else:
            merged_row = replace(first_row, stock_by_store={**first_row.stock_by_store, **row.stock_by_store})
            records_by_id[row.external_id] = first_location, merged_row
    feed.records = list(records_by_id.values())
    feed.keys = {key[:1] for key in feed.keys}
