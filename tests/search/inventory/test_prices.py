"""Invalid stored prices, and the selection of a price filter's currency."""

import numpy as np
import pytest

from search.inventory.currencies import CurrencyTable
from search.inventory.prices import Price, ResolvedPrices, clear_invalid_store_sales, parse_price_records
from search.inventory.tables import CURRENCY_COUNT_DTYPE, EMPTY_TABLES, MergedInventory, RetailerVersion

NO_PRICE = (None, None, None)


def parse_record(price, sale_price, currency):
    return parse_price_records([(price and price * 1000, sale_price and sale_price * 1000, None, None, currency)])


@pytest.mark.parametrize(
    ("list_price", "store_price", "expected_price"),
    [
        ((20, 35, "EUR"), NO_PRICE, Price(20, None, "EUR")),
        ((20, 20, "EUR"), NO_PRICE, Price(20, None, "EUR")),
        ((20, 0, "EUR"), NO_PRICE, Price(20, None, "EUR")),
        ((0, None, "EUR"), NO_PRICE, Price()),
        ((20, None, "EUR"), (0, None, "SEK"), Price(20, None, "EUR")),
        ((20, None, "EUR"), (25, 35, None), Price(25, None, "EUR")),
        ((20, 15, "EUR"), (None, 35, None), Price(15, 20, "EUR")),
        ((20, None, "EUR"), (40, 35, None), Price(35, 40, "EUR")),
        ((20, None, "EUR"), (None, 150, "SEK"), Price(150, None, "SEK")),
    ],
)
def test_zero_price_and_sale_that_is_no_discount_are_ignored(list_price, store_price, expected_price):
    list_prices = parse_record(*list_price)
    prices = ResolvedPrices(list_prices, clear_invalid_store_sales(list_prices, parse_record(*store_price)), 0)
    assert prices.get_prices(np.array([0])) == [expected_price]
    assert prices.match_price_range(0, np.inf, {"EUR", "SEK"}).tolist() == [expected_price.amount is not None]


@pytest.mark.parametrize(
    ("offer_counts", "requested_currency", "site_currency", "expected_comparable", "expected_excluded"),
    [
        ({"EUR": 1, "SEK": 5}, None, "EUR", {"EUR", None}, ["SEK"]),
        ({"EUR": 1, "SEK": 5}, None, None, {"SEK"}, ["EUR"]),
        ({"SEK": 5}, None, "EUR", {"SEK"}, []),
        ({"": 5}, None, None, {None}, []),
        ({"": 5}, "USD", None, {"USD", None}, []),
        ({"": 5, "EUR": 1}, None, None, {"EUR", None}, []),
        ({"": 5, "EUR": 1}, "SEK", None, {"SEK"}, [None, "EUR"]),
        ({"": 1, "SEK": 5}, None, "EUR", {"EUR", None}, ["SEK"]),
        ({"": 1, "EUR": 3, "SEK": 2}, None, None, {"EUR"}, ["SEK", None]),
        ({}, None, None, {None}, []),
    ],
)
def test_one_currency_is_selected(
    offer_counts, requested_currency, site_currency, expected_comparable, expected_excluded
):
    records = [(1, int.from_bytes(currency.encode()), count) for currency, count in offer_counts.items()]
    tables = EMPTY_TABLES._replace(currency_counts=np.array(records, CURRENCY_COUNT_DTYPE))
    currency_table = CurrencyTable(MergedInventory.from_retailers({RetailerVersion(1, 0): tables}))
    selection = currency_table.select_currency(requested_currency, site_currency, np.zeros(2))
    assert selection.comparable_currencies == expected_comparable
    assert list(selection.excluded_currencies) == expected_excluded
