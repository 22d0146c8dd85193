"""Pairs the phrases of opening hours into entries, each of which gives the hours of some days."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from indexer.feeds.fields.timetable.errors import HoursError
from indexer.feeds.fields.timetable.periods import Period
from indexer.feeds.fields.timetable.phrases import Days, Hours, Phrase
from indexer.feeds.fields.timetable.vocabulary import Kind
from search.geo.hours_syntax import WEEKDAY_CODES

MAX_SHORT_PERIOD_DAYS = 7


@dataclass(frozen=True)
class Selector:
    """The days in any of `periods` that are among `weekdays` or `special_days`. An empty part doesn't restrict."""

    periods: tuple[Period, ...] = ()
    weekdays: frozenset[int] = frozenset()
    special_days: tuple[str, ...] = ()

    @property
    def is_season(self) -> bool:
        return any(period.day_count > MAX_SHORT_PERIOD_DAYS for period in self.periods)


@dataclass
class Entry:
    selector: Selector
    hours: list[Hours]


def parse_entries(phrases: Sequence[Phrase]) -> list[Entry]:
    """Return the entries in order. Days may precede their hours ("Sun closed") or follow them ("closed Sun")."""
    parser = _EntryParser()
    for is_line_end, line in groupby(phrases, lambda phrase: phrase is Kind.LINE_END):
        if not is_line_end:
            parser.parse_line(_group_runs(list(line)))
    return parser.finish()


Run = Hours | list[Days | Kind]
"""One `Hours`, or all the days and separators between two."""


class _EntryParser:
    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._pending: list[Days | Kind] = []
        """The days that await their hours, which may be on a later line."""
        self._heading: tuple[Period, ...] = ()
        """The season on a line of its own, which applies to the lines below."""
        self._line_season: tuple[Period, ...] = ()
        self._line_start = 0

    def parse_line(self, runs: list[Run]) -> None:
        self._line_season = ()
        self._line_start = len(self._entries)
        self._start_line(runs)
        while runs:
            run = runs.pop(0)
            if not isinstance(run, Hours):
                self._add_days(run, precedes_hours=bool(runs))
            elif _has_days(self._pending):
                self._add_entry(self._pending, run)
            elif not run.is_break and (days := _take_trailing_days(run, runs)):
                self._add_entry(days, run)
            else:
                self._extend_last_entry(run)

    def finish(self) -> list[Entry]:
        if _has_days(self._pending):
            raise HoursError("Some of its days have no hours.")
        return self._entries

    def _start_line(self, runs: list[Run]) -> None:
        """Interpret the days that ended the previous line, if this one starts with days too."""
        if not _has_days(self._pending) or isinstance(runs[0], Hours):
            return
        selector = _build_selector(self._pending)
        if selector.weekdays or selector.special_days or not selector.is_season:
            raise HoursError("Some of its days have no hours.")
        self._heading = selector.periods
        self._pending = []

    def _add_days(self, items: list[Days | Kind], *, precedes_hours: bool) -> None:
        """Take a run of days. Those after "except" are closed, unless the next hours can only be theirs."""
        if Kind.EXCEPT not in items:
            self._pending = items
            return
        index = items.index(Kind.EXCEPT)
        self._pending, excepted = items[:index], items[index + 1 :]
        if not _has_days(self._pending) and precedes_hours:
            if Kind.COMMA not in excepted:  # "Mon-Sat 10-18 except Wed 10-13"
                self._pending = excepted
                return
            excepted, self._pending = _split_at_comma(excepted)
        if not _has_days(excepted):
            raise HoursError("An exception names no days.")
        # In "Mon-Fri 10-18, Sat 10-14 except August", only the Saturdays of August are closed.
        qualifies_last_entry = index == 0 and len(self._entries) > max(self._line_start, 1)
        qualified_weekdays = self._entries[-1].selector.weekdays if qualifies_last_entry else frozenset()
        for selector in _build_selectors(excepted):
            weekdays = selector.weekdays or (qualified_weekdays if selector.is_season else frozenset())
            self._entries.append(Entry(replace(selector, weekdays=weekdays), [Hours()]))

    def _add_entry(self, items: list[Days | Kind], hours: Hours) -> None:
        shared_hours = [hours]
        for selector in _build_selectors(items):
            if selector.is_season:
                self._heading = ()
                self._line_season = selector.periods if selector.weekdays else ()
            periods = selector.periods or self._line_season or self._heading
            self._entries.append(Entry(replace(selector, periods=periods), shared_hours))
        self._pending = []

    def _extend_last_entry(self, hours: Hours) -> None:
        """Add hours that name no days to the previous ones, or start an entry for every day."""
        if hours.is_break:
            line_entries = self._entries[self._line_start :] or self._entries
            open_entries = [entry for entry in line_entries if entry.hours[0].time_ranges]
            if len(open_entries) != 1:
                raise HoursError("It isn't clear which days a break is on. Write each day's spans, like 9-13, 14-18.")
            open_entries[0].hours.append(hours)
        elif not self._entries:
            self._entries.append(Entry(Selector(), [hours]))
        elif not (hours.comment and not hours.time_ranges):  # "10-18 and by appointment" adds no certain hours.
            self._entries[-1].hours.append(hours)


