"""Dates and ranges of dates in opening hours."""

from calendar import monthrange
from datetime import date
from typing import NamedTuple

from indexer.feeds.fields.timetable.errors import HoursError
from search.geo.hours_syntax import MONTH_CODES

LEAP_YEAR = 2024
DAYS_PER_YEAR = 366
MIN_YEAR = 2000
MAX_YEAR = 2099


class PartialDate(NamedTuple):
    """A date as it is written. The "5" of "5-18 July" has only a day, and "July" only a month."""

    year: int | None = None
    month: int | None = None
    day: int | None = None


class Period(NamedTuple):
    selector: str
    """In OpenStreetMap's syntax."""
    day_count: int = 1
    last_day: date | None = None
    """None if the period recurs every year."""


def build_period(start: PartialDate, end: PartialDate) -> Period:
    """Return the period from `start` to `end` inclusive. Either may leave its month or its year to the other."""
    start_month, end_month = start.month or end.month, end.month or start.month
    if not start_month or not end_month:
        raise HoursError("A date has no month.")
    has_year = bool(start.year or end.year)
    wraps = (end_month, end.day or 31) < (start_month, start.day or 1)
    start_year = start.year or (end.year - wraps if end.year else LEAP_YEAR)
    end_year = end.year or start_year + (wraps and has_year)
    try:
        first_day = date(start_year, start_month, 1 if start.day is None else start.day)
        last_day = date(end_year, end_month, monthrange(end_year, end_month)[1] if end.day is None else end.day)
    except ValueError:
        raise HoursError("One of its dates doesn't exist.") from None
    if (has_year and last_day < first_day) or (wraps and not (start.month and end.month)):
        raise HoursError("A range of dates ends before it starts.")

    has_day = has_year or bool(start.day or end.day)
    labels = [_format_date(day, has_year=has_year, has_day=has_day) for day in (first_day, last_day)]
    day_count = (last_day - first_day).days + 1 + (DAYS_PER_YEAR if last_day < first_day else 0)
    return Period("-".join(dict.fromkeys(labels)), day_count, last_day if has_year else None)


def _format_date(day: date, *, has_year: bool, has_day: bool) -> str:
    return f"{f'{day.year} ' * has_year}{MONTH_CODES[day.month - 1]}{f' {day.day:02}' * has_day}"
