"""Loads the files in `languages/` into one table from each inflected term to its senses."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from search.sizes.parsing import fold_text

LANGUAGES_DIRECTORY = Path(__file__).with_name("languages")
INTERNATIONAL = "international"
MIN_EVIDENCE_LENGTH = 3
"""Shorter words, such as "de" and "a", occur in too many languages to identify one."""
POSSESSIVE_REGEX = re.compile(r"['’`\N{ACUTE ACCENT}]s\b")
TOKEN_REGEX = re.compile(r"(?<![^\W_])[^\W\d_]++(?=\d*+(?![^\W_]))|[&/+,;:|()>]|(?<=\s)[-–—](?=\s)")
"""A word may end in digits, as in "dress01", but the letters inside a code such as "7bebe2" are no word."""

Words = tuple[str, ...]


class Kind(Enum):
    CATEGORY = auto()
    BROAD_CATEGORY = auto()
    NON_GARMENT = auto()
    COLLECTIVE_NOUN = auto()
    COLOUR = auto()
    COLOUR_SHADE = auto()
    AUDIENCE = auto()
    WEAK_AUDIENCE = auto()
    LABEL_AUDIENCE = auto()
    PREPOSITION = auto()
    CONJUNCTION = auto()
    PUNCTUATION = auto()
    NEUTRAL = auto()


NOUN_KINDS = (Kind.CATEGORY, Kind.BROAD_CATEGORY, Kind.NON_GARMENT)
COLOUR_KINDS = (Kind.COLOUR, Kind.COLOUR_SHADE)
AUDIENCE_KINDS = (Kind.AUDIENCE, Kind.WEAK_AUDIENCE, Kind.LABEL_AUDIENCE)


class Sense(NamedTuple):
    """What a term means in one language. `value` is the key under which its file lists it."""

    kind: Kind
    value: str = ""
    language: str = INTERNATIONAL
    is_false_friend: bool = False
    is_head_initial: bool = False
    is_slogan_word: bool = False


@dataclass(frozen=True)
class LanguageFile:
    """The keys of a language's file. A string lists terms, separated by spaces; a phrase is written with hyphens."""

    is_head_initial: bool = False
    """Whether the first of two nouns names the garment, as in "robe chemise"."""
    has_compounds: bool = False
    """Whether words are joined, as in "Damenjacke". A phrase then also matches as one word."""
    transliterations: Mapping[str, str] = field(default_factory=dict)
    inflections: Mapping[str, Mapping[str, list[str]]] = field(default_factory=dict)
    """For "nouns" and "colours": the endings that may replace each ending of a word."""
    false_friends: str = ""
    """Terms of this file that mean something else in another language."""
    slogan_words: str = ""
    """Audience terms of this file that often end a slogan or a name, as in "Forever Kids T-shirt"."""
    neutral: str = ""
    """Words that only identify the language, and phrases that hide a misleading word, such as "cap sleeve"."""
    prepositions: str = ""
    conjunctions: str = ""
    non_garments: str = ""
    """Products outside the taxonomy, so that "boot socks" are not shoes."""
    collective_nouns: str = ""
    """Words for products of many regions, so that not all of "Shoes & Accessories" are shoes."""
    categories: Mapping[str, str] = field(default_factory=dict)
    broad_categories: Mapping[str, str] = field(default_factory=dict)
    """Nouns that cover several categories, such as "outerwear", under the most typical one."""
    colours: Mapping[str, str] = field(default_factory=dict)
    colour_shades: Mapping[str, str] = field(default_factory=dict)
    """Words that name a colour alone, but only qualify an adjacent one: "stone", "stone blue"."""
    audiences: Mapping[str, str] = field(default_factory=dict)
    weak_audiences: Mapping[str, str] = field(default_factory=dict)
    """Words that count in a title only next to a garment noun: "boy shirt", but not "Boy Meets World shirt"."""
    label_audiences: Mapping[str, str] = field(default_factory=dict)
    """Words that never count in a title, where they are usually names."""

    def iter_senses(self, language: str) -> Iterator[tuple[Words, Sense]]:
        """Yield each form of each term with its sense."""
        tables = {
            Kind.NEUTRAL: {"": self.neutral},
            Kind.PREPOSITION: {"": self.prepositions},
            Kind.CONJUNCTION: {"": self.conjunctions},
            Kind.NON_GARMENT: {"": self.non_garments},
            Kind.COLLECTIVE_NOUN: {"": self.collective_nouns},
            Kind.BROAD_CATEGORY: self.broad_categories,
            Kind.CATEGORY: self.categories,
            Kind.COLOUR: self.colours,
            Kind.COLOUR_SHADE: self.colour_shades,
            Kind.AUDIENCE: self.audiences,
            Kind.WEAK_AUDIENCE: self.weak_audiences,
            Kind.LABEL_AUDIENCE: self.label_audiences,
        }
        false_friends = self.false_friends.split()
        slogan_words = self.slogan_words.split()
        for kind, table in tables.items():
            word_class = "nouns" if kind in NOUN_KINDS else "colours" if kind in COLOUR_KINDS else ""
            for value, terms in table.items():
                for term in terms.split():
                    sense = Sense(
                        kind, value, language, term in false_friends, self.is_head_initial, term in slogan_words
                    )
                    for words in self._list_forms(term, self.inflections.get(word_class, {})):
                        yield words, sense

    def _list_forms(self, term: str, endings: Mapping[str, list[str]]) -> set[Words]:
        forms = set(product(*(self._inflect_word(word, endings) for word in term.split("-"))))
        return forms | {("".join(words),) for words in forms} if self.has_compounds else forms

    def _inflect_word(self, word: str, endings: Mapping[str, list[str]]) -> set[str]:
        forms = [word]
        for ending, replacements in endings.items():
            if word.endswith(ending):
                forms += (word.removesuffix(ending) + replacement for replacement in replacements)
        if all(map(str.isascii, forms)):  # Most words, which need no folding.
            return set(forms)
        transliterations = str.maketrans(dict(self.transliterations))
        return {_fold_word(spelling) for form in forms for spelling in (form, form.translate(transliterations))}


