"""Parses prices (`19,90`, `€1.299,00`, `15.00 USD`), with their currency and sale."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import NamedTuple, TypedDict
from unicodedata import normalize

from babel.core import get_global
from babel.numbers import get_currency_precision
from price_parser import Price

from indexer.feeds.errors import RowError
from indexer.feeds.fields.currencies import find_currency_sign, normalize_sign, resolve_currency
from indexer.feeds.fields.dates import parse_date_range
from indexer.feeds.questions import Question
from indexer.feeds.types import Cells, RowIssue

PRICE_COLUMNS = {"price": (), "sale_price": (), "sale_price_effective_date": (), "currency": ()}
MAX_PRICE = 10**12
MAX_PRICE_LENGTH = 60
MAX_DECIMALS = 3
MAX_QUESTIONS = 5
MAX_NOTES = 20
MAX_CACHED_PRICES = 4096
MIN_PADDED_COUNT = 3
"""So many distinct numbers like `24.900`, and no others, may be an export that pads prices to three decimals."""

CURRENCY_AFFIX = r"(?:[^\W\d_]+\.?|[$¢£¤¥₠-⃀\s])*+"
PRICE_REGEX = re.compile(rf"({CURRENCY_AFFIX})(\d[\d.,'’\s]*?|[.,]\d+)(?:[.,:][-–]+)?({CURRENCY_AFFIX})")
AMBIGUOUS_NUMBER_REGEX = re.compile(r"[1-9]\d{0,2}(?P<separator>[.,])\d{3}")
"""In `1,299` the comma may be a decimal or a thousands separator."""
DECIMAL_APOSTROPHE_REGEX = re.compile(r"['’](?=\d\d?$)")
"""Spanish `49'90`, unlike Swiss `1'299`."""
THREE_DECIMALS_REGEX = re.compile(r"(?:0|\d{4,}|\d+[.,]\d{3})[.,]\d{3}")


class PriceFields(TypedDict, total=False):
    """The columns of `PriceMixin` that a row provides."""

    price: Decimal | None
    currency: str | None
    sale_price: Decimal | None
    sale_starts: datetime | None
    sale_ends: datetime | None


class _PriceText(NamedTuple):
    number: str
    """The digits, with their points and commas."""
    affix: str
    """The text around the number."""


class _NumberStyle(NamedTuple):
    """What all the prices of a file imply about an ambiguous one."""

    decimal_separator: str | None
    has_three_decimals: bool
    may_be_padded: bool

    @classmethod
    def from_numbers(cls, numbers: set[str]) -> "_NumberStyle":
        separators = set(map(_detect_decimal_separator, numbers)) - {None}
        return cls(
            decimal_separator=separators.pop() if len(separators) == 1 else None,
            has_three_decimals=any(
                THREE_DECIMALS_REGEX.fullmatch(number) and number.count(number[-4]) == 1 for number in numbers
            ),
            may_be_padded=len(numbers) >= MIN_PADDED_COUNT
            and all(AMBIGUOUS_NUMBER_REGEX.fullmatch(number) and number.endswith("0") for number in numbers),
        )


class PriceParser:
    """Parses the prices of one file. Read `questions` and `notes` after the last row.

    `price_texts` are all of the file's prices. `time_zone` applies to sale dates that have no offset.
    `sign_currencies` are the retailer's answers: the currency of each sign that was asked about.
    `infer_currency` is as in `ParseOptions`.
    """

    def __init__(
        self,
        price_texts: Iterable[str],
        default_currency: str | None,
        time_zone: str | None = None,
        sign_currencies: Mapping[str, str] | None = None,
        infer_currency: Callable[[str], str | None] = lambda _sign: None,
    ) -> None:
        self._infer_currency = infer_currency
        self._sign_currencies = {normalize_sign(sign): code for sign, code in (sign_currencies or {}).items()}
        self._style = _NumberStyle.from_numbers({price.number for price in map(_split_price, price_texts) if price})
        self._default_currency = default_currency
        self._time_zone = time_zone
        self._parse_cached_values = lru_cache(maxsize=MAX_CACHED_PRICES)(self._parse_values)
        self._questions_by_sign: dict[str, Question] = {}
        self._notes: dict[RowIssue, None] = {}  # An ordered set.

    @property
    def questions(self) -> list[Question]:
        return list(self._questions_by_sign.values())

    @property
    def notes(self) -> list[RowIssue]:
        return list(self._notes)

    def parse_prices(self, cells: Cells) -> PriceFields:
        """Parse those of `PRICE_COLUMNS` that are in `cells`. An amount of 0 is no price."""
        return self._parse_cached_values(*map(cells.get, PRICE_COLUMNS)).copy()

    def parse_compare_at_prices(self, price: str, compare_at_price: str) -> PriceFields:
        """Parse Shopify's convention: the shopper pays `price`, and a higher `compare_at_price` makes it a sale."""
        current_amount, currency = self._parse_money(price, "", self._default_currency)
        if current_amount and (self._parse_money(compare_at_price, "", currency)[0] or 0) > current_amount:
            return self.parse_prices({"price": compare_at_price, "sale_price": price})
        return self.parse_prices({"price": price, "sale_price": ""})

    def _parse_values(self, *values: str | None) -> PriceFields:
        """Parse a cell for each of `PRICE_COLUMNS`, which is None if the file lacks that column."""
        cells = {column: value for column, value in zip(PRICE_COLUMNS, values, strict=True) if value is not None}
        fields = PriceFields()
        if "price" not in cells and "sale_price" not in cells:
            return fields
        price, currency = self._parse_money(cells.get("price", ""), cells.get("currency", ""), self._default_currency)
        if "sale_price" in cells:
            sale_price, sale_currency = self._parse_money(cells["sale_price"], cells.get("currency", ""), currency)
            if price and sale_price and currency not in (None, sale_currency):
                raise RowError(f"Its price is in {currency}, but its sale price in {sale_currency}.")
            if price and sale_price and sale_price >= price:
                if sale_price > price:
                    reason = f"Ignored, since it is above the price {cells['price']}."
                    self._add_note(f"sale price {cells['sale_price']}", reason)
                sale_price = None
            currency = sale_currency
            period = parse_date_range(cells.get("sale_price_effective_date", ""), self._time_zone)
            fields["sale_price"] = sale_price
            fields["sale_starts"], fields["sale_ends"] = period
        if "price" in cells:
            fields["price"] = price
            if currency:
                fields["currency"] = currency
        return fields

    def _parse_money(
        self, text: str, currency_cell: str, default_currency: str | None
    ) -> tuple[Decimal | None, str | None]:
        price = _split_price(text)
        if text and not price:
            raise _build_amount_error(text)
        sign = find_currency_sign(price.affix if price else "", currency_cell[:MAX_PRICE_LENGTH])
        currency = self._sign_currencies.get(normalize_sign(sign)) or resolve_currency(sign, default_currency)
        if not price or not price.number.strip("0.,"):
            return None, currency or default_currency
        if not currency:
            self._ask_currency(sign, text)
            default_currency = default_currency or self._infer_currency(sign)
            currency = resolve_currency(sign, default_currency)
            if default_currency and not currency:
                raise RowError(f"The price {text!r} isn't in {default_currency}. Say which currency {sign!r} is.")
        amount = _parse_amount(price.number, currency, self._style)
        ambiguous = AMBIGUOUS_NUMBER_REGEX.fullmatch(price.number)
        if ambiguous and ambiguous["separator"] == self._style.decimal_separator and amount and amount >= 1000:
            self._add_note(f"price {text}", f"Read as {amount:f}, since {currency} has no third decimal.")
        return amount, currency

    def _ask_currency(self, sign: str, sample: str) -> None:
        key = normalize_sign(sign)
        if key not in self._questions_by_sign and len(self._questions_by_sign) < MAX_QUESTIONS:
            self._questions_by_sign[key] = Question("currency", sign, (sample,))

    def _add_note(self, location: str, reason: str) -> None:
        if len(self._notes) < MAX_NOTES:
            self._notes[RowIssue(location, reason)] = None


