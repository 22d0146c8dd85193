"""The files of an import job: its feed, its progress and its report of row issues."""

import csv
import shutil
import time
from contextlib import suppress

from filelock import FileLock, Timeout

from indexer.feeds.formula_escaping import escape_formulas
from indexer.imports.summary import ImportSummary
from indexer.jobs.schemas import JobProgress
from models.atomic_write import write_atomically
from search.paths import SitePaths

PROGRESS_INTERVAL_SECONDS = 0.5
BACKUP_LOCK_TIMEOUT_SECONDS = 0.2
ISSUES_CSV_HEADER = ("outcome", "where", "reason")


class JobDirectory:
    """Reads and writes one job's files.

    Progress is a file rather than a column, because a running import holds the database's write lock.
    """

    def __init__(self, paths: SitePaths, job_id: str) -> None:
        job_paths = paths.get_job_paths(job_id)
        self.feed_path = job_paths.feed_file
        self.lock_path = job_paths.lock
        self.issues_path = job_paths.issues_file
        self._directory = job_paths.directory
        self._progress_path = job_paths.progress_file
        self._backup_lock_path = paths.backup_lock
        self._written_stage = ""
        self._written_at = 0.0

    def write_progress(self, stage: str, done_count: int = 0, total_count: int = 0) -> None:
        """Record the job's progress. Writes within one `stage` are throttled to one per `PROGRESS_INTERVAL_SECONDS`."""
        if stage == self._written_stage and time.monotonic() <= self._written_at + PROGRESS_INTERVAL_SECONDS:
            return
        self._written_stage = stage
        self._written_at = time.monotonic()
        with write_atomically(self._progress_path) as temporary_path:
            temporary_path.write_text(JobProgress(stage=stage, done=done_count, total=total_count).model_dump_json())

    def read_progress(self) -> JobProgress | None:
        with suppress(FileNotFoundError):
            return JobProgress.model_validate_json(self._progress_path.read_bytes())
        return None

    def write_issues(self, summary: ImportSummary) -> None:
        """Write every rejected row and note of `summary` to the CSV file at `issues_path`."""
        issues_by_outcome = {"refused": summary.rejected, "note": summary.notes}
        with (
            write_atomically(self.issues_path) as temporary_path,
            temporary_path.open("w", newline="", encoding="utf-8-sig") as file,
        ):
            writer = csv.writer(file)
            writer.writerow(ISSUES_CSV_HEADER)
            for outcome, issues in issues_by_outcome.items():
                writer.writerows(escape_formulas((outcome, issue.location, issue.reason)) for issue in issues)

    def delete_feed(self) -> None:
        """Delete the feed, unless a backup is running.

        The backup's snapshot may show the job as unfinished, and then needs the feed. `delete_orphaned_files`
        deletes it later.
        """
        with suppress(Timeout), FileLock(self._backup_lock_path, timeout=BACKUP_LOCK_TIMEOUT_SECONDS):
            self.feed_path.unlink(missing_ok=True)

    def delete_directory(self) -> None:
        shutil.rmtree(self._directory, ignore_errors=True)
