"""Parsers for free text and boolean cells."""

import html
import re
from html.entities import html5
from unicodedata import normalize

from indexer.feeds.errors import RowError

# Spreadsheets write booleans in their user's language.
TRUE_SPELLINGS = "true yes 1 wahr vrai verdadero verdadeiro vero waar sant sand tosi prawda"
FALSE_SPELLINGS = "false no 0 falsch faux falso onwaar falskt falsk usann epätosi fałsz"
BOOLEAN_BY_SPELLING = dict.fromkeys(TRUE_SPELLINGS.split(), True) | dict.fromkeys(FALSE_SPELLINGS.split(), False)
ENTITY_REGEX = re.compile(r"&(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});")
"""Requires the semicolon, unlike `html.unescape`, which would turn `?a=1&copy=2` into `?a=1©=2`."""


def normalize_text(text: str) -> str:
    """Return `text` as one line in Unicode NFC, with whitespace and control characters collapsed to single spaces.

    The operator's terminal would interpret control characters as commands.
    """
    if text.isascii() and text.isprintable() and "  " not in text:  # A fast path for most cells.
        return text.strip()
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", normalize("NFC", text)).strip()


def parse_text(cell: str) -> str:
    """Return a cell that shoppers will see as normalized plain text, with its HTML entities decoded once."""
    return normalize_text(decode_entities(cell))


def decode_entities(text: str) -> str:
    return ENTITY_REGEX.sub(_decode_entity, text) if "&" in text else text


def escape_entities(text: str) -> str:
    """Return the cell that `parse_text` reads as `text`. Only an ampersand that would start an entity is escaped."""
    return ENTITY_REGEX.sub(r"&amp;\1;", text)


def parse_boolean(text: str, column: str, *, default: bool) -> bool:
    """Parse a boolean cell. An empty one gives `default`. `column` is the cell's header in messages."""
    spelling = text.casefold().removesuffix(".0")
    if text and spelling not in BOOLEAN_BY_SPELLING:
        raise RowError(f"Its {column} is {text!r}. Write true or false.")
    return BOOLEAN_BY_SPELLING.get(spelling, default)


def _decode_entity(match: re.Match[str]) -> str:
    return html.unescape(match[0]) if match[1].startswith("#") else html5.get(f"{match[1]};", match[0])
