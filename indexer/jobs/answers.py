"""Applies a retailer's answers to a job, whether it is paused for them or has finished without them."""

from indexer.errors import ConflictError
from indexer.imports.saved_mappings import resolve_parse_options, save_retailer_answers
from indexer.jobs.queue import JobQueue
from indexer.jobs.schedules import lock_schedule, trigger_schedule
from indexer.jobs.schemas import ImportAnswers, JobMapping, JobResponse
from indexer.jobs.states import lock_retailer
from search.catalogue.database import CacheScope
from search.catalogue.portal_tables import JobState
from search.catalogue.tables import Retailer


def answer_job(queue: JobQueue, retailer: Retailer, job_id: str, answers: ImportAnswers) -> JobResponse:
    """Return the job that reads the file with `answers`: the paused job itself, or a new fetch of a done job's feed.

    The file of a done upload has been deleted, so its answers are only saved, and the job is returned unchanged.
    """
    job = queue.get_job(retailer, job_id)
    if job.state != JobState.DONE:
        return queue.update_mapping(retailer, job_id, answers)
    if answers.encoding and job.schedule_id is None:
        raise ConflictError("The import is done. Upload the file again with this encoding.")

    options = JobMapping(answers=answers).build_options(retailer)
    with queue.database.write_transaction(invalidates=CacheScope.for_retailer(retailer.id)) as session:
        lock_retailer(session, retailer.id)
        resolve_parse_options(session, job.kind, options, default_currency=None)  # Validates the store code.
        save_retailer_answers(session, session.get_one(Retailer, retailer.id), options)
        if job.schedule_id is not None and "encoding" in answers.model_fields_set:
            lock_schedule(session, retailer, job.schedule_id).encoding = options.encoding
    return job if job.schedule_id is None else trigger_schedule(queue, retailer, job.schedule_id)
