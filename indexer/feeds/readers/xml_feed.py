"""Reader for RSS and Atom feeds: each item is a row, and its direct children are the cells."""

import io
import re
from collections.abc import Iterator
from functools import lru_cache
from xml.etree.ElementTree import Element, ParseError, XMLParser, iterparse
from xml.parsers.expat import errors as expat_errors

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from indexer.feeds.errors import EmptyFeedError, FeedError
from indexer.feeds.limits import MAX_ROW_BYTES, MAX_ROWS, MEGABYTE
from indexer.feeds.readers.non_feeds import build_non_feed_error
from indexer.feeds.readers.raw_table import RawRow, RawTable

MAX_DEPTH = 32
MAX_COLUMNS = 500
MAX_ITEM_ELEMENTS = 10_000
MAX_EMPTY_ITEMS = 10_000
MAX_NAMESPACE_LENGTH = 200
MIN_CELL_BUDGET = 10**6
READ_CHUNK_BYTES = 2**18
ENCODING = "utf-8"
"""Overrides the XML declaration, because the text is already decoded."""

GOOGLE_NAMESPACE = "http://base.google.com/ns/1.0"
FEED_NAMESPACES = ("", "http://www.w3.org/2005/Atom", "http://purl.org/atom/ns#", "http://purl.org/rss/1.0/")
ITEM_TAGS = ("item", "entry")
ITEM_DEPTHS = (1, 2)
"""The number of ancestors of an item: `feed/entry` or `rss/channel/item`."""
IGNORED_TAGS = ("description", "summary", "content")
REPEATABLE_TAGS = ("additional_image_link", "excluded_destination")
NUL_SUBSTITUTE = "\ufdd0"
"""A noncharacter that XML allows. It stands for NUL during parsing, so that a NUL costs only its item."""

