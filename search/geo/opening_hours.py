"""Evaluation of a store's OpenStreetMap `opening_hours` expression in its own time zone, with its own holidays."""

from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from functools import lru_cache
from itertools import groupby, zip_longest
from typing import NamedTuple
from zoneinfo import ZoneInfo

from opening_hours import State

from search.catalogue.tables import Store
from search.geo.holiday_calendar import HolidayRegion, find_holiday_region, load_holidays
from search.geo.hours_syntax import (
    HOLIDAY_CODES,
    Interval,
    InvalidExpressionError,
    Rule,
    compute_intervals,
    format_date,
    join_rules,
    split_rules,
)
from search.geo.store_locale import get_store_country, get_store_position, get_store_time_zone

LOOK_AHEAD_DAYS = 31
SHORT_LOOK_AHEAD_DAYS = 3
"""Most stores' next change is within this window, which is much cheaper to evaluate."""
CACHE_SIZE = 32_768
HOLIDAY_CATEGORIES = {"PH": "public", "SH": "school"}
EMPTY_PERIOD = "1900 Jan 01"
"""Selects no current date. The syntax has no empty list."""


class OpenStatus(StrEnum):
    OPEN = "open"
    CLOSED = "closed"
    UNKNOWN = "unknown"


class OpeningState(NamedTuple):
    status: OpenStatus
    until: datetime | None = None
    """The next change of status, in the store's time zone. None if there is none within `LOOK_AHEAD_DAYS`."""


def get_opening_state(store: Store, timestamp: datetime | None = None) -> OpeningState:
    """Return whether the store is open at `timestamp`, which must be timezone-aware and defaults to now.

    A stored value that can't be evaluated gives `UNKNOWN`, so that one store never fails a search.
    """
    expression = store.hours
    if not expression or not (time_zone := get_store_time_zone(store)):
        return OpeningState(OpenStatus.UNKNOWN)
    region = None
    if _mentions_holidays(expression) and (country := get_store_country(store)):
        region = find_holiday_region(country, get_store_position(store))
    local_time = (timestamp or datetime.now(UTC)).astimezone(ZoneInfo(time_zone))
    states = _compute_day_states(expression, region, time_zone, local_time.date())
    state = next(state for state in states if state.until is None or local_time < state.until)
    return state if state.status != OpenStatus.UNKNOWN else OpeningState(OpenStatus.UNKNOWN)


def get_interval_status(interval: Interval) -> OpenStatus:
    if interval.state == State.CLOSED:
        return OpenStatus.CLOSED
    # A comment such as "by appointment" means that the store is not reliably open.
    return OpenStatus.OPEN if interval.state == State.OPEN and not interval.comment else OpenStatus.UNKNOWN


def list_selected_dates(selector: str, first_day: date, day_count: int) -> set[date]:
    """Return the dates that `selector` matches, among the `day_count` from `first_day`. No day is a holiday."""
    start = datetime.combine(first_day, time())
    return {
        interval.start.date() + timedelta(offset)
        for interval in compute_intervals(selector or "24/7", start, start + timedelta(day_count))
        if interval.state == State.OPEN
        for offset in range((interval.end - interval.start).days)
    }


def _mentions_holidays(text: str) -> bool:
    return "PH" in text or "SH" in text


@lru_cache(maxsize=CACHE_SIZE)
def _compute_day_states(
    expression: str, region: HolidayRegion | None, time_zone: str, day: date
) -> tuple[OpeningState, ...]:
    """Return the consecutive states that cover `day`."""
    start = datetime.combine(day, time())
    try:
        resolved = join_rules(_resolve_holidays(rule, region, day) for rule in split_rules(expression))
        changes = _list_status_changes(resolved, start, SHORT_LOOK_AHEAD_DAYS)
        if changes[-1][0].date() == day:
            changes = _list_status_changes(resolved, start, LOOK_AHEAD_DAYS + 1)
    except InvalidExpressionError:
        return (OpeningState(OpenStatus.UNKNOWN),)
    end_times = [change_time.replace(tzinfo=ZoneInfo(time_zone)) for change_time, _ in changes[1:]]
    return tuple(
        OpeningState(status, end_time)
        for (change_time, status), end_time in zip_longest(changes, end_times)
        if change_time.date() == day
    )


def _list_status_changes(expression: str, start: datetime, day_count: int) -> list[tuple[datetime, OpenStatus]]:
    """Return the local time and the new status of each change, beginning with the status at `start`."""
    intervals = compute_intervals(expression, start, start + timedelta(day_count))
    return [(next(group).start, status) for status, group in groupby(intervals, get_interval_status)]


def _resolve_holidays(rule: Rule, region: HolidayRegion | None, day: date) -> Rule:
    """Replace a selector that names holidays with its dates around `day`, since the library takes no calendar."""
    if not _mentions_holidays(rule.days):
        return rule
    return rule._replace(period=_format_selected_dates(rule._replace(separator="", hours=""), region, day), days="")


@lru_cache(maxsize=CACHE_SIZE)
def _format_selected_dates(selector: Rule, region: HolidayRegion | None, day: date) -> str:
    # The window starts a day early, for hours that run past midnight.
    window = day - timedelta(1), LOOK_AHEAD_DAYS + 2
    period_dates = list_selected_dates(selector.period, *window)
    holiday_items = [item for item in selector.day_items if item.startswith(HOLIDAY_CODES)]
    weekday_items = [item for item in selector.day_items if item not in holiday_items]
    holidays = {day for day in period_dates for item in holiday_items if region and _is_holiday(day, item, region)}
    weekdays = list_selected_dates(",".join(weekday_items), *window) & period_dates if weekday_items else set()
    dates = holidays & weekdays if selector.is_holiday_intersection else holidays | weekdays
    return ",".join(map(format_date, sorted(dates))) or EMPTY_PERIOD


def _is_holiday(day: date, item: str, region: HolidayRegion) -> bool:
    """Return whether `day` matches an `item` like "PH", or "PH -1 day" for the eve of a holiday."""
    code, *offset_words = item.split()
    try:
        holiday = day - timedelta(int(offset_words[0]) if offset_words else 0)
    except (OverflowError, ValueError):
        return False
    return holiday in load_holidays(region, HOLIDAY_CATEGORIES[code], holiday.year)
