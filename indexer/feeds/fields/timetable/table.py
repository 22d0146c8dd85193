"""The weekly table with its exceptions: built from entries, and serialized to OpenStreetMap's syntax."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby, pairwise
from typing import NamedTuple

from indexer.feeds.fields.timetable.clock import DAY, Span, resolve_spans
from indexer.feeds.fields.timetable.errors import HoursError
from indexer.feeds.fields.timetable.parser import Entry, Selector
from indexer.feeds.fields.timetable.phrases import Hours
from search.geo.hours_syntax import WEEKDAY_CODES, Rule

ALL_WEEKDAYS = frozenset(range(7))


class DayHours(NamedTuple):
    """With no `spans` and no `comment`, the store is closed."""

    spans: tuple[Span, ...] = ()
    comment: str = ""

    def __str__(self) -> str:
        """Return the hours in OpenStreetMap's syntax."""
        spans = ",".join(map(str, self.spans))
        return f'{spans} unknown "{self.comment}"'.strip() if self.comment else spans or "off"

    @property
    def is_closed(self) -> bool:
        return not self.spans and not self.comment


@dataclass(frozen=True)
class Timetable:
    week: Mapping[int, DayHours]
    """By weekday, Monday being 0. A weekday that the text doesn't mention is closed."""
    exceptions: Mapping[Selector, DayHours]
    """For dates and holidays."""


def build_timetable(entries: Iterable[Entry], *, uses_24_hour_clock: bool) -> Timetable:
    hours_by_selector: dict[Selector, list[Hours]] = defaultdict(list)
    for entry in entries:
        hours_by_selector[entry.selector] += entry.hours

    weekly_hours: list[tuple[frozenset[int], DayHours]] = []
    weekly_breaks = []
    exceptions = {}
    for selector, hours in hours_by_selector.items():
        is_weekly = not selector.periods and not selector.special_days
        if is_weekly and all(item.is_break for item in hours):  # The "Wed closed 13-14" after "Mon-Fri 9-18".
            weekly_breaks += [(weekday, hours) for weekday in selector.weekdays]
            continue
        day_hours = _resolve_hours(hours, selector, uses_24_hour_clock)
        if selector.periods:
            exceptions[selector] = day_hours
            continue
        if selector.special_days:
            exceptions[Selector(special_days=selector.special_days)] = day_hours
        if selector.weekdays or is_weekly:
            weekly_hours.append((selector.weekdays or ALL_WEEKDAYS, day_hours))
    week = _merge_weekly_hours(weekly_hours)
    for weekday, breaks in weekly_breaks:
        week[weekday] = _subtract_breaks(week.get(weekday, DayHours()), breaks, uses_24_hour_clock)
    return Timetable(week, exceptions)


def format_week(week: Mapping[int, DayHours]) -> list[Rule]:
    """Return a rule for each distinct `DayHours` of the week."""
    # After a semicolon, or if it is "off", a day's rule would cancel the hours that continue from the previous night.
    is_overnight = any(span.end > DAY for day_hours in week.values() for span in day_hours.spans)
    weekdays_by_hours = defaultdict(list)
    for weekday, day_hours in sorted(week.items()):
        if not (is_overnight and day_hours.is_closed):
            weekdays_by_hours[day_hours].append(weekday)
    return [
        Rule("," if is_overnight else ";", "", _format_weekdays(weekdays), str(day_hours))
        for day_hours, weekdays in weekdays_by_hours.items()
    ]


def format_exceptions(timetable: Timetable, earliest_day: date) -> list[Rule]:
    """Return the rules of the exceptions in ascending precedence, without the dates before `earliest_day`."""
    open_weekdays = {weekday for weekday, day_hours in timetable.week.items() if not day_hours.is_closed}
    rules: list[Rule] = []
    for selector, day_hours in sorted(timetable.exceptions.items(), key=lambda item: _get_precedence(*item)):
        periods = [period for period in selector.periods if (period.last_day or date.max) >= earliest_day]
        if selector.periods and not periods:
            continue
        weekdays = selector.weekdays
        if selector.is_season and day_hours.spans and not weekdays and not selector.special_days:
            weekdays = frozenset(open_weekdays)  # "July 10-16" doesn't open a store on Sundays.
        days = ",".join(filter(None, [_format_weekdays(weekdays), *selector.special_days]))
        rules.append(Rule(";", ",".join(period.selector for period in periods), days, str(day_hours)))
    return rules


