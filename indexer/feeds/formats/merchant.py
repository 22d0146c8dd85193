"""Google Merchant Center's local inventory feed, which is also Nearwear's native stock format."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from sys import intern

from indexer.feeds.columns import ColumnSchema, split_currency_suffix
from indexer.feeds.fields.availability import parse_availability, parse_quantity, reconcile_availability
from indexer.feeds.fields.prices import PRICE_COLUMNS, PriceParser
from indexer.feeds.readers.raw_table import RawRow, RawTable
from indexer.feeds.table import Table
from indexer.feeds.types import Cells, Feed, ParseOptions, StockRow

OFFER_COLUMNS = {"availability": (), "quantity": ("qty",), **PRICE_COLUMNS}
STOCK_SCHEMA = ColumnSchema(
    aliases={"id": ("itemid", "sku"), "store_code": (), **OFFER_COLUMNS},
    required=[["id"], ["store_code"], ["availability", "quantity"]],
)
SINGLE_STORE_STOCK_SCHEMA = ColumnSchema(aliases=STOCK_SCHEMA.aliases, required=[["id"], ["quantity"]])


def parse_stock(table: Table, options: ParseOptions) -> Feed[StockRow]:
    """Parse a stock table. Without a `store_code` column, all rows apply to the retailer's only store."""
    price_parser = create_price_parser(table, options, "price", "sale_price")
    parse_offer = create_offer_parser(price_parser)
    if "store_code" in table.column_indices:
        feed = table.parse_rows(
            ["id", "store_code"],
            lambda cells: StockRow(intern(cells["id"]), intern(cells["store_code"]), parse_offer(cells)),
        )
    else:
        (store_code,) = options.store_names
        feed = table.parse_rows(["id"], lambda cells: StockRow(cells["id"], store_code, parse_offer(cells)))
        feed.keys = {(external_id, store_code) for (external_id,) in feed.keys}
    feed.add_findings(price_parser.notes, price_parser.questions)
    return feed


def parse_stock_rows(
    name: str, header: Sequence[str], rows: Iterable[Sequence[str]], options: ParseOptions
) -> Feed[StockRow]:
    """Parse stock rows that don't come from a file. `header` has columns of `STOCK_SCHEMA`; messages use `name`."""
    header_row: RawRow = (0, list(header))
    raw_rows = [(number, list(values)) for number, values in enumerate(rows, start=1)]
    raw_table = RawTable([header_row], lambda: iter(raw_rows), row_label="row")
    return parse_stock(Table(name, raw_table, header_row, STOCK_SCHEMA), options)


def create_offer_parser(price_parser: PriceParser) -> Callable[[Cells], Mapping[str, object]]:
    """Return a function from a row's `OFFER_COLUMNS` to the fields of its `Offer`.

    It is memoised: rows with equal cells share one mapping, which saves most of the time and memory.
    """

    @lru_cache(maxsize=2**16)
    def parse_values(*values: str | None) -> Mapping[str, object]:
        cells = {column: value for column, value in zip(OFFER_COLUMNS, values, strict=True) if value is not None}
        quantity = parse_quantity(cells.get("quantity", ""))
        availability = reconcile_availability(parse_availability(cells.get("availability", "")), quantity)
        return {"availability": availability, "quantity": quantity, **price_parser.parse_prices(cells)}

    return lambda cells: parse_values(*map(cells.get, OFFER_COLUMNS))


def create_price_parser(table: Table, options: ParseOptions, price_column: str, *other_columns: str) -> PriceParser:
    """Create the parser of a file's prices. A header like `Price (EUR)` outranks the retailer's currency."""
    price_header = table.header[table.column_indices[price_column]] if price_column in table.column_indices else ""
    default_currency = split_currency_suffix(price_header).currency or options.currency
    price_texts = table.collect_values(price_column, *other_columns)
    return PriceParser(
        price_texts, default_currency, options.time_zone, options.sign_currencies, options.infer_currency
    )
