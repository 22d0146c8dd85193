"""Jinja filters that format times, opening hours, prices and counts."""

from datetime import UTC, datetime

from babel.dates import format_timedelta
from babel.numbers import format_currency

from indexer.console import format_count
from search.geo.weekly_table import group_weekdays

JUST_NOW_THRESHOLD_SECONDS = 60


def format_relative_time(timestamp: datetime) -> str:
    """Format an aware `timestamp` as "3 hours ago", "just now" or "in 3 hours"."""
    offset = timestamp - datetime.now(UTC)
    if abs(offset.total_seconds()) < JUST_NOW_THRESHOLD_SECONDS:
        return "just now"
    return format_timedelta(offset, add_direction=True, locale="en")


def format_price(amount: float, currency: str | None) -> str:
    return format_currency(amount, currency, locale="en") if currency else f"{amount:,.2f}"


def format_number(number: int) -> str:
    return f"{number:,}"


TEMPLATE_FILTERS = {
    "format_relative_time": format_relative_time,
    "format_price": format_price,
    "format_count": format_count,
    "format_number": format_number,
    "group_weekdays": group_weekdays,
}
