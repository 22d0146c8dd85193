"""Splits an OpenStreetMap `opening_hours` expression into rules, and evaluates it with the `opening_hours` library."""

import re
from collections.abc import Iterable
from datetime import date, datetime
from typing import NamedTuple

from opening_hours import OpeningHours, State

WEEKDAY_CODES = ("Mo", "Tu", "We", "Th", "Fr", "Sa", "Su")
MONTH_CODES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
HOLIDAY_CODES = ("PH", "SH")

WEEKDAY = f"(?:{'|'.join(WEEKDAY_CODES)})"
DAY_OFFSET = r"(?: [+-]\d+ days?)?"
DAY_ITEM = rf"(?:{WEEKDAY}(?:-{WEEKDAY}|\[[-\d,]+\])?|PH|SH)(?![a-z]){DAY_OFFSET}"
TIME_START = r"(?:\d\d?:\d\d|\(|dawn|dusk|sunrise|sunset)"
DAY_ITEM_REGEX = re.compile(DAY_ITEM, re.IGNORECASE)
HOLIDAY_INTERSECTION_REGEX = re.compile(rf"[PS]H{DAY_OFFSET} {WEEKDAY}", re.IGNORECASE)
RULE_REGEX = re.compile(
    rf'(?P<period>(?:"[^"]*":)?[^"]*?)(?P<days>(?<![a-z+-]){DAY_ITEM}(?:[, ]{DAY_ITEM})*)? ?'
    rf'(?P<hours>(?:{TIME_START}|24/7|off|closed|open|unknown|").*)?',
    re.IGNORECASE | re.DOTALL,
)
SEPARATOR_REGEX = re.compile(rf'"[^"]*"|(?P<separator>;|\|\||,(?= (?!{TIME_START})))')
"""Comments are matched too, so that a separator inside one is skipped."""


class Rule(NamedTuple):
    separator: str
    """What precedes the rule: ";" replaces earlier rules, "," adds to them and "||" is a fallback."""
    period: str
    """The selector of years, months, dates and weeks, or empty."""
    days: str
    """The selector of weekdays and holidays, or empty."""
    hours: str
    """The times, the state and the comment, or empty for the whole day."""

    @property
    def day_items(self) -> list[str]:
        return DAY_ITEM_REGEX.findall(self.days)

    @property
    def is_holiday_intersection(self) -> bool:
        """Whether `days` is like "PH Su", which selects the holidays on a Sunday. "PH,Su" selects both."""
        return bool(HOLIDAY_INTERSECTION_REGEX.search(self.days))


class Interval(NamedTuple):
    start: datetime
    end: datetime
    state: State
    comment: str


class InvalidExpressionError(ValueError):
    """The library can't parse or evaluate the expression."""


def split_rules(expression: str) -> list[Rule]:
    """Return the rules of `expression`. "Sa, Su 10:00-16:00" is one rule, where the library would open Sa all day."""
    rules: list[Rule] = []
    separator, start = ";", 0
    for match in SEPARATOR_REGEX.finditer(f"{expression};"):
        if not match["separator"]:
            continue
        parts = RULE_REGEX.fullmatch(expression[start : match.start()].strip())
        if parts is None:
            raise InvalidExpressionError
        rule = Rule(separator, parts["period"].strip(" :"), parts["days"] or "", parts["hours"] or "")
        if separator == "," and not rules[-1].hours:
            rules[-1:] = _merge_selectors(rules[-1], rule)
        else:
            rules.append(rule)
        separator, start = match["separator"], match.end()
    return rules


def join_rules(rules: Iterable[Rule]) -> str:
    parts = []
    for rule in rules:
        parts += [" || " if rule.separator == "||" else f"{rule.separator} ", " ".join(filter(None, rule[1:]))]
    return "".join(parts[1:])


def format_date(day: date) -> str:
    return f"{day.year} {MONTH_CODES[day.month - 1]} {day.day:02}"


def compute_intervals(expression: str, start: datetime, end: datetime) -> list[Interval]:
    """Return the consecutive intervals from `start` to `end`, which are naive local times. No day is a holiday."""
    try:
        return list(map(Interval._make, OpeningHours(expression).intervals(start, end)))
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A Rust panic is no Exception, and its class can't be imported.
        raise InvalidExpressionError from error


def _merge_selectors(first: Rule, second: Rule) -> list[Rule]:
    """Merge a rule that has no hours into the next one, if their selectors are of one kind."""
    if first.days and second.days and not second.period:
        return [first._replace(days=f"{first.days},{second.days}", hours=second.hours)]
    if first.period and second.period and not first.days:
        return [second._replace(separator=first.separator, period=f"{first.period},{second.period}")]
    return [first, second]
