from decimal import Decimal

import pytest

from indexer.feeds.errors import RowError
from indexer.feeds.fields.prices import PriceParser
from indexer.feeds.questions import Question
from tests.support.feeds import get_records, read_feed_file, to_csv


@pytest.fixture
def read_prices(write_feed):
    """A function that parses a product feed with one row per price."""

    def read_price_feed(*prices):
        rows = [[index, "Tee", "a", price] for index, price in enumerate(prices)]
        return read_feed_file("products", write_feed(to_csv([["id", "title", "image_link", "price"], *rows])))

    return read_price_feed


@pytest.mark.parametrize(
    ("prices", "expected_amount", "expected_currency"),
    [
        (["19,90"], "19.90", None),
        (["1.299,00 €"], "1299", "EUR"),
        (["15.00 usd"], "15", "USD"),
        (["£1,299.50"], "1299.5", "GBP"),
        (["CHF 1’299.–"], "1299", "CHF"),
        (["1,299", "19.90"], "1299", None),
        (["1.299", "19,90"], "1299", None),
        (["1.299 KWD", "19.9 KWD"], "1.299", "KWD"),
        (["1.450 EUR", "24.90 EUR"], "1450", "EUR"),
        (["1,450 €", "24,90 €"], "1450", "EUR"),
        (["7.250 KWD"], "7.25", "KWD"),
        (["1,250 KWD", "7.25 KWD"], "1250", "KWD"),
        (["4,900 JPY"], "4900", "JPY"),
        (["４，９００ JPY"], "4900", "JPY"),  # noqa: RUF001
        (["4.990 Ft", "5.990 Ft", "7.990 Ft"], "4990", "HUF"),
        (["24.900 EUR", "1024.500 EUR"], "24.9", "EUR"),
        (["19.8951 EUR"], "19.90", "EUR"),
        (["19,90 euroa"], "19.90", "EUR"),
        (["49'90 €"], "49.90", "EUR"),
        (["from 20"], "20", None),
        (["1.299.000"], "1299000", None),
    ],
)
def test_price_is_parsed_with_decimal_separator_of_its_file(read_prices, prices, expected_amount, expected_currency):
    fields = get_records(read_prices(*prices))[0].fields
    assert (fields["price"], fields.get("currency")) == (Decimal(expected_amount), expected_currency)


@pytest.mark.parametrize(
    ("price", "cause"),
    [("1,299", "two ways"), *((price, "isn't an amount") for price in ("-5", "10-20", "ask", "#DIV/0!", "50% off"))],
)
def test_ambiguous_or_invalid_price_is_rejected(read_prices, price, cause):
    assert cause in read_prices(price).rejected[0].reason


@pytest.mark.parametrize(
    "headers", ["Price (EUR),Sale price (EUR)", "price_eur,sale_price_eur", '"price\n(EUR)",sale price']
)
def test_currency_in_header_overrides_default_currency(write_feed, headers):
    path = write_feed(f"id,title,image_link,{headers}\n1,Tee,a,20,15\n")
    (row,) = get_records(read_feed_file("products", path, currency="USD"))
    assert [row.fields[name] for name in ("price", "sale_price", "currency")] == [20, 15, "EUR"]


@pytest.mark.parametrize(("headers", "expected"), [("Price (EUR),Price (SEK)", None), ("Price (SEK),Price", 15)])
def test_only_plain_price_header_is_used_when_several_exist(write_feed, headers, expected):
    (row,) = get_records(read_feed_file("products", write_feed(f"id,title,image_link,{headers}\n1,Tee,a,20,15\n")))
    assert row.fields.get("price") == expected


def test_zero_sale_price_means_no_sale(write_feed):
    path = write_feed("id,title,image_link,price,sale_price\n1,Tee,a,20.00,0.00\n")
    (row,) = get_records(read_feed_file("products", path))
    assert row.fields["sale_price"] is None


def test_prices_that_may_all_be_padded_to_three_decimals_are_rejected(read_prices):
    feed = read_prices("24.900 EUR", "19.950 EUR", "120.000 EUR")
    assert ["two ways" in issue.reason for issue in feed.rejected] == [True] * 3


