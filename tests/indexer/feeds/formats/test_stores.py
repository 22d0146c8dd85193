import pytest

from tests.support.feeds import FILE_ENCODERS, get_records, read_feed_file, to_csv

BUSINESS_PROFILE = {
    "Store code": "007",
    "Business name": "Birch Lane",
    "Address line 1": "12 State St",
    "Address line 2": "Suite 4",
    "Locality": "Boston",
    "Administrative area": "MA",
    "Country / Region": "US",
    "Postal code": "02109",
    "Latitude": "",
    "Longitude": "",
    "Primary phone": "+1 617 555 0100",
    "Website": "birch.example",
    "Sunday hours": "",
    "Monday hours": "09:00-12:00, 13:00-17:00",
    "Tuesday hours": "x",
    "Wednesday hours": "9:00 AM–5:30 PM",
    "Thursday hours": "00:00-24:00",
    "Friday hours": "18:00-02:00",
    "Saturday hours": "10:00-00:00",
    "Special hours": "2020-01-01: x, 2090-12-24: 09:00-13:00, 2090-12-25: x",
}


@pytest.mark.parametrize("encode", FILE_ENCODERS.values(), ids=FILE_ENCODERS)
def test_business_profile_export_is_parsed(write_feed, encode):
    content = encode([list(BUSINESS_PROFILE), list(BUSINESS_PROFILE.values())])
    (row,) = get_records(read_feed_file("stores", write_feed(content)))
    assert (row.code, row.note) == ("007", None)
    assert row.fields == {
        "name": "Birch Lane",
        "address": "12 State St, Suite 4, 02109 Boston, MA, US",
        "country": "US",
        "latitude": None,
        "longitude": None,
        "phone": "+1 617 555 0100",
        "website": "https://birch.example",
        "hours": "Mo 09:00-12:00,13:00-17:00, We 09:00-17:30, Th 00:00-24:00, Fr 18:00-02:00, Sa 10:00-24:00; "
        "2090 Dec 24 09:00-13:00; 2090 Dec 25 off",
    }


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(";", (None, None)), ("0;0", (None, None)), ("51.48;0.0", (51.48, 0)), ("60,17;24,94", (60.17, 24.94))],
)
def test_coordinates_are_parsed_and_origin_means_unknown(write_feed, cells, expected):
    (row,) = get_records(read_feed_file("stores", write_feed(f"store_code;name;latitude;longitude\n1;A;{cells}\n")))
    assert (row.fields["latitude"], row.fields["longitude"]) == expected


@pytest.mark.parametrize(
    ("cells", "is_swapped"),
    [
        ([-6.27, 53.34, "IE"], True),
        ([-6.27, 53.34, ""], True),
        ([24.94, 60.17, ""], True),
        ([12.5, 41.9, "IT"], True),
        ([12.5, 41.9, "ET"], False),
        ([53.34, -6.27, "IE"], False),
        ([-33.87, 151.21, "AU"], False),
    ],
)
def test_row_is_rejected_when_coordinates_are_swapped(write_feed, cells, is_swapped):
    content = to_csv([["store_code", "name", "lat", "lon", "country"], [1, "A", *cells]])
    feed = read_feed_file("stores", write_feed(content))
    reports_swap = ["Are latitude and longitude swapped?" in issue.reason for issue in feed.rejected]
    assert reports_swap == ([True] if is_swapped else [])


def parse_store_row(write_feed, **cells):
    cells = {"store_code": "1", "name": "A", "lat": 60.17, "lon": 24.94} | cells
    (row,) = get_records(read_feed_file("stores", write_feed(to_csv([list(cells), list(cells.values())]))))
    return row


@pytest.mark.parametrize("column", ["hours", "monday_hours", "time_zone", "country"])
def test_unreadable_cell_gives_a_note_and_no_field(write_feed, column):
    row = parse_store_row(write_feed, **{column: "mostly"})
    assert row.fields.keys() == {"name", "latitude", "longitude"}
    assert "'mostly'" in row.note


def test_hours_and_special_hours_are_combined(write_feed):
    row = parse_store_row(write_feed, hours="Mon-Sat 10-18", special_hours="2090-12-25: x")
    assert (row.fields["hours"], row.note) == ("Mo-Sa 10:00-18:00; 2090 Dec 25 off", None)


@pytest.mark.parametrize(
    ("cells", "expected_note"),
    [
        ({"hours": "Mo 09:00-13:00; Mo 15:00-19:00"}, "'Mo 09:00-13:00' has no effect"),
        ({"special_hours": "2090-12-25: x"}, "need the regular hours"),
        ({"hours": "24/7", "special_hours": "10-14"}, "name no date"),
    ],
)
def test_hours_that_have_no_effect_give_a_note(write_feed, cells, expected_note):
    assert expected_note in parse_store_row(write_feed, **cells).note


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"address": "Katu 1, Helsinki"}, "Katu 1, Helsinki"),
        ({"address": "Katu 1", "city": "Helsinki"}, "Katu 1, Helsinki, FI"),
        ({"address": "Katu 1, Helsinki", "lat": "", "lon": ""}, "Katu 1, Helsinki, FI"),
        ({"address": "Katu 1, Helsinki, FI", "lat": "", "lon": ""}, "Katu 1, Helsinki, FI"),
    ],
)
def test_country_is_appended_to_an_incomplete_address_only(write_feed, cells, expected):
    assert parse_store_row(write_feed, country="FI", **cells).fields["address"] == expected
