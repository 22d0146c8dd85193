"""Groups of job states, and job queries that do not need the import machinery."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from search.catalogue.portal_tables import Job, JobState
from search.catalogue.tables import Retailer
from search.errors import NotFoundError

ACTIVE_STATES = (JobState.QUEUED, JobState.RUNNING)
"""The job is waiting for a worker, or has one."""

PAUSED_STATES = (JobState.NEEDS_MAPPING, JobState.NEEDS_CONFIRMATION)
"""The job is waiting for the retailer."""

UNFINISHED_STATES = ACTIVE_STATES + PAUSED_STATES


def find_latest_job(session: Session, schedule_id: int) -> Job | None:
    """Return the most recently created job of a schedule."""
    return session.scalar(select(Job).filter_by(schedule_id=schedule_id).order_by(Job.created_at.desc()).limit(1))


def lock_retailer(session: Session, retailer_id: int) -> None:
    """Serialize the transactions that count or change a retailer's jobs and schedules, which PostgreSQL overlaps.

    Call it before locking a job or a schedule, so that all transactions take their locks in one order.
    """
    if session.scalar(select(Retailer.id).filter_by(id=retailer_id).with_for_update(key_share=True)) is None:
        raise NotFoundError("The retailer has been deleted.")
