"""The settings, saved mappings and feed schedules in an export's `account.json`. Its other keys are ignored."""

from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator
from sqlalchemy import select
from sqlalchemy.orm import Session

from indexer.feeds.formats.registry import FORMATS
from indexer.feeds.readers.encoding import ENCODINGS
from indexer.feeds.types import FeedKind, RowIssue
from indexer.feeds.urls import redact_url
from indexer.imports.export.records import Currency, Key, Link, PastTimestamp, Record, Timestamp
from indexer.imports.saved_mappings import MAX_COLUMN_MAPPINGS
from indexer.imports.summary import ImportSummary
from indexer.schemas import MAX_SCHEDULES, OptionRole, ScheduleRequest
from search.catalogue.portal_tables import ColumnMapping, Schedule
from search.catalogue.tables import Retailer, get_utc_now

FORMAT_VERSION = 2
MAX_ANSWERS = 10_000

Name = Annotated[Key, Field(pattern=r"^[^\x00]*$")]
Answers = Annotated[dict[Name, Name], Field(max_length=MAX_ANSWERS)]
OfferedEncoding = Annotated[str | None, AfterValidator(lambda name: name if name in ENCODINGS else None)]


class ScheduleRecord(Record):
    kind: FeedKind
    url: str
    full: bool
    every_hours: float
    due_at: Timestamp = Field(default_factory=get_utc_now)
    imported_at: PastTimestamp | None = None
    encoding: OfferedEncoding = None
    content_hash: Name | None = None
    content_changed_at: PastTimestamp | None = None

    @model_validator(mode="after")
    def _validate_as_request(self) -> Self:
        self.url = ScheduleRequest.model_validate(self.model_dump(include={"kind", "url", "every_hours"})).url
        return self


class SettingsRecord(BaseModel):
    format_version: int = Field(1, alias="format", ge=1, le=FORMAT_VERSION)
    website: Link | None = None
    currency: Currency | None = None
    lists_unpublished: bool | None = None
    encoding: OfferedEncoding = None
    shelf_store_code: Name | None = None
    option_roles: dict[Name, OptionRole] = Field({}, max_length=MAX_ANSWERS)
    sign_currencies: dict[Name, Currency] = Field({}, max_length=MAX_ANSWERS)
    location_store_codes: Answers = Field({}, alias="locations")
    column_mappings: list[tuple[str, Answers]] = Field([], alias="columns", max_length=MAX_COLUMN_MAPPINGS)
    """Newest first."""
    schedules: list[ScheduleRecord] = Field([], alias="feeds", max_length=MAX_SCHEDULES)

    @property
    def is_first_format(self) -> bool:
        return self.format_version == 1


def restore_settings(session: Session, retailer: Retailer, settings: SettingsRecord, summary: ImportSummary) -> None:
    """Merge `settings` into the retailer's own. A value that the export leaves unset is kept."""
    fields = settings.model_dump(
        include={"website", "currency", "lists_unpublished", "encoding", "shelf_store_code"}, exclude_none=True
    )
    fields["option_roles"] = retailer.option_roles | settings.option_roles
    fields["sign_currencies"] = retailer.sign_currencies | settings.sign_currencies
    fields["location_store_codes"] = retailer.location_store_codes | settings.location_store_codes
    is_changed = retailer.update_fields(fields)
    if not summary.counts.total():  # An import without any record would be rolled back.
        summary.counts["updated" if is_changed else "unchanged"] += 1
    _restore_column_mappings(session, retailer.id, settings)
    _restore_schedules(session, retailer.id, settings, summary)


def _restore_column_mappings(session: Session, retailer_id: int, settings: SettingsRecord) -> None:
    """Add the mappings that the retailer lacks, as its newest, and evict the oldest beyond the limit."""
    statement = select(ColumnMapping).filter_by(retailer_id=retailer_id).order_by(ColumnMapping.id.desc())
    stored_mappings = [(mapping.format, mapping.columns) for mapping in session.scalars(statement)]
    for format_name, columns in reversed(settings.column_mappings):
        is_valid = format_name in FORMATS and columns.keys() <= FORMATS[format_name].schema.aliases.keys()
        if is_valid and (format_name, columns) not in stored_mappings:
            session.add(ColumnMapping(retailer_id=retailer_id, format=format_name, columns=columns))
    for mapping in session.scalars(statement.offset(MAX_COLUMN_MAPPINGS)):
        session.delete(mapping)


def _restore_schedules(session: Session, retailer_id: int, settings: SettingsRecord, summary: ImportSummary) -> None:
    stored_feeds = session.execute(select(Schedule.kind, Schedule.url).filter_by(retailer_id=retailer_id)).all()
    new_schedules = [schedule for schedule in settings.schedules if (schedule.kind, schedule.url) not in stored_feeds]
    for schedule_count, schedule in enumerate(new_schedules, start=len(stored_feeds)):
        if schedule_count < MAX_SCHEDULES:
            session.add(Schedule(retailer_id=retailer_id, **schedule.get_fields()))
        else:
            reason = f"Left out, since a retailer can have at most {MAX_SCHEDULES} feeds."
            summary.notes.append(RowIssue(redact_url(schedule.url), reason))
