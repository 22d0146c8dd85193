"""Finds the lexicon's terms in a text, splitting compounds, and chooses each term's sense by the text's language."""

from collections.abc import Iterable
from functools import lru_cache

from search.vocabulary.lexicon import (
    AUDIENCE_KINDS,
    COLOUR_KINDS,
    INTERNATIONAL,
    NOUN_KINDS,
    Kind,
    Sense,
    Term,
    Words,
    build_term,
    load_lexicon,
    split_words,
)

MIN_COMPOUND_PART_LENGTH = 3
MIN_LOANWORD_HEAD_LENGTH = 5
"""Admits "Damenjeans" and "Wollpullover", but not "rooftop" or "landscape"."""
MAX_COMPOUND_LENGTH = 40
NEUTRAL_SENSE = Sense(Kind.NEUTRAL)
UNKNOWN_TERM = Term((NEUTRAL_SENSE,))
PUNCTUATION_TERM = Term((Sense(Kind.PUNCTUATION),))

Languages = frozenset[str]


def find_senses(text: str) -> list[Sense]:
    """Return the sense of each word, phrase and punctuation mark of `text`, judging its language by `text` alone."""
    terms = match_terms(split_words(text))
    return choose_senses(terms, detect_languages(terms))


def match_terms(words: Words) -> tuple[Term, ...]:
    """Return the terms that cover `words`, in order. The longest phrase at each position wins.

    A run of unknown words is one term, so that titles which differ only in a model's name have equal terms.
    """
    phrases, max_phrase_lengths, _ = load_lexicon()
    terms: list[Term] = []
    start = 0
    while start < len(words):
        length = max_phrase_lengths.get(words[start : start + 2], 1)
        while length > 1 and words[start : start + length] not in phrases:
            length -= 1
        if length > 1:
            terms.append(phrases[words[start : start + length]])
        elif word_terms := _match_word(words[start]):
            terms += word_terms
        elif not terms or terms[-1] is not UNKNOWN_TERM:
            terms.append(UNKNOWN_TERM)
        start += length
    return tuple(terms)


def detect_languages(terms: Iterable[Term]) -> Languages:
    """Return the languages for which `terms` hold evidence. Shops mix languages, so there may be several."""
    return frozenset().union(*[term.languages for term in terms])


def choose_senses(terms: Iterable[Term], languages: Languages) -> list[Sense]:
    """Return each term's sense in a text with evidence for `languages`."""
    return [_choose_sense(term, languages) for term in terms]


@lru_cache(maxsize=2**14)
def _choose_sense(term: Term, languages: Languages) -> Sense:
    """A false friend counts if there is evidence for its language, or for none."""
    for sense in term.senses:
        if sense.language in languages:
            return sense._replace(is_false_friend=False)
    for sense in term.senses:
        if not sense.is_false_friend:
            return sense
    return NEUTRAL_SENSE if languages else term.senses[0]


@lru_cache(maxsize=2**16)
def _match_word(word: str) -> tuple[Term, ...]:
    """Return the word's term, or the terms of its parts if it is a compound, or none if it is unknown."""
    if term := load_lexicon().terms.get((word,)):
        return (term,)
    if not word.isalpha():
        return (PUNCTUATION_TERM,)
    if len(word) <= MAX_COMPOUND_LENGTH:
        for index in range(MIN_COMPOUND_PART_LENGTH, len(word) - MIN_COMPOUND_PART_LENGTH + 1):
            if head := _find_compound_head(word[index:]):
                return *_match_compound_modifier(word[:index], head), head
    return ()


@lru_cache(maxsize=2**14)
def _find_compound_head(suffix: str) -> Term | None:
    """Return the term for the last part of a compound, which determines its meaning: a "Jeansjacke" is a "Jacke"."""
    lexicon = load_lexicon()
    senses = tuple(
        sense
        for sense in lexicon.terms.get((suffix,), UNKNOWN_TERM).senses
        if (sense.language in lexicon.compound_languages and sense.kind in (*NOUN_KINDS, *COLOUR_KINDS, Kind.NEUTRAL))
        or (sense.language == INTERNATIONAL and sense.kind in NOUN_KINDS and len(suffix) >= MIN_LOANWORD_HEAD_LENGTH)
    )
    return build_term((suffix,), senses) if senses else None


def _match_compound_modifier(prefix: str, head: Term) -> tuple[Term, ...]:
    """Return the term for a colour before a colour ("schwarzweiss"), or an audience before a noun ("Damenjacke")."""
    kinds = COLOUR_KINDS if head.senses[0].kind in COLOUR_KINDS else AUDIENCE_KINDS
    for end in range(len(prefix), MIN_COMPOUND_PART_LENGTH, -1):
        term = load_lexicon().terms.get((prefix[:end],), UNKNOWN_TERM)
        if term.senses[0].kind in kinds:
            return (term,)
    return ()
