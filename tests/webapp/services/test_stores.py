"""Stores that are created singly or imported, with a fake geocoder."""

import json
import time
from contextlib import contextmanager
from itertools import pairwise
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.portal import STORE_FIELDS, PortalHarness, get_summary_counts
from tests.support.servers import run_http_server

DUBLIN_RESULT = {"lat": "53.34", "lon": "-6.27", "display_name": "Dublin"}


class FakeGeocoder:
    """A Nominatim server that finds only addresses in Dublin, rejects those with a "#", and records its requests."""

    def __init__(self):
        self.is_down = False
        self.addresses = []
        self.timestamps = []

    def handle_request(self, request):
        (address,) = parse_qs(urlsplit(request.path).query)["q"]
        self.addresses.append(address)
        self.timestamps.append(time.time())
        assert "Nearwear" in request.headers["User-Agent"]
        if self.is_down:
            return 503, {}, b""
        if "#" in address:
            return 400, {}, b""
        return 200, {}, json.dumps([DUBLIN_RESULT] if "Dublin" in address else []).encode()


@contextmanager
def run_site_with_geocoder(directory, delay_seconds=0.0):
    """Yield a retailer's API client and the site's `FakeGeocoder`."""
    geocoder = FakeGeocoder()
    with run_http_server(geocoder.handle_request) as (url, _):
        options = {"domain": url.removeprefix("http://"), "scheme": "http"}
        portal = PortalHarness(
            directory, geocoder="nominatim", geocoder_options=options, geocoder_delay_s=delay_seconds
        )
        yield portal.sign_up(), geocoder


@pytest.mark.usefixtures("database_url")
def test_store_is_created_updated_closed_and_reopened(portal):
    api = portal.sign_up()
    details = {"hours": "Mon–Fri 10–18\nSat 10am-4pm", "website": "acme.example", "unit": "2nd floor"}
    store = api.post("stores", STORE_FIELDS | details, 201)
    assert store["store_code"] == "1"
    assert store["time_zone"] == "Europe/Helsinki"
    assert store["website"] == "https://acme.example"
    assert store["hours"] == "Mo-Fr 10:00-18:00; Sa 10:00-16:00"
    assert (store["weekly_hours"]["saturday"], store["weekly_hours"]["sunday"]) == (["10:00-16:00"], [])
    assert store["country"] == "FI"
    moved_store = api.request_json("PUT", "stores/1", STORE_FIELDS | {"latitude": 40.75, "longitude": -73.99})
    assert (moved_store["time_zone"], moved_store["now"]) == ("America/New_York", "unknown")
    assert (moved_store["country"], moved_store["weekly_hours"]) == ("US", None)
    assert api.request_json("DELETE", "stores/1")["closed"]
    assert not api.post("stores/1/reopen")["closed"]
    api.post("stores", STORE_FIELDS | {"store_code": "1"}, 409)


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"latitude": -6.27, "longitude": 53.34}, "Are latitude and longitude swapped?"),
        ({"latitude": 0, "longitude": 0}, "has no position or address"),
        ({"latitude": "", "longitude": "", "address": "1 Main Street, Dublin"}, "doesn't look addresses up"),
        ({"latitude": "nan"}, "latitude"),
        ({"hours": "whenever"}, "Write them like"),
        ({"time_zone": "../etc/passwd"}, "isn't a time zone"),
        ({"time_zone": "localtime"}, "isn't a time zone"),
        ({"latitude": 40.75, "longitude": 73.99, "country": "United States"}, "outside the stated country"),
        ({"latitude": -9.14, "longitude": 38.71, "address": "Rua Augusta 1, Lisboa, Portugal"}, "swapped?"),
        ({"website": "javascript:go()"}, "web address"),
    ],
)
def test_invalid_store_is_rejected_with_cause(portal, overrides, expected_message):
    assert expected_message in portal.sign_up().post("stores", STORE_FIELDS | overrides, 422)["error"]


def test_geocoder_results_are_cached_but_outages_are_not(tmp_path):
    known_store = {"name": "A", "address": "1 Main Street, Dublin"}
    unknown_store = {"name": "A", "address": "Nowhere"}
    with run_site_with_geocoder(tmp_path) as (api, geocoder):
        geocoder.is_down = True
        assert "isn't answering" in api.post("stores", known_store, 503)["error"]
        geocoder.is_down = False
        for _ in range(2):
            assert api.post("stores", known_store, 201)["time_zone"] == "Europe/Dublin"
            assert "wasn't found" in api.post("stores", unknown_store, 422)["error"]
        assert geocoder.addresses == [known_store["address"], known_store["address"], "Nowhere"]


