"""Vectorized price resolution, so that price can filter before ranking.

A price record is five floats, with NaN for a missing value: the regular and sale price times `MONEY_SCALE`, the sale's
start and end in Unix seconds, and the currency code as an integer. Each variant has a record, its list price. An offer
may have one of its own, its store price, which overrides the list price whenever it yields an amount.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import BigInteger, ColumnElement, cast

from models.arrays import FloatArray, IntArray, Mask
from search.catalogue.tables import MONEY_SCALE, Offer, Variant
from search.inventory.unix_time import UnixSeconds

PRICE_RECORD_LENGTH = 5
REGULAR_PRICE_COLUMN = 0
SALE_PRICE_COLUMN = 1
SALE_START_COLUMN = 2
SALE_END_COLUMN = 3
CURRENCY_COLUMN = 4
AMOUNT_COLUMNS = [REGULAR_PRICE_COLUMN, SALE_PRICE_COLUMN]
NO_CURRENCY = 0
EMPTY_PRICE_RECORD = np.array([np.nan, np.nan, np.nan, np.nan, NO_CURRENCY])
CURRENCY_CODE_LENGTH = 3

# Price bounds are stored as float32, and are widened so that rounding can't exclude a matching offer.
LOWER_BOUND_FACTOR = 0.999
UPPER_BOUND_FACTOR = 1.001


class Price(NamedTuple):
    amount: float | None = None
    regular_amount: float | None = None
    """Set only during a sale."""
    currency: str | None = None


def get_price_columns(table: type[Variant | Offer]) -> list[ColumnElement[Any]]:
    """Return the SQL expressions for the fields of a price record."""
    numbers = table.price, table.sale_price, UnixSeconds(table.sale_starts), UnixSeconds(table.sale_ends)
    return [*(cast(number, BigInteger) for number in numbers), table.currency.expression]


def parse_price_records(rows: Sequence[Sequence[Any]]) -> FloatArray:
    """Return (len(rows), 5) price records from result rows that end in `get_price_columns`.

    An amount of 0 is dropped, and so is a sale price that isn't below the regular price.
    """
    records = [(*row[-PRICE_RECORD_LENGTH:-1], _encode_currency(row[-1])) for row in rows]
    prices = np.array(records, float).reshape(-1, PRICE_RECORD_LENGTH)
    for column in (REGULAR_PRICE_COLUMN, SALE_PRICE_COLUMN):
        prices[prices[:, column] <= 0, column] = np.nan
    prices[prices[:, SALE_PRICE_COLUMN] >= prices[:, REGULAR_PRICE_COLUMN], SALE_PRICE_COLUMN] = np.nan
    return prices


def clear_invalid_store_sales(list_prices: FloatArray, store_prices: FloatArray) -> FloatArray:
    """Return `store_prices` without the sale prices that discount the list price and aren't below it."""
    store_currencies = store_prices[:, CURRENCY_COLUMN]
    is_invalid = (
        np.isnan(store_prices[:, REGULAR_PRICE_COLUMN])
        & ((store_currencies == NO_CURRENCY) | (store_currencies == list_prices[:, CURRENCY_COLUMN]))
        & (store_prices[:, SALE_PRICE_COLUMN] >= list_prices[:, REGULAR_PRICE_COLUMN])
    )
    return np.where(is_invalid[:, None], EMPTY_PRICE_RECORD, store_prices)


def resolve_currency_ids(list_prices: FloatArray, store_prices: FloatArray) -> tuple[IntArray, Mask]:
    """Return each offer's currency during any sale of its store, and whether it has a price at all."""
    has_list_amount = _has_amount(list_prices)
    has_store_amount = _has_amount(store_prices)
    currency_ids = _select_currencies(list_prices, store_prices, has_store_amount)
    return currency_ids.astype(int), has_list_amount | has_store_amount


