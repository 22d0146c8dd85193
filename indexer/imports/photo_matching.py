"""Matches photos to colourways by file name, and resolves the file names that a sheet states."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePath, PureWindowsPath
from typing import NamedTuple
from unicodedata import normalize

SEPARATOR_REGEX = re.compile(r"[\s_.()-]+")
DIGITS_REGEX = re.compile(r"\d+")
MAX_NUMBER_LENGTH = 12
MAX_PATH_DEPTH = 4
MAIN_VIEW_WORDS = {"front", "main"}

ColourwayKey = tuple[str, str]
"""A product's external id and a case-folded colour."""


class VariantNames(NamedTuple):
    """The identifiers after which a variant's photos can be named."""

    external_id: str
    sku: str | None
    group_id: str
    colour: str

    @property
    def colourway_key(self) -> ColourwayKey:
        return self.group_id, self.colour.casefold()


class PhotoMatch(NamedTuple):
    source: str
    colourway_keys: Collection[ColourwayKey]
    view: str
    """What follows the identifier in the file's stem, like "2" or "back". Empty for a main photo."""

    @property
    def sort_key(self) -> tuple[bool, bool, int, str]:
        """Order main photos first, a colour's own before shared ones, and numbers by value."""
        is_main_view = not MAIN_VIEW_WORDS.isdisjoint(self.view.split())
        padded_view = DIGITS_REGEX.sub(lambda digits: digits[0].zfill(MAX_NUMBER_LENGTH), self.view)
        return bool(self.view), not is_main_view, len(self.colourway_keys), padded_view


def normalize_name(name: str) -> str:
    """Return a comparison key that ignores case, the kind of separator and macOS's decomposed accents."""
    return SEPARATOR_REGEX.sub(" ", normalize("NFC", name).casefold()).strip()


def get_stem_key(source: str) -> str:
    return normalize_name(PurePath(source).stem)


class PhotoMatcher:
    """Finds colourways by variant id, SKU, group id, or group id and colour, in that order of precedence."""

    def __init__(self, variants: Collection[VariantNames]) -> None:
        self._colourways_by_name: dict[str, set[ColourwayKey]] = {}
        for get_name in (
            lambda variant: f"{variant.group_id} {variant.colour.casefold()}" if variant.colour else None,
            lambda variant: variant.group_id,
            lambda variant: variant.sku,
            lambda variant: variant.external_id,
        ):
            colourways_by_name = defaultdict(set)
            for variant in variants:
                if name := get_name(variant):
                    colourways_by_name[name].add(variant.colourway_key)
            self._colourways_by_name |= colourways_by_name
        self._names_by_key: dict[str, list[str]] = defaultdict(list)
        for name in self._colourways_by_name:
            self._names_by_key[normalize_name(name)].append(name)

    def match_photos(self, sources: Collection[str]) -> dict[str, PhotoMatch]:
        """Return the match of each source that has one."""
        stem_counts = Counter(map(get_stem_key, sources))
        matches = {}
        for source in sources:
            for name, view in _iter_candidates(source, is_stem_shared=stem_counts[get_stem_key(source)] > 1):
                if (colourway_keys := self._find_colourways(name)) is not None:
                    if colourway_keys:
                        matches[source] = PhotoMatch(source, colourway_keys, normalize_name(view))
                    break
        return matches

    def _find_colourways(self, name: str) -> set[ColourwayKey] | None:
        """Return None if `name` is unknown, and an empty set if it resembles the names of different products."""
        if name in self._colourways_by_name:
            return self._colourways_by_name[name]
        candidates = [self._colourways_by_name[other] for other in self._names_by_key.get(normalize_name(name), ())]
        if not candidates:
            return None
        group_ids = {group_id for colourway_keys in candidates for group_id, _ in colourway_keys}
        return min(candidates, key=len) if len(group_ids) == 1 else set()


def _iter_candidates(source: str, *, is_stem_shared: bool) -> Iterator[tuple[str, str]]:
    """Yield each way to read `source` as an identifier and a view, longest identifier first.

    The directory's name comes first if several files share the stem, as in `12/1.jpg` and `13/1.jpg`.
    """
    path = PurePath(source)
    if is_stem_shared:
        yield path.parent.name, path.stem
    yield path.stem, ""
    for separator in reversed(list(SEPARATOR_REGEX.finditer(path.stem))):
        yield path.stem[: separator.start()], path.stem[separator.end() :]
    yield path.parent.name, path.stem


class FileNameIndex:
    """Finds the photo that a sheet's cell names, ignoring case, and any directories that don't disambiguate it."""

    def __init__(self, sources: Iterable[str]) -> None:
        self._sources_by_tail: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for source in sources:
            for tail in _iter_path_tails(source):
                self._sources_by_tail[tail].add(source)

    def find_source(self, link: str) -> str | None:
        for tail in _iter_path_tails(link):
            if sources := self._sources_by_tail.get(tail):
                return next(iter(sources)) if len(sources) == 1 else None
        return None


def _iter_path_tails(path: str) -> Iterator[tuple[str, ...]]:
    """Yield the last `MAX_PATH_DEPTH` components of `path`, and then ever fewer. Both kinds of slash separate."""
    parts = PureWindowsPath(normalize("NFC", path).casefold()).parts[-MAX_PATH_DEPTH:]
    return (parts[index:] for index in range(len(parts)))
