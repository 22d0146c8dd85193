"""Size limits that apply to every kind of feed."""

from collections.abc import Mapping

from indexer.feeds.errors import FeedError, RowError

MEGABYTE = 2**20
MAX_FEED_BYTES = 500 * MEGABYTE
MAX_ROWS = 2_000_000
MAX_ROW_BYTES = 16 * MEGABYTE
"""Descriptions with inline images reach a few MB."""
MAX_ROW_CELLS = 20_000
MAX_KEY_LENGTH = 500
"""In characters. PostgreSQL can't index much longer values."""
MAX_URL_LENGTH = 8000
MAX_IMAGES_PER_ROW = 500
"""Twice what Shopify allows for a product."""
MAX_FIELD_LENGTHS = {
    **dict.fromkeys(("group id", "colour", "sku", "size_system", "name", "unit", "phone"), MAX_KEY_LENGTH),
    **dict.fromkeys(("brand", "gender", "age_group"), MAX_KEY_LENGTH),
    "tags": 10_000,
    "title": 1000,
    **dict.fromkeys(("size", "category", "address"), 2000),
    **dict.fromkeys(("link", "website", "image link"), MAX_URL_LENGTH),
}
"""In characters, by the field's name. Each is several times what shop platforms allow."""
MAX_MESSAGE_LENGTH = 600


def check_feed_size(size_bytes: int, name: str = "The feed") -> None:
    if size_bytes > MAX_FEED_BYTES:
        raise FeedError(f"{name} has more than {MAX_FEED_BYTES // MEGABYTE} MB of data. Split it into several files.")


def check_field_lengths(fields: Mapping[str, object]) -> None:
    """Reject a row that has a field over its limit in `MAX_FIELD_LENGTHS`."""
    for name, value in fields.items():
        if isinstance(value, str) and name in MAX_FIELD_LENGTHS and len(value) > MAX_FIELD_LENGTHS[name]:
            raise RowError(f"Its {name} has {len(value):,} characters; the limit is {MAX_FIELD_LENGTHS[name]:,}.")


def shorten_message(text: str) -> str:
    """Cut the middle out of a text that quotes a long cell. Its start names the field, and its end the remedy."""
    half_length = MAX_MESSAGE_LENGTH // 2
    return text if len(text) <= MAX_MESSAGE_LENGTH else f"{text[:half_length]}…{text[-half_length:]}"
