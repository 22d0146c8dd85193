"""Feed schedules: URLs that are fetched and imported periodically."""

from contextlib import suppress
from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from indexer.errors import LimitExceededError
from indexer.imports.transaction import check_import_allowed
from indexer.jobs.queue import JobQueue
from indexer.jobs.schemas import JobResponse, ScheduleResponse
from indexer.jobs.states import ACTIVE_STATES, PAUSED_STATES, find_latest_job, lock_retailer
from indexer.schemas import MAX_SCHEDULES, ScheduleRequest
from search.catalogue.availability import get_stale_cutoff
from search.catalogue.database import CacheScope, Database
from search.catalogue.portal_tables import Job, Schedule
from search.catalogue.tables import Retailer, get_utc_now
from search.errors import NotFoundError


def create_schedule(queue: JobQueue, retailer: Retailer, request: ScheduleRequest) -> ScheduleResponse:
    """Add a schedule and enqueue its first fetch."""
    with queue.database.write_transaction(invalidates=CacheScope.NONE) as session:
        lock_retailer(session, retailer.id)
        schedule_count = session.scalars(select(func.count()).where(Schedule.retailer_id == retailer.id)).one()
        if schedule_count >= MAX_SCHEDULES:
            raise LimitExceededError(f"A retailer can have at most {MAX_SCHEDULES} feeds. Remove one first.")
        schedule = Schedule(
            retailer_id=retailer.id,
            kind=request.kind,
            url=request.url,
            full=request.full,
            every_hours=request.every_hours,
            encoding=request.encoding or None,
            due_at=get_utc_now(),
        )
        session.add(schedule)
        session.flush()
        _ensure_fetch_job(queue, session, schedule, preview=request.preview)
        return _build_response(queue, session, schedule)


def list_schedules(queue: JobQueue, retailer: Retailer) -> list[ScheduleResponse]:
    with queue.database.read_transaction() as session:
        schedules = session.scalars(select(Schedule).filter_by(retailer_id=retailer.id).order_by(Schedule.id))
        return [_build_response(queue, session, schedule) for schedule in schedules]


def trigger_schedule(
    queue: JobQueue, retailer: Retailer, schedule_id: int, *, confirms_stock: bool = False
) -> JobResponse:
    """Enqueue a fetch now, even if it is not due. With `confirms_stock`, an unchanged file counts as new."""
    check_import_allowed(retailer)
    with queue.database.write_transaction(invalidates=CacheScope.NONE) as session:
        schedule = lock_schedule(session, retailer, schedule_id)
        if confirms_stock:
            schedule.content_hash = None
        job = _ensure_fetch_job(queue, session, schedule)
    return queue.build_response(job)


def delete_schedule(database: Database, retailer: Retailer, schedule_id: int) -> None:
    """Stop fetching a feed. The data that it imported is kept."""
    with database.write_transaction(invalidates=CacheScope.NONE) as session:
        session.delete(lock_schedule(session, retailer, schedule_id))


def enqueue_due_schedules(queue: JobQueue) -> None:
    """Enqueue a fetch for every schedule that is due, except those of suspended retailers."""
    is_due = (Schedule.due_at <= get_utc_now()) & ~Retailer.suspended
    due_schedules = select(Schedule).join(Retailer).where(is_due).order_by(Schedule.id)
    with queue.database.read_transaction() as session:
        retailer_ids = dict.fromkeys(schedule.retailer_id for schedule in session.scalars(due_schedules))
    for retailer_id in retailer_ids:
        with suppress(NotFoundError), queue.database.write_transaction(invalidates=CacheScope.NONE) as session:
            lock_retailer(session, retailer_id)
            for schedule in session.scalars(due_schedules.where(Retailer.id == retailer_id)).all():
                with suppress(LimitExceededError):  # The retailer's queue is full, so this interval is skipped.
                    _ensure_fetch_job(queue, session, schedule)


def lock_schedule(session: Session, retailer: Retailer, schedule_id: int) -> Schedule:
    lock_retailer(session, retailer.id)
    schedule = session.scalar(select(Schedule).filter_by(id=schedule_id, retailer_id=retailer.id))
    if schedule is None:
        raise NotFoundError("You have no feed with this id.")
    return schedule


def _ensure_fetch_job(queue: JobQueue, session: Session, schedule: Schedule, *, preview: bool | None = None) -> Job:
    """Advance `schedule.due_at`, and return the schedule's active job, enqueueing one if it has none.

    A paused job is discarded and replaced. If `preview` is None, fetches are previews until one has been confirmed.
    """
    schedule.due_at = get_utc_now() + timedelta(hours=schedule.every_hours)
    latest_job = find_latest_job(session, schedule.id)
    if latest_job and latest_job.state in ACTIVE_STATES:
        return latest_job
    if latest_job and latest_job.state in PAUSED_STATES:
        queue.mark_discarded(session, latest_job)
    if preview is None:
        preview = latest_job.preview if latest_job else schedule.imported_at is None
    return queue.enqueue_fetch(session, schedule, preview=preview)


def _build_response(queue: JobQueue, session: Session, schedule: Schedule) -> ScheduleResponse:
    latest_job = find_latest_job(session, schedule.id)
    last_import = queue.build_response(latest_job) if latest_job else None
    return ScheduleResponse.from_schedule(schedule, last_import, get_stale_cutoff(session))
