"""Parses size labels as shops and shoppers write them: `M`, `EU 38`, `S/M`, `W32 L34`, `9½`, `3-4 years`."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import pairwise

from models.taxonomy import Region
from search.sizes import vocabulary
from search.sizes.size import WAIST_INCHES, Scale, Size, SizeSpan

MAX_PARSED_LENGTH = 1000
MAX_RANGE_WIDTH = 24
MAX_AGE_BY_SCALE = {Scale.MONTHS: 36, Scale.YEARS: 18}
LENGTH_INCHES = range(26, 39)
MIN_DOUBLE_SIZE = 34
"""On trousers, `32/34` and below are a waist and a length. `34/36` may be that, or the sizes 34 and 36."""

DECIMALS_BY_FRACTION = {"½": ".5", "1/2": ".5", "⅓": ".33", "1/3": ".33", "⅔": ".67", "2/3": ".67"}


def _join_alternatives(words: Iterable[str]) -> str:
    """Return a pattern for any of `words` that no further letter follows."""
    return f"(?:{'|'.join(map(re.escape, sorted(words, key=len, reverse=True)))})(?![a-z])"


_NUMBER = r"(?!00)\d{1,3}(?:\.\d\d?)?(?![\d.]*\d)"  # 00 is a size of its own, below 0.
_LETTER = r"(?:(?:[2-9]x|x{0,9})[sl]|m)(?![a-z'])"
_SEPARATOR = " ?[-/] ?"
_SYSTEM = _join_alternatives(vocabulary.SYSTEM_BY_SPELLING)
_SUFFIX_SYSTEM = _join_alternatives(spelling for spelling in vocabulary.SYSTEM_BY_SPELLING if len(spelling) > 1)
_AGES = rf"(?P<values>\d\d?(?:{_SEPARATOR}\d\d?)?)"
_AGE_WORD = _join_alternatives(vocabulary.AGE_WORDS)
_MONTH_UNIT = _join_alternatives(vocabulary.MONTH_UNITS)
_YEAR_UNIT = _join_alternatives(vocabulary.YEAR_UNITS)

WAIST_REGEX = re.compile(
    r"(?:w(?:aist)? ?|(?=\d\d(?: ?w| ?x ?\d|[ /-]*l ?\d)))(?P<waist>\d\d)(?: ?w)?"
    r"(?:[ ,/x-]*(?:l(?:ength)? ?)?(?P<length>\d\d)(?: ?l)?)?(?![\da-z])"
)
MONTHS_REGEX = re.compile(rf"(?:{_AGE_WORD} ?)?{_AGES} ?{_MONTH_UNIT}(?! ?{_SUFFIX_SYSTEM})")
YEARS_REGEX = re.compile(rf"(?P<word>{_AGE_WORD} ?)?{_AGES}(?(word)(?: ?{_YEAR_UNIT})?| ?{_YEAR_UNIT})")
LETTERS_REGEX = re.compile(rf"(?:{_SYSTEM} )?(?P<values>{_LETTER}(?:{_SEPARATOR}{_LETTER})*)")
NUMBERS_REGEX = re.compile(
    rf"(?:(?P<prefix>{_SYSTEM})[ .:-]*)?(?P<values>{_NUMBER}(?:{_SEPARATOR}{_NUMBER}(?!x[sl]))*)"
    rf"(?:[lsw](?![a-z]))?"  # A suit's length or a shoe's width.
    rf"(?(prefix)|(?:(?: [mwd])? ?\(?(?P<suffix>{_SUFFIX_SYSTEM})(?! ?\d))?)"
)
IGNORED_REGEX = re.compile(
    r"[\W_]+|" + _join_alternatives((*vocabulary.SIZE_WORDS, *vocabulary.SIZE_ABBREVIATIONS, *vocabulary.QUALIFIERS))
)
FRACTION_REGEX = re.compile(r"(?<=\d)(?: ?([½⅓⅔])| ([12]/[23])(?!\d))")
LETTER_WORD_REGEX = re.compile(f"extra|{_join_alternatives(vocabulary.LETTER_SYNONYMS)}")
SHOE_WIDTH_REGEX = re.compile(r"(?<![\d/-])(\d\d?(?:\.5)?) ?(?:[bdmn]|e{1,4}|(?<= )[2-6]e)$")
SPLIT_LETTER_REGEX = re.compile(r"(?<![a-wyz])x[ _-]+(?=x|[sl](?![a-z]| ?\d))")
"""Matches the `x-` of `x-l`."""

LIST_SEPARATOR_REGEX = re.compile(r"[;|,](?![^()]*\))")
DECIMAL_COMMA_REGEX = re.compile(r"(?<![\d,])\d+,[05](?!\d|,\d)|(?<!\d)(?:[5-9]|\d\d),5(?!\d)")
"""Matches `4,5` alone, but in a run such as `3,4,5,6` only a 5 that would break the ascending order."""
SPACED_LIST_REGEX = re.compile(r"(?:(?:[2-9]X|X*)[SL]|M)(?: (?:(?:[2-9]X|X*)[SL]|M))+|[\d.,]+(?: [\d.,]+)+")


def fold_text(text: str) -> str:
    """Return `text` case-folded and without accents, as the vocabulary is written."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(character for character in decomposed if not unicodedata.combining(character))


