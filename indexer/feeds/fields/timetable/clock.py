"""Resolves times as they are written, often without am or pm, into spans of minutes."""

from collections.abc import Iterable
from typing import NamedTuple

from indexer.feeds.fields.timetable.errors import HoursError

HOUR = 60
HALF_DAY = 12 * HOUR
DAY = 24 * HOUR
LATEST_IMPLICIT_PM_START = 5 * HOUR + 59
"""A clothes shop that opens at "1" to "5" does so in the afternoon."""
EARLIEST_CERTAIN_AM_START = 8 * HOUR
"""A span like "6-9" that starts before this may be in the morning or in the evening."""
LATEST_AMBIGUOUS_END = 10 * HOUR
MAX_AMBIGUOUS_DURATION = 2 * HOUR
"""A morning this short, like "9-10", more likely ends in the evening."""
EARLIEST_SUSPICIOUS_END = {False: 3 * HOUR, True: 5 * HOUR}
"""A span from the morning to this time or later, like "09:30-05:30", may well end in the afternoon instead of at night.

The key is whether the text uses the 24-hour clock elsewhere.
"""


class ClockTime(NamedTuple):
    hour: int
    minute: int = 0
    is_exact: bool = False
    """Whether `hour` is known to be on the 24-hour clock, from am, pm or a word like "noon"."""
    is_padded: bool = False
    """Whether the hour has a leading zero, which suggests the 24-hour clock."""

    @property
    def minutes(self) -> int:
        return self.hour * HOUR + self.minute

    @property
    def may_be_pm(self) -> bool:
        return not (self.is_exact or self.is_padded) and 1 <= self.hour <= 12


class TimeRange(NamedTuple):
    start: ClockTime
    end: ClockTime

    def __str__(self) -> str:
        return "-".join(f"{time.hour:0{1 + time.is_padded}}:{time.minute:02}" for time in self)


class Span(NamedTuple):
    """Minutes from midnight. An overnight span ends after `DAY`."""

    start: int
    end: int

    def __str__(self) -> str:
        """Return the span in OpenStreetMap's syntax."""
        # An end like 29:30 is kept where 05:30 would be rejected as ambiguous when the text is read again.
        wraps = DAY < self.end < self.start + DAY and not _is_suspicious(self, uses_24_hour_clock=False)
        return "-".join(map(_format_minutes, (self.start, self.end - DAY if wraps else self.end)))

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


ALL_DAY_RANGE = TimeRange(ClockTime(0, is_exact=True), ClockTime(24, is_exact=True))


def parse_clock_time(hour_digits: str, minute_digits: str | None = None, meridiem: str | None = None) -> ClockTime:
    """Return the time for digits like "09" and "30". `meridiem` is "a", "p" or None."""
    hour, minute = int(hour_digits), int(minute_digits or 0)
    if meridiem and 1 <= hour <= 12:
        hour = hour % 12 + (12 if meridiem == "p" else 0)
    return ClockTime(hour, minute, is_exact=bool(meridiem), is_padded=hour_digits.startswith("0"))


def has_24_hour_time(time_ranges: Iterable[TimeRange]) -> bool:
    return any(time.hour > 12 and not time.is_exact for time_range in time_ranges for time in time_range)


def read_literally(time_range: TimeRange) -> Span:
    """Return the span on the 24-hour clock, as OpenStreetMap's syntax defines it."""
    start, end = time_range.start.minutes, time_range.end.minutes
    return Span(start, end if end > start else end + DAY)


def resolve_spans(time_ranges: Iterable[TimeRange], *, uses_24_hour_clock: bool) -> list[Span]:
    """Return the spans of one day's `time_ranges`, inferring pm from their order: "10-2, 6-9" ends at 21:00."""
    spans: list[Span] = []
    for time_range in dict.fromkeys(time_ranges):
        _check_bounds(time_range)
        previous_end = spans[-1].end if spans else None
        start = _resolve_start(time_range, previous_end, uses_24_hour_clock)
        span = Span(start, _resolve_end(time_range, start))
        is_inferred = not time_range.end.is_exact and time_range.end.minutes <= DAY
        if is_inferred and _is_suspicious(span, uses_24_hour_clock):
            raise HoursError(
                f"{time_range} may end in the afternoon or on the next morning. "
                f"Write {Span(span.start, span.end - HALF_DAY)}, or add am to the closing time."
            )
        if previous_end and previous_end > DAY and span.start < HALF_DAY and not uses_24_hour_clock:
            raise HoursError(f"{time_range} may be am or pm. Use the 24-hour clock.")
        spans.append(span)
    return spans


def _check_bounds(time_range: TimeRange) -> None:
    start, end = time_range
    if start.minutes >= DAY or end.minutes > 2 * DAY or max(start.minute, end.minute) >= HOUR:
        raise HoursError(f"{time_range} isn't a range of times.")
    if start.is_exact and start.hour == 0 and HALF_DAY < end.minutes < DAY - HOUR:  # "12am-5pm"
        raise HoursError("12am is midnight. Write 12pm for noon, or use the 24-hour clock.")


def _resolve_start(time_range: TimeRange, previous_end: int | None, uses_24_hour_clock: bool) -> int:
    start, end = time_range
    is_padded_pm = end.is_exact and not start.is_exact and HOUR <= start.minutes <= LATEST_IMPLICIT_PM_START
    if not (start.may_be_pm or is_padded_pm) or start.hour == 12:
        return start.minutes
    pm_start = start.minutes + HALF_DAY
    if end.is_exact:  # "1-5pm", "01:00-05:00pm", "6-2am"
        if previous_end is None and start.minutes >= EARLIEST_CERTAIN_AM_START:  # "9-10pm" is a long day.
            return start.minutes
        is_overnight = end.minutes < start.minutes < EARLIEST_CERTAIN_AM_START
        return pm_start if pm_start < end.minutes or is_overnight else start.minutes
    if not end.may_be_pm:
        return start.minutes
    if previous_end and start.minutes < previous_end <= pm_start and start.minutes <= EARLIEST_CERTAIN_AM_START:
        return pm_start
    if start.minutes <= LATEST_IMPLICIT_PM_START and end.hour < 12:
        return pm_start
    is_early = start.minutes < EARLIEST_CERTAIN_AM_START and start.minutes < end.minutes <= LATEST_AMBIGUOUS_END
    is_short_morning = start.hour < 10 and end.hour < 12 and 0 < end.minutes - start.minutes <= MAX_AMBIGUOUS_DURATION
    if (is_early or is_short_morning) and not uses_24_hour_clock:
        raise HoursError(f"{time_range} may be am or pm. Add which, or use the 24-hour clock.")
    return start.minutes


def _resolve_end(time_range: TimeRange, start_minutes: int) -> int:
    """Return the first time after `start_minutes` that the range's end can denote."""
    end = time_range.end
    is_24_hour_range = has_24_hour_time([time_range]) and end.hour >= 10  # "20:00-10:00"
    step = HALF_DAY if end.may_be_pm and not is_24_hour_range else DAY
    end_minutes = end.minutes
    while end_minutes <= start_minutes:
        end_minutes += step
    return end_minutes


def _is_suspicious(span: Span, uses_24_hour_clock: bool) -> bool:
    starts_in_morning = 7 * HOUR <= span.start < 13 * HOUR
    return starts_in_morning and span.end - DAY >= EARLIEST_SUSPICIOUS_END[uses_24_hour_clock]


def _format_minutes(minutes: int) -> str:
    return f"{minutes // HOUR:02}:{minutes % HOUR:02}"
