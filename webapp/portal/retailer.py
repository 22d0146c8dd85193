"""A retailer's dashboard, settings, export and deletion."""

from flask import request
from werkzeug import Response

from indexer.imports import saved_mappings
from indexer.jobs.schedules import list_schedules
from models.errors import NearwearError
from search.catalogue.tables import Retailer
from webapp import rate_limited_actions
from webapp.auth import get_current_account
from webapp.context import get_database, get_job_queue
from webapp.portal.blueprints import RetailerPortalBlueprint
from webapp.portal.forms import parse_form
from webapp.portal.responses import redirect_with_message, render_page
from webapp.services.analytics import get_dashboard
from webapp.services.retailers import RetailerDeletionRequest, RetailerSettingsRequest, update_retailer_settings
from webapp.services.stores import list_stores

DASHBOARD_JOB_COUNT = 3

blueprint = RetailerPortalBlueprint("retailer")


@blueprint.get("/")
def show_dashboard(retailer: Retailer) -> Response:
    return render_page(
        "portal/dashboard.html",
        dashboard=get_dashboard(get_database(), retailer),
        jobs=get_job_queue().list_jobs(retailer, limit=DASHBOARD_JOB_COUNT),
        stale_feeds=[feed for feed in list_schedules(get_job_queue(), retailer) if feed.is_stale],
    )


@blueprint.route("/settings", methods=["GET", "POST"])
def edit_settings(retailer: Retailer) -> Response:
    if request.method != "POST":
        return _render_settings_page(retailer)
    try:
        update_retailer_settings(get_database(), retailer, parse_form(RetailerSettingsRequest))
    except NearwearError as error:
        return _render_settings_page(retailer, error)
    message = "Saved." if "name" in request.form else "Saved. It applies from your next import."
    return redirect_with_message(".edit_settings", message)


@blueprint.post("/forget")
def delete_saved_mappings(retailer: Retailer) -> Response:
    saved_mappings.delete_saved_mappings(get_database(), retailer.id)
    return redirect_with_message(".edit_settings", "The saved columns, locations and answers are forgotten.")


@blueprint.get("/export")
def export_data(retailer: Retailer) -> Response:
    return rate_limited_actions.send_export(retailer)


@blueprint.post("/delete")
def delete_retailer(retailer: Retailer) -> Response:
    try:
        rate_limited_actions.delete_retailer(retailer, get_current_account(), parse_form(RetailerDeletionRequest))
    except NearwearError as error:
        return _render_settings_page(retailer, error)
    return redirect_with_message("auth.log_in", f"{retailer.name} and all its data are deleted.")


def _render_settings_page(retailer: Retailer, form_error: NearwearError | None = None) -> Response:
    stores = list_stores(get_database(), retailer)
    store_choices = [(store.store_code, store.name) for store in stores if not store.closed]
    return render_page("portal/settings.html", form_error, store_choices=store_choices)