@lru_cache(maxsize=2**14)
def parse_size(label: str | None, system: str | None = None, region: Region | None = None) -> Size:
    """Parse a label. One that isn't recognized matches only itself, and an empty one nothing.

    `system` is that of the numbers for which the label states none. `region` is the garment's, if known: it tells
    whether `32/34` is two sizes, or a waist and a length.
    """
    default_system = vocabulary.SYSTEM_BY_SPELLING.get((system or "").strip().casefold())
    items = _split_items((label or "")[:MAX_PARSED_LENGTH])
    spans = [span for item in items for span in _parse_item(item, default_system, region)]
    return Size(label or "", tuple(dict.fromkeys(spans)))


@lru_cache(maxsize=2**14)
def _split_items(text: str) -> tuple[str, ...]:
    if WAIST_REGEX.fullmatch(text.casefold()):
        return (text,)
    # The decimal commas are masked, so that the positions of the other separators stay the same.
    masked = DECIMAL_COMMA_REGEX.sub(lambda match: match[0].replace(",", "."), text)
    bounds = [-1, *(match.start() for match in LIST_SEPARATOR_REGEX.finditer(masked)), len(text)]
    items = []
    for start, end in pairwise(bounds):
        item = " ".join(text[start + 1 : end].split())
        items += item.upper().split() if SPACED_LIST_REGEX.fullmatch(item.upper()) else [item]
    return tuple(filter(None, items))


def split_size_list(text: str) -> list[str]:
    """Split a list such as `S, M, L`, `s m l`, `3,4,5` or `38; 38,5` into the labels of its distinct sizes."""
    labels: dict[str, str] = {}
    for item in _split_items(text):
        labels.setdefault(_normalize_item(item), item)
    return list(labels.values())


def _parse_item(item: str, default_system: str | None, region: Region | None) -> list[SizeSpan]:
    """Parse one item of a list into its spans. All of the text must be understood, or else none of it counts."""
    text = _normalize_item(item)
    if region == Region.SHOES:
        text = SHOE_WIDTH_REGEX.sub(r"\1", text)
    if re.sub(r"[\W_]", "", text) in vocabulary.ONE_SIZE_LABELS:
        return [SizeSpan(Scale.ONE_SIZE)]
    readers: tuple[tuple[re.Pattern[str], Callable[[re.Match[str]], list[SizeSpan]]], ...] = (
        (WAIST_REGEX, _read_waist),
        (MONTHS_REGEX, lambda match: _read_ages(match, Scale.MONTHS)),
        (YEARS_REGEX, lambda match: _read_ages(match, Scale.YEARS)),
        (LETTERS_REGEX, _read_letters),
        (NUMBERS_REGEX, lambda match: _read_numbers(match, default_system, region)),
    )
    spans: list[SizeSpan] = []
    position = 0
    while position < len(text):
        for regex, read_spans in readers:
            if (match := regex.match(text, position)) and (new_spans := read_spans(match)):
                spans += new_spans
                break
        else:
            match = IGNORED_REGEX.match(text, position)
        if not match:
            spans = []
            break
        position = match.end()
    return spans or [SizeSpan(Scale.UNRECOGNIZED, text=re.sub(r"\s|(?<![\d ])[_-]", "", text))]


