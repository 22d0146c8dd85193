"""Builds each language's table from words to tokens, out of Babel's calendar names and the language's word lists."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple

from babel import Locale

from indexer.feeds.fields.timetable.clock import ClockTime
from indexer.feeds.fields.timetable.languages import ENGLISH, Language
from search.geo.hours_syntax import WEEKDAY_CODES

MIN_PREFIX_LENGTH = 3
"""Any prefix of a full day or month name from this length is an abbreviation, like "Thurs"."""
DASHES = "\u2010\u2011\u2012–—―−~→"
CHARACTER_REPLACEMENTS = str.maketrans(dict.fromkeys(DASHES, "-") | {"’": "'", "`": "'"})


class Kind(Enum):
    """The type of a token. Each comment gives the type of its value."""

    WEEKDAYS = auto()  # A tuple of indices, Monday being 0.
    MONTH = auto()  # 1 to 12.
    WEEKDAY_OR_MONTH = auto()  # A pair of tokens. Spanish "mar" is both.
    HOLIDAY = auto()
    ORDINAL = auto()  # The n of "the nth Saturday".
    PERIOD = auto()  # An OpenStreetMap selector of dates or weeks.
    DAY_SELECTOR = auto()  # An OpenStreetMap selector of days, like "Sa[1]".
    DATE = auto()  # A `PartialDate`.
    AMBIGUOUS_DATE = auto()
    DAY_OF_MONTH = auto()  # 1 to 31, from "5th".
    NUMBER = auto()  # The digits, which may be a time, a day of the month or a year.
    TIME = auto()  # A `ClockTime`.
    CLOCK = auto()
    PART_OF_DAY = auto()
    RANGE = auto()
    LIST = auto()
    COMMA = auto()
    LINE_END = auto()
    EXCEPT = auto()
    CLOSED = auto()
    BREAK = auto()
    ALL_DAY = auto()
    COMMENT = auto()  # The text.
    FILLER = auto()
    UNKNOWN = auto()
    END = auto()


class Token(NamedTuple):
    kind: Kind
    value: Any = None
    text: str = ""


class Vocabulary(NamedTuple):
    tokens: dict[str, Token]
    """By folded word or phrase. It includes the English words that the language doesn't define."""
    borrowed_words: frozenset[str]
    phrase_regex: re.Pattern[str]
    """Matches the entries that aren't a single run of letters, longest first."""


def fold_text(text: str) -> str:
    """Return `text` in lower case, without accents or invisible characters, and with one kind of dash."""
    decomposed = unicodedata.normalize("NFKD", text.casefold().translate(CHARACTER_REPLACEMENTS))
    return "".join(character for character in decomposed if unicodedata.category(character) not in ("Mn", "Cf"))


def expand_weekday_range(first: int, last: int) -> tuple[int, ...]:
    """Return the weekdays from `first` to `last` inclusive, which may wrap past Sunday."""
    return tuple((first + offset) % 7 for offset in range((last - first) % 7 + 1))


@cache
def load_vocabulary(language: Language) -> Vocabulary:
    own_tokens = _build_tokens(language)
    tokens = _build_tokens(ENGLISH) | own_tokens
    phrases = sorted((word for word in tokens if not word.isalpha()), key=len, reverse=True)
    # A phrase doesn't end inside a word or a number, and "sonn-" isn't the start of a range.
    phrase_regex = re.compile(rf"(?:{'|'.join(map(re.escape, phrases))})(?!\w)")
    return Vocabulary(tokens, frozenset(tokens.keys() - own_tokens.keys()), phrase_regex)


@cache
def _build_tokens(language: Language) -> dict[str, Token]:
    word_lists = [
        (Token(Kind.RANGE), language.range_words),
        (Token(Kind.LIST), language.list_words),
        (Token(Kind.EXCEPT), language.except_words),
        (Token(Kind.CLOSED), language.closed_words),
        (Token(Kind.BREAK), language.break_words),
        (Token(Kind.ALL_DAY), language.all_day_words),
        (Token(Kind.COMMENT, "by appointment"), language.appointment_words),
        (Token(Kind.HOLIDAY), language.holiday_words),
        (Token(Kind.FILLER), language.filler_words),
        (Token(Kind.CLOCK), language.clock_words),
        (Token(Kind.PART_OF_DAY), language.part_of_day_words),
        *(
            (Token(Kind.WEEKDAYS, _parse_weekday_codes(codes)), words)
            for codes, words in language.weekday_groups.items()
        ),
        *((Token(Kind.PERIOD, selector), words) for selector, words in language.named_dates.items()),
        *((Token(Kind.TIME, ClockTime(hour, is_exact=True)), words) for hour, words in language.named_times.items()),
        *((Token(Kind.ORDINAL, number), words) for number, words in language.ordinal_words.items()),
    ]
    listed_tokens = {word: token for token, words in word_lists for word in _split_words(words)}
    return _build_calendar_tokens(language) | listed_tokens


def _build_calendar_tokens(language: Language) -> dict[str, Token]:
    locale = Locale(language.locale)
    weekday_suffixes = _split_words(language.weekday_suffixes)
    weekdays = {word: Token(Kind.WEEKDAYS, (index,)) for word, index in _index_names(locale.days, weekday_suffixes)}
    month_suffixes = _split_words(language.month_suffixes)
    months = {word: Token(Kind.MONTH, number) for word, number in _index_names(locale.months, month_suffixes)}
    shared = {word: Token(Kind.WEEKDAY_OR_MONTH, (weekdays[word], months[word])) for word in weekdays.keys() & months}
    return weekdays | months | shared


def _index_names(contexts: Mapping[str, Any], suffixes: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Yield each spelling that has one meaning among Babel's day or month names, with its number."""
    numbers_by_word = defaultdict(set)
    for widths in contexts.values():
        for width, names in widths.items():
            if width == "narrow" and len(set(names.values())) < len(names):
                continue
            for number, name in names.items():
                word = fold_text(name).rstrip(".")
                spellings = [word]
                if width == "wide":
                    spellings += [word[:length] for length in range(MIN_PREFIX_LENGTH, len(word))]
                    spellings += [word + suffix for suffix in suffixes]
                for spelling in filter(str.isalpha, spellings):
                    numbers_by_word[spelling].add(number)
    return ((word, min(numbers)) for word, numbers in numbers_by_word.items() if len(numbers) == 1)


def _split_words(words: str) -> list[str]:
    return [fold_text(word.strip()) for word in words.split(",") if word]


def _parse_weekday_codes(codes: str) -> tuple[int, ...]:
    """Return the weekdays of "Mo" or "Mo-Fr"."""
    return expand_weekday_range(WEEKDAY_CODES.index(codes[:2]), WEEKDAY_CODES.index(codes[-2:]))