def _resolve_hours(hours: Sequence[Hours], selector: Selector, uses_24_hour_clock: bool) -> DayHours:
    """Combine all the hours that are given for one selector."""
    opening_hours = [item for item in hours if not item.is_break]
    time_ranges = [time_range for item in opening_hours for time_range in item.time_ranges]
    spans = sorted(set(resolve_spans(time_ranges, uses_24_hour_clock=uses_24_hour_clock)))
    is_contradictory = bool(spans) and any(not item.time_ranges for item in opening_hours)
    if is_contradictory or any(first.overlaps(second) for first, second in pairwise(spans)):
        if selector == Selector():
            raise HoursError("Its hours conflict, and name no days. Put the weekdays before each span.")
        raise HoursError("It gives conflicting hours for the same days.")
    comments = {item.comment for item in opening_hours}
    if len(comments) > 1:
        raise HoursError("Only some of a day's hours have a comment. Use OpenStreetMap's syntax for that.")
    breaks = [item for item in hours if item.is_break]
    return _subtract_breaks(DayHours(tuple(spans), min(comments, default="")), breaks, uses_24_hour_clock)


def _subtract_breaks(day_hours: DayHours, breaks: Sequence[Hours], uses_24_hour_clock: bool) -> DayHours:
    spans = set(day_hours.spans)
    time_ranges = [time_range for item in breaks for time_range in item.time_ranges]
    for gap in resolve_spans(time_ranges, uses_24_hour_clock=uses_24_hour_clock):
        span = next((span for span in spans if span.start <= gap.start and gap.end <= span.end), None)
        if span is None:
            raise HoursError(f"The break {gap} isn't inside the opening hours.")
        spans = spans - {span} | {Span(span.start, gap.start), Span(gap.end, span.end)}
    return day_hours._replace(spans=tuple(sorted(span for span in spans if span.start < span.end)))


def _merge_weekly_hours(weekly_hours: list[tuple[frozenset[int], DayHours]]) -> dict[int, DayHours]:
    """Apply the widest selectors first. A narrower one adds its spans to a day, or replaces them if they overlap."""
    week: dict[int, DayHours] = {}
    for weekdays, day_hours in sorted(weekly_hours, key=lambda item: -len(item[0])):
        for weekday in weekdays:
            previous = week.get(weekday, DayHours())
            is_addition = bool(day_hours.spans) and day_hours.comment == previous.comment
            if is_addition and not any(span.overlaps(other) for span in day_hours.spans for other in previous.spans):
                week[weekday] = day_hours._replace(spans=tuple(sorted(previous.spans + day_hours.spans)))
            else:
                week[weekday] = day_hours
    return week


def _get_precedence(selector: Selector, day_hours: DayHours) -> tuple[int, int, int]:
    """Order seasons' hours, then holidays, then closed seasons, then dates. Within each, the narrowest is last."""
    if selector.is_season:
        rank = 2 if day_hours.is_closed or selector.special_days else 0
    else:
        rank = 3 if selector.periods else 1
    if selector.special_days and not selector.periods:
        return rank, int("PH" in selector.special_days[0]), 0
    day_count = max(period.day_count for period in selector.periods)
    return rank, -day_count, -len(selector.weekdays or ALL_WEEKDAYS)


def _format_weekdays(weekdays: Collection[int]) -> str:
    """Return a selector like "Mo-We,Fr"."""
    ranges = []
    for is_selected, group in groupby(range(7), weekdays.__contains__):
        first, *others = (WEEKDAY_CODES[weekday] for weekday in group)
        if is_selected:
            ranges.append(f"{first}-{others[-1]}" if others else first)
    return ",".join(ranges)
