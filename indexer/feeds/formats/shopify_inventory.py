"""Shopify's inventory CSV, in long form (a row per variant and location) or wide form (a column per location)."""

from indexer.feeds.columns import ColumnSchema
from indexer.feeds.errors import FeedError
from indexer.feeds.fields.locations import match_locations
from indexer.feeds.fields.prices import PriceParser
from indexer.feeds.formats.merchant import create_offer_parser
from indexer.feeds.formats.shopify_products import VARIANT_COLUMNS, build_variant_id, parse_sku
from indexer.feeds.table import KeyedCells, Table
from indexer.feeds.types import Cells, Feed, ParseOptions, StockRow

LONG_SCHEMA = ColumnSchema(
    aliases={**VARIANT_COLUMNS, "location": (), "available": ("available_not_editable", "on_hand_current", "on_hand")},
    required=[["handle"], ["location"], ["available"]],
)
WIDE_SCHEMA = ColumnSchema(
    aliases={**VARIANT_COLUMNS, "hs_code": (), "coo": (), "image_src": ("product_image_url",)},
    required=[["handle"], ["option1_value"], ["sku"]],
)


def parse_stock(table: Table, options: ParseOptions) -> Feed[StockRow]:
    if "image_src" in table.column_indices:
        raise FeedError(f"{table.name} is Shopify's product file. Import it as products, and its inventory as stock.")
    is_long_form = "location" in table.column_indices
    location_columns = {} if is_long_form else _add_location_columns(table)
    locations = sorted(table.collect_values("location") - {""}) if is_long_form else list(location_columns)
    store_codes = match_locations(locations, options)
    parse_offer = create_offer_parser(PriceParser((), None))

    def split_row(cells: Cells) -> list[KeyedCells]:
        if is_long_form:
            quantities = {cells["location"]: cells["available"]}
        else:
            quantities = {location: cells[column] for location, column in location_columns.items()}
        external_id = build_variant_id(cells)
        sku = parse_sku(cells)
        return [
            ((external_id, store_code), {"id": external_id, "sku": sku, "store_code": store_code, "quantity": quantity})
            for location, quantity in quantities.items()
            if (store_code := store_codes.get(location))
        ]

    def parse_record(cells: Cells) -> StockRow:
        quantity = "0" if cells["quantity"].casefold() == "not stocked" else cells["quantity"]
        fields = parse_offer({"quantity": quantity} if quantity else {"availability": "unknown"})
        return StockRow(cells["id"], cells["store_code"], fields, cells["sku"])

    feed = table.parse_records(split_row, parse_record, key_name="variant and store")
    feed.skipped_locations = [location for location in locations if location not in store_codes]
    return feed


def _add_location_columns(table: Table) -> dict[str, str]:
    """Add a column to a wide table for each header outside the schema. Return the column names by location."""
    schema_indices = set(table.column_indices.values())
    location_columns = {}
    for index, location in enumerate(table.header):
        if location and index not in schema_indices:
            column = f"location:{location}"  # The prefix avoids a collision with the schema's columns.
            table.column_indices[column] = index
            location_columns[location] = column
    return location_columns
