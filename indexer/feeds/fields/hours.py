"""Conversion of a store's opening hours to the OpenStreetMap `opening_hours` expression that is stored."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, timedelta

from opening_hours import OpeningHours, validate

from indexer.feeds.errors import RowError
from indexer.feeds.fields.timetable.clock import (
    TimeRange,
    has_24_hour_time,
    parse_clock_time,
    read_literally,
    resolve_spans,
)
from indexer.feeds.fields.timetable.errors import HoursError
from indexer.feeds.fields.timetable.reading import read_timetable
from indexer.feeds.fields.timetable.table import DayHours, format_exceptions, format_week
from search.geo.hours_syntax import Rule, join_rules, split_rules
from search.geo.weekly_table import WEEKDAYS, build_weekly_table

MAX_HOURS_LENGTH = 20_000
"""Enough for different special hours on every day of a year."""
MAX_QUOTED_LENGTH = 80
"""The number of characters of an invalid value that a message repeats."""
MAX_UNNAMED_SPANS = 2
"""A longer list of spans with no day names may be meant as one span per weekday."""
CLOSED_CELLS = ("", "x", "-", "–", "—")

CLOSED_MARK_REGEX = re.compile(r"\bx\b", re.IGNORECASE)
"""Google Business Profile's spelling of "closed"."""
TIME_RANGE_REGEX = re.compile(r'"[^"]*"|(\d\d?):(\d\d) ?- ?(\d\d?):(\d\d)')
"""Comments are matched too, so that times inside one are skipped."""
MIDNIGHT_TO_MIDNIGHT_REGEX = re.compile(r"00?:00 ?- ?00?:00")
CONTINUED_LINE_REGEX = re.compile(r"(?<=[;,])\s+")


def parse_hours(text: str) -> str | None:
    """Return the expression for hours as a shop writes them. A valid OpenStreetMap expression keeps its meaning."""
    if not text.strip():
        return None
    with _explain_errors("hours", text, example="Mon-Fri 10:00-18:00; Sat 10:00-16:00"):
        lines = [" ".join(line.split()) for line in CONTINUED_LINE_REGEX.sub(" ", text).strip("; \r\n").splitlines()]
        lines = list(filter(None, lines))
        if len(lines) == 1 and (rules := _read_expression(lines[0])):
            return _serialize_rules(rules)
        try:
            timetable = read_timetable(text)
        except HoursError:
            # Syntax like "sunset" or "18:00+" is not part of any language, but each line may be a valid rule.
            rules = _read_expression("; ".join(lines))
            if not rules or _find_replaced_rule(rules):
                raise
            return _serialize_rules(rules)
        all_hours = [*timetable.week.values(), *timetable.exceptions.values()]
        if all(day_hours.is_closed for day_hours in all_hours) and len(timetable.week) < len(WEEKDAYS):
            raise HoursError("It doesn't say when the store is open.")
        return _serialize_rules(format_week(timetable.week) + format_exceptions(timetable, _get_earliest_day()))


def parse_weekly_hours(cells_by_weekday: Mapping[str, str]) -> str | None:
    """Return the expression for one cell per name in `WEEKDAYS`. A blank cell is closed, unless all are blank."""
    if not any(cells_by_weekday.values()):
        return None
    open_cells = {text for text in cells_by_weekday.values() if text.casefold() not in CLOSED_CELLS}
    if len(open_cells) > 1 and any(map(MIDNIGHT_TO_MIDNIGHT_REGEX.fullmatch, open_cells)):
        raise RowError("The hours 00:00-00:00 may mean closed or open all day. Write x, or 00:00-24:00.")
    week = {
        WEEKDAYS.index(weekday): _parse_day_cell(weekday, text)
        for weekday, text in cells_by_weekday.items()
        if text.casefold() not in CLOSED_CELLS
    }
    return join_rules(format_week(week)) or "off"


def add_special_hours(expression: str, text: str) -> str:
    """Return `expression` with exceptions like "2026-12-24: 09:00-13:00, 2026-12-25: x". Past dates are dropped."""
    with _explain_errors("special hours", text, example="2027-12-24: 09:00-13:00, 2027-12-25: x"):
        timetable = read_timetable(CLOSED_MARK_REGEX.sub("off", text))
        if timetable.week:
            raise HoursError("Some of them name no date.")
        return _serialize_rules(split_rules(expression) + format_exceptions(timetable, _get_earliest_day()))


