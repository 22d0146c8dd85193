"""The worker task that runs one import job until it finishes or pauses for the retailer."""

import logging
import time
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from filelock import FileLock
from sqlalchemy.orm import Session

from indexer.console import format_count
from indexer.download import FEED_LIMITS, DownloadError, download_url
from indexer.feeds.errors import EncodingError, FeedError, UnmappedColumnsError, UnmatchedLocationsError
from indexer.feeds.fields.text import normalize_text
from indexer.feeds.types import Feed, RowIssue
from indexer.imports.dispatch import import_feed, import_source, read_source
from indexer.imports.export.detection import is_export
from indexer.imports.summary import ImportSummary
from indexer.imports.transaction import ConfirmationRequiredError, check_import_allowed
from indexer.jobs.schedule_state import compute_stock_hash, record_import, schedule_retry
from indexer.jobs.schemas import MAX_REASON_LENGTH, JobMapping, JobSummary, QuestionResponse
from indexer.jobs.states import ACTIVE_STATES, PAUSED_STATES, lock_retailer
from indexer.jobs.storage import JobDirectory
from indexer.progress import report_progress_to
from models.atomic_write import write_atomically
from models.errors import DiskFullError, NearwearError
from search.catalogue.database import CacheScope
from search.catalogue.portal_tables import Job, JobState, Schedule
from search.catalogue.tables import Retailer
from search.errors import DatabaseUnavailableError, NotFoundError
from search.site import Site

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 5
INTERNAL_ERROR_MESSAGE = "An internal server error occurred, and nothing was changed. The server's log has the cause."
UNCHANGED_FILE_NOTE = (
    "It hasn't changed since {:%Y-%m-%d}, so it confirms no stock. If the stock is still right, confirm the feed."
)


class _AllRowsRejectedError(FeedError):
    def __init__(self, summary: ImportSummary) -> None:
        location, reason = summary.rejected[0]
        super().__init__(
            f"No row could be imported: {format_count(len(summary.rejected), 'row')} refused. Nothing was changed. "
            + f"The first is {location}: {reason}"[:MAX_REASON_LENGTH]
        )
        self.summary = summary


def run_import_job(site: Site, job_id: str) -> None:
    """Run a job if it is queued or was interrupted.

    The function is idempotent, also after a kill: a file lock admits one process at a time, and the job's final
    state is committed in the same transaction as the imported data.
    """
    job_directory = JobDirectory(site.paths, job_id)
    start_time = time.monotonic()
    with FileLock(job_directory.lock_path), report_progress_to(job_directory.write_progress):
        attempt = _start_attempt(site, job_id, job_directory)
        if attempt:
            attempt.run_import()
        with site.database.read_transaction() as session:
            job = session.get(Job, job_id)
        if job and job.state in (JobState.DONE, JobState.FAILED):
            job_directory.delete_feed()

    if attempt and job:
        logger.info(
            "Import %s, %s of %s, after %.1f s: %s",
            job_id,
            job.kind,
            attempt.retailer.name,
            time.monotonic() - start_time,
            normalize_text(f"{job.state}. {job.message or ''}"),
        )
    if job is None or job.state == JobState.DISCARDED:
        job_directory.delete_directory()  # Acquiring the lock recreated it.


def _start_attempt(site: Site, job_id: str, job_directory: JobDirectory) -> "_ImportAttempt | None":
    """Mark the job as running and count the attempt. Return None if it is deleted, paused or finished."""
    with site.database.write_transaction(invalidates=CacheScope.NONE) as session:
        job = session.get(Job, job_id, with_for_update=True)
        if job is None or job.state not in ACTIVE_STATES:
            return None
        job.state = JobState.RUNNING
        job.attempts += 1
        retailer = session.get_one(Retailer, job.retailer_id)
    return _ImportAttempt(site, job, retailer, job_directory)


