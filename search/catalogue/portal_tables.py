"""ORM models for accounts, import jobs and analytics, which no search reads. Any change needs a migration."""

from datetime import date, datetime
from enum import StrEnum
from typing import Annotated, Any

from sqlalchemy import JSON, ForeignKey, false
from sqlalchemy.orm import Mapped, mapped_column

from search.catalogue.tables import NEVER_REUSE_IDS, Base, build_enum_type, get_utc_now

METADATA = Base.metadata
"""The whole schema. Import it from here, so that this module's tables are registered as well as the catalogue's."""

PrimaryKey = Annotated[int, mapped_column(primary_key=True)]
RetailerForeignKey = Annotated[int, mapped_column(ForeignKey("retailer.id", ondelete="CASCADE"), index=True)]
AccountForeignKey = Annotated[int, mapped_column(ForeignKey("account.id", ondelete="CASCADE"), index=True)]


class Account(Base):
    __tablename__ = "account"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[PrimaryKey]
    email: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str]
    security_stamp: Mapped[str] = mapped_column(unique=True)
    """A random value that changes with the password, and when all API keys are revoked."""
    retailer_id: Mapped[int | None] = mapped_column(ForeignKey("retailer.id", ondelete="CASCADE"), index=True)
    """None for an operator."""

    @property
    def is_operator(self) -> bool:
        return self.retailer_id is None


class ApiKey(Base):
    __tablename__ = "api_key"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[PrimaryKey]
    account_id: Mapped[AccountForeignKey]
    name: Mapped[str]
    hash: Mapped[str] = mapped_column(unique=True)
    suffix: Mapped[str]
    """The key's last characters, displayed so that users can distinguish their keys."""
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    is_from_password: Mapped[bool] = mapped_column(server_default=false())
    """Issued in exchange for the password, at login or sign-up, so a new password revokes it."""


class LoginSession(Base):
    """A browser's login. Its cookie is valid only while this row exists."""

    __tablename__ = "login_session"

    id: Mapped[PrimaryKey]
    account_id: Mapped[AccountForeignKey]
    token_hash: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now, index=True)


class FormSubmission(Base):
    """A form that a session has submitted, and that must have no effect if it is submitted again."""

    __tablename__ = "form_submission"

    id: Mapped[PrimaryKey]
    login_session_id: Mapped[int] = mapped_column(ForeignKey("login_session.id", ondelete="CASCADE"), index=True)
    hash: Mapped[str] = mapped_column(unique=True)


class ColumnMapping(Base):
    """A saved mapping from the columns of a feed format to a retailer's own headers."""

    __tablename__ = "column_mapping"

    id: Mapped[PrimaryKey]
    retailer_id: Mapped[RetailerForeignKey]
    format: Mapped[str]
    columns: Mapped[dict[str, str]] = mapped_column(JSON)


class Schedule(Base):
    """A feed URL that is fetched and imported periodically."""

    __tablename__ = "schedule"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[PrimaryKey]
    retailer_id: Mapped[RetailerForeignKey]
    kind: Mapped[str]
    url: Mapped[str]
    full: Mapped[bool]
    every_hours: Mapped[float]
    due_at: Mapped[datetime]
    imported_at: Mapped[datetime | None]
    encoding: Mapped[str | None]
    """The text encoding that the retailer chose for this feed."""
    content_hash: Mapped[str | None]
    """Of the file that was last imported."""
    content_changed_at: Mapped[datetime | None]
    """When `content_hash` last changed."""


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    NEEDS_MAPPING = "needs_mapping"
    NEEDS_CONFIRMATION = "needs_confirmation"
    DONE = "done"
    FAILED = "failed"
    DISCARDED = "discarded"


STORED_JOB_STATE_NAMES = {
    JobState.QUEUED: "QUEUED",
    JobState.RUNNING: "RUNNING",
    JobState.NEEDS_MAPPING: "UNMAPPED",
    JobState.NEEDS_CONFIRMATION: "WAITING",
    JobState.DONE: "DONE",
    JobState.FAILED: "FAILED",
    JobState.DISCARDED: "DISCARDED",
}


class Job(Base):
    """A background import."""

    __tablename__ = "job"

    id: Mapped[str] = mapped_column(primary_key=True)
    retailer_id: Mapped[RetailerForeignKey]
    schedule_id: Mapped[int | None] = mapped_column(ForeignKey("schedule.id", ondelete="SET NULL"))
    kind: Mapped[str]
    name: Mapped[str]
    url: Mapped[str | None]
    full: Mapped[bool]
    preview: Mapped[bool]
    """Whether the next run is a dry run."""
    confirmed: Mapped[bool] = mapped_column(default=False)
    """Whether the retailer has seen why the import required confirmation, and confirmed it."""
    state: Mapped[JobState] = mapped_column(build_enum_type(JobState, STORED_JOB_STATE_NAMES), index=True)
    attempts: Mapped[int] = mapped_column(default=0)
    message: Mapped[str | None]
    """Why the job failed or is paused."""
    summary: Mapped[dict[str, Any] | None] = mapped_column(JSON)
    mapping: Mapped[dict[str, Any] | None] = mapped_column(JSON)
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)


class GeocodingResult(Base):
    """A cached geocoder response for a store's address. Null coordinates mean that the address was not found."""

    __tablename__ = "geocoding_result"

    key: Mapped[str] = mapped_column(primary_key=True)
    """A hash of the provider and the address."""
    latitude: Mapped[float | None]
    longitude: Mapped[float | None]
    requested_at: Mapped[datetime]


class StoreEventCount(Base):
    """The daily count of one event type at one store. It identifies neither shoppers nor products."""

    __tablename__ = "store_event_count"

    store_id: Mapped[int] = mapped_column(ForeignKey("store.id", ondelete="CASCADE"), primary_key=True)
    day: Mapped[date] = mapped_column(primary_key=True)
    event: Mapped[str] = mapped_column(primary_key=True)
    event_count: Mapped[int]
