from datetime import datetime

import pytest

from indexer.feeds.errors import RowError
from indexer.feeds.fields.dates import parse_date_range, parse_period

LOS_ANGELES = "America/Los_Angeles"


@pytest.mark.parametrize(
    ("text", "time_zone", "expected"),
    [
        ("2027-01-31 23:59:59", LOS_ANGELES, "2027-02-01 07:59:59"),
        ("2027-07-31 23:59:59", LOS_ANGELES, "2027-08-01 06:59:59"),
        ("2027-01-31", "Europe/Helsinki", "2027-01-31 21:59:59.999999"),
        ("2027-01-31T0:00", None, "2027-01-31 00:00"),
        ("2027-01-31 0:00:00", None, "2027-01-31 00:00"),
        ("2027-01-31T0900-0800", "Europe/Helsinki", "2027-01-31 17:00"),
        ("2027-01-31T9:00Z", LOS_ANGELES, "2027-01-31 09:00"),
        ("5.1.2027 18:30", None, "2027-01-05 18:30"),
        ("31/01/2027 18:30", None, "2027-01-31 18:30"),
        ("1/31/2027 6:30 PM", None, "2027-01-31 18:30"),
        ("2027/1/5", None, "2027-01-05 23:59:59.999999"),
        ("9999-12-31", LOS_ANGELES, "9999-12-31 23:59:59.999999"),
    ],
)
def test_end_of_period_is_converted_to_utc(text, time_zone, expected):
    assert parse_period("", text, time_zone) == (None, datetime.fromisoformat(expected))


@pytest.mark.parametrize("text", ["01/02/2027", "2027-31-01", "2027-02-30", "31.1.27", "January", "2027-01-31 soon"])
def test_ambiguous_or_invalid_date_is_rejected(text):
    with pytest.raises(RowError, match="year first"):
        parse_period(text, "")


def test_range_of_dates_includes_both_whole_days():
    start, end = parse_date_range("2027-01-05 / 2027-01-05", LOS_ANGELES)
    assert (start, end.replace(microsecond=0)) == (datetime(2027, 1, 5, 8), datetime(2027, 1, 6, 7, 59, 59))
