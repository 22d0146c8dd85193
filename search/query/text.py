"""Rule-based parsing of a text query: its explicit colour, attributes and negations. The encoder handles the rest."""

import re
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from models.descriptions import ATTRIBUTE_ADJECTIVES
from models.taxonomy import Attributes, Pattern, SleeveLength
from search.query.parameters import InvalidTextError
from search.vocabulary import find_colours, find_head_category

Value = TypeVar("Value")

PATTERN_TERMS = {ATTRIBUTE_ADJECTIVES.get(pattern, "plain"): pattern for pattern in Pattern} | {
    "stripes": Pattern.STRIPE,
    "plaid": Pattern.PLAID,
    "dotted": Pattern.SPOT,
    "dots": Pattern.SPOT,
    "polka": Pattern.SPOT,
    "flowers": Pattern.FLORAL,
}
SLEEVE_TERMS = {
    f"{length} sleeve{suffix}": length
    for length in (SleeveLength.CAP, SleeveLength.SHORT, SleeveLength.LONG)
    for suffix in ("", "s", "d")
} | {"sleeveless": SleeveLength.SLEEVELESS}

NO_SLEEVES_REGEX = re.compile(r"\b(?:(?:with )?no|without)[ -]sleeves?\b")
_NEGATOR = (
    r"(?:not|no|isn['’]t|without|except|neither|instead of|rather than|(?<=anything )but|(?<=colour )but) |non[ -]"
)
_MODIFIER = "in|an?|the|any|too|so|very|light|dark|bright|pale|deep"
_TERM = rf"(?:(?:{_MODIFIER}) )*(?:navy blue|olive green|polka dot\w*|(?:cap|short|long) sleeve\w*|[\w-]+)"
NEGATED_PHRASE_REGEX = re.compile(rf"\b(?:{_NEGATOR}){_TERM}(?: n?or {_TERM})*")
ALPHANUMERIC_REGEX = re.compile(r"[^\W_]")


class ParsedTextQuery(NamedTuple):
    text: str
    """With negated phrases removed, since the encoder embeds "not red" much like "red"."""
    colour: str | None
    attributes: Attributes


def parse_text_query(text: str) -> ParsedTextQuery:
    """Parse `text`. Raise `InvalidTextError` if it holds only negations and punctuation."""
    text = " ".join(text.casefold().split())
    text = NO_SLEEVES_REGEX.sub("sleeveless", text)
    text = NEGATED_PHRASE_REGEX.sub("", text).strip(" ,")
    if not ALPHANUMERIC_REGEX.search(text):
        raise InvalidTextError('The text must say what you do want, such as "blue" rather than "not red".')

    attributes = Attributes(
        category=find_head_category(text),
        pattern=_find_first_term(PATTERN_TERMS, text),
        sleeve_length=_find_first_term(SLEEVE_TERMS, text),
    )
    colours = find_colours(text, include_shades=False)
    return ParsedTextQuery(text, colours[0] if colours else None, attributes)


def _find_first_term(values_by_term: Mapping[str, Value], text: str) -> Value | None:
    """Return the value of the leftmost term in `text`, preferring the longest term at that position."""
    alternatives = "|".join(sorted(values_by_term, key=len, reverse=True))
    match = re.search(rf"\b(?:{alternatives})\b", text.replace("-", " "))
    return values_by_term[match[0]] if match else None
