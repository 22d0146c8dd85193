"""Reads a text in every language whose words it uses, and requires the readings to agree."""

from functools import lru_cache

from indexer.feeds.fields.timetable.clock import has_24_hour_time
from indexer.feeds.fields.timetable.errors import HoursError
from indexer.feeds.fields.timetable.languages import LANGUAGES
from indexer.feeds.fields.timetable.parser import parse_entries
from indexer.feeds.fields.timetable.phrases import Days, Hours, PhraseReader
from indexer.feeds.fields.timetable.table import Timetable, build_timetable
from indexer.feeds.fields.timetable.tokens import tokenize
from indexer.feeds.fields.timetable.vocabulary import Kind, Token

MAX_QUOTED_WORD_LENGTH = 30
CACHE_SIZE = 256
"""The stores of a chain mostly share their hours."""


@lru_cache(maxsize=CACHE_SIZE)
def read_timetable(text: str) -> Timetable:
    """Return the timetable of `text`, or raise `HoursError`.

    Abbreviations clash: "ma" is Monday in Finnish and Tuesday in French. The text's other words usually settle that.
    """
    readings = []
    errors = []
    token_lists = _tokenize_in_best_languages(text)
    for tokens in token_lists:
        try:
            readings.append(_read_tokens(tokens))
        except HoursError as error:
            errors.append(error)
    # If the text may be English, another language's reading doesn't settle the order of "5/7".
    if not readings or any(token.kind is Kind.AMBIGUOUS_DATE for token in token_lists[0]):
        raise errors[0]
    # "Di-Sa" is German Tuesday to Saturday, rather than French Sunday to Saturday.
    timetables = [timetable for timetable, wraps in readings if not wraps] or [timetable for timetable, _ in readings]
    if any(timetable != timetables[0] for timetable in timetables):
        raise HoursError("A word for its days has more than one meaning. Write each day's name in full.")
    return timetables[0]


def _tokenize_in_best_languages(text: str) -> list[list[Token]]:
    """Return the distinct token lists of the languages that know every word and borrow the fewest from English."""
    candidates = [tokenize(text, language) for language in LANGUAGES]
    best = min(candidates, key=lambda candidate: (len(candidate.unknown_words), candidate.borrowed_word_count))
    if best.unknown_words:
        raise HoursError(f"{best.unknown_words[0][:MAX_QUOTED_WORD_LENGTH]!r} isn't understood.")
    token_lists = [
        tuple(candidate.tokens)
        for candidate in candidates
        if not candidate.unknown_words and candidate.borrowed_word_count == best.borrowed_word_count
    ]
    return list(map(list, dict.fromkeys(token_lists)))


def _read_tokens(tokens: list[Token]) -> tuple[Timetable, bool]:
    """Return the timetable, and whether a range of weekdays wraps past Sunday."""
    phrases = PhraseReader(tokens).read_phrases()
    time_ranges = [time_range for phrase in phrases if isinstance(phrase, Hours) for time_range in phrase.time_ranges]
    uses_24_hour_clock = has_24_hour_time(time_ranges) or any(token.kind is Kind.CLOCK for token in tokens)
    wraps = any(isinstance(phrase, Days) and list(phrase.weekdays) != sorted(phrase.weekdays) for phrase in phrases)
    return build_timetable(parse_entries(phrases), uses_24_hour_clock=uses_24_hour_clock), wraps
