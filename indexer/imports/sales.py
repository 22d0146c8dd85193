"""The rule by which an imported price ends a stored sale."""

from collections.abc import Mapping

from indexer.feeds.fields.prices import PriceFields
from indexer.imports.bulk import StoredRow

NO_SALE = PriceFields(sale_price=None, sale_starts=None, sale_ends=None)


def end_outdated_sale(fields: Mapping[str, object], stored_row: StoredRow) -> Mapping[str, object]:
    """Return `fields`, extended to end the stored sale if they change the price and have no sale price of their own.

    `stored_row` is a variant or an offer, and needs only the columns in `fields`.
    """
    if "price" not in fields or "sale_price" in fields:
        return fields
    has_same_currency = "currency" not in fields or stored_row.currency in (None, fields["currency"])
    return fields if has_same_currency and stored_row.price == fields["price"] else {**NO_SALE, **fields}
