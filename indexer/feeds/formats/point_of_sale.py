"""The stock in a point-of-sale export, which has a row for each variant and columns for each location."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from indexer.feeds.errors import ExcludedRowError, FeedError, RowError
from indexer.feeds.fields.availability import parse_quantity
from indexer.feeds.fields.locations import match_locations
from indexer.feeds.fields.prices import PriceParser
from indexer.feeds.fields.stock import build_stock
from indexer.feeds.formats.merchant import create_offer_parser
from indexer.feeds.table import KeyedCells, Table
from indexer.feeds.types import Cells, Feed, ParseOptions, ProductRow, RowIssue, StockRow


@dataclass(frozen=True)
class PointOfSaleExport:
    """What differs between point-of-sale systems in reading one file."""

    table: Table
    options: ParseOptions
    price_parser: PriceParser
    locations: Sequence[str]
    get_external_id: Callable[[Cells], str | None]
    """Returns None for a row that is no variant."""
    find_exclusion_reason: Callable[[Cells], str | None]
    get_offer_cells: Callable[[Cells, str], Cells]
    """Returns a row's `OFFER_COLUMNS` at a location. They are all empty if the row states nothing."""

    def parse_products(self, parse_product: Callable[[Cells], ProductRow]) -> Feed[ProductRow]:
        """Parse each row with `parse_product`, and add its stock at each store."""
        store_count = len(self.options.store_names)
        # A till's only location is the shop itself, even if the store has another name or doesn't exist yet.
        is_only_store = (
            len(self.locations) == 1 and store_count <= 1 and self.locations[0] not in self.options.location_store_codes
        )
        store_codes = self._match_locations() if store_count and not is_only_store else {}
        parse_offer = create_offer_parser(self.price_parser)

        def parse_record(cells: Cells) -> ProductRow:
            if reason := self.find_exclusion_reason(cells):
                raise ExcludedRowError(cells.get("sku") or self.get_external_id(cells) or "", reason)
            row = parse_product(cells)
            if is_only_store:
                quantity = parse_quantity(self.get_offer_cells(cells, self.locations[0])["quantity"])
                return replace(row, stock=build_stock(quantity))
            offers = ((code, self.get_offer_cells(cells, location)) for location, code in store_codes.items())
            stock_by_store = {code: parse_offer(_complete(offer)) for code, offer in offers if any(offer.values())}
            return replace(row, stock_by_store=stock_by_store)

        feed = self.table.parse_records(self._split_product_row, parse_record, key_name="id")
        if len(self.locations) > 1 and not store_count:
            reason = "Its stock was left out, since there are no stores. Add them, and import the file again."
            feed.notes.append(RowIssue(self.table.name, reason))
        feed.add_findings(self.price_parser.notes, self.price_parser.questions)
        return feed

    def parse_stock(self) -> Feed[StockRow]:
        if not self.locations:
            raise FeedError(f"{self.table.name} has no quantity column. Export it with the stock of each location.")
        store_codes = self._match_locations()
        parse_offer = create_offer_parser(self.price_parser)

        def split_row(cells: Cells) -> list[KeyedCells]:
            if self.find_exclusion_reason(cells):
                return []
            return [
                (
                    (external_id, code),
                    {
                        **self.get_offer_cells(cells, location),
                        "id": external_id,
                        "store_code": code,
                        "sku": cells.get("sku", ""),
                    },
                )
                for (external_id,), _ in self._split_product_row(cells)
                for location, code in store_codes.items()
            ]

        def parse_record(cells: Cells) -> StockRow:
            return StockRow(cells["id"], cells["store_code"], parse_offer(_complete(cells)), cells["sku"])

        feed = self.table.parse_records(split_row, parse_record, key_name="id and store")
        feed.skipped_locations = [location for location in self.locations if location not in store_codes]
        feed.add_findings(self.price_parser.notes, self.price_parser.questions)
        return feed

    def _split_product_row(self, cells: Cells) -> list[KeyedCells]:
        external_id = self.get_external_id(cells)
        if external_id == "":
            raise RowError("It has neither an id nor a SKU.")
        return [] if external_id is None else [((external_id,), cells)]

    def _match_locations(self) -> Mapping[str, str]:
        store_codes = match_locations(self.locations, self.options)
        if len(set(store_codes.values())) < len(store_codes):
            raise FeedError(f"Two locations of {self.table.name} are mapped to one store. Map one of them to none.")
        return store_codes


def _complete(offer_cells: Cells) -> Cells:
    """Mark an offer without a quantity as unknown: the system doesn't track that variant."""
    return offer_cells if offer_cells["quantity"] else {**offer_cells, "availability": "unknown"}
