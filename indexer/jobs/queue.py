"""The persistent queue of import jobs. Jobs are database rows, so they survive a restart."""

import secrets
import shutil
from collections.abc import Collection
from datetime import timedelta
from pathlib import Path
from typing import IO, Self, TypeVar

from pydantic import ValidationError
from sqlalchemy import event, func, select
from sqlalchemy.orm import Session

from indexer.errors import ConflictError, LimitExceededError
from indexer.feeds.fields.text import normalize_text
from indexer.feeds.urls import redact_url
from indexer.imports.saved_mappings import resolve_parse_options
from indexer.imports.transaction import check_import_allowed
from indexer.jobs.schemas import ImportAnswers, JobMapping, JobResponse, MappingOverrides
from indexer.jobs.states import PAUSED_STATES, UNFINISHED_STATES, lock_retailer
from indexer.jobs.storage import JobDirectory
from indexer.schemas import ImportRequest
from models.atomic_write import write_atomically
from search.catalogue.database import CacheScope, Database
from search.catalogue.portal_tables import Job, JobState, Schedule
from search.catalogue.tables import Retailer, get_utc_now
from search.errors import NotFoundError
from search.paths import SitePaths
from search.site import Site

MAX_UNFINISHED_JOBS = 1000
MAX_UNFINISHED_JOBS_UNAPPROVED = 10
MAX_FINISHED_JOBS = 1000
"""These three limits are per retailer."""

DEFAULT_LIST_LIMIT = 50
JOB_ID_BYTES = 12
MAX_JOB_NAME_LENGTH = 200
DEFAULT_JOB_NAME = "The file"
PAUSED_JOB_TTL = timedelta(days=7)

Choices = TypeVar("Choices", MappingOverrides, ImportAnswers)


class JobQueue:
    """Enqueues, lists, resumes and discards jobs, keeping each job's row and directory consistent.

    Methods that take a `session` run in the caller's transaction. The others open their own.
    """

    def __init__(self, database: Database, paths: SitePaths) -> None:
        self.database = database
        self._paths = paths

    @classmethod
    def from_site(cls, site: Site) -> Self:
        return cls(site.database, site.paths)

    def enqueue_upload(self, retailer: Retailer, request: ImportRequest, filename: str, file: IO[bytes]) -> JobResponse:
        job = _create_job(
            retailer, filename, request.kind, request.encoding, full=request.full, preview=request.preview
        )
        job_directory = self._get_directory(job.id)
        try:
            with write_atomically(job_directory.feed_path) as temporary_path, temporary_path.open("wb") as feed_file:
                shutil.copyfileobj(file, feed_file)
            with self.database.write_transaction(invalidates=CacheScope.NONE) as session:
                self._enqueue_job(session, retailer, job)
        except BaseException:
            job_directory.delete_directory()
            raise
        return self.build_response(job)

    def enqueue_fetch(self, session: Session, schedule: Schedule, *, preview: bool) -> Job:
        """Enqueue a job that downloads and imports the feed of `schedule`."""
        retailer = session.get_one(Retailer, schedule.retailer_id)
        name = redact_url(schedule.url)
        job = _create_job(retailer, name, schedule.kind, schedule.encoding, full=schedule.full, preview=preview)
        job.url = schedule.url
        job.schedule_id = schedule.id
        self._enqueue_job(session, retailer, job)
        return job

    def list_jobs(self, retailer: Retailer, limit: int = DEFAULT_LIST_LIMIT) -> list[JobResponse]:
        """Return the retailer's jobs, newest first."""
        statement = select(Job).filter_by(retailer_id=retailer.id).order_by(Job.created_at.desc()).limit(limit)
        with self.database.read_transaction() as session:
            return [self.build_response(job) for job in session.scalars(statement)]

    def get_job(self, retailer: Retailer, job_id: str) -> JobResponse:
        with self.database.read_transaction() as session:
            return self.build_response(_get_retailer_job(session, retailer, job_id))

    def get_issues_path(self, retailer: Retailer, job_id: str) -> Path:
        """Return the path of the CSV file that lists all of a job's rejected rows and notes."""
        if not self.get_job(retailer, job_id).summary:
            raise NotFoundError(f"Import {job_id} has no summary.")
        return self._get_directory(job_id).issues_path

    def confirm_job(self, retailer: Retailer, job_id: str, answers: ImportAnswers | None = None) -> JobResponse:
        """Requeue a job that needs confirmation, to be applied with any further `answers`.

        The confirmation covers only a warning that the retailer has seen. If the preview had none and the import
        itself finds cause for one, the job needs confirmation again.
        """
        with self.database.write_transaction(invalidates=CacheScope.NONE) as session:
            job = _lock_job(session, retailer, job_id, [JobState.NEEDS_CONFIRMATION])
            if answers:
                _merge_into_mapping(session, retailer, job, answers)
            job.preview = False
            job.confirmed = bool(job.message)
            _requeue_job(job)
        return self.build_response(job)

    def update_mapping(self, retailer: Retailer, job_id: str, update: MappingOverrides | ImportAnswers) -> JobResponse:
        """Merge overrides or answers into a paused job's earlier ones, and requeue it."""
        with self.database.write_transaction(invalidates=CacheScope.NONE) as session:
            job = _lock_job(session, retailer, job_id, PAUSED_STATES)
            _merge_into_mapping(session, retailer, job, update)
            job.confirmed = False
            _requeue_job(job)
        return self.build_response(job)

    def discard_job(self, retailer: Retailer, job_id: str) -> JobResponse:
        """Discard a job that is paused or has not started."""
        with self.database.write_transaction(invalidates=CacheScope.NONE) as session:
            job = _lock_job(session, retailer, job_id, [*PAUSED_STATES, JobState.QUEUED])
            self.mark_discarded(session, job)
        return self.build_response(job)

    def discard_expired_jobs(self) -> None:
        """Discard paused jobs older than `PAUSED_JOB_TTL`.

        Their files use disk space, and importing one would mark outdated inventory as just confirmed.
        """
        expired_jobs = select(Job).where(Job.state.in_(PAUSED_STATES), Job.created_at < get_utc_now() - PAUSED_JOB_TTL)
        with self.database.read_transaction() as session:
            if not session.scalar(expired_jobs.limit(1)):
                return
        with self.database.write_transaction(invalidates=CacheScope.NONE) as session:
            for job in session.scalars(expired_jobs.with_for_update()).all():
                self.mark_discarded(session, job)

    def mark_discarded(self, session: Session, job: Job) -> None:
        """Set the state of `job`. Its files are deleted when `session` commits."""
        job.state = JobState.DISCARDED
        job.message = None
        job.summary = None
        job.mapping = None
        self._delete_directory_after_commit(session, job.id)

    def build_response(self, job: Job) -> JobResponse:
        """Convert `job`, adding its progress if it is running."""
        progress = self._get_directory(job.id).read_progress() if job.state == JobState.RUNNING else None
        return JobResponse.from_job(job, progress)

    def _get_directory(self, job_id: str) -> JobDirectory:
        return JobDirectory(self._paths, job_id)

    def _delete_directory_after_commit(self, session: Session, job_id: str) -> None:
        """A rollback restores the job's row, which then needs its files."""
        event.listen(session, "after_commit", lambda _session: self._get_directory(job_id).delete_directory())

    def _enqueue_job(self, session: Session, retailer: Retailer, job: Job) -> None:
        """Add `job` if the retailer may have another, and prune its history of finished jobs."""
        check_import_allowed(retailer)
        lock_retailer(session, retailer.id)
        is_own = Job.retailer_id == retailer.id
        is_unfinished = Job.state.in_(UNFINISHED_STATES)

        max_unfinished = MAX_UNFINISHED_JOBS if retailer.approved else MAX_UNFINISHED_JOBS_UNAPPROVED
        if session.scalars(select(func.count()).where(is_own, is_unfinished)).one() >= max_unfinished:
            raise LimitExceededError(
                f"You have reached the limit of {max_unfinished:,} unfinished imports. "
                "Wait for them to finish, or confirm or discard some."
            )

        finished_jobs = select(Job).where(is_own, ~is_unfinished).order_by(Job.created_at.desc())
        for old_job in session.scalars(finished_jobs.offset(MAX_FINISHED_JOBS)):
            session.delete(old_job)
            self._delete_directory_after_commit(session, old_job.id)
        session.add(job)


