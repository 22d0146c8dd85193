"""Import jobs: uploading a feed file, and following it through mapping and confirmation."""

from dataclasses import replace

from apiflask import FileSchema
from apiflask.fields import UploadFile
from flask import Response, send_file

from indexer.jobs.answers import answer_job
from indexer.jobs.schemas import ImportAnswers, JobResponse, MappingOverrides
from indexer.schemas import ImportRequest
from search.catalogue.tables import Retailer
from webapp.api.blueprints import RetailerApiBlueprint, build_list_schema
from webapp.context import get_job_queue
from webapp.middleware.policy import ACCOUNT_POLICY
from webapp.middleware.request_limits import MAX_FEED_UPLOAD_BYTES

blueprint = RetailerApiBlueprint(
    "imports", "Imports and feeds", replace(ACCOUNT_POLICY, max_multipart_bytes=MAX_FEED_UPLOAD_BYTES)
)


class FeedUpload(ImportRequest):
    file: UploadFile


@blueprint.get("/imports")
@blueprint.output(build_list_schema(JobResponse))
def list_imports(retailer: Retailer) -> list[JobResponse]:
    """List the last 50 imports"""
    return get_job_queue().list_jobs(retailer)


@blueprint.post("/imports")
@blueprint.input(FeedUpload, location="files", arg_name="body")
@blueprint.output(JobResponse, status_code=202)
def upload_file(retailer: Retailer, body: FeedUpload) -> JobResponse:
    """Upload a file of stores, products or stock, a zip of photos, or an export

    A retailer's imports run in the order of submission. Poll this one until its state is neither `queued` nor
    `running`.
    """
    return get_job_queue().enqueue_upload(retailer, body, body.file.filename or "", body.file.stream)


@blueprint.get("/imports/<job_id>")
@blueprint.output(JobResponse)
def get_import(retailer: Retailer, job_id: str) -> JobResponse:
    """Get an import's state, progress and summary"""
    return get_job_queue().get_job(retailer, job_id)


@blueprint.get("/imports/<job_id>/problems")
@blueprint.output(FileSchema(), content_type="text/csv")
def download_issues(retailer: Retailer, job_id: str) -> Response:
    """Download every rejected row and note, with its reason"""
    return send_file(get_job_queue().get_issues_path(retailer, job_id))


@blueprint.put("/imports/<job_id>/mapping")
@blueprint.input(MappingOverrides, arg_name="body")
@blueprint.output(JobResponse, status_code=202)
def set_mapping(retailer: Retailer, job_id: str, body: MappingOverrides) -> JobResponse:
    """Map an import's columns or locations

    The mapping is saved for later files once this import has succeeded.
    """
    return get_job_queue().update_mapping(retailer, job_id, body)


@blueprint.put("/imports/<job_id>/answers")
@blueprint.input(ImportAnswers, arg_name="body")
@blueprint.output(JobResponse, status_code=202)
def set_answers(retailer: Retailer, job_id: str, body: ImportAnswers) -> JobResponse:
    """Answer an import's questions, or choose its encoding

    A paused import reads its file again, and saves the answers once it has succeeded. For an import that is done they
    are saved at once, and if it has a feed, the response is a new fetch of that.
    """
    return answer_job(get_job_queue(), retailer, job_id, body)


@blueprint.post("/imports/<job_id>/confirm")
@blueprint.output(JobResponse, status_code=202)
def confirm_import(retailer: Retailer, job_id: str) -> JobResponse:
    """Confirm an import that was previewed or requires confirmation"""
    return get_job_queue().confirm_job(retailer, job_id)


@blueprint.delete("/imports/<job_id>")
@blueprint.output(JobResponse)
def discard_import(retailer: Retailer, job_id: str) -> JobResponse:
    """Discard an import that is waiting"""
    return get_job_queue().discard_job(retailer, job_id)
