"""Tenant isolation. The tests enumerate the URL map, so they cover a new route automatically."""

import io
import re
import sqlite3
from contextlib import closing
from typing import NamedTuple

import pytest

from tests.support.images import render_product_image
from tests.support.portal import PASSWORD, STORE_FIELDS, ApiClient, PortalHarness
from webapp.api.blueprints import AccountApiBlueprint
from webapp.portal.blueprints import AccountPortalBlueprint

SECRET = "hush"
"""The owner's name, and the id and title of everything that it has."""
BOOKKEEPING_TABLE_REGEX = re.compile('"(catalogue_version|sqlite_sequence|login_session)"')
PUBLIC_BLUEPRINTS = {
    "api_auth",
    "api_health",
    "api_product_detail",
    "api_search",
    "api_store_events",
    "api_towns",
    "assets",
    "auth",
    "leaflet",
    "openapi",
    "storefront",
    "swagger",
}
ENDPOINTS_WITH_CODE_PARAMETER = {
    "stores.edit_store",
    "stores.close_store",
    "stores.reopen_store",
    "stores.confirm_inventory",
    "products.edit_product",
    "products.withdraw_product",
    "products.set_availability",
}
OWN_ACCOUNT_PAGES = {
    "account.show_account",
    "account.create_api_key",
    "account.change_email",
    "account.change_password",
}
"""They take no id, so they always act on the requester's account."""
JSON_BODIES = {
    "api_stores.update_store": STORE_FIELDS,
    "api_stores.create_store": STORE_FIELDS | {"store_code": "mine"},
    "api_inventory.set_availability": {"availability": "out_of_stock"},
    "api_inventory.update_inventory": {"rows": [{"id": SECRET, "store_code": SECRET, "quantity": 0}]},
    "api_products.update_product": {"title": "Mine"},
    "api_retailer.update_settings": {"currency": "SEK"},
    "api_retailer.delete_retailer": {"password": PASSWORD},
    "api_feeds.create_feed": {"kind": "stock", "url": "http://127.0.0.1:1/stock.csv"},
}
UPLOAD_FIELDS = {
    "api_imports.upload_file": ("file", {"kind": "stock"}),
    "api_products.create_product": ("photo", {}),
    "api_products.suggest_details": ("photo", {}),
}
"""The name of the file field, and the other form fields."""
FORM_FIELDS = STORE_FIELDS | {"password": PASSWORD, "availability": "out_of_stock", "kind": "stock", "title": "Mine"}


class Route(NamedTuple):
    endpoint: str
    method: str
    path: str


@pytest.fixture(scope="module")
def portal(tmp_path_factory, retailer_website):
    """Retailer 1, the owner, has one of every resource. Retailer 2 has none."""
    portal = PortalHarness(tmp_path_factory.mktemp("isolation"), private_origins=[retailer_website.url])
    owner = portal.sign_up(SECRET)
    owner.post("stores", STORE_FIELDS | {"name": SECRET, "store_code": SECRET}, 201)
    owner.import_feed("products", f"id,title,image_link\n{SECRET},{SECRET},{retailer_website.url}/red-dress.jpg\n")
    owner.import_feed("stock", f"id,store_code,quantity\n{SECRET},{SECRET},5\n")
    owner.post("feeds", {"kind": "stock", "url": f"{retailer_website.url}/{SECRET}.csv"}, 201)
    job = owner.import_feed("stock", f"id,store_code,quantity\n{SECRET},{SECRET},0\nx,y,1\n", preview="true")
    portal.owner_ids = {"retailer_id": 1, "key_id": 1, "schedule_id": 1, "job_id": job["id"], "code": SECRET}
    portal.other_retailer = portal.sign_up("Outsider")
    return portal


def list_routes(portal, blueprint_class):
    """List the routes of the blueprints of `blueprint_class`, with the owner's ids in their paths."""
    routes = []
    for rule in portal.app.url_map.iter_rules():
        if isinstance(portal.app.blueprints.get(rule.endpoint.rpartition(".")[0]), blueprint_class):
            _, path = rule.build({name: portal.owner_ids[name] for name in rule.arguments})
            routes += [Route(rule.endpoint, method, path) for method in rule.methods - {"HEAD", "OPTIONS"}]
    assert routes
    return routes


def dump_database(portal):
    with closing(sqlite3.connect(portal.site.paths.database_file)) as connection:
        return {line for line in connection.iterdump() if not BOOKKEEPING_TABLE_REGEX.search(line)}