@dataclass(frozen=True, eq=False)
class Term:
    """A word or a phrase, with its senses in all languages. It hashes by identity, which makes a cheap cache key."""

    senses: tuple[Sense, ...]
    languages: frozenset[str] = frozenset()
    """The languages that an occurrence of the term is evidence for."""


class Lexicon(NamedTuple):
    terms: Mapping[Words, Term]
    max_phrase_lengths: Mapping[Words, int]
    """The number of words in the longest phrase that starts with each pair of words."""
    compound_languages: frozenset[str]


@cache
def load_lexicon() -> Lexicon:
    senses_by_words: dict[Words, dict[str, Sense]] = defaultdict(dict)
    compound_languages = set()
    for path in sorted(LANGUAGES_DIRECTORY.glob("*.toml")):
        language_file = LanguageFile(**tomllib.loads(path.read_text(encoding="utf-8")))
        if language_file.has_compounds:
            compound_languages.add(path.stem)
        for words, sense in language_file.iter_senses(path.stem):
            senses_by_words[words].setdefault(path.stem, sense)
    terms = {words: build_term(words, tuple(senses.values())) for words, senses in senses_by_words.items()}
    max_phrase_lengths = {words[:2]: len(words) for words in sorted(terms, key=len) if len(words) > 1}
    return Lexicon(terms, max_phrase_lengths, frozenset(compound_languages))


def build_term(words: Words, senses: tuple[Sense, ...]) -> Term:
    languages = frozenset(sense.language for sense in senses if not sense.is_false_friend)
    is_evidence = INTERNATIONAL not in languages and len("".join(words)) >= MIN_EVIDENCE_LENGTH
    return Term(senses, languages if is_evidence else frozenset())


def split_words(text: str) -> Words:
    """Return the words and punctuation marks of `text` as the lexicon spells them, without digits or hyphens."""
    text = POSSESSIVE_REGEX.sub("s", unicodedata.normalize("NFC", text).lower())
    tokens = TOKEN_REGEX.findall(text)
    return tuple(tokens if text.isascii() else map(_fold_word, tokens))


@lru_cache(maxsize=2**14)
def _fold_word(word: str) -> str:
    # "ñ" stays distinct, because "niña" is a girl and "Nina" is a common name for a dress.
    return "ñ".join(map(fold_text, word.split("ñ")))
