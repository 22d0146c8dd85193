"""Groups tokens into phrases: selectors of days, hours, and the separators between them."""

from dataclasses import dataclass, replace

from indexer.feeds.fields.timetable.clock import ALL_DAY_RANGE, ClockTime, TimeRange, parse_clock_time
from indexer.feeds.fields.timetable.errors import HoursError
from indexer.feeds.fields.timetable.periods import DAYS_PER_YEAR, MAX_YEAR, MIN_YEAR, PartialDate, Period, build_period
from indexer.feeds.fields.timetable.vocabulary import Kind, Token, expand_weekday_range
from search.geo.hours_syntax import WEEKDAY_CODES

TIME_KINDS = (Kind.TIME, Kind.NUMBER)
JOINING_KINDS = (Kind.LIST, Kind.COMMA)
LINE_END_KINDS = (Kind.LINE_END, Kind.END)
MAX_DAY_LIST_LENGTH = 31
OPENING_HOURS = range(7, 23)
"""After a month's name, a range that starts with another number is one of dates."""


@dataclass(frozen=True)
class Days:
    """One item of a selector: "Mon-Fri", "holidays", "the first Saturday" or "5-18 July". One field is set."""

    weekdays: tuple[int, ...] = ()
    special_days: str = ""
    """An OpenStreetMap selector of days that don't recur weekly, like "PH" or "Sa[1]"."""
    period: Period | None = None


@dataclass(frozen=True)
class Hours:
    """With no `time_ranges` and no `comment`, the store is closed."""

    time_ranges: tuple[TimeRange, ...] = ()
    comment: str = ""
    """Why the store isn't reliably open, like "by appointment"."""
    is_break: bool = False
    """Whether the store is closed during `time_ranges`."""


Phrase = Days | Hours | Kind
"""A `Kind` is `LIST`, `COMMA`, `LINE_END` or `EXCEPT`."""