def _create_job(retailer: Retailer, name: str, kind: str, encoding: str | None, *, full: bool, preview: bool) -> Job:
    return Job(
        id=secrets.token_hex(JOB_ID_BYTES),
        retailer_id=retailer.id,
        name=normalize_text(name)[-MAX_JOB_NAME_LENGTH:] or DEFAULT_JOB_NAME,
        state=JobState.QUEUED,
        kind=kind,
        full=full,
        preview=preview,
        mapping=JobMapping(answers=ImportAnswers(encoding=encoding)).model_dump() if encoding else None,
    )


def _merge_into_mapping(
    session: Session, retailer: Retailer, job: Job, update: MappingOverrides | ImportAnswers
) -> None:
    previous = JobMapping.from_job(job)
    if isinstance(update, MappingOverrides):
        mapping = JobMapping(overrides=_merge_fields(previous.overrides, update), answers=previous.answers)
    else:
        mapping = JobMapping(overrides=previous.overrides, answers=_merge_fields(previous.answers, update))
    # Validate now: in the worker, a typo would fail the job and delete the upload.
    resolve_parse_options(session, job.kind, mapping.build_options(retailer), default_currency=None)
    job.mapping = mapping.model_dump()


def _merge_fields(previous: Choices, update: Choices) -> Choices:
    """Return `previous` with the fields that are set in `update`. Dictionaries are merged."""
    fields = previous.model_dump()
    for name, value in update.model_dump(exclude_unset=True).items():
        fields[name] = fields[name] | value if isinstance(value, dict) else value
    try:
        return previous.model_validate(fields)
    except ValidationError as error:
        raise LimitExceededError("The import has too many choices. Discard it, and upload the file again.") from error


def _requeue_job(job: Job) -> None:
    job.state = JobState.QUEUED
    job.attempts = 0
    job.message = None
    job.summary = None


def _get_retailer_job(session: Session, retailer: Retailer, job_id: str, *, for_update: bool = False) -> Job:
    job = session.get(Job, job_id, with_for_update=for_update or None)
    if job is None or job.retailer_id != retailer.id:
        raise NotFoundError("You have no import with this id.")
    return job


def _lock_job(session: Session, retailer: Retailer, job_id: str, expected_states: Collection[JobState]) -> Job:
    """Select a job for update. Raise `ConflictError` unless it is in one of `expected_states`."""
    job = _get_retailer_job(session, retailer, job_id, for_update=True)
    if job.state not in expected_states:
        raise ConflictError(f"The import's state is {job.state}, but this requires {' or '.join(expected_states)}.")
    return job
