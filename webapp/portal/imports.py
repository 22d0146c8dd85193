"""A retailer's uploads and scheduled feeds, and each import job's mapping, preview and summary."""

from dataclasses import replace

from flask import redirect, request, send_file, url_for
from werkzeug import Response

from indexer.errors import ConflictError
from indexer.feeds.readers.encoding import ENCODINGS
from indexer.imports.open_questions import infer_currency
from indexer.jobs import schedules
from indexer.jobs.answers import answer_job
from indexer.jobs.schemas import ImportAnswers, JobResponse, MappingOverrides
from indexer.schemas import ImportRequest, ScheduleRequest
from models.errors import NearwearError
from search.catalogue.portal_tables import JobState
from search.catalogue.tables import Retailer
from webapp.context import get_database, get_job_queue, get_site
from webapp.middleware.policy import ACCOUNT_POLICY
from webapp.middleware.request_limits import MAX_FEED_UPLOAD_BYTES
from webapp.portal.blueprints import RetailerPortalBlueprint
from webapp.portal.forms import get_prefixed_fields, get_uploaded_file, parse_form
from webapp.portal.responses import redirect_with_message, render_page
from webapp.services.retailers import RetailerSettingsRequest, update_retailer_settings
from webapp.services.stores import list_stores

blueprint = RetailerPortalBlueprint("imports", replace(ACCOUNT_POLICY, max_multipart_bytes=MAX_FEED_UPLOAD_BYTES))


@blueprint.get("/imports")
def list_imports(retailer: Retailer) -> Response:
    return _render_import_list(retailer)


@blueprint.post("/imports")
def upload_file(retailer: Retailer) -> Response:
    try:
        file = get_uploaded_file("file")
        # The upload form also has the settings that affect parsing: the currency and the website.
        update_retailer_settings(get_database(), retailer, parse_form(RetailerSettingsRequest))
        job = get_job_queue().enqueue_upload(retailer, parse_form(ImportRequest), file.filename or "", file.stream)
    except NearwearError as error:
        return _render_import_list(retailer, error)
    return _redirect_to_job(job)


@blueprint.get("/imports/<job_id>")
def show_import(retailer: Retailer, job_id: str) -> Response:
    return _render_import(retailer, job_id)


@blueprint.get("/imports/<job_id>/problems.csv")
def download_issues(retailer: Retailer, job_id: str) -> Response:
    return send_file(get_job_queue().get_issues_path(retailer, job_id), as_attachment=True)


@blueprint.post("/imports/<job_id>/mapping")
def set_mapping(retailer: Retailer, job_id: str) -> Response:
    overrides = parse_form(
        MappingOverrides, columns=get_prefixed_fields("column:"), locations=get_prefixed_fields("location:")
    )
    return _redirect_to_job(get_job_queue().update_mapping(retailer, job_id, overrides))


@blueprint.post("/imports/<job_id>/answers")
def set_answers(retailer: Retailer, job_id: str) -> Response:
    try:
        job = answer_job(get_job_queue(), retailer, job_id, _parse_answers())
    except NearwearError as error:
        return _render_import(retailer, job_id, error)
    if job.state == JobState.DONE:
        return redirect_with_message(".list_imports", "It is saved. To apply it, upload the file again.")
    return _redirect_to_job(job)


@blueprint.post("/imports/<job_id>/confirm")
def confirm_import(retailer: Retailer, job_id: str) -> Response:
    queue = get_job_queue()
    if _lacks_currency(retailer, queue.get_job(retailer, job_id)):
        return _render_import(retailer, job_id, ConflictError("Say which currency the prices are in first."))
    return _redirect_to_job(queue.confirm_job(retailer, job_id, _parse_answers()))


@blueprint.post("/imports/<job_id>/discard")
def discard_import(retailer: Retailer, job_id: str) -> Response:
    get_job_queue().discard_job(retailer, job_id)
    return redirect_with_message(".list_imports", "The file is discarded. Nothing was changed.")


@blueprint.route("/feeds/new", methods=["GET", "POST"])
def create_feed(retailer: Retailer) -> Response:
    if request.method != "POST":
        return render_page("portal/feed_create.html", encodings=ENCODINGS)
    try:
        schedule = schedules.create_schedule(get_job_queue(), retailer, parse_form(ScheduleRequest))
    except NearwearError as error:
        return render_page("portal/feed_create.html", error, encodings=ENCODINGS)
    if schedule.last_import is None:
        return redirect(url_for(".list_imports"))
    return _redirect_to_job(schedule.last_import)


@blueprint.post("/feeds/<int:schedule_id>/fetch")
def fetch_feed(retailer: Retailer, schedule_id: int) -> Response:
    return _redirect_to_job(schedules.trigger_schedule(get_job_queue(), retailer, schedule_id))


@blueprint.post("/feeds/<int:schedule_id>/confirm")
def confirm_feed_stock(retailer: Retailer, schedule_id: int) -> Response:
    return _redirect_to_job(schedules.trigger_schedule(get_job_queue(), retailer, schedule_id, confirms_stock=True))


@blueprint.post("/feeds/<int:schedule_id>/remove")
def delete_feed(retailer: Retailer, schedule_id: int) -> Response:
    schedules.delete_schedule(get_database(), retailer, schedule_id)
    return redirect_with_message(".list_imports", "The feed is no longer fetched. The data that it imported is kept.")


def _parse_answers() -> ImportAnswers:
    sign_currencies = {sign: code for sign, code in get_prefixed_fields("sign:").items() if code}
    return parse_form(ImportAnswers, sign_currencies=sign_currencies, option_roles=get_prefixed_fields("option:"))


def _lacks_currency(retailer: Retailer, job: JobResponse) -> bool:
    """Return whether confirming `job` would publish prices for which no currency is set or can be inferred."""
    return (
        any(question.topic == "currency" for question in job.questions)
        and not (retailer.currency or get_site().settings.currency or (job.mapping and job.mapping.answers.currency))
        and infer_currency(get_database(), retailer.id) is None
    )


def _render_import(retailer: Retailer, job_id: str, form_error: NearwearError | None = None) -> Response:
    job = get_job_queue().get_job(retailer, job_id)
    return render_page(
        "portal/import_detail.html",
        form_error,
        job=job,
        stores=list_stores(get_database(), retailer) if job.mapping or job.questions else [],
        encodings=ENCODINGS,
        lacks_currency=_lacks_currency(retailer, job),
    )


def _render_import_list(retailer: Retailer, form_error: NearwearError | None = None) -> Response:
    queue = get_job_queue()
    jobs = queue.list_jobs(retailer)
    feeds = schedules.list_schedules(queue, retailer)
    return render_page("portal/import_list.html", form_error, jobs=jobs, feeds=feeds, encodings=ENCODINGS)


def _redirect_to_job(job: JobResponse) -> Response:
    return redirect(url_for(".show_import", job_id=job.id))
