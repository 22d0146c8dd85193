"""A retailer's settings, dashboard, export and deletion."""

from apiflask import FileSchema
from flask import Response

from indexer.imports import saved_mappings
from search.catalogue.tables import Retailer
from webapp import rate_limited_actions
from webapp.api.blueprints import RetailerApiBlueprint
from webapp.auth import get_current_account
from webapp.context import get_database
from webapp.services import analytics, retailers
from webapp.services.analytics import DashboardResponse
from webapp.services.retailers import RetailerDeletionRequest, RetailerResponse, RetailerSettingsRequest

blueprint = RetailerApiBlueprint("retailer", "Retailer")


@blueprint.get("/retailer")
@blueprint.output(RetailerResponse)
def get_retailer(retailer: Retailer) -> RetailerResponse:
    """Get the retailer's approval status and settings"""
    return RetailerResponse.from_retailer(retailer)


@blueprint.patch("/retailer")
@blueprint.input(RetailerSettingsRequest, arg_name="body")
@blueprint.output(RetailerResponse)
def update_settings(retailer: Retailer, body: RetailerSettingsRequest) -> RetailerResponse:
    """Update the retailer's name or settings"""
    return RetailerResponse.from_retailer(retailers.update_retailer_settings(get_database(), retailer, body))


@blueprint.delete("/retailer")
@blueprint.input(RetailerDeletionRequest, arg_name="body")
@blueprint.output({}, status_code=204)
def delete_retailer(retailer: Retailer, body: RetailerDeletionRequest) -> None:
    """Permanently delete the retailer and all its data"""
    rate_limited_actions.delete_retailer(retailer, get_current_account(), body)


@blueprint.delete("/retailer/mappings")
@blueprint.output({}, status_code=204)
def delete_saved_mappings(retailer: Retailer) -> None:
    """Delete the column and location mappings that were saved from earlier imports"""
    saved_mappings.delete_saved_mappings(get_database(), retailer.id)


@blueprint.get("/dashboard")
@blueprint.output(DashboardResponse)
def get_dashboard(retailer: Retailer) -> DashboardResponse:
    """Get each store's event counts and the age of its stock data"""
    return analytics.get_dashboard(get_database(), retailer)


@blueprint.get("/export")
@blueprint.output(FileSchema(), content_type="application/zip")
def export_data(retailer: Retailer) -> Response:
    """Export all the retailer's data, as a ZIP archive of files that can be imported again"""
    return rate_limited_actions.send_export(retailer)
