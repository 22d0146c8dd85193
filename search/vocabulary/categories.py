"""Finds the garment category that a title or a category label names."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from models.taxonomy import CONFUSABLE_REGIONS, REGION_BY_CATEGORY, Category, Region
from search.vocabulary.lexicon import INTERNATIONAL, NOUN_KINDS, Kind, Sense
from search.vocabulary.matching import find_senses


class Noun(NamedTuple):
    category: Category | None
    """None for a product outside the taxonomy."""
    is_broad: bool = False

    @property
    def region(self) -> Region | None:
        return REGION_BY_CATEGORY[self.category] if self.category else None


def find_head_category(text: str) -> Category | None:
    """Return the category of the garment that `text` is about: a "shirt dress with a belt" is a dress."""
    noun = find_head_noun(find_senses(text))
    return noun.category if noun else None


def find_head_noun(senses: Sequence[Sense]) -> Noun | None:
    """Return the head of the first phrase that has a noun. Later phrases only qualify it: "jeans - boot cut"."""
    for phrase in _split_senses(senses, (Kind.PUNCTUATION, Kind.PREPOSITION)):
        if indices := _find_noun_indices(phrase):
            return _choose_head(phrase, indices)
    return None


def list_head_nouns(senses: Sequence[Sense]) -> list[Noun]:
    """Return the head of each item of an enumeration, such as "Dress Shirts & Polos"."""
    nouns_by_item = [
        (item, find_head_noun(item)) for item in _split_senses(senses, (Kind.PUNCTUATION, Kind.CONJUNCTION))
    ]
    nouns = [noun for _, noun in nouns_by_item if noun]
    has_collective_noun = any(item[-1].kind is Kind.COLLECTIVE_NOUN for item, noun in nouns_by_item if not noun)
    return [*nouns, Noun(None)] if nouns and has_collective_noun else nouns


def _split_senses(senses: Sequence[Sense], separators: Collection[Kind]) -> Iterator[list[Sense]]:
    groups = groupby(senses, lambda sense: sense.kind in separators)
    return (list(group) for is_separator, group in groups if not is_separator)


def _find_noun_indices(senses: Sequence[Sense]) -> list[int]:
    """A false friend without evidence for its language counts only if there is no other noun: "Rock T-shirt"."""
    indices = [index for index, sense in enumerate(senses) if sense.kind in NOUN_KINDS]
    return [index for index in indices if not senses[index].is_false_friend] or indices


def _choose_head(phrase: Sequence[Sense], indices: Sequence[int]) -> Noun | None:
    if phrase[indices[0]].is_head_initial:
        return _build_noun(phrase[indices[0]])
    head = _build_noun(phrase[indices[-1]])
    # "Dress shoes" are shoes, but "T-shirt Acme Jeans" is left to image analysis. So is "Jacke Jeans", because a
    # loanword doesn't tell the word order.
    is_loanword = phrase[indices[-1]].language == INTERNATIONAL
    for distance, index in enumerate(reversed(indices[:-1]), start=1):
        regions = {head.region, _build_noun(phrase[index]).region}
        is_modifier = indices[-1] - index == distance and not is_loanword
        if not (is_modifier or len(regions) == 1 or None in regions or regions in CONFUSABLE_REGIONS):
            return None
    return head


def _build_noun(sense: Sense) -> Noun:
    return Noun(Category(sense.value) if sense.value else None, sense.kind is Kind.BROAD_CATEGORY)
