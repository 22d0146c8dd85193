"""Maps the colour words of a label to the names that the image analysis uses."""

from collections.abc import Sequence
from functools import lru_cache

from search.vocabulary.lexicon import INTERNATIONAL, Kind, Sense
from search.vocabulary.matching import find_senses

UNIVERSAL_LANGUAGES = (INTERNATIONAL, "en")
"""Shops of any language use these colour words."""


def find_colours(text: str, *, include_shades: bool = True) -> list[str]:
    """Return the distinct `COLOUR_NAMES` that `text` names, in order: "Dunkelblau/Creme" gives navy and beige.

    Set `include_shades` to False for free text, in which a word like "denim" or "rose" is seldom a colour.
    """
    return list(_find_colours(text, include_shades))


def find_title_colour(senses: Sequence[Sense]) -> str | None:
    """Return the colour of the product in a title. Return None if it names several, or may name something else."""
    indices = [index for index, sense in enumerate(senses) if sense.kind is Kind.COLOUR]
    if len({senses[index].value for index in indices}) != 1:
        return None
    index = indices[0]
    language = senses[index].language
    # In "Rosa dress", the German word is a name.
    is_foreign = language not in UNIVERSAL_LANGUAGES and any(
        sense.language not in (language, INTERNATIONAL) for sense in senses if sense.kind is Kind.CATEGORY
    )
    # "Dress in black" is black, but "dress with a black belt" may not be.
    kinds = [sense.kind for sense in senses]
    is_detail = Kind.PREPOSITION in kinds[:index] and kinds[index + 1 : index + 2] not in ([], [Kind.PUNCTUATION])
    return None if is_foreign or is_detail else senses[index].value


@lru_cache(maxsize=2**14)
def _find_colours(text: str, include_shades: bool) -> tuple[str, ...]:
    senses = find_senses(text)
    names = []
    for index, sense in enumerate(senses):
        has_adjacent_colour = any(other.kind is Kind.COLOUR for other in senses[max(index - 1, 0) : index + 2])
        if sense.kind is Kind.COLOUR or (
            include_shades and sense.kind is Kind.COLOUR_SHADE and not has_adjacent_colour
        ):
            names.append(sense.value)
    return tuple(dict.fromkeys(names))
