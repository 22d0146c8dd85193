"""A retailer's lifecycle, from sign-up through approval and export to deletion."""

import io
import re
from datetime import timedelta
from zipfile import ZipFile

import pytest
from sqlalchemy import select, update

from indexer.jobs.queue import JobQueue
from indexer.jobs.schedules import enqueue_due_schedules
from search.catalogue.database import CacheScope
from search.catalogue.portal_tables import GeocodingResult, Schedule
from search.catalogue.tables import Offer, get_utc_now
from tests.support.feeds import parse_csv
from tests.support.images import render_product_image
from tests.support.jobs import build_products_csv, count_images, execute_statement
from tests.support.portal import PASSWORD, STORE_FIELDS, get_summary_counts


@pytest.mark.usefixtures("database_url")
def test_retailer_lifecycle_from_sign_up_to_deletion(portal, retailer_website):
    url = retailer_website.url
    paths = portal.site.paths
    api = portal.sign_up()
    operator_api = portal.create_operator()
    api.post("stores", STORE_FIELDS | {"store_code": "007", "phone": "+358 9 123", "hours": "Mon-Fri 10-18"}, 201)

    # A preview changes and downloads nothing until it is confirmed.
    retailer_website.requested_paths.clear()
    job = api.finish_job(api.upload_feed("products", build_products_csv(url, "A", "=B") + "C,,\n"))
    assert (job["state"], get_summary_counts(job)) == ("needs_confirmation", {"added": 2, "refused": 1})
    assert (api.get_availability(), retailer_website.requested_paths) == ({}, [])
    job = api.confirm_job(job)
    assert (job["state"], get_summary_counts(job)) == ("done", {"added": 2, "refused": 1})
    assert job["summary"]["refusals"] == [{"where": "line 4", "reason": "It has no title."}]
    assert "refused,line 4,It has no title." in api.send_request("GET", f"imports/{job['id']}/problems").text
    api.post(f"imports/{job['id']}/confirm", status=409)
    assert api.get_availability() == {"A": "unknown", "=B": "unknown"}

    # Inventory arrives as JSON and as a file, goes stale, and is confirmed.
    assert api.post("stock", {"rows": [{"id": "A", "store_code": "007", "quantity": 4}]})["added"] == 1
    file = io.BytesIO(b"id,store_code,quantity,price\n=B,007,1,1.299 EUR\nA,007,9,9.5 EUR\n"), "stock.csv"
    form = {"kind": "stock", "full": "true", "file": file}
    job = operator_api.request_json("POST", "imports?retailer=1", status=202, data=form)
    assert get_summary_counts(api.confirm_job(api.finish_job(job))) == {"added": 1, "updated": 1}
    assert api.get_availability() == {"A": "in_stock", "=B": "limited_availability"}
    execute_statement(portal.site.database, update(Offer).values(confirmed_at=get_utc_now() - timedelta(days=8)))
    assert api.get("dashboard")["stores"][0]["stale"] == 2
    assert operator_api.get("retailers")[0]["stale_stores"] == 1
    assert set(api.get_availability().values()) == {"unknown"}
    api.post("stores/007/confirm-stock", status=204)
    api.request_json("PUT", "products/A/availability", {"availability": "out_of_stock"})
    assert api.get_availability("?q=dress") == {"A": "out_of_stock", "=B": "limited_availability"}

    api.post("feeds", {"kind": "stock", "url": f"{url}/none.csv"}, 201)
    execute_statement(portal.site.database, update(Schedule).values(due_at=get_utc_now()))
    enqueue_due_schedules(JobQueue.from_site(portal.site))
    assert api.send_request("GET", "stores/a%00b").status_code in (404, 422)

    # The export contains no spreadsheet formulas, and round-trips.
    export = ZipFile(io.BytesIO(api.send_request("GET", "export").data))
    csv_names = [name for name in export.namelist() if name.endswith(".csv")]
    cells = [cell for name in csv_names for row in parse_csv(export.read(name).decode()) for cell in row]
    assert not [cell for cell in cells if cell.startswith(("=", "+"))]
    copy_api = portal.sign_up("Copy")
    for kind in ("stores", "products", "stock"):
        assert "refused" not in get_summary_counts(copy_api.import_feed(kind, export.read(f"{kind}.csv")))
    assert (copy_api.get("stores"), copy_api.get("products")) == (api.get("stores"), api.get("products"))

    api.request_json("DELETE", "retailer", {"password": "a wrong password"}, 403)
    api.request_json("DELETE", "retailer", {"password": PASSWORD}, 204)
    api.get("retailer", 401)
    assert count_images(portal.site).file_count == 1, "the other retailer still references the image"
    copy_api.request_json("DELETE", "retailer", {"password": PASSWORD}, 204)
    assert (count_images(portal.site).file_count, list(paths.jobs_directory.iterdir())) == (0, [])
    assert operator_api.get("retailers") == []


