"""Matches a shopper's colour filter to any retailer's name for a colour, in any of the vocabulary's languages."""

import re
from functools import lru_cache

from search.vocabulary import find_colours

MAX_CACHED_FILTERS = 128


def matches_colour(requested: str, label: str, detected: str) -> bool:
    """Return whether a colourway passes the colour filter `requested`.

    A `label` with a known colour, such as "Dark Red" or "Musta", decides alone. For one without, such as "Poppy", the
    colour `detected` in the image counts too.
    """
    label_words = _split_words(label)
    stated_colours = find_colours(label)
    available_words = {*label_words, *_split_words(*stated_colours or [detected])}
    if "navy" in stated_colours and "navy" not in label_words:
        available_words.add("blue")  # "Dunkelblau" passes the filter "blue", as "Dark Blue" does.
    return any(words and words <= available_words for words in _parse_filter(requested))


def resolve_colour_name(label: str, detected: str) -> str:
    """Return the first known colour in `label`, or else `detected`."""
    return next(iter(find_colours(label)), detected)


@lru_cache(maxsize=MAX_CACHED_FILTERS)
def _parse_filter(requested: str) -> tuple[set[str], set[str]]:
    """Return the words of `requested`, and the same with its colour terms translated to `COLOUR_NAMES`.

    A word that is no part of a colour term is kept, so that "heather gray" doesn't match every grey.
    """
    colours = find_colours(requested)
    words = _split_words(requested)
    other_words = {
        word
        for index, word in enumerate(words)
        if not find_colours(word) and find_colours(" ".join(words[:index] + words[index + 1 :])) == colours
    }
    return set(words), other_words.union(_split_words(*colours))


def _split_words(*texts: str) -> list[str]:
    return re.findall(r"\w+", " ".join(texts).casefold())
