"""The columns of WooCommerce's product CSV, and those that a translated export must not be imported without."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

from indexer.feeds.columns import ColumnSchema, UnmappedColumns, normalize_header
from indexer.feeds.fields.labels import LABEL_COLUMNS
from indexer.feeds.formats.woocommerce_headers import list_translations
from indexer.feeds.table import SAMPLED_ROW_COUNT, Table

MAX_ATTRIBUTES = 20
ATTRIBUTE_COLUMNS = {
    str(number): (f"attribute_{number}_name", f"attribute_{number}_values") for number in range(1, MAX_ATTRIBUTES + 1)
}
PRODUCT_TYPE_REGEX = re.compile(r"(simple|variable|variation|grouped|external)(, (downloadable|virtual))*")
"""The values of the `type` column, which stay in English when the headers are translated."""
PRODUCT_COLUMNS = (
    *("id", "type", "sku", "name", "images", "published", "parent", "in_stock", "regular_price", "sale_price"),
    *("stock", "categories", "visibility_in_catalog", "date_sale_price_starts", "date_sale_price_ends"),
)
SCHEMA = ColumnSchema(
    aliases={
        **{column: list_translations(column) for column in PRODUCT_COLUMNS},
        **LABEL_COLUMNS,
        **{
            column: [header.replace("#", number) for header in list_translations(column.replace(number, "#"))]
            for number, columns in ATTRIBUTE_COLUMNS.items()
            for column in columns
        },
    },
    required=[["id", "sku"], ["type"], ["name"], ["images"]],
    repeatable=LABEL_COLUMNS,
)
VARIATION_REGEX = re.compile(r"variation(, [a-z]+)*")
FLAG_VALUES = {"0", "1"}
PUBLISHED_REGEX = re.compile(r"'?(-1|[012])(\.0)?")
IN_STOCK_REGEX = re.compile(r"[01](\.0)?|backorder")
PRICE_REGEX = re.compile(r"\d[\d.,]*")
NUMBER_REGEX = re.compile(r"\d+")


def is_export(table: Table) -> bool:
    """Tell a translated export from a shop's own table with headers such as `Artikelnummer, Typ, Name, Bilder`."""
    types = [cells["type"].casefold() for cells in islice(table.iter_well_formed_rows(), SAMPLED_ROW_COUNT)]
    return _is_english(table) or not types or any(map(PRODUCT_TYPE_REGEX.fullmatch, types))


def find_unmapped_columns(table: Table) -> UnmappedColumns:
    """Return the missing columns that a translated export seems to have under a header that isn't known.

    Without them, drafts would be published, and products would lack their stock, prices or sizes.
    """
    values_by_header = {} if _is_english(table) else table.sample_unmatched_columns()
    if not values_by_header:
        return UnmappedColumns()
    # A number in a header marks an attribute or a download, whose flags would pass for any of these.
    value_sets = [values for header, values in values_by_header.items() if not NUMBER_REGEX.search(header)]

    def has_candidate(regex: re.Pattern[str]) -> bool:
        return any(values and all(map(regex.fullmatch, values)) for values in value_sets)

    has_variations = any(VARIATION_REGEX.fullmatch(value) for _, row in table.iter_raw_rows() for value in row)
    lacks_parent = has_variations and "parent" not in table.column_indices
    has_sku_references = any(not text.startswith("id:") for text in table.collect_values("parent") if text)
    has_prices = any(values - FLAG_VALUES and all(map(PRICE_REGEX.fullmatch, values)) for values in value_sets)
    is_known_language = "regular_price" in SCHEMA.find_columns(table.header)
    is_required = {"published": has_candidate(PUBLISHED_REGEX), "parent": has_variations}
    is_expected = {
        "sku": lacks_parent or has_sku_references,
        "in_stock": has_candidate(IN_STOCK_REGEX),
        "regular_price": has_prices,
        "sale_price": has_prices and not is_known_language,
        **dict.fromkeys(_iter_attribute_candidates(values_by_header), True),
    }
    return UnmappedColumns(
        required=[column for column, flag in is_required.items() if flag and column not in table.column_indices],
        expected=[column for column, flag in is_expected.items() if flag and column not in table.column_indices],
    )


def _is_english(table: Table) -> bool:
    return {"type", "name", "images"} <= set(map(normalize_header, table.header))


def _iter_attribute_candidates(values_by_header: Mapping[str, set[str]]) -> Iterator[str]:
    """Yield the columns of each attribute whose number is in two headers or more. A download's also have a URL."""
    for number, columns in ATTRIBUTE_COLUMNS.items():
        value_sets = [values for header, values in values_by_header.items() if NUMBER_REGEX.findall(header) == [number]]
        if len(value_sets) >= len(columns) and not any("://" in value for values in value_sets for value in values):
            yield from columns
