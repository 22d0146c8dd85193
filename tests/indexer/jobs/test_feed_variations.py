"""Variations of prices, quantities, encodings and product types, imported through the API."""

import pytest

from tests.support.portal import STORE_FIELDS, PortalHarness, get_summary_counts

WOOCOMMERCE_HEADER = "ID,Type,SKU,Name,In stock?,Images,Parent,Attribute 1 name,Attribute 1 value(s)\n"
STORES_FEED = "store_code,name,latitude,longitude\nN,{name},{latitude},{longitude}\n".format(**STORE_FIELDS)


def create_retailer_client(portal):
    api = portal.sign_up()
    api.import_feed("stores", STORES_FEED)
    return api


def test_site_currency_does_not_override_product_currency_in_stock_file(tmp_path):
    portal = PortalHarness(tmp_path, currency="EUR")
    api = create_retailer_client(portal)
    api.import_feed("products", "id,title,price\nA,Tee,499 SEK\n")
    assert api.import_feed("stock", "id,store_code,quantity,price\nA,N,4,449\n")["state"] == "done"
    with portal.site.database.read_transaction() as session:
        assert session.connection().exec_driver_sql("SELECT currency FROM offer").all() == [(None,)]


def test_preview_whose_rows_fail_in_assumed_encoding_accepts_another_encoding(portal):
    api = portal.sign_up()
    job = api.import_feed("products", "id;title;price\nA;Żółta;199,00 zł\n".encode("cp1250"), preview="true")
    assert (job["state"], job["encoding"]) == ("needs_mapping", "windows-1252")
    job = api.finish_job(api.request_json("PUT", f"imports/{job['id']}/answers", {"encoding": "windows-1250"}, 202))
    assert job["summary"]["examples"] == ["Żółta · 199.00 PLN"]


@pytest.mark.parametrize("price", ["R 450", "1500 din", "300 dh", "20 zl", "199 Kc"])
def test_latin_currency_sign_is_not_imported_as_default_currency(portal, price):
    api = portal.sign_up()
    api.request_json("PATCH", "retailer", {"currency": "EUR"})
    job = api.import_feed("products", f"id,title,price\nA,Tee,{price}\n")
    assert job["questions"] or "EUR" not in job["summary"]["examples"][0]


def test_unparsable_quantity_does_not_reject_product(portal):
    api = create_retailer_client(portal)
    job = api.import_feed("products", "id,title,quantity\nA,Tee,n/a\nB,Tee,5.0000\n")
    assert (get_summary_counts(job), job["summary"]["noted"] > 0) == ({"added": 2}, True)
    assert api.get_availability() == {"A": "unknown", "B": "in_stock"}


@pytest.mark.parametrize("header", ["Stock", "On hand", "Qty on hand"])
def test_common_quantity_header_counts_as_stock(portal, header):
    api = create_retailer_client(portal)
    api.import_feed("products", f"id,title,{header}\nA,Tee,0\nB,Tee,5\n")
    assert api.get_availability() == {"A": "out_of_stock", "B": "in_stock"}


def test_simple_product_that_becomes_variable_loses_former_variant(portal):
    api = create_retailer_client(portal)
    api.import_feed("products", WOOCOMMERCE_HEADER + "1,simple,A,Tee,1,,,,\n")
    api.import_feed("products", WOOCOMMERCE_HEADER + "1,variable,A,Tee,0,,,Size,S\n5,variation,AS,Tee,0,,A,Size,S\n")
    assert api.get_availability() == {"AS": "out_of_stock"}
