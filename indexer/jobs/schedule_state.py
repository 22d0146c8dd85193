"""What the result of a fetch changes in its schedule: the record of its content, and the time of a retry."""

import hashlib
from datetime import timedelta
from pathlib import Path
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from indexer.feeds.types import Feed, ProductRow, StockRow
from search.catalogue.portal_tables import Job, JobState, Schedule
from search.catalogue.tables import get_utc_now

FIRST_RETRY_DELAY = timedelta(minutes=1)
MAX_BACKOFF_EXPONENT = 8
MAX_RETRY_AFTER_SECONDS = 24 * 3600


def compute_stock_hash(feed: Feed[Any], path: Path, *, has_shelf_store: bool) -> str | None:
    """Return the hash of the file at `path` if its `feed` states a store's stock, and otherwise None."""
    counts_unassigned_stock = has_shelf_store or not feed.is_web_shop
    if not any(
        isinstance(record, StockRow)
        or (isinstance(record, ProductRow) and (record.stock_by_store or (record.stock and counts_unassigned_stock)))
        for _, record in feed.records
    ):
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def record_import(schedule: Schedule, stock_hash: str | None, encoding: str | None, *, is_unchanged: bool) -> None:
    """Record a committed fetch. `content_changed_at` equals `imported_at` unless the stock `is_unchanged`."""
    schedule.imported_at = get_utc_now()
    schedule.encoding = encoding
    if not is_unchanged:
        schedule.content_hash = stock_hash
        schedule.content_changed_at = schedule.imported_at


def schedule_retry(session: Session, schedule: Schedule, retry_after_seconds: float | None) -> None:
    """Bring `schedule.due_at` forward after a transient failure, but never to before the server's `Retry-After`.

    The delay doubles with each job that has failed since the last import. Call it before the current job is marked.
    """
    failed_jobs = select(func.count()).where(Job.schedule_id == schedule.id, Job.state == JobState.FAILED)
    if schedule.imported_at:
        failed_jobs = failed_jobs.where(Job.created_at > schedule.imported_at)
    backoff = FIRST_RETRY_DELAY * 2 ** min(session.scalars(failed_jobs).one(), MAX_BACKOFF_EXPONENT)
    retry_after = timedelta(seconds=min(retry_after_seconds or 0, MAX_RETRY_AFTER_SECONDS))
    now = get_utc_now()
    schedule.due_at = max(min(schedule.due_at, now + backoff), now + retry_after)
