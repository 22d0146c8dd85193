"""The weekly table and the exceptions of a stored `opening_hours` expression, for showing back to the retailer."""

import re
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from search.geo.hours_syntax import (
    HOLIDAY_CODES,
    Interval,
    InvalidExpressionError,
    Rule,
    compute_intervals,
    join_rules,
    split_rules,
)
from search.geo.opening_hours import OpenStatus, get_interval_status, list_selected_dates

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
REFERENCE_MONDAY = datetime(2024, 1, 1)
ONE_DAY = timedelta(days=1)
SELECTOR_LABELS = {"PH": "public holidays", "SH": "school holidays", ",": ", "}
SELECTOR_LABEL_REGEX = re.compile(r"PH|SH|,(?![^\[]*\])")


class WeeklyTable(NamedTuple):
    spans_by_weekday: dict[str, list[str]]
    """Spans like "10:00-18:00" for each of `WEEKDAYS`. One that isn't reliably open has its comment in parentheses."""
    exceptions: list[str]
    """The rules for dates and holidays, like "Dec 24: 10:00-14:00"."""


def build_weekly_table(expression: str | None) -> WeeklyTable | None:
    """Return the table as the evaluator understands `expression`, or None if it is empty or can't be evaluated."""
    if not expression:
        return None
    try:
        rules = split_rules(expression)
        spans_by_weekday = _compute_spans([rule for rule in rules if not rule.period])
        if not any(spans_by_weekday.values()):  # All hours are seasonal, so the current season's are shown.
            spans_by_weekday = _compute_spans(
                [rule for rule in rules if list_selected_dates(rule.period, date.today(), 1)]
            )
    except InvalidExpressionError:
        return None
    exceptions = [
        _format_exception(rule) for rule in rules if rule.period or _list_weekly_items(rule) != rule.day_items
    ]
    return WeeklyTable(spans_by_weekday, exceptions)


def group_weekdays(spans_by_weekday: dict[str, list[str]]) -> list[tuple[str, str]]:
    """Return a row like ("Mon–Fri", "10:00-18:00") for each run of weekdays with the same spans."""
    rows = []
    for spans, weekdays in groupby(WEEKDAYS, spans_by_weekday.__getitem__):
        first, *others = (weekday[:3].title() for weekday in weekdays)
        rows.append((f"{first}–{others[-1]}" if others else first, ", ".join(spans) or "closed"))
    return rows


def _list_weekly_items(rule: Rule) -> list[str]:
    """Return the items of the rule's day selector that match every week."""
    if rule.is_holiday_intersection:
        return []
    return [item for item in rule.day_items if not item.startswith(HOLIDAY_CODES) and "[" not in item]


def _compute_spans(rules: list[Rule]) -> dict[str, list[str]]:
    expression = join_rules(
        rule._replace(period="", days=",".join(_list_weekly_items(rule)), hours=rule.hours or "00:00-24:00")
        for rule in rules
        if _list_weekly_items(rule) or not rule.days
    )
    spans_by_weekday: dict[str, list[str]] = {weekday: [] for weekday in WEEKDAYS}
    # A day's margin on each side keeps Sunday night in one interval.
    intervals = compute_intervals(expression or "off", REFERENCE_MONDAY - ONE_DAY, REFERENCE_MONDAY + 9 * ONE_DAY)
    for interval in intervals:
        if get_interval_status(interval) == OpenStatus.CLOSED:
            continue
        for part in _split_by_day(interval):
            if 0 <= (weekday := (part.start - REFERENCE_MONDAY).days) < len(WEEKDAYS):
                spans_by_weekday[WEEKDAYS[weekday]].append(_format_span(part))
    return spans_by_weekday


def _split_by_day(interval: Interval) -> list[Interval]:
    """Split `interval` at each midnight until less than 24 hours remain. An overnight span stays whole."""
    parts = []
    start = interval.start
    while interval.end - start >= ONE_DAY:
        midnight = start.replace(hour=0, minute=0) + ONE_DAY
        parts.append(interval._replace(start=start, end=midnight))
        start = midnight
    return [*parts, interval._replace(start=start)] if start < interval.end else parts


def _format_span(interval: Interval) -> str:
    span = f"{interval.start:%H:%M}-{interval.end:%H:%M}".replace("-00:00", "-24:00")
    if get_interval_status(interval) == OpenStatus.OPEN:
        return span
    return f"{span} ({interval.comment or 'uncertain'})"


def _format_exception(rule: Rule) -> str:
    selector = SELECTOR_LABEL_REGEX.sub(lambda match: SELECTOR_LABELS[match[0]], f"{rule.period} {rule.days}".strip())
    hours = "closed" if rule.hours == "off" else rule.hours or "00:00-24:00"
    return f"{selector[0].upper()}{selector[1:]}: {hours}"