_EXCESS_LENGTH = MAX_NAMESPACE_LENGTH + 1
LONG_NAMESPACE_REGEX = re.compile(
    rf"""xmlns(?::[^\s=:]*+)?\s*+=\s*+(?:"[^"]{{{_EXCESS_LENGTH}}}|'[^']{{{_EXCESS_LENGTH}}})"""
)
FEED_ROOT_REGEX = re.compile(r"<(?:\w+:)?(?:rss|feed|RDF|channel)\b")
TRUNCATION_ERROR_CODES = {
    expat_errors.codes[message]
    for message in (
        expat_errors.XML_ERROR_NO_ELEMENTS,
        expat_errors.XML_ERROR_UNCLOSED_TOKEN,
        expat_errors.XML_ERROR_PARTIAL_CHAR,
        expat_errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


def read_xml_feed(text: str, name: str) -> RawTable:
    """Return the items as a table whose header is their tag names. A truncated feed yields its complete items."""
    size_error = FeedError(f"{name} has more than {MAX_ROWS:,} items or {MAX_COLUMNS} attributes. Split it.")
    if text.count("</item>") > MAX_ROWS or text.count("</entry>") > MAX_ROWS:
        raise size_error
    if LONG_NAMESPACE_REGEX.search(text):  # The parser would copy it into every tag.
        raise FeedError(
            f"{name} has a namespace of more than {MAX_NAMESPACE_LENGTH} characters. Check that it is a product feed."
        )

    has_nul = "\0" in text
    columns: dict[str, None] = {}  # An ordered set.
    rows: list[RawRow] = []
    is_truncated = False
    empty_item_count = 0
    # Every row has a cell for each column, however few its item has, so a small file could expand enormously.
    cell_budget = max(len(text) // 2, MIN_CELL_BUDGET)
    try:
        for number, item in enumerate(_iter_items(text.replace("\0", NUL_SUBSTITUTE), name), start=1):
            cells = _extract_cells(item)
            if has_nul:
                cells = {tag: cell.replace(NUL_SUBSTITUTE, "\0") for tag, cell in cells.items()}
            if not any(cells.values()):
                empty_item_count += 1
            if empty_item_count > MAX_EMPTY_ITEMS:
                raise FeedError(f"{name} has more than {MAX_EMPTY_ITEMS:,} empty items. Check the export settings.")
            columns |= dict.fromkeys(cells)
            cell_budget -= len(columns)
            if number > MAX_ROWS or len(columns) > MAX_COLUMNS or cell_budget < 0:
                raise size_error
            rows.append((number, [cells.get(column, "") for column in columns]))
    except DefusedXmlException as error:
        raise FeedError(f"{name} declares XML entities or attributes. Remove its DOCTYPE.") from error
    except ParseError as error:
        if error.code not in TRUNCATION_ERROR_CODES:
            raise FeedError(f"{name} is not well-formed XML: {error}.") from error
        is_truncated = True
    if not rows and not FEED_ROOT_REGEX.search(text):
        raise build_non_feed_error(name, "is XML, but not an RSS or Atom feed", text)
    if not rows:
        raise EmptyFeedError(name, "has no RSS items or Atom entries")
    return RawTable(
        [(0, list(columns))], lambda: iter(rows), row_label="item", has_nul=has_nul, is_truncated=is_truncated
    )


class _ItemLimitedStream(io.BytesIO):
    """Input for Expat, which rescans an unfinished tag on every read: chunks are large, and item size is limited."""

    def __init__(self, text: str, name: str) -> None:
        super().__init__(text.lstrip().encode(ENCODING, "replace"))
        self._name = name
        self.item_offset = 0

    def read(self, size: int | None = -1) -> bytes:
        if self.tell() - self.item_offset > MAX_ROW_BYTES:
            raise FeedError(
                f"{self._name} has an item of more than {MAX_ROW_BYTES // MEGABYTE} MB. "
                "Check that it is a product feed."
            )
        return super().read(READ_CHUNK_BYTES)


def _iter_items(text: str, name: str) -> Iterator[Element]:
    """Yield each item element, and free it afterwards."""
    stream = _ItemLimitedStream(text, name)
    _check_prolog(stream)
    ancestors: list[Element] = []
    element_count = 0
    for event, element in iterparse(stream, ("start", "end"), XMLParser(encoding=ENCODING)):
        if event == "start":
            ancestors.append(element)
            element_count += 1
            if len(ancestors) > MAX_DEPTH or element_count > MAX_ITEM_ELEMENTS:
                raise FeedError(
                    f"{name} nests elements more than {MAX_DEPTH} deep, or has an item of more than "
                    f"{MAX_ITEM_ELEMENTS:,} elements. Check that it is a product feed."
                )
            continue
        ancestors.pop()
        if len(ancestors) in ITEM_DEPTHS and _split_tag(element.tag)[1] in ITEM_TAGS:
            yield element
            ancestors[-1].clear()
            element_count = 0
            stream.item_offset = stream.tell()


def _check_prolog(stream: _ItemLimitedStream) -> None:
    """Reject entity and attribute declarations, then rewind the stream.

    Declarations can only precede the root element, so the faster C parser is safe for the rest.
    """
    defused_parser = DefusedXMLParser(encoding=ENCODING)
    defused_parser.parser.AttlistDeclHandler = _reject_attribute_declaration
    next(iterparse(stream, ("start",), defused_parser))
    stream.seek(0)


def _reject_attribute_declaration(*_: object) -> None:
    """Raise, because the attribute's default value would be copied into every element."""
    raise DefusedXmlException


@lru_cache(MAX_COLUMNS)
def _split_tag(tag: str) -> tuple[str, str]:
    """Split `{namespace}name` into the namespace and the local name."""
    namespace, _, local_name = tag.removeprefix("{").rpartition("}")
    return namespace, local_name


def _extract_cells(item: Element) -> dict[str, str]:
    """Return the text of each child by tag name, with precedence for Google's namespace.

    Deeper elements are ignored, because `shipping` has a `price` of its own.
    """
    google_cells: dict[str, str] = {}
    feed_cells: dict[str, str] = {}
    for child in item:
        namespace, tag = _split_tag(child.tag)
        if tag in IGNORED_TAGS or child.get("rel", "alternate") != "alternate":
            continue
        if namespace == GOOGLE_NAMESPACE:
            cells = google_cells
        elif namespace in FEED_NAMESPACES:
            cells = feed_cells
        else:
            continue
        text = (child.get("href") or child.text or "").strip()
        if tag in REPEATABLE_TAGS and tag in cells:
            cells[tag] += f"\n{text}"
        else:
            cells.setdefault(tag, text)
    return feed_cells | google_cells