@lru_cache(maxsize=4096)
def _split_price(text: str) -> _PriceText | None:
    """Return None if `text` isn't a price."""
    # NFKC turns full-width digits and signs into the usual ones.
    match = PRICE_REGEX.fullmatch(normalize("NFKC", text)) if len(text) <= MAX_PRICE_LENGTH else None
    if not match:
        return None
    number = DECIMAL_APOSTROPHE_REGEX.sub(",", match[2].strip())
    return _PriceText(re.sub(r"['’\s]", "", number), f"{match[1]} {match[3]}".strip())


def _detect_decimal_separator(number: str) -> str | None:
    """Return the decimal separator that `number` implies, if any. A repeated separator groups thousands."""
    separators: list[str] = re.findall("[.,]", number)
    if not separators or AMBIGUOUS_NUMBER_REGEX.fullmatch(number):
        return None
    last_separator = separators[-1]
    return last_separator if separators.count(last_separator) == 1 else _get_other_separator(last_separator)


def _get_other_separator(separator: str) -> str:
    return "," if separator == "." else "."


@lru_cache(maxsize=4096)
def _parse_amount(number: str, currency: str | None, style: _NumberStyle) -> Decimal | None:
    """Return the amount, rounded to the decimals of `currency`, or None if that is 0."""
    decimal_separator = _detect_decimal_separator(number)
    if match := AMBIGUOUS_NUMBER_REGEX.fullmatch(number):
        decimal_separator = _resolve_ambiguous_separator(match["separator"], currency, style)
        if decimal_separator is None:
            digits = re.sub("[.,]", "", number)
            raise RowError(f"The price {number} can be read in two ways. Write {digits}.00, or use two decimals.")
    amount = Price.fromstring(number, decimal_separator=decimal_separator).amount
    if amount is None or amount >= MAX_PRICE:
        raise _build_amount_error(number)
    decimal_count = min(get_currency_precision(currency), MAX_DECIMALS) if currency else MAX_DECIMALS
    if -int(amount.as_tuple().exponent) > decimal_count:
        amount = amount.quantize(Decimal(10) ** -decimal_count, ROUND_HALF_UP)
    return amount or None


def _resolve_ambiguous_separator(separator: str, currency: str | None, style: _NumberStyle) -> str | None:
    """Return the decimal separator for a number like `1.450`, whose own is `separator`, or None if it is unknown."""
    if currency is None or style.has_three_decimals:
        return style.decimal_separator
    if get_currency_precision(currency) >= MAX_DECIMALS:
        return style.decimal_separator or separator
    if style.may_be_padded and _has_fractional_cash(currency):
        return None
    return _get_other_separator(separator)


def _has_fractional_cash(currency: str) -> bool:
    """Return whether shops price in fractions of `currency`: true of euros, but not of forints or yen."""
    fractions = get_global("currency_fractions")
    _digits, _rounding, cash_digits, _cash_rounding = fractions.get(currency, fractions["DEFAULT"])
    return cash_digits > 0


def _build_amount_error(text: str) -> RowError:
    return RowError(f"The price {text[:MAX_PRICE_LENGTH]!r} isn't an amount. Write it like 19.90 EUR.")
