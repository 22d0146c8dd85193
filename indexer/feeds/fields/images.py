"""Image lists in cells, and the assignment of a product's images to its colours."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from indexer.feeds.types import ParseOptions
from indexer.feeds.urls import is_url

IMAGE_SUFFIX_PATTERN = r"\.(?:jp(?:e?g|e|2)|jfif|png|webp|avif|he?i[cf]|gif|tiff?|bmp)"
IMAGE_SUFFIX_REGEX = re.compile(IMAGE_SUFFIX_PATTERN, re.IGNORECASE)

DELIMITERS = " \t,;|"
DELIMITER_OR_SPACE_REGEX = re.compile(r"[\s,;|]")
DELIMITER_REGEX = re.compile(r"(?<!\\)[,;|]")
BEFORE_URL_REGEX = re.compile(r"[\s,;|](?=https?://)", re.IGNORECASE)
AFTER_FILE_NAME_REGEX = re.compile(rf"({IMAGE_SUFFIX_PATTERN})[\s,;|]+", re.IGNORECASE)
AFTER_URL_REGEX = re.compile(
    rf"({IMAGE_SUFFIX_PATTERN})[,;|](?=\s|[^=/,;|]*{IMAGE_SUFFIX_PATTERN}(?:[\s,;|]|$))", re.IGNORECASE
)
"""A delimiter between a URL and a file name. Those before a CDN's parameters (`a.jpg;width=300`) don't match."""


def parse_image_sources(cell: str, options: ParseOptions) -> tuple[str, ...]:
    r"""Split a list of image URLs or paths that are joined by commas, semicolons, `|`, spaces or line breaks.

    URLs and file names can contain these too, so they separate only before a URL or after an image suffix. `\,` is a
    literal comma.
    """
    if not DELIMITER_OR_SPACE_REGEX.search(cell):
        return (options.resolve_image_source(cell),) if cell else ()
    parts = (part.strip(DELIMITERS) for line in cell.splitlines() for part in BEFORE_URL_REGEX.split(line))
    links = (link.strip().replace("\\,", ",") for part in parts for link in _split_after_suffixes(part))
    return tuple(options.resolve_image_source(link) for link in links if link)


def _split_after_suffixes(text: str) -> list[str]:
    if is_url(text):
        return AFTER_URL_REGEX.sub(r"\1\n", text).splitlines()
    if IMAGE_SUFFIX_REGEX.search(text):
        return AFTER_FILE_NAME_REGEX.sub(r"\1\n", text).splitlines()
    return DELIMITER_REGEX.split(text)


class ColourImages(NamedTuple):
    main: str
    additional: tuple[str, ...]


class ProductGallery:
    """A product's image sources by colour.

    `variant_images` has (colour, source) pairs for variants with an image of their own. The rest of `product_images`
    is shared by all colours, because the order of a gallery says nothing about them.
    """

    def __init__(self, product_images: Sequence[str], variant_images: Iterable[tuple[str, str]]) -> None:
        # The dictionaries of None are ordered sets.
        self._sources_by_colour: dict[str, dict[str, None]] = defaultdict(dict)
        for colour, source in variant_images:
            self._sources_by_colour[colour][source] = None
        assigned_sources = set[str]().union(*self._sources_by_colour.values())
        self._shared_sources = dict.fromkeys(source for source in product_images if source not in assigned_sources)
        self._fallback_source = product_images[0] if product_images else ""
        self._cache: dict[str, ColourImages] = {}

    def get_images(self, colour: str) -> ColourImages:
        """Return the colour's own images followed by the shared ones, or else the product's first image."""
        if colour not in self._cache:
            sources = self._sources_by_colour[colour] | self._shared_sources
            main, *additional = sources or [self._fallback_source]
            self._cache[colour] = ColourImages(main, tuple(additional))
        return self._cache[colour]