@pytest.mark.usefixtures("database_url")
def test_deleting_retailer_removes_unreferenced_images_and_its_geocoding_results(portal, retailer_website):
    api = portal.sign_up()
    api.post("stores", STORE_FIELDS, 201)
    longitude = STORE_FIELDS["longitude"]
    with portal.site.database.write_transaction(invalidates=CacheScope.NONE) as session:
        for key, latitude in (("own", STORE_FIELDS["latitude"]), ("other", 1)):
            session.add(GeocodingResult(key=key, latitude=latitude, longitude=longitude, requested_at=get_utc_now()))

    # The second feed replaces the first's image. The third is truncated, so its image is downloaded but not used.
    for image_name, truncated_row in (("red-dress", ""), ("blue-dress", ""), ("green-tee", "B,cut")):
        feed = f"id,title,image_link\nA,Dress,{retailer_website.url}/{image_name}.jpg\n{truncated_row}"
        job = api.import_feed("products", feed, full="true")
    assert job["state"] == "needs_confirmation"

    api.request_json("DELETE", "retailer", {"password": PASSWORD}, 204)
    assert count_images(portal.site) == (0, 0)
    with portal.site.database.read_transaction() as session:
        assert session.scalars(select(GeocodingResult.key)).all() == ["other"]


def test_settings_update_changes_only_submitted_fields(portal):
    api = portal.sign_up()
    api.request_json("PATCH", "retailer", {"website": "acme.example", "currency": "eur", "lists_unpublished": True})
    retailer = api.request_json("PATCH", "retailer", {"website": None})
    assert (retailer["website"], retailer["currency"], retailer["lists_unpublished"]) == (None, "EUR", True)


def test_saved_answers_are_validated_and_editable_on_the_page(portal):
    api = portal.sign_up()
    api.post("stores", STORE_FIELDS | {"store_code": "007"}, 201)
    for invalid in ({"shelf_store_code": "8"}, {"option_roles": {"Cut": "brand"}}, {"sign_currencies": {"kr": "KR"}}):
        assert next(iter(invalid)) in api.request_json("PATCH", "retailer", invalid, 422)["error"]
    answers = {"shelf_store_code": "007", "option_roles": {"Cut": "size"}, "sign_currencies": {"kr": "SEK", "$": "USD"}}
    assert api.request_json("PATCH", "retailer", answers).items() >= answers.items()

    page_client = portal.create_page_client("Acme")
    page = page_client.get("/retailers/1/settings").text
    assert re.findall(r'<option value="(.*?)" selected', page) == ["007", "size"]
    form = {"shelf_store_code": "", "option_roles:Cut": "", "sign_currencies:kr": "nok", "sign_currencies:$": ""}
    page_client.post("/retailers/1/settings", **form)
    expected = {"shelf_store_code": "", "option_roles": {"Cut": ""}, "sign_currencies": {"kr": "NOK"}}
    assert api.get("retailer").items() >= expected.items()
    assert api.request_json("PATCH", "retailer", {"shelf_store_code": None})["shelf_store_code"] is None


@pytest.mark.parametrize("limit_name", ["MAX_IMAGES", "MAX_TOTAL_BYTES"])
def test_image_quota_applies_until_retailer_is_approved(portal, retailer_website, monkeypatch, limit_name):
    def create_product(expected_status):
        photo = io.BytesIO(render_product_image("pink-skirt")), "a.jpg"
        form = {"photo": photo, "title": "A", "colour": "B", "category": "C"}
        return api.request_json("POST", "products", status=expected_status, data=form)

    monkeypatch.setattr(f"indexer.imports.quota.{limit_name}", 1)
    api = portal.sign_up()
    rows = (f"{name},Dress,{retailer_website.url}/{name}.jpg\n" for name in ("red-dress", "blue-dress", "dotted-dress"))
    feed = "id,title,image_link\n" + "".join(rows)
    notes = api.import_feed("products", feed)["summary"]["notes"]
    assert sum("Until a shop is approved" in note["reason"] for note in notes) == 2
    assert "Until a shop is approved" in create_product(429)["error"]
    assert count_images(portal.site).file_count == 1

    portal.create_operator().post("retailers/1/approve")
    api.import_feed("products", feed)
    create_product(201)
    assert count_images(portal.site).file_count == 4
