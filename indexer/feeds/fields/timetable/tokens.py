"""The tokenizer of opening hours."""

import re
from typing import NamedTuple

from indexer.feeds.fields.timetable.clock import parse_clock_time
from indexer.feeds.fields.timetable.languages import ENGLISH, Language
from indexer.feeds.fields.timetable.periods import MIN_YEAR, PartialDate
from indexer.feeds.fields.timetable.vocabulary import Kind, Token, Vocabulary, fold_text, load_vocabulary
from search.geo.hours_syntax import DAY_OFFSET, WEEKDAY

LITERAL_REGEX = re.compile(
    r'(?:\bunknown )?"(?P<COMMENT>[^"\n]+)"'
    r"|\b(?P<PERIOD>week ?\d\d?(?:-\d\d?(?:/\d)?)?(?![\d:])|easter(?: [+-]\d+ days?|(?= off)))"
    rf"|\b(?P<DAY_SELECTOR>{WEEKDAY}\[[-\d,]+\]{DAY_OFFSET}|SH\b|PH [+-]\d+ days?)"
)
"""The parts of OpenStreetMap's syntax that are copied as they are. Each group is named after its `Kind`."""
DAY_NUMBER = r"(?:3[01]|[12]\d|0?[1-9])"
MONTH_NUMBER = r"(?:1[0-2]|0?[1-9])"
MERIDIEM_END = r"(?:\.?\ ?m\b\.?|(?<=\d[ap])(?=\ ?(?:[-,;\n]|to\b|$)))"
"""What follows the "a" or "p" in "9am", "9 a.m." and "9a-5p", but not in Spanish "9 a 14"."""
MINUTE_SEPARATOR = r"(?:[:.u]|\ ?h|\ ?h\ (?=(?:00|15|30|45)(?![:.h]|\ h)))"
TOKEN_REGEX = re.compile(
    rf"""(?P<iso_date>20\d\d-\d\d-\d\d)(?!\d)
    | (?P<always>24\ ?[/x]\ ?7)(?![\d/])
    | (?P<dotted_date>{DAY_NUMBER}\.{MONTH_NUMBER}\.(?:20\d\d|[23]\d)?)(?!\d)
    # "9-12/14-18" has no date, since times follow the slash.
    | (?P<slashed_date>{DAY_NUMBER}/{DAY_NUMBER}(?:/(?:20)?\d\d)?)(?![\dh]|[.:]\d|\ ?-\ ?\d\d?(?![\d/]))
    | (?P<day_of_month>{DAY_NUMBER})(?:st|nd|rd|th|er)\b
    | (?P<hour>\d\d?)(?:{MINUTE_SEPARATOR}(?P<minute>\d\d)(?::00)?(?!\d)|(?=\ ?[ap]{MERIDIEM_END}))
      (?:\ ?(?P<meridiem>[ap]){MERIDIEM_END})?
    | (?P<number>\d+)
    | (?P<word>[^\W\d_]+)
    | (?P<symbol>\S|\n)""",
    re.VERBOSE,
)
SYMBOL_KINDS = {
    "-": Kind.RANGE,
    **dict.fromkeys("&+/", Kind.LIST),
    ",": Kind.COMMA,
    **dict.fromkeys(";\n|•·", Kind.LINE_END),
    **dict.fromkeys(".:()=*!", Kind.FILLER),
}


class TokenizedText(NamedTuple):
    tokens: list[Token]
    unknown_words: list[str]
    borrowed_word_count: int
    """The number of English words in a text of another language."""


def tokenize(text: str, language: Language) -> TokenizedText:
    """Return the tokens of `text` as read in `language`, without fillers."""
    vocabulary = load_vocabulary(language)
    tokens: list[Token] = []
    start = 0
    for match in LITERAL_REGEX.finditer(text):
        tokens += _scan_tokens(text[start : match.start()], vocabulary)
        group_name = str(match.lastgroup)
        tokens.append(Token(Kind[group_name], match[group_name], match[0]))
        start = match.end()
    tokens += _scan_tokens(text[start:], vocabulary)

    unknown_words = [token.text for token in tokens if token.kind is Kind.UNKNOWN]
    borrowed_word_count = sum(token.text in vocabulary.borrowed_words for token in tokens)
    tokens = [token for token in tokens if token.kind is not Kind.FILLER]
    tokens = [_disambiguate_token(tokens, index, language) for index in range(len(tokens))]
    return TokenizedText(tokens, unknown_words, borrowed_word_count)