def call_api(api, route, query=""):
    path = route.path.removeprefix("/api/v1/") + query
    if route.endpoint in UPLOAD_FIELDS:
        file_field, form = UPLOAD_FIELDS[route.endpoint]
        file = io.BytesIO(render_product_image("red-dress")), "a.jpg"
        return api.send_request(route.method, path, data={file_field: file, **form})
    return api.send_request(route.method, path, json=JSON_BODIES.get(route.endpoint, {}))


def request_page(page_client, method, url):
    return page_client.get(url) if method == "GET" else page_client.post(url, **FORM_FIELDS)


def test_every_blueprint_requires_authentication_or_is_listed_as_public(portal):
    unprotected_names = {
        name
        for name, blueprint in portal.app.blueprints.items()
        if not isinstance(blueprint, AccountApiBlueprint | AccountPortalBlueprint)
    }
    assert unprotected_names == PUBLIC_BLUEPRINTS


def test_endpoints_named_in_this_module_exist(portal):
    endpoints = {*ENDPOINTS_WITH_CODE_PARAMETER, *OWN_ACCOUNT_PAGES, *JSON_BODIES, *UPLOAD_FIELDS}
    assert endpoints <= portal.app.view_functions.keys()


def test_every_protected_route_rejects_anonymous_client(portal):
    initial_rows = dump_database(portal)
    for route in list_routes(portal, AccountApiBlueprint):
        for api in (ApiClient(portal), ApiClient(portal, "nw_unknown")):
            assert call_api(api, route).status_code == 401, route
    page_client = portal.create_page_client()
    for route in list_routes(portal, AccountPortalBlueprint):
        assert request_page(page_client, route.method, route.path).location == "/login", route
    assert dump_database(portal) == initial_rows


def test_every_form_requires_csrf_token_and_api_ignores_session_cookie(portal):
    initial_rows = dump_database(portal)
    owner = portal.create_page_client(SECRET)
    form_paths = [route.path for route in list_routes(portal, AccountPortalBlueprint) if route.method == "POST"]
    for path in [*form_paths, "/login", "/signup", "/logout"]:
        assert owner.client.post(f"{path}?code={SECRET}", data=FORM_FIELDS).status_code == 403, path
    assert owner.get("/api/v1/stores").status_code == 401
    assert dump_database(portal) == initial_rows


def test_owner_can_open_every_page_except_operator_pages(portal):
    owner = portal.create_page_client(SECRET)
    for route in list_routes(portal, AccountPortalBlueprint):
        if route.method == "GET":
            response = owner.get(f"{route.path}?code={SECRET}")
            assert response.status_code == (403 if route.endpoint.startswith("operator.") else 200), route
            assert response.headers["Cache-Control"] == "no-store"


def test_no_page_reads_or_writes_another_retailers_data(portal):
    initial_rows = dump_database(portal)
    outsider = portal.create_page_client("Outsider")
    for route in list_routes(portal, AccountPortalBlueprint):
        if route.endpoint in OWN_ACCOUNT_PAGES:
            continue
        paths = [route.path]
        has_resource_in_path = portal.owner_ids["job_id"] in route.path or "/feeds/1" in route.path
        if has_resource_in_path or route.endpoint in ENDPOINTS_WITH_CODE_PARAMETER:
            paths.append(route.path.replace("/retailers/1/", "/retailers/2/"))
        for path in paths:
            assert request_page(outsider, route.method, f"{path}?code={SECRET}").status_code in (403, 404), path
    assert dump_database(portal) == initial_rows


def test_no_api_call_reads_or_writes_another_retailers_data(portal):
    initial_rows = dump_database(portal)
    routes = list_routes(portal, AccountApiBlueprint)
    routes.sort(key=lambda route: route.endpoint == "api_retailer.delete_retailer")  # It ends the outsider's access.
    for route in routes:
        if not route.endpoint.startswith(("api_account.", "api_keys.")):
            assert call_api(portal.other_retailer, route, "?retailer=1").status_code in (403, 404), route
    assert dump_database(portal) == initial_rows

    owner_rows = {row for row in initial_rows if "utsider" not in row and "Made at sign-up" not in row}
    for route in routes:
        response = call_api(portal.other_retailer, route)
        echoes_request = route.endpoint == "api_inventory.update_inventory"
        if SECRET in route.path or portal.owner_ids["job_id"] in route.path or "/1" in route.path:
            assert response.status_code in (403, 404), route
        elif response.status_code < 400 and not echoes_request:
            assert SECRET.encode() not in response.data, route
    assert owner_rows <= dump_database(portal)


def test_authentication_blueprints_expose_only_sign_up_login_and_logout(portal):
    rules = portal.app.url_map.iter_rules()
    paths = {rule.rule for rule in rules if rule.endpoint.partition(".")[0] in ("auth", "api_auth")}
    assert paths == {"/signup", "/login", "/logout", "/api/v1/signup", "/api/v1/login"}
