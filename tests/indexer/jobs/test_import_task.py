"""Import jobs from upload to completion, through the API and the portal."""

import io

import pytest
from sqlalchemy import update

from search.catalogue.portal_tables import Job, JobState
from tests.support.feeds import build_workbook
from tests.support.images import render_product_image
from tests.support.jobs import build_products_csv, execute_statement
from tests.support.portal import STORE_FIELDS, get_summary_counts
from tests.support.servers import run_http_server


@pytest.mark.parametrize(
    ("body_template", "expected_message", "withdrawn_count"),
    [("{rows}", "would withdraw 15 of the 20", 15), ("", "has no rows", 20), ("{rows}5,Dre", "is cut off", 14)],
)
def test_suspicious_full_import_requires_confirmation(
    portal, retailer_website, body_template, expected_message, withdrawn_count
):
    api = portal.sign_up()
    api.import_feed("products", build_products_csv(retailer_website.url, *range(20)))
    header, rows = build_products_csv(retailer_website.url, *range(5)).split("\n", 1)
    job = api.import_feed("products", f"{header}\n{body_template.format(rows=rows)}", full="true")
    assert (job["state"], len(api.get_availability())) == ("needs_confirmation", 20)
    assert expected_message in job["message"]
    assert api.confirm_job(job)["summary"]["withdrawn"] == withdrawn_count
    assert len(api.get_availability()) == 20 - withdrawn_count


@pytest.mark.parametrize("content", ["", "\r\n", "<rss><channel/></rss>", "<rss><channel><item><title>Dre"])
def test_empty_feed_fails_unless_full_and_then_requires_confirmation(portal, retailer_website, content):
    api = portal.sign_up()
    api.import_feed("products", build_products_csv(retailer_website.url, "A"))
    assert api.import_feed("products", content)["state"] == "failed"
    job = api.import_feed("products", content, full="true")
    assert (job["state"], list(api.get_availability())) == ("needs_confirmation", ["A"])
    assert get_summary_counts(api.confirm_job(job)) == {"withdrawn": 1}


def test_column_mapping_is_requested_once_per_retailer(portal, retailer_website):
    api = portal.sign_up()
    header = ["Art.-Nr.", "Bezeichnung", "Bild", "Größe", "Preis"]
    rows = [["Sortiment 2027"], header, ["007", "Kleid", f"{retailer_website.url}/red-dress.jpg", "38", "19,90"]]
    job = api.import_feed("products", build_workbook(Ware=rows))
    assert (job["state"], job["mapping"]["understood"]["headers"]["Größe"]) == ("needs_mapping", ["38"])
    columns = dict(zip(("id", "title", "image_link", "size", "price"), header, strict=True))
    assert get_summary_counts(api.submit_mapping(job, columns=columns)) == {"added": 1}

    reordered_text = "\n".join(";".join(row[::-1]) for row in rows)
    reordered_feed = reordered_text.upper().replace("HTTP", "http").encode("cp1252")
    assert get_summary_counts(api.import_feed("products", reordered_feed, preview="true")) == {"updated": 1}
    assert api.get("products/007")["items"][0]["price"] == 19.9
    assert portal.sign_up("Other").import_feed("products", reordered_feed)["state"] == "needs_mapping"

    api.post("stores", STORE_FIELDS, 201)
    job = api.import_feed("stock", "Artikel;Bestand\n007;3\n")
    assert get_summary_counts(api.submit_mapping(job, columns={"id": "Artikel", "quantity": "Bestand"})) == {"added": 1}
    api.request_json("DELETE", "retailer/mappings", status=204)
    assert api.import_feed("products", reordered_feed)["state"] == "needs_mapping"


def test_location_mapping_is_requested_once(portal, retailer_website):
    api = portal.sign_up()
    api.post("stores", STORE_FIELDS, 201)
    image_url = f"{retailer_website.url}/green-tee.jpg"
    api.import_feed("products", f"Handle,Title,Option1 Name,Option1 Value,Image Src\ntee,Tee,Size,M,{image_url}\n")
    inventory_feed = "Handle,Option1 Value,SKU,Main shop,Warehouse\ntee,M,,2,90\n"
    job = api.import_feed("stock", inventory_feed)
    assert job["mapping"]["unplaced"] == ["Main shop", "Warehouse"]
    assert get_summary_counts(api.submit_mapping(job, locations={"Main shop": "1", "Warehouse": ""})) == {"added": 1}
    assert get_summary_counts(api.import_feed("stock", inventory_feed)) == {"unchanged": 1}
    assert api.get_availability() == {"tee/M": "limited_availability"}


