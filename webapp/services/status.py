"""A site's health report, for `nearwear status` and the metrics. It loads no model and reads no inventory."""

import shutil
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from typing import Annotated

from pydantic import Field
from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session, aliased

from indexer.feeds.urls import redact_url
from indexer.jobs.leader_election import LeaderInfo, LeaderLock
from indexer.jobs.states import ACTIVE_STATES, PAUSED_STATES, find_latest_job
from indexer.schemas import UtcDatetime
from models.errors import ModelError
from models.inference.device import Device, resolve_device
from search.catalogue.portal_tables import Job, JobState, Schedule
from search.catalogue.queries import count_products
from search.catalogue.tables import Base, Retailer, Store, StoredImage, Variant, get_utc_now
from search.errors import NotReadyError
from search.index.tensor_file import read_tensors
from search.paths import SitePaths
from search.response_schema import ResponseSchema
from search.site import Site

FAILURE_REPORT_PERIOD = timedelta(days=7)
STALE_AFTER_INTERVALS = 2
"""A feed is stale once it has imported nothing for this many of its fetch intervals."""


class CatalogueCounts(ResponseSchema):
    retailer_count: Annotated[int, Field(alias="retailers")]
    pending_retailer_count: Annotated[int, Field(alias="awaiting_approval")]
    store_count: Annotated[int, Field(alias="stores")]
    product_count: Annotated[int, Field(alias="products")]
    variant_count: Annotated[int, Field(alias="items")]
    image_count: Annotated[int, Field(alias="pictures")]
    unreadable_image_count: Annotated[int, Field(alias="unreadable_pictures")]


class IndexFileInfo(ResponseSchema):
    built_at: datetime
    age_seconds: Annotated[float, Field(alias="age_s")]
    size_bytes: Annotated[int, Field(alias="bytes")]


class ImportFailure(ResponseSchema):
    """A failed import or a stale feed."""

    retailer_name: Annotated[str, Field(alias="retailer")]
    kind: str
    name: str
    timestamp: Annotated[UtcDatetime, Field(alias="at")]
    """When the failed import was submitted, or since when the stale feed has imported nothing."""
    message: str | None


class SiteStatus(ResponseSchema):
    version: str
    home: str
    database: str
    free_bytes: int
    server: LeaderInfo | None
    device: str | None
    catalogue: CatalogueCounts
    index: IndexFileInfo | None
    active_import_count: Annotated[int, Field(alias="imports_under_way")]
    paused_import_count: Annotated[int, Field(alias="imports_awaiting_answer")]
    failed_imports: list[ImportFailure]
    stale_feeds: list[ImportFailure]


def get_status(site: Site) -> SiteStatus:
    with site.database.read_transaction() as session:
        leader = LeaderLock(site.paths, site.settings).get_leader()
        return SiteStatus(
            version=version("nearwear"),
            home=str(site.paths.home),
            database=site.database.engine.name,
            free_bytes=shutil.disk_usage(site.paths.home).free,
            server=leader,
            device=leader.device if leader else _find_device(site.settings.device),
            catalogue=_count_catalogue(session),
            index=_get_index_file_info(site.paths),
            active_import_count=_count_rows(session, Job, Job.state.in_(ACTIVE_STATES)),
            paused_import_count=_count_rows(session, Job, Job.state.in_(PAUSED_STATES)),
            failed_imports=_find_failed_imports(session),
            stale_feeds=_find_stale_feeds(session),
        )


def find_index_error(paths: SitePaths) -> str | None:
    """Verify the index file, and return the error message if it is invalid.

    This reads the whole file, which is too slow for every metrics scrape, so it is not part of `get_status`.
    """
    try:
        read_tensors(paths.index_file)
    except NotReadyError as error:
        return str(error)
    return None


def _find_device(configured_device: Device) -> str | None:
    try:
        return resolve_device(configured_device)
    except ModelError:
        return None


def _count_rows(session: Session, table: type[Base], *conditions: ColumnElement[bool]) -> int:
    return session.scalars(select(func.count()).select_from(table).where(*conditions)).one()


def _count_catalogue(session: Session) -> CatalogueCounts:
    return CatalogueCounts(
        retailer_count=_count_rows(session, Retailer),
        pending_retailer_count=_count_rows(session, Retailer, ~Retailer.approved, ~Retailer.suspended),
        store_count=_count_rows(session, Store, ~Store.withdrawn),
        product_count=count_products(session),
        variant_count=_count_rows(session, Variant, ~Variant.withdrawn),
        image_count=_count_rows(session, StoredImage),
        unreadable_image_count=_count_rows(session, StoredImage, StoredImage.decode_error.is_not(None)),
    )


def _get_index_file_info(paths: SitePaths) -> IndexFileInfo | None:
    try:
        file_stat = paths.index_file.stat()
    except FileNotFoundError:
        return None
    built_at = datetime.fromtimestamp(file_stat.st_mtime, UTC)
    age = datetime.now(UTC) - built_at
    return IndexFileInfo(built_at=built_at, age_seconds=age.total_seconds(), size_bytes=file_stat.st_size)


def _find_failed_imports(session: Session) -> list[ImportFailure]:
    """Return recent failures, newest first, unless a later job of the same retailer and kind has succeeded."""
    later_job = aliased(Job)
    is_superseded = exists().where(
        later_job.retailer_id == Job.retailer_id,
        later_job.kind == Job.kind,
        later_job.state == JobState.DONE,
        later_job.created_at > Job.created_at,
    )
    statement = (
        select(Retailer.name, Job)
        .join_from(Job, Retailer)
        .where(Job.state == JobState.FAILED, Job.created_at > get_utc_now() - FAILURE_REPORT_PERIOD, ~is_superseded)
        .order_by(Job.created_at.desc())
    )
    return [
        ImportFailure(
            retailer_name=retailer_name, kind=job.kind, name=job.name, timestamp=job.created_at, message=job.message
        )
        for retailer_name, job in session.execute(statement)
    ]


def _find_stale_feeds(session: Session) -> list[ImportFailure]:
    """Return the stale feeds. For a feed that has never been imported, the time counts from its first fetch."""
    first_fetches = select(Job.schedule_id, func.min(Job.created_at)).group_by(Job.schedule_id)
    first_fetch_times = dict(session.execute(first_fetches).all())
    statement = select(Retailer.name, Schedule).join_from(Schedule, Retailer).where(~Retailer.suspended)
    stale_feeds = []
    for retailer_name, schedule in session.execute(statement.order_by(Schedule.id)).all():
        idle_since = schedule.imported_at or first_fetch_times.get(schedule.id) or schedule.due_at
        if get_utc_now() - idle_since > STALE_AFTER_INTERVALS * timedelta(hours=schedule.every_hours):
            latest_job = find_latest_job(session, schedule.id)
            stale_feeds.append(
                ImportFailure(
                    retailer_name=retailer_name,
                    kind=schedule.kind,
                    name=redact_url(schedule.url),
                    timestamp=idle_since,
                    message=latest_job.message if latest_job else None,
                )
            )
    return stale_feeds
