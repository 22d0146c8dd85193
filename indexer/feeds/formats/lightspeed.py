"""The product exports of Lightspeed Retail: X-Series (formerly Vend) and R-Series."""

from indexer.feeds.columns import ColumnSchema
from indexer.feeds.errors import RowError
from indexer.feeds.fields.availability import parse_quantity
from indexer.feeds.fields.category import build_category_path
from indexer.feeds.fields.labels import LABEL_COLUMNS, LabelParser
from indexer.feeds.fields.stock import build_stock
from indexer.feeds.fields.text import decode_entities, normalize_text, parse_boolean, parse_text
from indexer.feeds.fields.variant_options import OptionParser
from indexer.feeds.formats.merchant import create_price_parser
from indexer.feeds.formats.point_of_sale import PointOfSaleExport
from indexer.feeds.table import Table
from indexer.feeds.types import Cells, Feed, ParseOptions, ProductRow, StockRow

OPTION_COLUMNS = [
    (f"variant_option_{number}_name", f"variant_option_{number}_value") for number in ("one", "two", "three")
]
X_SERIES_SCHEMA = ColumnSchema(
    aliases={
        **dict.fromkeys(("id", "sku", "handle", "name", "retail_price", "active", "track_inventory"), ()),
        "product_category": ("type",),
        "composite_sku": (),
        **LABEL_COLUMNS,
        **{column: () for columns in OPTION_COLUMNS for column in columns},
    },
    required=[["id", "sku"], ["handle"], ["name"], ["retail_price"]],
    repeatable=LABEL_COLUMNS,
)
QUANTITY_PREFIX = "inventory_"

CATEGORY_COLUMNS = ["category", *(f"subcategory_{number}" for number in range(1, 10))]
R_SERIES_SCHEMA = ColumnSchema(
    aliases={
        **dict.fromkeys(("system_id", "item", "custom_sku", "price", "qty"), ()),
        **dict.fromkeys(CATEGORY_COLUMNS, ()),
        **LABEL_COLUMNS,
    },
    required=[["system_id"], ["item"]],
    repeatable=LABEL_COLUMNS,
)


def parse_x_series_products(table: Table, options: ParseOptions) -> Feed[ProductRow]:
    export = _open_x_series_export(table, options)
    named_rows: dict[str, Cells] = {}
    all_options = []
    for cells in table.iter_well_formed_rows():
        if cells["name"]:
            named_rows.setdefault(cells["handle"], cells)
        all_options += _list_options(cells)
    option_parser = OptionParser(all_options, options.option_roles)
    label_parser = LabelParser(table.collect_values)
    has_options = OPTION_COLUMNS[0][1] in table.column_indices

    def parse_product(cells: Cells) -> ProductRow:
        external_id = _get_external_id(cells)
        named_row = cells if cells["name"] or not cells["handle"] else named_rows.get(cells["handle"], cells)
        if not named_row["name"]:
            raise RowError("It has no name.")
        colour, size = option_parser.parse_options(_list_options(cells))
        fields: dict[str, object] = {**export.price_parser.parse_prices({"price": cells["retail_price"]})}
        if has_options:
            fields["size"] = size
        if "sku" in cells:
            fields["sku"] = normalize_text(cells["sku"]) or None
        return ProductRow(
            external_id,
            image_source="",
            title=parse_text(named_row["name"]),
            group_id=cells["handle"] or external_id,
            colour=colour if has_options else None,
            category=build_category_path(named_row, "product_category"),
            labels=label_parser.parse_labels(named_row),
            fields=fields,
        )

    feed = export.parse_products(parse_product)
    feed.questions += option_parser.questions
    return feed


def parse_x_series_stock(table: Table, options: ParseOptions) -> Feed[StockRow]:
    return _open_x_series_export(table, options).parse_stock()


def parse_r_series_products(table: Table, options: ParseOptions) -> Feed[ProductRow]:
    """Parse an item list. It has no columns for sizes or for grouping them, so each row is a product."""
    price_parser = create_price_parser(table, options, "price")
    label_parser = LabelParser(table.collect_values)

    def parse_record(cells: Cells) -> ProductRow:
        if not cells["item"]:
            raise RowError("It has no item name.")
        fields: dict[str, object] = {**price_parser.parse_prices(cells)}
        if "custom_sku" in cells:
            fields["sku"] = normalize_text(cells["custom_sku"]) or None
        quantity = parse_quantity(cells.get("qty", ""))
        if "qty" in cells:
            fields["sold_out"] = quantity == 0
        return ProductRow(
            cells["system_id"],
            image_source="",
            title=parse_text(cells["item"]),
            category=build_category_path(cells, *CATEGORY_COLUMNS),
            labels=label_parser.parse_labels(cells),
            fields=fields,
            stock=build_stock(quantity),
        )

    feed = table.parse_rows(["system_id"], parse_record)
    feed.add_findings(price_parser.notes, price_parser.questions)
    return feed


def _open_x_series_export(table: Table, options: ParseOptions) -> PointOfSaleExport:
    # A header has the outlet's name with underscores for its spaces.
    columns_by_outlet = {
        suffix.replace("_", " "): QUANTITY_PREFIX + suffix for suffix in table.add_prefixed_columns(QUANTITY_PREFIX)
    }

    def get_variant_id(cells: Cells) -> str | None:
        """Skip the rows that list the components of a bundle."""
        return None if cells.get("composite_sku") else _get_external_id(cells)

    def get_offer_cells(cells: Cells, outlet: str) -> Cells:
        is_tracked = parse_boolean(cells.get("track_inventory", ""), "track_inventory", default=True)
        return {"quantity": cells[columns_by_outlet[outlet]] if is_tracked else ""}

    price_parser = create_price_parser(table, options, "retail_price")
    return PointOfSaleExport(
        table, options, price_parser, list(columns_by_outlet), get_variant_id, _find_exclusion_reason, get_offer_cells
    )


def _get_external_id(cells: Cells) -> str:
    return cells.get("id") or cells.get("sku", "")


def _find_exclusion_reason(cells: Cells) -> str | None:
    return None if parse_boolean(cells.get("active", ""), "active", default=True) else "not active"


def _list_options(cells: Cells) -> list[tuple[str, str]]:
    return [
        (decode_entities(cells.get(name, "")), decode_entities(cells[value]))
        for name, value in OPTION_COLUMNS
        if cells.get(value)
    ]