def test_store_import_is_geocoded_at_configured_rate_and_keeps_manual_positions(tmp_path):
    feed = (
        "Store code,Business name,Address line 1,Locality\n1,A,1 Quay,Dublin\n2,B,2 Quay,Dublin\n3,C,3 Quay,Atlantis\n"
    )
    with run_site_with_geocoder(tmp_path, delay_seconds=0.1) as (api, geocoder):
        geocoder.is_down = True
        job = api.import_feed("stores", feed)
        assert (get_summary_counts(job), len(geocoder.addresses)) == ({"added": 3}, 1)
        assert all("isn't answering" in note["reason"] for note in job["summary"]["notes"])

        geocoder.is_down = False
        job = api.import_feed("stores", feed)
        assert get_summary_counts(job) == {"updated": 2, "unchanged": 1}
        assert ["wasn't found" in note["reason"] for note in job["summary"]["notes"]] == [True]
        assert min(later - earlier for earlier, later in pairwise(geocoder.timestamps)) >= 0.09

        api.request_json("PUT", "stores/3", STORE_FIELDS | {"name": "C", "address": "3 Quay, Atlantis"})
        assert get_summary_counts(api.import_feed("stores", feed)) == {"unchanged": 3}
        assert (api.get("stores/3")["latitude"], len(geocoder.addresses)) == (60.17, 4)


def test_rejected_address_and_position_in_another_country_affect_their_own_rows(tmp_path):
    feed = "store_code,name,address,country\n1,A,#1 Quay,IE\n2,B,Dublin Road,Canada\n3,C,Dublin Quay,Irland\n"
    with run_site_with_geocoder(tmp_path) as (api, _):
        summary = api.import_feed("stores", feed)["summary"]
        assert ["rejected the address" in note["reason"] for note in summary["notes"]] == [True]
        assert ["outside the stated country, Canada" in row["reason"] for row in summary["refusals"]] == [True]
        stores = [(store["store_code"], store["latitude"], store["country"]) for store in api.get("stores")]
        assert stores == [("1", None, "IE"), ("3", 53.34, "IE")]
        foreign_store = {"name": "A", "address": "Dublin Road", "country": "CA"}
        assert "outside the stated country" in api.post("stores", foreign_store, 422)["error"]


def test_import_shows_the_weekly_table_and_keeps_hours_and_time_zone_that_it_cannot_read(portal):
    api = portal.sign_up()
    header = "store_code,name,lat,lon,hours,special_hours,time_zone\n"
    job = api.import_feed("stores", f"{header}1,A,60.17,24.94,ma-pe 10-18,2090-12-22: x,Europe/Tallinn\n")
    assert job["summary"]["examples"] == ["1 · A · Mon–Fri 10:00-18:00 · Sat–Sun closed · 2090 Dec 22: closed"]
    original_store = api.get("stores/1")
    for cells in ("mostly,,localtime", "Daily 9-17,soon,"):
        job = api.import_feed("stores", f"{header}1,A,60.17,24.94,{cells}\n")
        assert (get_summary_counts(job), len(job["summary"]["notes"])) == ({"unchanged": 1}, 1)
        assert api.get("stores/1") == original_store
    api.import_feed("stores", f"{header}2,B,60.17,24.94,Daily 9-17,soon,\n")
    assert api.get("stores/2")["hours"] == "Mo-Su 09:00-17:00"


def test_import_keeps_position_when_it_only_adds_the_country_to_the_address(portal):
    api = portal.sign_up()
    api.post("stores", STORE_FIELDS | {"address": "Katu 1, Helsinki"}, 201)
    api.import_feed("stores", 'store_code,name,address,country\n1,A,"Katu 1, Helsinki",Suomi\n')
    assert api.get("stores/1")["latitude"] == STORE_FIELDS["latitude"]


def test_portal_shows_the_weekly_table(portal):
    portal.sign_up().post("stores", STORE_FIELDS | {"hours": "Mon-Fri 9-13\nMon-Fri 15-19\nPH closed"}, 201)
    client = portal.create_page_client("Acme")
    assert "Mon–Fri 09:00-13:00, 15:00-19:00" in client.get("/retailers/1/stores").text
    assert "Public holidays: closed" in client.get("/retailers/1/stores/edit?code=1").text


def test_null_field_is_treated_as_empty_and_non_json_body_is_rejected(portal):
    api = portal.sign_up()
    api.post("stores", STORE_FIELDS | {"phone": "123"}, 201)
    assert api.request_json("PUT", "stores/1", STORE_FIELDS | {"phone": None, "hours": None})["phone"] is None
    assert "has no position" in api.post("stores", STORE_FIELDS | {"latitude": None, "longitude": None}, 422)["error"]
    assert "JSON object" in api.request_json("POST", "stores", status=422, data=STORE_FIELDS)["error"]
