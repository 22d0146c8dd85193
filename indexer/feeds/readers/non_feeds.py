"""Recognizes text that is no feed, such as the error page or the JSON error that a server sends with status 200."""

import re

from indexer.feeds.errors import FeedError

SCANNED_LENGTH = 2000
MAX_EXCERPT_LENGTH = 200
HTML_START_REGEX = re.compile(
    r"(?:\s|<\?xml[^>]*+>|<!--.*?-->)*+<(?:!doctype\s+html|html|head|body|meta|script|title|div|center|h1|pre|p|br|b)\b",
    re.IGNORECASE | re.DOTALL,
)
JSON_START_REGEX = re.compile(r'\s*+(?:\{\s*+["}]|\[\s*+[\[\]{"])')
UNPRINTABLE_REGEX = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
SECRET_REGEX = re.compile(r"\?[^\s\"'<]+|(?=[\w-]*\d)[\w-]{16,}")
"""A URL's query, or a token. A server may echo the credentials of the request, and messages are logged."""


def check_is_feed(text: str, name: str) -> None:
    """Reject a web page or JSON. Messages use `name`."""
    start = text[:SCANNED_LENGTH]
    if HTML_START_REGEX.match(start):
        raise FeedError(f"{name} is a web page, not a feed. Use the feed file itself, or its direct URL.")
    if JSON_START_REGEX.match(start):
        raise build_non_feed_error(name, "is JSON, not a table or an XML feed", start)


def build_non_feed_error(name: str, cause: str, text: str) -> FeedError:
    """Build an error that quotes the start of `text`, which often says what went wrong at the server."""
    excerpt = SECRET_REGEX.sub("…", UNPRINTABLE_REGEX.sub(" ", text[:SCANNED_LENGTH]).strip())[:MAX_EXCERPT_LENGTH]
    return FeedError(f"{name} {cause}. It starts with “{excerpt}”. Check the export or its URL.")
