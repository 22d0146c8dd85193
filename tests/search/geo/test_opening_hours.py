from datetime import UTC, datetime

import pytest
from holidays import country_holidays

from search.catalogue.tables import Store
from search.geo.opening_hours import get_opening_state
from search.geo.subdivisions import load_towns

NEW_YORK = "America/New_York"
HELSINKI = "Europe/Helsinki"
LONDON = {"latitude": 51.51, "longitude": -0.13, "time_zone": "Europe/London"}
EDINBURGH = {"latitude": 55.95, "longitude": -3.19, "time_zone": "Europe/London"}
MUNICH = {"latitude": 48.14, "longitude": 11.58, "time_zone": "Europe/Berlin"}
HAMBURG = {"latitude": 53.55, "longitude": 9.99, "time_zone": "Europe/Berlin"}


@pytest.mark.parametrize(
    ("hours", "time_zone", "utc_time", "expected_status", "expected_until"),
    [
        ("Fr 18:00-02:00", NEW_YORK, "2027-01-09 06:00", "open", "2027-01-09 02:00"),
        ("Fr 18:00-02:00", NEW_YORK, "2027-01-08 19:00", "closed", "2027-01-08 18:00"),
        ("Mo-Su 10:00-18:00", HELSINKI, "2027-07-01 07:30", "open", "2027-07-01 18:00"),
        ("Mo-Su 10:00-18:00", HELSINKI, "2027-01-07 07:30", "closed", "2027-01-07 10:00"),
        ("Mo-Su 10:00-18:00; PH off", HELSINKI, "2027-01-06 10:00", "closed", "2027-01-07 10:00"),
        ("24/7", "Asia/Kathmandu", "2027-01-06 10:00", "open", None),
        ("24/7", "Etc/GMT-4", "2027-01-06 10:00", "open", None),
        ('"by appointment"', HELSINKI, "2027-01-06 10:00", "unknown", None),
        (None, NEW_YORK, "2027-01-09 06:00", "unknown", None),
        ("24/7", None, "2027-01-09 06:00", "unknown", None),
    ],
)
def test_opening_hours_are_evaluated_in_store_time_zone(hours, time_zone, utc_time, expected_status, expected_until):
    timestamp = datetime.fromisoformat(utc_time).replace(tzinfo=UTC)
    state = get_opening_state(Store(hours=hours, time_zone=time_zone), timestamp)
    assert state.status == expected_status
    assert (state.until and f"{state.until:%Y-%m-%d %H:%M}") == expected_until


@pytest.mark.parametrize(
    ("hours", "location", "day", "expected_status"),
    [
        ("24/7; PH off", LONDON, "2027-01-01", "closed"),
        ("24/7; PH off", LONDON, "2027-03-29", "closed"),
        ("24/7; PH off", {"time_zone": "Europe/London"}, "2027-03-29", "closed"),
        ("24/7; PH off", EDINBURGH, "2027-03-29", "open"),
        ("24/7; PH off", EDINBURGH, "2027-11-30", "closed"),
        ("24/7; PH off", {"time_zone": "Asia/Kolkata"}, "2027-01-26", "closed"),
        ("24/7; PH off", MUNICH, "2027-01-06", "closed"),
        ("24/7; PH off", HAMBURG, "2027-01-06", "open"),
        ("24/7; PH off", HAMBURG | {"time_zone": "Europe/Paris"}, "2027-07-14", "open"),
        ("24/7; PH off", {"time_zone": "CET", "country": "FR"}, "2027-07-14", "closed"),
        ("24/7; PH off", {"time_zone": "UTC"}, "2027-01-01", "open"),
        ("24/7; PH Su off", HAMBURG, "2027-10-03", "closed"),
        ("24/7; PH Su off", HAMBURG, "2027-10-10", "open"),
        ("24/7; PH Su off", HAMBURG, "2027-01-01", "open"),
        ("24/7; Su,PH off", HAMBURG, "2027-10-10", "closed"),
        ("24/7; Su, PH off", HAMBURG, "2027-10-10", "closed"),
        ("24/7; PH,Su off", HAMBURG, "2027-01-01", "closed"),
        ("24/7; Dec PH off", HAMBURG, "2027-01-01", "open"),
        ("24/7; Dec PH off", HAMBURG, "2027-12-25", "closed"),
        ("24/7; PH -1 day off", HAMBURG, "2026-12-31", "closed"),
        ("Mo 10:00-18:00, PH 11:00-14:00", HAMBURG, "2027-01-01", "open"),
        ('24/7; Fr off "PH; closed"', HAMBURG, "2027-01-08", "closed"),
    ],
)
def test_holidays_follow_the_country_and_subdivision(hours, location, day, expected_status):
    timestamp = datetime.fromisoformat(f"{day} 12:00").replace(tzinfo=UTC)
    assert get_opening_state(Store(hours=hours, **location), timestamp).status == expected_status


def test_every_subdivision_code_is_known_to_the_holidays_package():
    for country, towns in load_towns().items():
        assert set(towns.subdivisions) <= set(country_holidays(country).subdivisions)


@pytest.mark.parametrize(
    ("fields", "expected_status"),
    [
        ({"time_zone": "localtime"}, "unknown"),
        ({"time_zone": "../zones"}, "unknown"),
        (HAMBURG | {"time_zone": "localtime"}, "open"),
        ({"hours": "24/7; PH off", "country": "??"}, "open"),
        ({"hours": "24/7; PH +99999999999 days off"}, "open"),
        ({"hours": "sometimes"}, "unknown"),
        ({"hours": 'Mo "unclosed'}, "unknown"),
        ({"hours": "(dusk+24:00)-(dusk+24:00)"}, "unknown"),
    ],
)
def test_invalid_stored_value_does_not_raise(fields, expected_status):
    store = Store(**{"hours": "24/7", "time_zone": HELSINKI} | fields)
    assert get_opening_state(store, datetime(2027, 1, 12, tzinfo=UTC)).status == expected_status