class _ImportAttempt:
    """One attempt at a job that is marked as running."""

    def __init__(self, site: Site, job: Job, retailer: Retailer, job_directory: JobDirectory) -> None:
        self.retailer = retailer
        self._site = site
        self._job = job
        self._job_directory = job_directory
        self._mapping = JobMapping.from_job(job)
        self._feed: Feed[Any] | None = None
        self._stock_hash: str | None = None
        self._unchanged_since: datetime | None = None

    def run_import(self) -> None:
        """Import the feed and save the job's next state. Transient errors propagate, so that the job is retried."""
        try:
            self._import_file()
        except _AllRowsRejectedError as error:
            # The upload is kept if an answer, or a correction of the retailer's own choices, may make its rows valid.
            has_legacy_encoding = self._feed is not None and self._feed.has_legacy_encoding
            is_correctable = self._job.preview and (bool(self._mapping.overrides.columns) or has_legacy_encoding)
            needs_answer = any(
                question.topic == "currency" and question.subject for question in error.summary.questions
            )
            state = JobState.NEEDS_MAPPING if needs_answer or is_correctable else JobState.FAILED
            self._save_result(state, error.summary, str(error))
        except EncodingError as error:
            self._save_result(JobState.NEEDS_MAPPING, message=str(error))
        except UnmappedColumnsError as error:
            self._mapping.header_mapping = error.header_mapping
            self._save_result(JobState.NEEDS_MAPPING, message=str(error))
        except UnmatchedLocationsError as error:
            self._mapping.unmatched_locations = error.locations
            self._save_result(JobState.NEEDS_MAPPING, message=str(error))
        except (DatabaseUnavailableError, DiskFullError) as error:
            if self._job.attempts < MAX_ATTEMPTS:  # The feed is not the cause, so it is kept for a retry.
                raise
            self._save_result(JobState.FAILED, message=str(error))
        except DownloadError as error:
            self._save_download_failure(error)
        except NearwearError as error:
            self._save_result(JobState.FAILED, message=str(error))
        except Exception:
            logger.exception("Import %s failed with an unexpected error.", self._job.id)
            self._save_result(JobState.FAILED, message=INTERNAL_ERROR_MESSAGE)

    def _import_file(self) -> None:
        """Run the import. Unless it commits, which finishes the job, save its summary here."""
        state = JobState.NEEDS_CONFIRMATION if self._job.preview else JobState.DONE
        message = None
        try:
            summary = self._run_importer()
        except ConfirmationRequiredError as error:
            state, summary, message = JobState.NEEDS_CONFIRMATION, error.summary, str(error)
        self._check_any_row_accepted(summary)
        self._save_result(state, summary, message)

    def _run_importer(self) -> ImportSummary:
        job = self._job
        feed_path = self._job_directory.feed_path
        check_import_allowed(self.retailer)
        if job.attempts > MAX_ATTEMPTS:
            raise NearwearError(
                f"The import was interrupted {MAX_ATTEMPTS} times, and nothing was changed. Try a smaller file."
            )
        if job.url and not feed_path.exists():
            self._job_directory.write_progress("Fetching the file")
            with write_atomically(feed_path) as temporary_path:
                temporary_path.write_bytes(download_url(job.url, FEED_LIMITS, self._site.settings.private_origins))

        options = replace(
            self._mapping.build_options(self.retailer),
            full=job.full,
            dry_run=job.preview,
            confirmed=job.confirmed,
            before_commit=self._mark_done,
        )
        self._job_directory.write_progress("Reading the file")
        if not job.url and is_export(feed_path):
            return import_source(self._site, job.kind, feed_path, options, job.name)
        self._feed = read_source(self._site, job.kind, feed_path, options, job.name)
        self._mapping.header_mapping = self._feed.header_mapping
        if job.schedule_id is not None:
            self._detect_unchanged_stock(self._feed)
        return import_feed(self._site, job.kind, self._feed, replace(options, stock_stated_at=self._unchanged_since))

    def _detect_unchanged_stock(self, feed: Feed[Any]) -> None:
        """Compare the file with the schedule's last one. An export that has stopped updating must confirm no stock."""
        has_shelf_store = bool(self._mapping.answers.shelf_store_code or self.retailer.shelf_store_code)
        self._stock_hash = compute_stock_hash(feed, self._job_directory.feed_path, has_shelf_store=has_shelf_store)
        with self._site.database.read_transaction() as session:
            schedule = self._find_schedule(session)
        if self._stock_hash and schedule and schedule.content_hash == self._stock_hash:
            self._unchanged_since = schedule.content_changed_at
            feed.notes.append(RowIssue(feed.source, UNCHANGED_FILE_NOTE.format(self._unchanged_since)))

    def _check_any_row_accepted(self, summary: ImportSummary) -> None:
        """A row that marks its product as not for sale is accepted too, though it isn't written."""
        written_count = summary.counts.total() - summary.counts["withdrawn"]
        if summary.rejected and not written_count and not (self._feed and self._feed.excluded_ids):
            raise _AllRowsRejectedError(summary)

    def _find_schedule(self, session: Session) -> Schedule | None:
        return None if self._job.schedule_id is None else session.get(Schedule, self._job.schedule_id)

    def _mark_done(self, session: Session, summary: ImportSummary) -> None:
        """Finish the job inside the import's own transaction."""
        self._check_any_row_accepted(summary)
        lock_retailer(session, self.retailer.id)
        if not self._update_job(session, JobState.DONE, summary):
            raise NearwearError("The retailer was deleted during the import.")
        if schedule := self._find_schedule(session):
            encoding = self._mapping.answers.encoding or None
            record_import(schedule, self._stock_hash, encoding, is_unchanged=self._unchanged_since is not None)

    def _save_download_failure(self, error: DownloadError) -> None:
        message = str(error)
        with suppress(NotFoundError), self._site.database.write_transaction(invalidates=CacheScope.NONE) as session:
            lock_retailer(session, self.retailer.id)
            if error.is_transient and (schedule := self._find_schedule(session)):
                schedule_retry(session, schedule, error.retry_after_seconds)
                message += " It will be tried again."
            self._update_job(session, JobState.FAILED, None, message)

    def _save_result(self, state: JobState, summary: ImportSummary | None = None, message: str | None = None) -> None:
        with self._site.database.write_transaction(invalidates=CacheScope.NONE) as session:
            self._update_job(session, state, summary, message)

    def _update_job(
        self, session: Session, state: JobState, summary: ImportSummary | None, message: str | None = None
    ) -> bool:
        """Write the result to the job's row. Return False if the job is deleted or no longer running."""
        job = session.get(Job, self._job.id)
        if job is None or job.state != JobState.RUNNING:
            return False
        job.state = state
        job.message = message
        job.mapping = self._mapping.model_dump() if state in PAUSED_STATES else None
        if summary:
            job_summary = JobSummary.from_summary(summary)
            job_summary.questions = [QuestionResponse(**question._asdict()) for question in summary.questions]
            job_summary.encoding = self._feed.encoding if self._feed else None
            job.summary = job_summary.model_dump()
            self._job_directory.write_issues(summary)
        return True
