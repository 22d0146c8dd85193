"""Identifies the colour and the size among a variant's named options: by name, else by the option's values."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from indexer.feeds.fields import option_vocabulary as vocabulary
from indexer.feeds.fields.text import normalize_text
from indexer.feeds.questions import Question
from search.sizes import Scale, parse_size
from search.sizes.parsing import fold_text
from search.sizes.size import CHILD_HEIGHTS_CM
from search.sizes.vocabulary import AGE_WORDS, SIZE_ABBREVIATIONS, SIZE_WORDS
from search.vocabulary import find_colours

MAX_SAMPLED_VALUES = 50
MAX_QUESTION_SAMPLES = 5
MAX_QUESTIONS = 20
MIN_RECOGNIZED_FRACTION = 0.6
NUMBERED_SIZES = range(24, 65)
CHILD_HEIGHT_STEP_CM = 6


class _Role(Enum):
    COLOUR = auto()
    SIZE = auto()
    WAIST = auto()
    LENGTH = auto()
    CUP = auto()
    NEITHER = auto()
    UNKNOWN = auto()


ROLE_BY_ANSWER = {"colour": _Role.COLOUR, "size": _Role.SIZE, "": _Role.NEITHER}


class _Option(NamedTuple):
    role: _Role
    priority: int = 0
    """Of a variant's options with the same role, the one with the lowest is used."""


class VariantOptions(NamedTuple):
    colour: str
    size: str | None


class OptionParser:
    """Parses the options of one file. Read `questions` after the last row.

    `all_options` are all of the file's (name, value) pairs. `option_roles` are the retailer's answers, by name.
    """

    def __init__(self, all_options: Iterable[tuple[str, str]], option_roles: Mapping[str, str]) -> None:
        self._answers = {_normalize_name(name): role for name, role in option_roles.items()}
        self._values_by_name: dict[str, dict[str, None]] = defaultdict(dict)  # Ordered sets.
        for name, value in _split_combined_options(all_options):
            values = self._values_by_name[_normalize_name(name)]
            if value and len(values) < MAX_SAMPLED_VALUES:
                values[value] = None
        self._options_by_name: dict[str, _Option] = {}
        self._questions_by_name: dict[str, Question] = {}

    @property
    def questions(self) -> list[Question]:
        """The options that may be the size or the colour of a variant that has none otherwise."""
        return list(self._questions_by_name.values())

    def parse_options(self, options: Iterable[tuple[str, str]]) -> VariantOptions:
        """Return the colour and the size in one variant's (name, value) pairs."""
        pairs = _split_combined_options(options)
        classified = [(self._get_option(name), name, value) for name, value in pairs if value]
        value_by_role: dict[_Role, str] = {}
        for option, _, value in sorted(classified, key=lambda entry: entry[0].priority):
            value_by_role.setdefault(option.role, normalize_text(value))
        parsed = VariantOptions(value_by_role.get(_Role.COLOUR, ""), _build_label(value_by_role))
        if _Role.UNKNOWN in value_by_role and not all(parsed):
            for option, name, _ in classified:
                if option.role == _Role.UNKNOWN:
                    self._ask_role(name)
        return parsed

    def _get_option(self, name: str) -> _Option:
        key = _normalize_name(name)
        if key not in self._options_by_name:
            self._options_by_name[key] = (
                _Option(ROLE_BY_ANSWER[self._answers[key]])
                if key in self._answers
                else _classify_option(key, self._values_by_name[key])
            )
        return self._options_by_name[key]

    def _ask_role(self, name: str) -> None:
        key = _normalize_name(name)
        if key and key not in self._questions_by_name and len(self._questions_by_name) < MAX_QUESTIONS:
            samples = tuple(map(normalize_text, self._values_by_name[key]))[:MAX_QUESTION_SAMPLES]
            self._questions_by_name[key] = Question("option", normalize_text(name), samples)


