"""Protection against CSV formula injection: exports add a leading apostrophe, and readers remove it."""

import re
from collections.abc import Iterable

FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
ESCAPED_FORMULA_REGEX = re.compile(r"""(?m)(^|[\t;,|~"] ?)'(?=[-=+@])""")


def escape_formulas(row: Iterable[object]) -> list[object]:
    """Prefix an apostrophe to each text cell that a spreadsheet would evaluate as a formula."""
    return [f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_PREFIXES) else cell for cell in row]


def unescape_formulas(text: str) -> str:
    """Remove the escaping apostrophes from all cells of a delimited text."""
    return ESCAPED_FORMULA_REGEX.sub(r"\1", text) if "'" in text else text
