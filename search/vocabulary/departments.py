"""Finds whom a label or a title says that a product is for."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from models.taxonomy import Department
from search.vocabulary.lexicon import AUDIENCE_KINDS, NOUN_KINDS, Kind, Sense
from search.vocabulary.matching import NEUTRAL_SENSE, find_senses


class Audience(NamedTuple):
    """What one text states. Gender and age are separate, because "female" says nothing about age."""

    gender: Department | None = None
    is_child: bool | None = None


AUDIENCE_BY_NAME = {
    "women": Audience(Department.WOMEN, is_child=False),
    "men": Audience(Department.MEN, is_child=False),
    "female": Audience(Department.WOMEN),
    "male": Audience(Department.MEN),
    "unisex": Audience(Department.UNISEX),
    "kids": Audience(is_child=True),
    "adults": Audience(is_child=False),
}
MAX_CHILD_AGE = 17
AGE_RANGE_REGEX = re.compile(r"\b\d\d?\s*[-–]\s*(\d\d?)[\s-]*(?:y|j|an|añ|v)", re.IGNORECASE)
"""A range in years, Jahre, ans, años or vuotta. The group is its upper bound."""


def find_department(text: str) -> Department | None:
    """Return the department that a title, a query or a label such as "Men & Women" names."""
    return resolve_department([find_title_audience(find_senses(text))])


def find_label_audience(senses: Sequence[Sense]) -> Audience:
    """Return the audience of a gender, an age group or a category path."""
    return merge_audiences([AUDIENCE_BY_NAME[sense.value] for sense in senses if sense.kind in AUDIENCE_KINDS])


def find_age_group_audience(age_group: str) -> Audience:
    """Return the audience of an age group, which may be a range such as Shopify's "1-2 years"."""
    max_ages = map(int, AGE_RANGE_REGEX.findall(age_group))
    range_audiences = [Audience(is_child=max_age <= MAX_CHILD_AGE) for max_age in max_ages]
    return merge_audiences([find_label_audience(find_senses(age_group)), *range_audiences])


def remove_slogan_words(senses: Sequence[Sense]) -> list[Sense]:
    """Return a title's `senses` with `NEUTRAL_SENSE` for each audience word that may end a slogan or a name.

    A false "kids" hides a product from adults, whereas an unknown department is left to image analysis.
    """
    return [
        NEUTRAL_SENSE if sense.is_slogan_word and _is_in_slogan(senses, index) else sense
        for index, sense in enumerate(senses)
    ]


def find_title_audience(senses: Sequence[Sense]) -> Audience:
    """Return the audience of free text, in which a word like "boy" may be part of a name or a slogan."""
    return merge_audiences(
        [
            AUDIENCE_BY_NAME[sense.value]
            for index, sense in enumerate(senses)
            if sense.kind is Kind.AUDIENCE or (sense.kind is Kind.WEAK_AUDIENCE and _is_supported(senses, index))
        ]
    )


def merge_audiences(audiences: Sequence[Audience]) -> Audience:
    """Combine statements of equal rank. Both genders make unisex, and a product for adults too is not a child's."""
    if len(audiences) == 1:
        return audiences[0]
    genders = {audience.gender for audience in audiences if audience.gender}
    ages = [audience.is_child for audience in audiences if audience.is_child is not None]
    return Audience(Department.UNISEX if len(genders) > 1 else next(iter(genders), None), all(ages) if ages else None)


def resolve_department(audiences: Iterable[Audience]) -> Department | None:
    """Return the department from the first of `audiences` that states an age, and the first that states a gender."""
    gender = is_child = None
    for audience in audiences:
        gender = gender or audience.gender
        is_child = audience.is_child if is_child is None else is_child
    return Department.KIDS if is_child else gender


def _is_supported(senses: Sequence[Sense], index: int) -> bool:
    """Return whether the word at `index` is next to a garment noun, or is a phrase on its own."""
    kinds = [senses[other].kind for other in (index - 1, index + 1) if 0 <= other < len(senses)]
    is_alone = all(kind in (Kind.PUNCTUATION, Kind.PREPOSITION, Kind.CONJUNCTION) for kind in kinds)
    return is_alone or any(kind in NOUN_KINDS for kind in kinds)


def _is_in_slogan(senses: Sequence[Sense], index: int) -> bool:
    """Return whether the word at `index` follows an unknown word, and precedes the garment noun in its phrase."""
    if index == 0 or senses[index - 1] is not NEUTRAL_SENSE:
        return False
    following_senses = takewhile(lambda sense: sense.kind is not Kind.PUNCTUATION, senses[index + 1 :])
    kinds = [sense.kind for sense in following_senses]
    return any(kind in NOUN_KINDS for kind in kinds) and kinds[0] not in AUDIENCE_KINDS
