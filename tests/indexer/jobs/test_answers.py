"""An import's questions and encoding, through the API and the portal."""

import io

from tests.support.portal import STORE_FIELDS, get_summary_counts

POLISH_FEED = "id,title\nA,Żółta koszula\n".encode("cp1250")


def submit_answers(api, job, **answers):
    return api.finish_job(api.request_json("PUT", f"imports/{job['id']}/answers", answers, 202))


def test_job_whose_every_price_has_unexplained_sign_pauses_for_answer(portal):
    api = portal.sign_up()
    api.request_json("PATCH", "retailer", {"currency": "EUR"})
    job = api.import_feed("products", "id,title,price\nA,Tee,199 kr\n")
    assert job["state"] == "needs_mapping"
    assert job["questions"] == [{"topic": "currency", "subject": "kr", "samples": ["199 kr"]}]
    for invalid_answers in ({"sign_currencies": {"kr": ""}}, {"shelf_store_code": "9"}, {"encoding": "zlib"}):
        api.request_json("PUT", f"imports/{job['id']}/answers", invalid_answers, 422)

    job = submit_answers(api, job, sign_currencies={"kr": "sek"}, shelf_store_code=None)
    assert (job["state"], job["questions"]) == ("done", [])
    assert get_summary_counts(api.import_feed("products", "id,title,price\nB,Tee,99 kr\nC,Tee,9\n")) == {"added": 2}
    assert [api.get(f"products/{name}")["items"][0]["currency"] for name in "ABC"] == ["SEK", "SEK", "EUR"]
    assert api.get("retailer")["shelf_store_code"] is None
    api.request_json("DELETE", "retailer/mappings", status=204)
    assert api.get("retailer")["sign_currencies"] == {}


def test_portal_requires_currency_before_publishing_prices(portal):
    api = portal.sign_up()
    page_client = portal.create_page_client("acme")
    file = io.BytesIO(b"id,title,price\nA,Tee,20\n"), "a.csv"
    job_url = page_client.post("/retailers/1/imports", kind="products", file=file).location
    portal.run_jobs()
    html = page_client.get(job_url).text
    assert "Which currency are the prices in?" in html
    assert f"{job_url}/confirm" not in html
    assert page_client.post(f"{job_url}/confirm").status_code == 409
    assert "three-letter code, such as" in page_client.post(f"{job_url}/answers", currency="abc").text

    page_client.post(f"{job_url}/answers", currency="gbp")
    portal.run_jobs()
    assert "20.00 GBP" in page_client.get(job_url).text
    assert api.get("retailer")["currency"] is None, "a preview saves no answer"
    page_client.post(f"{job_url}/confirm")
    portal.run_jobs()
    assert api.get("retailer")["currency"] == "GBP"


def test_portal_asks_for_option_role_and_shelf_store(portal):
    api = portal.sign_up()
    api.post("stores", STORE_FIELDS, 201)
    page_client = portal.create_page_client("acme")
    feed = (
        "Handle,Title,Option1 Name,Option1 Value,Variant Inventory Tracker,Variant Inventory Qty,Image Src\n"
        "tee,Tee,<i>Wariant,Alpha,shopify,7,\n"
    )
    job = api.import_feed("products", feed, preview="true")
    job_url = f"/retailers/1/imports/{job['id']}"
    html = page_client.get(job_url).text
    assert "Yes, at High Street" in html
    assert "<i>" not in html
    page_client.post(f"{job_url}/answers", shelf_store_code="1")
    (question,) = api.finish_job(job)["questions"]
    page_client.post(f"{job_url}/confirm", **{f"option:{question['subject']}": "size"})
    assert api.finish_job(job)["questions"] == []
    assert api.get("products/tee")["items"][0]["size"] == "Alpha"
    assert api.get_availability() == {"tee/Alpha": "in_stock"}


def test_schedule_keeps_encoding_chosen_in_preview(portal, retailer_website):
    api = portal.sign_up()
    retailer_website.files["/polish.csv"] = POLISH_FEED
    schedule = api.post("feeds", {"kind": "products", "url": f"{retailer_website.url}/polish.csv"}, 201)
    job = api.finish_job(schedule["last_import"])
    page_client = portal.create_page_client("acme")
    job_url = f"/retailers/1/imports/{job['id']}"
    assert job["encoding"] == "windows-1252"
    assert "read as Western European (Windows-1252)" in page_client.get(job_url).text

    assert submit_answers(api, job, encoding="utf-8")["state"] == "needs_mapping", "a wrong choice keeps the file"
    assert "Choose another encoding" in page_client.get(job_url).text
    assert submit_answers(api, job, encoding="windows-1250")["summary"]["examples"] == ["Żółta koszula"]
    api.confirm_job(job)
    job = api.finish_job(api.post(f"feeds/{schedule['id']}/fetch", status=202))
    assert (job["encoding"], get_summary_counts(job)) == ("windows-1250", {"unchanged": 1})
    assert get_summary_counts(api.import_feed("products", POLISH_FEED, encoding="cp1250")) == {"unchanged": 1}


def test_answers_to_done_fetch_are_saved_and_applied_by_new_fetch(portal, retailer_website):
    api = portal.sign_up()
    api.request_json("PATCH", "retailer", {"currency": "EUR"})
    retailer_website.files["/mixed.csv"] = "id,title,price\nA,Żółta,20\nB,Tee,199 kr\n".encode("cp1250")
    request = {"kind": "products", "url": f"{retailer_website.url}/mixed.csv", "preview": False}
    job = api.finish_job(api.post("feeds", request, 201)["last_import"])
    assert (job["state"], get_summary_counts(job)) == ("done", {"added": 1, "refused": 1})
    html = portal.create_page_client("acme").get(f"/retailers/1/imports/{job['id']}").text
    assert "Which currency is “kr”?" in html
    assert "Do some letters look wrong?" in html

    job = submit_answers(api, job, sign_currencies={"kr": "SEK"}, encoding="windows-1250")
    assert (job["questions"], get_summary_counts(job)) == ([], {"added": 1, "updated": 1})