def compute_price_bounds(list_prices: FloatArray, store_prices: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return a lower and an upper bound on each offer's price at any time."""
    amounts = np.hstack([list_prices[:, AMOUNT_COLUMNS], store_prices[:, AMOUNT_COLUMNS]]) / MONEY_SCALE
    return LOWER_BOUND_FACTOR * np.fmin.reduce(amounts, 1), UPPER_BOUND_FACTOR * np.fmax.reduce(amounts, 1)


def can_match_currencies(currencies: Collection[str | None], list_prices: FloatArray, store_prices: FloatArray) -> Mask:
    """Return whether each offer could be priced in one of `currencies` at some time."""
    list_price_matches = _match_currencies(list_prices[:, CURRENCY_COLUMN], currencies)
    return list_price_matches | _match_currencies(store_prices[:, CURRENCY_COLUMN], list(filter(None, currencies)))


class ResolvedPrices:
    """The prices of a batch of offers at one Unix time. `amounts` is in currency units, and NaN without a price."""

    def __init__(self, list_prices: FloatArray, store_prices: FloatArray, timestamp: float) -> None:
        store_amounts = _resolve_amounts(store_prices, timestamp)
        has_store_amount = ~np.isnan(store_amounts)
        amounts = np.where(has_store_amount, store_amounts, _resolve_amounts(list_prices, timestamp))
        self.amounts = amounts / MONEY_SCALE
        self._currencies = _select_currencies(list_prices, store_prices, has_store_amount)

        # The list price is not the regular price of a store that sells in another currency.
        list_regular = np.where(
            self._currencies == list_prices[:, CURRENCY_COLUMN], list_prices[:, REGULAR_PRICE_COLUMN], np.nan
        )
        store_regular = store_prices[:, REGULAR_PRICE_COLUMN]
        self._regular_amounts = np.where(np.isnan(store_regular), list_regular, store_regular) / MONEY_SCALE

    def match_price_range(self, min_price: float, max_price: float, currencies: Collection[str | None]) -> Mask:
        """Return the mask of offers with a price in the inclusive range, in one of `currencies`."""
        is_in_range = (min_price <= self.amounts) & (self.amounts <= max_price)
        return is_in_range & _match_currencies(self._currencies, currencies)

    def get_lowest_price(self, indices: IntArray) -> Price:
        if not len(indices):
            return Price()
        return self.get_prices(indices[self.amounts[indices].argsort()[:1]])[0]

    def get_prices(self, indices: IntArray) -> list[Price]:
        amounts = self.amounts[indices].tolist()
        regular_amounts = self._regular_amounts[indices].tolist()
        currency_ids = self._currencies[indices].tolist()
        codes = {currency_id: decode_currency(int(currency_id)) for currency_id in set(currency_ids)}
        return [
            Price(amount, regular if regular > amount else None, codes[currency_id]) if amount >= 0 else Price()
            for amount, regular, currency_id in zip(amounts, regular_amounts, currency_ids, strict=True)
        ]


def _has_amount(records: FloatArray) -> Mask:
    return ~(np.isnan(records[:, REGULAR_PRICE_COLUMN]) & np.isnan(records[:, SALE_PRICE_COLUMN]))


def _select_currencies(list_prices: FloatArray, store_prices: FloatArray, has_store_amount: Mask) -> FloatArray:
    uses_store_currency = has_store_amount & (store_prices[:, CURRENCY_COLUMN] != NO_CURRENCY)
    return np.where(uses_store_currency, store_prices[:, CURRENCY_COLUMN], list_prices[:, CURRENCY_COLUMN])


def _match_currencies(currency_ids: FloatArray, currencies: Collection[str | None]) -> Mask:
    return np.isin(currency_ids, list(map(_encode_currency, currencies)))


def _resolve_amounts(records: FloatArray, timestamp: float) -> FloatArray:
    # A missing date is NaN and compares false, so it leaves that end of the sale open.
    is_outside_sale = (timestamp < records[:, SALE_START_COLUMN]) | (timestamp > records[:, SALE_END_COLUMN])
    uses_regular_price = np.isnan(records[:, SALE_PRICE_COLUMN]) | is_outside_sale
    return np.where(uses_regular_price, records[:, REGULAR_PRICE_COLUMN], records[:, SALE_PRICE_COLUMN])


def _encode_currency(code: str | None) -> int:
    return int.from_bytes((code or "").encode())


def decode_currency(currency_id: int) -> str | None:
    return currency_id.to_bytes(CURRENCY_CODE_LENGTH).decode() if currency_id else None
