"""Identifies the currency that a price names, by its ISO 4217 code or by a sign."""

import re
from functools import lru_cache
from unicodedata import normalize

from babel import Locale, UnknownLocaleError
from babel.numbers import get_currency_name, get_currency_symbol, is_currency
from price_parser import Price

SIGNS_BY_CURRENCY = {
    "EUR": ("€", "e", "euro", "euros", "euroa"),
    "GBP": ("£",),
    "USD": ("us$",),
    "CAD": ("c$", "ca$"),
    "AUD": ("a$", "au$"),
    "NZD": ("nz$",),
    "BRL": ("r$",),
    "INR": ("₹",),
    "PLN": ("zł", "zl"),
    "CZK": ("kč", "kc"),
    "HUF": ("ft",),
    "TRY": ("₺", "tl"),
    "UAH": ("₴", "грн"),
    "ILS": ("₪",),
}
"""Signs that name a currency by themselves, case-folded."""
CURRENCY_BY_SIGN = {sign: currency for currency, signs in SIGNS_BY_CURRENCY.items() for sign in signs}

NAME_REGEX_BY_SHARED_SIGN = {
    "$": re.compile("dollar|peso|real"),
    "£": re.compile("pound"),
    **dict.fromkeys(("kr", "kronor", "kroner"), re.compile("kron|krón")),
    **dict.fromkeys(("dollar", "dollars"), re.compile("dollar")),
    "fr": re.compile("franc"),
    "sfr": re.compile("swiss"),
    "r": re.compile("rand"),
    "din": re.compile("dinar"),
    **dict.fromkeys(("dh", "dhs"), re.compile("dirham")),
    "rs": re.compile("rupee"),
    "lei": re.compile("leu"),
    "円": re.compile("yen"),
    "元": re.compile("yuan"),
}
"""Matches the English names of the currencies that are written with each sign."""

CODE_REGEX = re.compile(r"(?<![A-Z])[A-Z]{3}(?![A-Z])")


@lru_cache(maxsize=4096)
def find_currency_sign(affix: str, currency_cell: str) -> str:
    """Return what names the currency: an ISO code in either text, or else a sign, or else nothing.

    `affix` is the price cell without its number. Words that are no sign, such as `from`, are ignored there.
    """
    for code in CODE_REGEX.findall(f"{affix} {currency_cell}".upper()):
        if is_currency(code):
            return code
    if currency_cell or not affix:
        return currency_cell
    for word in affix.split():
        if normalize_sign(word) in CURRENCY_BY_SIGN or normalize_sign(word) in NAME_REGEX_BY_SHARED_SIGN:
            return word.rstrip(".")
    return Price.fromstring(f"{affix} 1").currency or ""


@lru_cache(maxsize=4096)
def resolve_currency(sign: str, default_currency: str | None) -> str | None:
    """Return the currency that `sign` means for a retailer with `default_currency`, or None if that isn't certain."""
    if is_currency(sign):
        return sign
    if not sign or (default_currency and _is_sign_of(normalize_sign(sign), default_currency)):
        return default_currency
    return CURRENCY_BY_SIGN.get(normalize_sign(sign))


def _is_sign_of(sign: str, currency: str) -> bool:
    if name_regex := NAME_REGEX_BY_SHARED_SIGN.get(sign):
        return bool(name_regex.search(get_currency_name(currency, locale="en").casefold()))
    try:
        home_locale = Locale.parse(f"und_{currency[:2]}")  # An ISO 4217 code starts with its country's code.
    except UnknownLocaleError:
        home_locale = Locale("en")
    return any(sign == normalize_sign(get_currency_symbol(currency, locale)) for locale in (home_locale, "en"))


@lru_cache(maxsize=4096)
def normalize_sign(sign: str) -> str:
    """Return a key under which `kr`, `Kr` and `kr.` are one sign."""
    return normalize("NFKC", sign).casefold().strip(" .")
