"""Square's item library export: a row for each variation, with a quantity and a price for each location."""

import re
from collections import defaultdict
from collections.abc import Mapping

from indexer.feeds.columns import ColumnSchema
from indexer.feeds.errors import RowError
from indexer.feeds.fields.category import merge_category_paths
from indexer.feeds.fields.labels import LABEL_COLUMNS, LabelParser
from indexer.feeds.fields.text import decode_entities, normalize_text, parse_text
from indexer.feeds.fields.variant_options import OptionParser
from indexer.feeds.formats.merchant import create_price_parser
from indexer.feeds.formats.point_of_sale import PointOfSaleExport
from indexer.feeds.formats.woocommerce_attributes import split_list
from indexer.feeds.table import Table
from indexer.feeds.types import Cells, Feed, ParseOptions, ProductRow, StockRow

MAX_OPTIONS = 6
OPTION_COLUMNS = [(f"option_name_{number}", f"option_value_{number}") for number in range(1, MAX_OPTIONS + 1)]
SCHEMA = ColumnSchema(
    aliases={
        **dict.fromkeys(("token", "item_name", "variation_name", "sku", "price"), ()),
        "categories": ("category", "reporting_category"),
        **dict.fromkeys(("archived", "sellable", "item_type"), ()),
        **LABEL_COLUMNS,
        **{column: () for columns in OPTION_COLUMNS for column in columns},
    },
    required=[["token"], ["item_name"], ["variation_name"]],
    repeatable=LABEL_COLUMNS,
)
QUANTITY_PREFIX = "Current Quantity "
ENABLED_PREFIX = "Enabled "
PRICE_PREFIX = "Price "
DEFAULT_VARIATION_NAME = "Regular"
INTANGIBLE_ITEM_TYPES = ("digital", "service", "event", "donation")
VARIATION_NAME_SEPARATOR_REGEX = re.compile(r", | / ")

Options = list[tuple[str, str]]


def parse_products(table: Table, options: ParseOptions) -> Feed[ProductRow]:
    export = _open_export(table, options)
    label_parser = LabelParser(table.collect_values)
    options_by_item: dict[str, Options] = defaultdict(list)
    first_ids: dict[tuple[object, ...], str] = {}
    for cells in table.iter_well_formed_rows():
        options_by_item[_get_item_name(cells)] += _list_options(cells)
        first_ids.setdefault(_build_variation_key(cells), _get_external_id(cells))
    # Variation names have no option name, so what they mean can differ from item to item.
    option_parsers = {
        item: _create_option_parser(pairs, options.option_roles) for item, pairs in options_by_item.items()
    }

    def parse_product(cells: Cells) -> ProductRow:
        external_id = _get_external_id(cells)
        if not cells["item_name"]:
            raise RowError("It has no item name.")
        colour, size = option_parsers[_get_item_name(cells)].parse_options(_list_options(cells))
        fields: dict[str, object] = {"size": size}
        if "sku" in cells:
            fields["sku"] = normalize_text(cells["sku"]) or None
        if "price" in cells:
            fields |= export.price_parser.parse_prices({"price": _get_price(cells, "price")})
        # The export has no item id. A variation that occurs twice under one name belongs to another item.
        is_other_item = first_ids[_build_variation_key(cells)] != external_id
        return ProductRow(
            external_id,
            image_source="",
            title=parse_text(cells["item_name"]),
            group_id=external_id if is_other_item else _get_item_name(cells),
            colour=colour,
            category=merge_category_paths(tuple(split_list(cells.get("categories", "")))),
            labels=label_parser.parse_labels(cells),
            fields=fields,
        )

    feed = export.parse_products(parse_product)
    questions = {question.subject: question for parser in option_parsers.values() for question in parser.questions}
    feed.questions += questions.values()
    return feed


def parse_stock(table: Table, options: ParseOptions) -> Feed[StockRow]:
    return _open_export(table, options).parse_stock()


def _open_export(table: Table, options: ParseOptions) -> PointOfSaleExport:
    locations = table.add_prefixed_columns(QUANTITY_PREFIX)
    table.add_prefixed_columns(ENABLED_PREFIX)
    price_columns = [PRICE_PREFIX + location for location in table.add_prefixed_columns(PRICE_PREFIX)]
    price_parser = create_price_parser(table, options, "price", *price_columns)
    return PointOfSaleExport(
        table, options, price_parser, locations, _get_external_id, _find_exclusion_reason, _get_offer_cells
    )


def _get_external_id(cells: Cells) -> str:
    return cells["token"] or cells.get("sku", "")


def _get_item_name(cells: Cells) -> str:
    return normalize_text(cells["item_name"])


def _get_offer_cells(cells: Cells, location: str) -> Cells:
    is_enabled = cells.get(ENABLED_PREFIX + location, "").upper() != "N"
    offer_cells = {"quantity": cells[QUANTITY_PREFIX + location] if is_enabled else "0"}
    if PRICE_PREFIX + location in cells:
        offer_cells["price"] = _get_price(cells, PRICE_PREFIX + location)
    return offer_cells


def _get_price(cells: Cells, column: str) -> str:
    """Return a price cell, or "" for one that is entered at the till."""
    return "" if cells[column].casefold() == "variable" else cells[column]


def _list_options(cells: Cells) -> Options:
    """Return a row's (name, value) pairs. An item without options has them in its variation name: `Red, M`."""
    pairs = [(cells.get(name, ""), cells[value]) for name, value in OPTION_COLUMNS if cells.get(value)]
    if not pairs and cells["variation_name"] != DEFAULT_VARIATION_NAME:
        values = VARIATION_NAME_SEPARATOR_REGEX.split(cells["variation_name"], MAX_OPTIONS - 1)
        pairs = [(f"Variation {number}", value) for number, value in enumerate(values, start=1)]
    return [(decode_entities(name), decode_entities(value)) for name, value in pairs]


def _build_variation_key(cells: Cells) -> tuple[object, ...]:
    return _get_item_name(cells), *_list_options(cells)


def _create_option_parser(item_options: Options, option_roles: Mapping[str, str]) -> OptionParser:
    """Create one item's parser. An answer about a variation name applies only where its values leave the role open."""
    probe = OptionParser(item_options, {})
    for pair in item_options:
        probe.parse_options([pair])
    open_names = {question.subject for question in probe.questions}
    roles = {
        name: role for name, role in option_roles.items() if name in open_names or not name.startswith("Variation ")
    }
    return OptionParser(item_options, roles)


def _find_exclusion_reason(cells: Cells) -> str | None:
    if cells.get("archived", "").upper() == "Y":
        return "archived"
    if cells.get("sellable", "").upper() == "N":
        return "not sellable"
    if (item_type := cells.get("item_type", "").casefold()) in INTANGIBLE_ITEM_TYPES:
        return f"of the type {item_type}, and so not stocked in a store"
    return None