def _split_combined_options(options: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield the pairs, with one like ("Colour / Size", "Red / M") as two."""
    for name, value in options:
        if name.count("/") == value.count("/") == 1 and _names_colour_and_size(name):
            yield from zip(name.split("/"), map(str.strip, value.split("/")), strict=True)
        else:
            yield name, value


def _names_colour_and_size(name: str) -> bool:
    key = _normalize_name(name)
    return bool(vocabulary.COLOUR_NAME_REGEX.search(key)) and any(word in key for word in SIZE_WORDS)


@lru_cache(maxsize=4096)
def _normalize_name(name: str) -> str:
    return fold_text(normalize_text(name))


def _classify_option(name: str, values: Collection[str]) -> _Option:
    """Return the role of the option with the normalized `name`. A name outranks values alone."""
    words = set(re.findall(r"[^\W_]+", name))
    has_sizes = _is_mostly_true([_is_recognized_size(value) for value in values])
    if vocabulary.COLOUR_NAME_REGEX.search(name):
        return _Option(_Role.COLOUR, priority=1)
    if words.intersection(vocabulary.PACK_WORDS):
        return _Option(_Role.NEITHER)
    if words.intersection(vocabulary.CUP_WORDS):
        return _Option(_Role.CUP)
    if has_sizes and any(word in name for word in vocabulary.WAIST_WORDS):
        return _Option(_Role.WAIST)
    if has_sizes and any(word in name for word in vocabulary.LENGTH_WORDS):
        return _Option(_Role.LENGTH)
    if any(word in name for word in SIZE_WORDS) or name.rstrip(".") in SIZE_ABBREVIATIONS:
        # "Size type: Regular" must not hide "Size: M".
        return _Option(_Role.SIZE, priority=1 if has_sizes else 2)
    if has_sizes and (words.intersection(AGE_WORDS) or _are_distinctive_sizes(values)):
        return _Option(_Role.SIZE, priority=3)
    if _is_mostly_true([bool(find_colours(value, include_shades=False)) for value in values]):
        return _Option(_Role.COLOUR, priority=3)
    is_known = words.intersection(vocabulary.OTHER_OPTION_WORDS) or any(
        word in name for word in vocabulary.LENGTH_WORDS
    )
    return _Option(_Role.NEITHER if is_known else _Role.UNKNOWN)


def _is_mostly_true(flags: Collection[bool]) -> bool:
    return any(flags) and sum(flags) >= MIN_RECOGNIZED_FRACTION * len(flags)


def _is_recognized_size(value: str) -> bool:
    return any(span.scale != Scale.UNRECOGNIZED for span in parse_size(value).covered)


def _are_distinctive_sizes(values: Collection[str]) -> bool:
    """Return whether `values` can only be sizes. Bare numbers must be spaced like sizes, unlike packs or deniers."""
    spans = [span for value in values for span in parse_size(value).covered if span.scale != Scale.UNRECOGNIZED]
    if any(span.scale != Scale.NUMBER or span.system for span in spans):
        return True
    numbers = sorted({number for span in spans for number in span.values})
    steps = {upper - lower for lower, upper in pairwise(numbers)}
    are_heights = steps == {CHILD_HEIGHT_STEP_CM} and numbers[0] >= CHILD_HEIGHTS_CM.start
    return are_heights or (0 < max(steps, default=0) <= 2 and all(int(number) in NUMBERED_SIZES for number in numbers))


def _build_label(value_by_role: Mapping[_Role, str]) -> str | None:
    """Return a variant's size label. A waist and a length are joined as `W32 L34`, and a band and a cup as `34B`."""
    size = value_by_role.get(_Role.SIZE) or value_by_role.get(_Role.WAIST, "")
    if size and (length := value_by_role.get(_Role.LENGTH)):
        numbers = size.strip('Ww" '), length.strip('Ll" ')
        if parse_size(label := "W{} L{}".format(*numbers)).covered[0].scale == Scale.WAIST:
            return label
    cup = value_by_role.get(_Role.CUP, "")
    return (size + cup if size.isdecimal() else size or cup) or None