def test_portal_prompts_for_mappings_and_escapes_feed_content(portal, retailer_website):
    api = portal.sign_up()
    api.post("stores", STORE_FIELDS, 201)
    page_client = portal.create_page_client("acme")

    def submit_form(path, **form):
        """Post the form, run the jobs, and return the redirect's URL and page."""
        job_url = page_client.post(path, **form).location
        portal.run_jobs()
        return job_url, page_client.get(job_url).text

    def upload_feed(kind, content):
        return submit_form("/retailers/1/imports", kind=kind, file=(io.BytesIO(content.encode()), "<i>.csv"))

    job_url, html = upload_feed("products", f"Nr,<i>Name,Bild\ntee,<i>Tee,{retailer_website.url}/green-tee.jpg\n")
    assert "Which column is which?" in html
    assert "<i>" not in html
    column_fields = {"column:id": "Nr", "column:title": "<i>Name", "column:image_link": "Bild"}
    _, html = submit_form(f"{job_url}/mapping", **column_fields)
    assert "&lt;i&gt;Tee" in html
    assert "<i>" not in html
    _, html = submit_form(f"{job_url}/confirm")
    assert "It is imported" in html

    job_url, html = upload_feed("stock", "Handle,Option1 Value,SKU,Shop,Depot\ntee,Default Title,,5,0\n")
    assert "Which store is each location?" in html
    submit_form(f"{job_url}/mapping", **{"location:Shop": "1", "location:Depot": ""})
    submit_form(f"{job_url}/confirm")
    assert api.get_availability() == {"tee": "in_stock"}


def test_remote_import_cannot_read_private_addresses_or_local_files(portal):
    api = portal.sign_up()
    image_path = portal.write_image(render_product_image("red-dress"))
    with run_http_server(lambda _: (200, {}, render_product_image("red-dress"))) as (private_url, requested_paths):
        private_image_url = f"{private_url}/a.jpg"
        portal.import_products(
            {"id": "a", "image_link": private_image_url}, {"id": "b", "image_link": image_path}, retailer="Own"
        )
        requested_paths.clear()
        local_links = [image_path, f"file://{image_path}", "../../secret.key"]
        rows = (f"{index},T,{link}\n" for index, link in enumerate([private_image_url, *local_links]))
        job = api.import_feed("products", "id,title,image_link\n" + "".join(rows))
        schedule = api.post("feeds", {"kind": "products", "url": f"{private_url}/feed.csv"}, 201)
        assert "private address" in api.finish_job(schedule["last_import"])["message"]
        assert requested_paths == []
    reasons = {note["where"]: note["reason"] for note in job["summary"]["notes"]}
    assert "private address" in reasons[private_image_url]
    assert all("isn't a web address" in reasons[link] for link in local_links)
    assert [product["picture"] for product in api.get("products")["products"]] == [None] * 4
    api.post("feeds", {"kind": "products", "url": f"file://{image_path}"}, 422)


def test_job_fails_after_maximum_attempts(portal, retailer_website):
    api = portal.sign_up()
    job = api.upload_feed("products", build_products_csv(retailer_website.url, "A"), preview="false")
    execute_statement(portal.site.database, update(Job).values(state=JobState.RUNNING, attempts=5))
    assert "interrupted 5 times" in api.finish_job(job)["message"]
    assert portal.site.paths.list_uploaded_job_ids() == []


def test_suspension_fails_queued_jobs(portal, retailer_website):
    url = retailer_website.url
    api = portal.sign_up()
    api.post("stores", STORE_FIELDS, 201)
    api.import_feed("products", build_products_csv(url, "A"))
    fetch_job = api.post("feeds", {"kind": "products", "url": f"{url}/none.csv"}, 201)["last_import"]
    upload_job = api.upload_feed("products", build_products_csv(url, "B"), preview="false")
    portal.create_operator().post("retailers/1/suspend")
    retailer_website.requested_paths.clear()
    for job in (upload_job, fetch_job):
        assert "suspended" in api.finish_job(job)["message"]
    api.post("stock", {"rows": [{"id": "A", "store_code": "1", "quantity": 4}]}, 403)
    assert (api.get_availability(), retailer_website.requested_paths) == ({"A": "unknown"}, [])
