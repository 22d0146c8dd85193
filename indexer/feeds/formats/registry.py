"""The registry of importable feed formats."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from indexer.feeds.columns import ColumnSchema, UnmappedColumns
from indexer.feeds.formats import (
    lightspeed,
    merchant,
    merchant_products,
    shopify_inventory,
    shopify_products,
    square,
    stores,
    woocommerce,
    woocommerce_columns,
)
from indexer.feeds.table import Table
from indexer.feeds.types import Feed, FeedKind, ParseOptions


@dataclass(frozen=True)
class FeedFormat:
    name: str
    """Stored in saved column mappings, and returned by the API."""
    kind: FeedKind
    schema: ColumnSchema
    parse: Callable[[Table, ParseOptions], Feed[Any]]
    is_plausible: Callable[[Table], bool] = lambda _: True
    """Whether a table that has the required headers also has this format's values."""
    find_unmapped_columns: Callable[[Table], UnmappedColumns] = lambda _: UnmappedColumns()


WOOCOMMERCE = FeedFormat(
    "woocommerce",
    "products",
    woocommerce_columns.SCHEMA,
    woocommerce.parse_products,
    woocommerce_columns.is_export,
    woocommerce_columns.find_unmapped_columns,
)
SINGLE_STORE_STOCK = FeedFormat("one-store-stock", "stock", merchant.SINGLE_STORE_STOCK_SCHEMA, merchant.parse_stock)

FORMATS = {
    feed_format.name: feed_format
    for feed_format in (
        FeedFormat("stores", "stores", stores.SCHEMA, stores.parse_stores),
        FeedFormat(
            "products",
            "products",
            merchant_products.SCHEMA,
            merchant_products.parse_products,
            find_unmapped_columns=merchant_products.find_unmapped_columns,
        ),
        FeedFormat("shopify-products", "products", shopify_products.SCHEMA, shopify_products.parse_products),
        WOOCOMMERCE,
        FeedFormat("square", "products", square.SCHEMA, square.parse_products),
        FeedFormat("lightspeed-x", "products", lightspeed.X_SERIES_SCHEMA, lightspeed.parse_x_series_products),
        FeedFormat("lightspeed-r", "products", lightspeed.R_SERIES_SCHEMA, lightspeed.parse_r_series_products),
        FeedFormat("stock", "stock", merchant.STOCK_SCHEMA, merchant.parse_stock),
        FeedFormat("shopify-inventory", "stock", shopify_inventory.LONG_SCHEMA, shopify_inventory.parse_stock),
        FeedFormat("shopify-inventory-wide", "stock", shopify_inventory.WIDE_SCHEMA, shopify_inventory.parse_stock),
        FeedFormat("square-stock", "stock", square.SCHEMA, square.parse_stock),
        FeedFormat("lightspeed-x-stock", "stock", lightspeed.X_SERIES_SCHEMA, lightspeed.parse_x_series_stock),
        SINGLE_STORE_STOCK,
    )
}
"""By name, in detection order. The default format of each kind has the kind's name."""


def list_formats(kind: str, options: ParseOptions) -> list[FeedFormat]:
    """Return the formats of `kind` that apply. A stock file may omit the store only if the retailer has just one."""
    has_single_store = len(options.store_names) == 1
    return [
        feed_format
        for feed_format in FORMATS.values()
        if feed_format.kind == kind and (has_single_store or feed_format is not SINGLE_STORE_STOCK)
    ]
