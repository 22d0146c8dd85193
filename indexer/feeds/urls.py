"""Detection, validation and redaction of HTTP URLs."""

import re
from urllib.parse import urlsplit

SCHEMELESS_URL_REGEX = re.compile(r"[\w-]+(\.[\w-]+)+(/|$)")


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def redact_url(url: str) -> str:
    """Return only the host and the path, because the user info and the query may contain credentials."""
    parts = urlsplit(url)
    return f"{parts.hostname}{parts.path}"


def parse_web_link(text: str) -> str | None:
    """Return `text` as an HTTP(S) URL, adding a missing scheme, or None if it isn't one.

    Other schemes are dropped because a page would execute a `javascript:` link.
    """
    if SCHEMELESS_URL_REGEX.match(text):
        return f"https://{text}"
    return text if is_url(text) else None