def _normalize_item(item: str) -> str:
    text = FRACTION_REGEX.sub(lambda match: DECIMALS_BY_FRACTION.get(match[1] or match[2], match[0]), item)
    text = fold_text(text).replace("–", "-").replace("×", "x").replace("’", "'").replace('"', "")
    text = re.sub(r"(?<=\d),(?=\d(?!\d))", ".", text)
    text = LETTER_WORD_REGEX.sub(lambda match: vocabulary.LETTER_SYNONYMS[match[0]], text)
    return SPLIT_LETTER_REGEX.sub("x", text)


def _read_waist(match: re.Match[str]) -> list[SizeSpan]:
    waist, length = int(match["waist"]), int(match["length"]) if match["length"] else None
    return [SizeSpan(Scale.WAIST, frozenset({waist}), length=length)] if waist in WAIST_INCHES else []


def _read_ages(match: re.Match[str], scale: Scale) -> list[SizeSpan]:
    ages = [int(age) for age in re.findall(r"\d+", match["values"])]
    return [SizeSpan(scale, _expand_values(ages, is_range=True))] if max(ages) <= MAX_AGE_BY_SCALE[scale] else []


def _read_letters(match: re.Match[str]) -> list[SizeSpan]:
    steps = [_count_letter_steps(letters) for letters in re.split(_SEPARATOR, match["values"])]
    return [SizeSpan(Scale.LETTER, _expand_values(steps, is_range="-" in match["values"]))]


def _count_letter_steps(letters: str) -> int:
    extra_count = int(letters[0]) if letters[0].isdigit() else letters.count("x")
    return {"s": -1, "m": 0, "l": 1}[letters[-1]] * (extra_count + 1)


def _read_numbers(match: re.Match[str], default_system: str | None, region: Region | None) -> list[SizeSpan]:
    numbers = [float(number) for number in re.split(_SEPARATOR, match["values"])]
    stated_system = vocabulary.SYSTEM_BY_SPELLING.get(match["prefix"] or match["suffix"])
    is_range = "-" in match["values"]
    span = SizeSpan(Scale.NUMBER, _expand_values(numbers, is_range=is_range), stated_system or default_system)
    if len(numbers) != 2 or stated_system:
        return [span]

    waist, length = numbers
    if waist not in WAIST_INCHES or length not in LENGTH_INCHES or (is_range and waist < length):
        return [span]
    waist_span = SizeSpan(Scale.WAIST, frozenset({waist}), length=int(length))
    may_be_trousers = region in (None, Region.BACKGROUND, Region.TROUSERS)
    may_be_double_size = 0 < length - waist <= 2 and (waist >= MIN_DOUBLE_SIZE or not may_be_trousers)
    return [span, waist_span] if may_be_double_size else [waist_span]


def _expand_values(values: list[float] | list[int], *, is_range: bool) -> frozenset[float]:
    """Return `values` and, if they are the two ends of a range, the whole numbers between them."""
    if is_range and len(values) == 2 and 0 < values[1] - values[0] <= MAX_RANGE_WIDTH:
        return frozenset((*values, *range(int(values[0]) + 1, int(values[1]) + 1)))
    return frozenset(values)
