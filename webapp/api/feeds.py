"""Feeds that are fetched from a URL on a schedule."""

from indexer.jobs import schedules
from indexer.jobs.schemas import JobResponse, ScheduleResponse
from indexer.schemas import ScheduleRequest
from search.catalogue.tables import Retailer
from webapp.api.blueprints import RetailerApiBlueprint, build_list_schema
from webapp.context import get_database, get_job_queue

blueprint = RetailerApiBlueprint("feeds", "Imports and feeds")


@blueprint.get("/feeds")
@blueprint.output(build_list_schema(ScheduleResponse))
def list_feeds(retailer: Retailer) -> list[ScheduleResponse]:
    """List the scheduled feeds"""
    return schedules.list_schedules(get_job_queue(), retailer)


@blueprint.post("/feeds")
@blueprint.input(ScheduleRequest, arg_name="body")
@blueprint.output(ScheduleResponse, status_code=201)
def create_feed(retailer: Retailer, body: ScheduleRequest) -> ScheduleResponse:
    """Fetch a URL now, and then on a schedule"""
    return schedules.create_schedule(get_job_queue(), retailer, body)


@blueprint.post("/feeds/<int:schedule_id>/fetch")
@blueprint.output(JobResponse, status_code=202)
def fetch_feed(retailer: Retailer, schedule_id: int) -> JobResponse:
    """Fetch a scheduled feed now"""
    return schedules.trigger_schedule(get_job_queue(), retailer, schedule_id)


@blueprint.post("/feeds/<int:schedule_id>/confirm")
@blueprint.output(JobResponse, status_code=202)
def confirm_feed_stock(retailer: Retailer, schedule_id: int) -> JobResponse:
    """Confirm that the stock in an unchanged feed is still right

    The feed is fetched now, and imported as if it had changed.
    """
    return schedules.trigger_schedule(get_job_queue(), retailer, schedule_id, confirms_stock=True)


@blueprint.delete("/feeds/<int:schedule_id>")
@blueprint.output({}, status_code=204)
def delete_feed(retailer: Retailer, schedule_id: int) -> None:
    """Stop fetching a feed"""
    schedules.delete_schedule(get_database(), retailer, schedule_id)