def describe_replaced_rule(expression: str) -> str | None:
    """Return a warning if `expression` is like "Mo 09:00-13:00; Mo 15:00-19:00", which is closed in the morning."""
    if rule := _find_replaced_rule(split_rules(expression)):
        return (
            f"{join_rules([rule])!r} has no effect: in OpenStreetMap's syntax, a later rule for the same days "
            "replaces it. To keep both, join their times with a comma."
        )
    return None


@contextmanager
def _explain_errors(label: str, text: str, example: str) -> Iterator[None]:
    """Check the length of `text`, and extend the message of a `HoursError` with the text and an example."""
    try:
        if len(text) > MAX_HOURS_LENGTH:
            raise HoursError(f"The limit is {MAX_HOURS_LENGTH:,} characters.")
        yield
    except HoursError as error:
        quoted_text = " ".join(text.replace("\n", "; ").split())[:MAX_QUOTED_LENGTH]
        raise RowError(f"The {label} {quoted_text!r} can't be read. {error} Write them like {example}.") from None


def _parse_day_cell(weekday: str, text: str) -> DayHours:
    with _explain_errors(f"{weekday.title()} hours", text, example="10:00-13:00, 15:00-19:00"):
        timetable = read_timetable(text)
        day_hours = timetable.week.get(WEEKDAYS.index(weekday))
        if day_hours is None or timetable.exceptions:
            raise HoursError("They name other days.")
        return day_hours


def _read_expression(text: str) -> list[Rule] | None:
    """Return the rules of `text` if it is valid OpenStreetMap syntax, and is meant as such."""
    if not text.isprintable() or not validate(text) or OpeningHours(text).warnings:
        return None
    rules = split_rules(text)
    time_ranges = [_find_time_ranges(rule.hours) for rule in rules]
    uses_24_hour_clock = any(map(has_24_hour_time, time_ranges))
    for index, (rule, rule_ranges) in enumerate(zip(rules, time_ranges, strict=True)):
        spans = list(map(read_literally, dict.fromkeys(rule_ranges)))
        if rule_ranges and not rule.period and not rule.days and rule.separator != "||":
            # "Mo 10:00-13:00; 15:00-19:00" would replace Monday's hours, and open every day.
            replaces_earlier_rules = index > 0 and TIME_RANGE_REGEX.sub("", rule.hours).strip(", ") == ""
            if replaces_earlier_rules or len(rule_ranges) > MAX_UNNAMED_SPANS:
                return None
        # "9:00-5:00" would be open all night.
        if resolve_spans(rule_ranges, uses_24_hour_clock=uses_24_hour_clock) != spans:
            return None
    return [rule._replace(hours=TIME_RANGE_REGEX.sub(_pad_time_range, rule.hours)) for rule in rules]


def _find_time_ranges(text: str) -> list[TimeRange]:
    return [
        TimeRange(parse_clock_time(match[1], match[2]), parse_clock_time(match[3], match[4]))
        for match in TIME_RANGE_REGEX.finditer(text)
        if match[1]
    ]


def _pad_time_range(match: re.Match[str]) -> str:
    return f"{match[1]:0>2}:{match[2]}-{match[3]:0>2}:{match[4]}" if match[1] else match[0]


def _find_replaced_rule(rules: list[Rule]) -> Rule | None:
    """Return a rule that has no effect, because a later one gives other times for the same selector."""
    rules_by_selector: dict[tuple[str, str], Rule] = {}
    for rule in rules:
        earlier_rule = rules_by_selector.setdefault((rule.period, rule.days), rule)
        if earlier_rule.hours != rule.hours and rule.separator == ";" and rule.hours[-1:].isdigit():
            return earlier_rule
    return None


def _serialize_rules(rules: list[Rule]) -> str:
    if not rules:
        raise HoursError("All of its dates have passed.")
    expression = join_rules(rules)
    if len(expression) > MAX_HOURS_LENGTH:
        raise HoursError(f"In OpenStreetMap's syntax, they exceed the limit of {MAX_HOURS_LENGTH:,} characters.")
    if not expression.isprintable() or not validate(expression) or build_weekly_table(expression) is None:
        raise HoursError("They can't be evaluated.")
    return expression


def _get_earliest_day() -> date:
    """Return the first date whose hours can still matter, in any time zone and past midnight."""
    return date.today() - timedelta(days=2)