@pytest.mark.parametrize("price", ["0", "0.00 EUR", "0,00", "$0.00", "0.001 EUR", ""])
def test_zero_is_no_price(price):
    parser = PriceParser([price], None)
    assert (parser.parse_prices({"price": price})["price"], parser.questions) == (None, [])


@pytest.mark.parametrize(
    ("price", "currency"),
    [
        *(("$1299", currency) for currency in ("USD", "CAD", "MXN", "XCD")),
        *(("1 299 kr.", currency) for currency in ("SEK", "DKK", "ISK")),
        *(("¥1,299", currency) for currency in ("JPY", "CNY")),
        *[("Rs. 1,299.00", "INR"), ("Fr. 1'299.-", "CHF"), ("R1299", "ZAR"), ("1299 lei", "RON"), ("£1299", "EGP")],
    ],
)
def test_shared_sign_means_the_default_currency_that_is_written_so(price, currency):
    assert PriceParser([price], currency).parse_prices({"price": price}) == {"price": 1299, "currency": currency}


@pytest.mark.parametrize(
    ("cells", "sign"),
    [
        ({"price": "$20"}, "$"),
        ({"price": "199 kr"}, "kr"),
        ({"price": "199 KR"}, "KR"),
        ({"price": "från 199 kronor"}, "kronor"),
        ({"price": "¥4900"}, "¥"),
        ({"price": "20", "currency": "dollars"}, "dollars"),
    ],
)
def test_sign_that_the_default_currency_does_not_explain_is_asked_about(cells, sign):
    parser = PriceParser([], "EUR")
    with pytest.raises(RowError, match="which currency"):
        parser.parse_prices(cells)
    assert parser.questions == [Question("currency", sign, (cells["price"],))]


@pytest.mark.parametrize(("price", "sign"), [("1299", ""), ("1 299 kr.", "kr"), ("$1,299.00", "$")])
def test_amount_without_any_known_currency_is_asked_about(price, sign):
    parser = PriceParser([], None)
    assert parser.parse_prices({"price": price}) == {"price": 1299}
    assert parser.questions == [Question("currency", sign, (price,))]


@pytest.mark.parametrize(("sale_price", "note_count"), [("35", 1), ("20.00", 0)])
def test_sale_price_that_is_not_lower_is_ignored(sale_price, note_count):
    parser = PriceParser([], "EUR")
    fields = parser.parse_prices({"price": "20", "sale_price": sale_price})
    assert (fields["price"], fields["sale_price"], len(parser.notes)) == (20, None, note_count)


def test_sale_price_in_another_currency_is_rejected():
    with pytest.raises(RowError, match="in EUR, but its sale price in SEK"):
        PriceParser([], None).parse_prices({"price": "20 EUR", "sale_price": "15 SEK"})


@pytest.mark.parametrize(
    ("price", "compare_at_price", "expected"),
    [("15", "20", (20, 15)), ("20", "15", (20, None)), ("0", "20", (None, None))],
)
def test_higher_compare_at_price_makes_a_sale(price, compare_at_price, expected):
    fields = PriceParser([], "EUR").parse_compare_at_prices(price, compare_at_price)
    assert (fields["price"], fields["sale_price"]) == expected


@pytest.mark.parametrize(("price", "expected"), [("199 Kr.", "SEK"), ("199", "EUR"), ("199 NOK", "NOK")])
def test_answer_applies_only_to_its_sign(price, expected):
    parser = PriceParser([], "EUR", sign_currencies={"kr": "SEK"})
    assert (parser.parse_prices({"price": price})["currency"], parser.questions) == (expected, [])


def test_thousands_separator_that_other_prices_use_for_decimals_is_noted():
    parser = PriceParser(["1.450", "24.90", "1,450"], "EUR")
    assert [parser.parse_prices({"price": price})["price"] for price in ("1.450", "1,450")] == [1450, 1450]
    assert [note.location for note in parser.notes] == ["price 1.450"]
