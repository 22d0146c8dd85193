"""Parsers for timestamps and periods, such as those of a sale. Results are naive UTC."""

import re
from datetime import UTC, date, datetime, time
from functools import lru_cache
from zoneinfo import ZoneInfo

from dateutil import parser

from indexer.feeds.errors import RowError

MAX_TIMESTAMP_LENGTH = 60
YEAR_FIRST_REGEX = re.compile(r"\d{4}(?:\W\d\d?\W\d\d?|\d{4})(?!\d)")
YEAR_LAST_REGEX = re.compile(r"\d\d?(?P<separator>[./-])\d\d?[./-]\d{4}(?!\d)")
UNPADDED_HOUR_REGEX = re.compile(r"(?<=[ T])(?=\d:)")

Period = tuple[datetime | None, datetime | None]


def parse_period(start: str, end: str, time_zone: str | None = None) -> Period:
    """Parse two optional timestamps. A date without a time includes the whole day."""
    return parse_timestamp(start, time.min, time_zone), parse_timestamp(end, time.max, time_zone)


def parse_date_range(text: str, time_zone: str | None = None) -> Period:
    """Parse two optional timestamps that are joined by a slash."""
    if text and text.count("/") != 1:
        raise RowError(f"Write the sale's dates like 2027-01-05/2027-01-31, not {text!r}.")
    start, _, end = text.partition("/")
    return parse_period(start.strip(), end.strip(), time_zone)


@lru_cache(maxsize=4096)
def parse_timestamp(text: str, default_time: time, time_zone: str | None = None) -> datetime | None:
    """Parse ISO 8601, or a date as a spreadsheet saves it. Without an offset, it is local to `time_zone`, or UTC."""
    if not text:
        return None
    try:
        timestamp = _parse_local_timestamp(text, default_time)
        if timestamp.tzinfo is None:
            # Shops write the year 9999 for "no end", which would overflow west of Greenwich.
            zone = ZoneInfo(time_zone) if time_zone and timestamp.year < date.max.year else UTC
            timestamp = timestamp.replace(tzinfo=zone)
        return timestamp.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        raise RowError(f"Write dates year first, like 2027-01-31, not {text!r}.") from None


def _parse_local_timestamp(text: str, default_time: time) -> datetime:
    """Raise `ValueError` for anything but a whole date that can be read in one way only."""
    year_last = YEAR_LAST_REGEX.match(text)
    date_match = year_last or YEAR_FIRST_REGEX.match(text)
    if not date_match or len(text) > MAX_TIMESTAMP_LENGTH:
        raise ValueError(text)
    # Only a dotted date is known to start with the day.
    day_first_values = (True,) if year_last and year_last["separator"] == "." else (bool(year_last), False)
    (day,) = {parser.parse(date_match[0], dayfirst=day_first).date() for day_first in day_first_values}
    time_text = text[date_match.end() :]
    if not time_text:
        return datetime.combine(day, default_time)
    try:
        return datetime.fromisoformat(day.isoformat() + UNPADDED_HOUR_REGEX.sub("0", time_text))
    except ValueError:
        return datetime.combine(day, datetime.strptime(time_text.strip(), _get_twelve_hour_format(time_text)).time())


def _get_twelve_hour_format(time_text: str) -> str:
    return "%I:%M:%S %p" if time_text.count(":") == 2 else "%I:%M %p"