def _scan_tokens(text: str, vocabulary: Vocabulary) -> list[Token]:
    text = "\n".join(" ".join(line.split()) for line in fold_text(f"{text} ").splitlines())
    tokens: list[Token] = []
    index = 0
    while match := TOKEN_REGEX.search(text, index):
        phrase = vocabulary.phrase_regex.match(text, match.start())
        # "10-24 hours" ends with a time, not with the phrase "24 hours".
        if phrase and not (phrase[0].startswith("24") and _expects_end_time(tokens)):
            match, token = phrase, vocabulary.tokens[phrase[0]]
        else:
            token = _build_token(match, vocabulary)
        tokens.append(Token(token.kind, token.value, match[0]))
        index = match.end()
    return tokens


def _expects_end_time(tokens: list[Token]) -> bool:
    kinds = [token.kind for token in tokens[-4:] if token.kind not in (Kind.FILLER, Kind.CLOCK)]
    return kinds[-2:] in ([Kind.NUMBER, Kind.RANGE], [Kind.TIME, Kind.RANGE])


def _build_token(match: re.Match[str], vocabulary: Vocabulary) -> Token:
    if match["hour"]:
        return Token(Kind.TIME, parse_clock_time(match["hour"], match["minute"], match["meridiem"]))
    numbers = [int(digits) for digits in re.findall(r"\d{1,4}", match[0])]
    match match.lastgroup:
        case "iso_date":
            return Token(Kind.DATE, PartialDate(*numbers))
        case "dotted_date" | "slashed_date":
            day, month, *year = numbers
            return Token(Kind.DATE, PartialDate(MIN_YEAR + year[0] % 100 if year else None, month, day))
        case "always":
            return Token(Kind.ALL_DAY)
        case "day_of_month":
            return Token(Kind.DAY_OF_MONTH, numbers[0])
        case "number" if len(numbers) == 1:
            return Token(Kind.NUMBER, match[0])
        case "word":
            return vocabulary.tokens.get(match[0], Token(Kind.UNKNOWN))
    return Token(SYMBOL_KINDS.get(match[0], Kind.UNKNOWN))


def _disambiguate_token(tokens: list[Token], index: int, language: Language) -> Token:
    """Settle a token that has two meanings, by its neighbours or by the language."""
    token = tokens[index]
    if token.kind is Kind.WEEKDAY_OR_MONTH:
        before = [other.kind for other in tokens[max(index - 2, 0) : index]]
        after = [other.kind for other in tokens[index + 1 : index + 3]]
        follows_day = before[-1:] in ([Kind.NUMBER], [Kind.DAY_OF_MONTH]) and before[:-1] != [Kind.RANGE]
        is_month = follows_day or before == [Kind.MONTH, Kind.RANGE] or after == [Kind.RANGE, Kind.MONTH]
        return token.value[is_month]._replace(text=token.text)
    if token.kind is Kind.TIME and "." in token.text and not token.value.is_exact and 1 <= token.value.minute <= 12:
        neighbours = {other.kind for other in tokens[max(index - 1, 0) : index + 2]}
        if not neighbours & {Kind.RANGE, Kind.CLOCK}:  # "24.12 closed"
            return Token(Kind.DATE, PartialDate(None, token.value.minute, token.value.hour), token.text)
    if token.kind is Kind.DATE and "/" in token.text:
        year, month, day = token.value
        if month > 12:
            return token._replace(value=PartialDate(year, day, month))
        if language is ENGLISH and month != day <= 12:
            return token._replace(kind=Kind.AMBIGUOUS_DATE)
    return token