def _group_runs(phrases: list[Phrase]) -> list[Run]:
    runs: list[Run] = []
    for phrase in phrases:
        if isinstance(phrase, Hours):
            runs.append(phrase)
        elif runs and isinstance(runs[-1], list):
            runs[-1].append(phrase)
        else:
            runs.append([phrase])
    return runs


def _has_days(items: Sequence[Days | Kind]) -> bool:
    return any(isinstance(item, Days) for item in items)


def _take_trailing_days(hours: Hours, runs: list[Run]) -> list[Days | Kind]:
    """Remove from `runs` and return the days that belong to the preceding `hours`, if any do."""
    if not runs or isinstance(runs[0], Hours) or not _has_days(runs[0]):
        return []
    items = runs[0]
    if Kind.EXCEPT in items:
        index = items.index(Kind.EXCEPT)
        runs[0] = items[index:]
        return items[:index] if _has_days(items[:index]) else []
    is_run_last = len(runs) == 1
    next_hours_have_days = len(runs) > 2 and isinstance(runs[2], list) and isinstance(runs[2][0], Days)
    # The days are all these hours', unless the next hours need some of them.
    if is_run_last or isinstance(items[-1], Kind) or (next_hours_have_days and isinstance(items[0], Days)):
        runs.pop(0)
        return items
    if isinstance(items[0], Kind) or (Kind.COMMA not in items and hours.time_ranges):  # "10-18, Sun closed"
        return []
    days, runs[0] = _split_at_comma(items)
    return days


def _split_at_comma(items: list[Days | Kind]) -> tuple[list[Days | Kind], list[Days | Kind]]:
    """Divide the days between two hours, as in "closed Sun, Mon-Sat 10-18"."""
    if Kind.COMMA not in items and len(items) == 2:  # "Closed Sunday. Mon-Sat 10-18"
        return items[:1], items[1:]
    if items.count(Kind.COMMA) != 1:
        raise HoursError("It isn't clear which days have which hours. Put each group of days on its own line.")
    index = items.index(Kind.COMMA)
    return items[:index], items[index + 1 :]


def _build_selectors(items: Sequence[Days | Kind]) -> list[Selector]:
    """Return one selector for "Sundays in August", but two for "Sundays and August"."""
    selector = _build_selector(items)
    if not selector.periods or not (selector.weekdays or selector.special_days):
        return [selector]
    is_restriction = any(
        isinstance(first, Days) and isinstance(second, Days) and bool(first.period) != bool(second.period)
        for first, second in pairwise(items)
    )
    is_single_date = all(period.day_count == 1 for period in selector.periods)
    if not is_restriction:
        if is_single_date and len(selector.weekdays) == 1 and Kind.LIST not in items:
            raise HoursError("A weekday and a date with a comma between may be one day or two. Use 'and' for two.")
        return [replace(selector, periods=()), Selector(selector.periods)]
    # The weekday in "Friday 24 December" only describes the date.
    return [Selector(selector.periods) if is_single_date and not selector.special_days else selector]


def _build_selector(items: Sequence[Days | Kind]) -> Selector:
    days = [item for item in items if isinstance(item, Days)]
    periods = tuple(item.period for item in days if item.period)
    weekdays = frozenset(weekday for item in days for weekday in item.weekdays)
    special_days = tuple(item.special_days for item in days if item.special_days)
    if special_days == ("PH",) and any(_is_holiday_weekday_pair(*pair) for pair in pairwise(items)):
        return Selector(periods, special_days=(f"PH {','.join(WEEKDAY_CODES[index] for index in sorted(weekdays))}",))
    return Selector(periods, weekdays, special_days)


def _is_holiday_weekday_pair(first: Days | Kind, second: Days | Kind) -> bool:
    """Return whether the items are like "PH Su" or "bank holiday Mondays": the holidays on that weekday."""
    return first == Days(special_days="PH") and isinstance(second, Days) and bool(second.weekdays)
