"""A retailer's stores. The store code is the query parameter `code`, because it can contain any character."""

from textwrap import shorten

from flask import request
from werkzeug import Response

from indexer.feeds.fields.hours import describe_replaced_rule
from models.errors import NearwearError
from search.catalogue.tables import Retailer
from search.geo.countries import get_country_name
from search.geo.position import Position
from search.geo.timezones import find_time_zone, load_time_zone_names
from search.geo.weekly_table import group_weekdays
from webapp.context import get_database, get_site
from webapp.portal.blueprints import RetailerPortalBlueprint
from webapp.portal.forms import parse_form
from webapp.portal.responses import redirect_with_message, render_page
from webapp.services import inventory, stores
from webapp.services.stores import CreateStoreRequest, StoreRequest, StoreResponse

MAX_MESSAGE_LENGTH = 800
"""A message travels in the session cookie."""

blueprint = RetailerPortalBlueprint("stores")


@blueprint.get("/stores")
def list_stores(retailer: Retailer) -> Response:
    return render_page("portal/store_list.html", stores=stores.list_stores(get_database(), retailer))


@blueprint.route("/stores/new", methods=["GET", "POST"])
def create_store(retailer: Retailer) -> Response:
    if request.method != "POST":
        return _render_store_form(store=None)
    try:
        store = stores.create_store(get_site(), retailer, parse_form(CreateStoreRequest))
    except NearwearError as error:
        return _render_store_form(store=None, form_error=error)
    is_first_store = len(stores.list_stores(get_database(), retailer)) == 1
    endpoint = "retailer.show_dashboard" if is_first_store else ".list_stores"
    return redirect_with_message(endpoint, _format_saved_message(store, "added"))


@blueprint.route("/stores/edit", methods=["GET", "POST"])
def edit_store(retailer: Retailer) -> Response:
    store = stores.get_store(get_database(), retailer, request.args["code"])
    if request.method != "POST":
        return _render_store_form(store)
    try:
        updated_store = stores.update_store(get_site(), retailer, store.store_code, parse_form(StoreRequest))
    except NearwearError as error:
        return _render_store_form(store, error)
    return redirect_with_message(".list_stores", _format_saved_message(updated_store, "saved"))


@blueprint.post("/stores/close")
def close_store(retailer: Retailer) -> Response:
    store = stores.set_store_closed(get_database(), retailer, request.args["code"], closed=True)
    return redirect_with_message(".list_stores", f"{store.name} is closed, and hidden from shoppers.")


@blueprint.post("/stores/reopen")
def reopen_store(retailer: Retailer) -> Response:
    store = stores.set_store_closed(get_database(), retailer, request.args["code"], closed=False)
    return redirect_with_message(".list_stores", f"{store.name} is open again.")


@blueprint.post("/stores/confirm-stock")
def confirm_inventory(retailer: Retailer) -> Response:
    inventory.confirm_inventory(get_database(), retailer, request.args["code"])
    return redirect_with_message("retailer.show_dashboard", "The stock is confirmed.")


def _format_saved_message(store: StoreResponse, participle: str) -> str:
    sentences = [f"{store.name} is {participle}."]
    if store.hours and (warning := describe_replaced_rule(store.hours)):
        sentences.append(warning)
    if store.weekly_hours:
        sentences.append(f"Its hours: {'; '.join(map(' '.join, group_weekdays(store.weekly_hours)))}.")
    return shorten(" ".join(sentences), MAX_MESSAGE_LENGTH, placeholder="…")


def _render_store_form(store: StoreResponse | None, form_error: NearwearError | None = None) -> Response:
    return render_page(
        "portal/store_form.html",
        form_error,
        store=store,
        country_name=get_country_name(store.country) if store and store.country else None,
        chosen_time_zone=_get_chosen_time_zone(store) if store else None,
        timezones=load_time_zone_names().values(),
    )


def _get_chosen_time_zone(store: StoreResponse) -> str | None:
    """Return None for the position's own time zone, so that the field stays empty and the zone follows a move."""
    if store.latitude is None or store.longitude is None:
        return store.time_zone
    return None if store.time_zone == find_time_zone(Position(store.latitude, store.longitude)) else store.time_zone