class PhraseReader:
    """A recursive-descent parser. A `_read_*` method that finds no match consumes no token."""

    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = _drop_parts_of_day([token for token in tokens if token.kind is not Kind.CLOCK])
        self._index = 0

    def read_phrases(self) -> list[Phrase]:
        phrases: list[Phrase] = []
        while (token := self._peek()).kind is not Kind.END:
            previous_days = phrases[-1] if phrases and isinstance(phrases[-1], Days) else Days()
            if days := self._read_weekdays() or self._read_special_days():
                phrases.append(days)
            # In "Mon-Fri 10-18 Jul closed", the numbers are times.
            elif not (previous_days.weekdays and self._is_time_range()) and (periods := self._read_periods()):
                phrases += [Days(period=period) for period in periods]
            elif hours := self._read_hours():
                phrases.append(hours)
            elif self._accept(Kind.LIST, Kind.COMMA, Kind.LINE_END, Kind.EXCEPT):
                phrases.append(token.kind)
            elif token.kind is Kind.AMBIGUOUS_DATE:
                raise HoursError(f"{token.text} may have its day or its month first. Use the month's name.")
            elif token.kind in TIME_KINDS:
                raise HoursError(f"{token.text!r} isn't part of a range of times or of a date.")
            elif token.text == "-" and previous_days.weekdays and self._peek(1).kind in LINE_END_KINDS:  # "Sun: -"
                phrases.append(Hours())
                self._index += 1
            # Punctuation, as in "Monday - 10-18". Between a month and a weekday, it would be a misread range.
            elif token.text == "-" and not (
                previous_days != Days() and self._peek(1).kind in (Kind.WEEKDAYS, Kind.MONTH)
            ):
                self._index += 1
            else:
                raise HoursError(f"{token.text!r} is unexpected where it stands.")
        return phrases

    def _peek(self, offset: int = 0) -> Token:
        index = self._index + offset
        return self._tokens[index] if index < len(self._tokens) else Token(Kind.END)

    def _accept(self, *kinds: Kind) -> Token | None:
        token = self._peek()
        if token.kind not in kinds:
            return None
        self._index += 1
        return token

    def _read_weekdays(self) -> Days | None:
        first = self._accept(Kind.WEEKDAYS)
        if first is None:
            return None
        ends = [first.value[-1]]
        while self._peek().kind is Kind.RANGE and self._peek(1).kind is Kind.WEEKDAYS:
            ends.append(self._peek(1).value[-1])
            self._index += 2
        weekdays = (*first.value[:-1], *expand_weekday_range(ends[0], ends[-1]))
        if len(ends) > 2 and tuple(ends) != weekdays:  # "Mon-Wed-Fri", but not "Mon-Tue-Wed".
            raise HoursError("Weekdays joined by several dashes may be a list or a range. Use commas for a list.")
        return Days(weekdays=weekdays)

    def _read_special_days(self) -> Days | None:
        if selector := self._accept(Kind.DAY_SELECTOR):
            return Days(special_days=selector.value)
        if self._accept(Kind.HOLIDAY):
            return Days(special_days="PH")
        ordinal, weekday = self._peek(), self._peek(1)
        is_ordinal = ordinal.kind in (Kind.ORDINAL, Kind.DAY_OF_MONTH, Kind.NUMBER) and int(ordinal.value) <= 5
        if is_ordinal and weekday.kind is Kind.WEEKDAYS:
            self._index += 2
            if len(weekday.value) > 1:
                raise HoursError(f"{ordinal.text!r} must be followed by one weekday.")
            return Days(special_days=f"{WEEKDAY_CODES[weekday.value[0]]}[{ordinal.value}]")
        return None

    def _read_periods(self) -> list[Period]:
        """Read a date, a range of dates, or a list of days in one month like "24 & 31 Dec" or "Dec 24, 31"."""
        if named := self._accept(Kind.PERIOD):
            return [Period(named.value, day_count=DAYS_PER_YEAR if named.value.startswith("week") else 1)]
        start_index = end_index = self._index
        date_ranges: list[tuple[PartialDate, PartialDate]] = []
        while len(date_ranges) < MAX_DAY_LIST_LENGTH and (date_range := self._read_date_range()):
            start, end = date_range
            if start != end and not (start.month or end.month):  # The times in "10-18, Dec 24 closed".
                break
            date_ranges.append(date_range)
            end_index = self._index
            has_month = any(start.month or end.month for start, end in date_ranges)
            if self._peek().kind not in JOINING_KINDS or (has_month and not self._is_listed_day(1)):
                break
            self._index += 1
        dated = [date for date_range in date_ranges for date in date_range if date.month]
        self._index = end_index if dated else start_index
        return [
            build_period(start if start.month or end.month else dated[0]._replace(day=start.day), end)
            for start, end in date_ranges
            if dated
        ]

    def _is_listed_day(self, offset: int) -> bool:
        """Return whether the token at `offset` is a day of the preceding month, instead of a time or another date."""
        is_day = self._peek(offset).kind in (Kind.NUMBER, Kind.DAY_OF_MONTH) and len(self._peek(offset).text) <= 4
        return is_day and self._peek(offset + 1).kind not in (Kind.RANGE, Kind.MONTH)

    def _read_date_range(self) -> tuple[PartialDate, PartialDate] | None:
        start = self._read_date()
        if start is None:
            return None
        range_index = self._index
        if self._accept(Kind.RANGE):
            # In "Dec 24 - 10-14", the dash is punctuation.
            end = None if self._is_time_range() else self._read_date()
            if end:
                return start, end
        self._index = range_index
        return start, start

    def _read_date(self) -> PartialDate | None:
        """Read "24.12.", "2027 Dec 24", "Dec 24, 2027", "24 Dec", "Dec" or a lone "24"."""
        if date := self._accept(Kind.DATE):
            return date.value
        year = self._read_year() if self._peek(1).kind is Kind.MONTH else None
        day = self._read_day()
        month = self._accept(Kind.MONTH)
        if month is None:
            return None if day is None else PartialDate(day=day)
        if day is None and not self._is_final_time_range():
            day = self._read_day()
        return PartialDate(year or self._read_year(), month.value, day)

    def _read_day(self) -> int | None:
        token = self._peek()
        if token.kind is Kind.DAY_OF_MONTH or (token.kind is Kind.NUMBER and len(token.value) <= 2):
            self._index += 1
            return int(token.value)
        return None

    def _read_year(self) -> int | None:
        offset = int(self._peek().kind is Kind.COMMA)
        token = self._peek(offset)
        if token.kind is not Kind.NUMBER or not MIN_YEAR <= int(token.value) <= MAX_YEAR:
            return None
        if offset and self._peek(2).kind is Kind.MONTH:  # It starts the next date of a list.
            return None
        self._index += offset + 1
        return int(token.value)

    def _is_time_range(self) -> bool:
        start, dash, end = (self._peek(offset).kind for offset in range(3))
        return start in TIME_KINDS and dash is Kind.RANGE and end in TIME_KINDS

    def _is_final_time_range(self) -> bool:
        """Return whether a month's name is followed by times, as in "July 10-16", rather than by "5-18 closed"."""
        if not self._is_time_range():
            return False
        if Kind.TIME in (self._peek().kind, self._peek(2).kind):
            return True
        if int(self._peek().value) not in OPENING_HOURS and len(self._peek().value) <= 2:
            return False
        follows_hours = any(token.kind is Kind.CLOSED for token in self._tokens[max(self._index - 2, 0) : self._index])
        following = self._peek(3).kind
        if following in JOINING_KINDS and self._peek(4).kind is Kind.MONTH:
            raise HoursError("Numbers after a month's name may be dates or times. Write times like 10:00-16:00.")
        return not follows_hours and following in (*LINE_END_KINDS, *JOINING_KINDS)

    def _read_hours(self) -> Hours | None:
        if comment := self._accept(Kind.COMMENT):
            return Hours(comment=comment.value)
        if self._accept(Kind.ALL_DAY):
            return Hours((ALL_DAY_RANGE,))
        is_closed = bool(self._accept(Kind.CLOSED))
        is_break = bool(self._accept(Kind.BREAK))
        if is_closed and not is_break and (not self._is_time_range() or self._is_period()):
            return Hours()
        time_ranges = self._read_time_ranges()
        if not time_ranges:
            if is_break:
                raise HoursError("A break has no times.")
            return self._read_24_hours()
        hours = Hours(time_ranges, is_break=is_closed or is_break)
        if self._is_trailing_break(0):
            self._index += 1
            return replace(hours, is_break=True)
        comment = self._accept(Kind.COMMENT)
        return replace(hours, comment=comment.value) if comment else hours

    def _is_trailing_break(self, offset: int) -> bool:
        """Return whether the token at `offset` is the last word of "13-14 closed", unlike in "10-18 closed Sun"."""
        is_last = self._peek(offset + 1).kind in (*LINE_END_KINDS, Kind.COMMA)
        return is_last and self._peek(offset).kind in (Kind.BREAK, Kind.CLOSED)

    def _is_period(self) -> bool:
        """Return whether a date starts here, as after "closed" in "closed 5-18 July"."""
        index = self._index
        is_period = bool(self._read_periods())
        self._index = index
        return is_period

    def _read_24_hours(self) -> Hours | None:
        """Read the "24" that remains of "24h"."""
        if self._peek().text != "24":
            return None
        self._index += 1
        return Hours((ALL_DAY_RANGE,))

    def _read_time_ranges(self) -> tuple[TimeRange, ...]:
        time_ranges = []
        while self._is_time_range():
            time_ranges.append(TimeRange(_to_clock_time(self._peek()), _to_clock_time(self._peek(2))))
            self._index += 3
            end_index = self._index
            self._accept(*JOINING_KINDS, Kind.RANGE)
            # In "10-18, 5-18 July closed" and "9-18, 13-14 closed", the second range starts another phrase.
            if not self._is_time_range() or self._is_period() or self._is_trailing_break(3):
                self._index = end_index
                break
        return tuple(time_ranges)


def _drop_parts_of_day(tokens: list[Token]) -> list[Token]:
    """Remove words like "afternoon", each of which must stand beside a time."""
    for index, token in enumerate(tokens):
        neighbours = tokens[max(index - 1, 0) : index + 2]
        if token.kind is Kind.PART_OF_DAY and not any(other.kind in TIME_KINDS for other in neighbours):
            raise HoursError(f"{token.text!r} has no times. Write the hours of that day.")
    return [token for token in tokens if token.kind is not Kind.PART_OF_DAY]


def _to_clock_time(token: Token) -> ClockTime:
    if token.kind is Kind.TIME:
        return token.value
    digits = token.value
    if len(digits) > 2:  # "0930"
        return parse_clock_time(digits[:-2], digits[-2:])
    if int(digits) > 24:
        raise HoursError(f"{digits} isn't an hour.")
    return parse_clock_time(digits)
