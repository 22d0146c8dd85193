"""Request and response schemas of import jobs and feed schedules.

`JobSummary` and `JobMapping` are also stored, under their JSON names, in `job.summary` and `job.mapping`.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Self

from pydantic import Field, model_validator

from indexer.feeds.header_mapping import HeaderMapping
from indexer.feeds.questions import QuestionTopic
from indexer.feeds.types import RowIssue
from indexer.imports.options import ImportOptions
from indexer.imports.summary import ImportSummary
from indexer.schemas import (
    MAX_SAVED_ANSWERS,
    CurrencyCode,
    EncodingName,
    OptionRole,
    RequestSchema,
    SingleLineText,
    UtcDatetime,
)
from search.catalogue.portal_tables import Job, JobState, Schedule
from search.catalogue.tables import Retailer
from search.response_schema import ResponseSchema

MAX_LISTED_ISSUES = 100
MAX_LOCATION_LENGTH = 300
MAX_REASON_LENGTH = 500
MAX_EXAMPLE_LENGTH = 300
MAX_COLUMN_OVERRIDES = 100
MAX_LOCATION_OVERRIDES = 2000


class MappingOverrides(RequestSchema):
    columns: dict[SingleLineText, str] = Field(
        default={}, max_length=MAX_COLUMN_OVERRIDES, description="The file's header for each column."
    )
    locations: dict[str, SingleLineText] = Field(
        default={}, max_length=MAX_LOCATION_OVERRIDES, description="Each location's store code, or empty to skip it."
    )


class ImportAnswers(RequestSchema):
    """Answers to an import's `questions`, and the encoding of its file. An omitted or null field is no answer."""

    currency: CurrencyCode = Field(default="", description="The retailer's currency, for prices that state none.")
    sign_currencies: dict[SingleLineText, Annotated[CurrencyCode, Field(min_length=1)]] = Field(
        default={}, max_length=MAX_SAVED_ANSWERS, description="The currency code for each sign, such as `kr`."
    )
    option_roles: dict[SingleLineText, OptionRole] = Field(
        default={}, max_length=MAX_SAVED_ANSWERS, description="The role of each option, by its name. Empty for neither."
    )
    shelf_store_code: SingleLineText | None = Field(
        default=None, description="The store whose shelf stock a products file states, or empty for none."
    )
    encoding: EncodingName = ""

    @model_validator(mode="before")
    @classmethod
    def _drop_null_fields(cls, fields: object) -> object:
        """Null must not become the empty string, which is an answer in `shelf_store_code`."""
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value is not None or name not in cls.model_fields}


class JobMapping(ResponseSchema):
    """How a paused job's headers and locations were matched, and the retailer's overrides and answers so far."""

    header_mapping: Annotated[HeaderMapping | None, Field(alias="understood")] = None
    unmatched_locations: Annotated[list[str], Field(alias="unplaced", description="Locations that match no store.")] = (
        Field(default=[])
    )
    overrides: Annotated[MappingOverrides, Field(alias="chosen")] = MappingOverrides()
    answers: ImportAnswers = ImportAnswers()

    @classmethod
    def from_job(cls, job: Job) -> Self:
        return cls.model_validate(job.mapping or {})

    def build_options(self, retailer: Retailer) -> ImportOptions:
        """Return the options of an import for `retailer`, with these overrides and answers."""
        return ImportOptions(
            retailer.name,
            retailer.id,
            is_untrusted=True,
            encoding=self.answers.encoding or None,
            columns=self.overrides.columns,
            locations=self.overrides.locations,
            currency=self.answers.currency or None,
            sign_currencies=self.answers.sign_currencies,
            option_roles=self.answers.option_roles,
            shelf_store_code=self.answers.shelf_store_code,
        )


class RowIssueResponse(ResponseSchema):
    location: Annotated[str, Field(alias="where")]
    reason: str


def _truncate_issues(issues: Sequence[RowIssue], max_issues: int | None) -> list[RowIssueResponse]:
    return [
        RowIssueResponse(location=issue.location[:MAX_LOCATION_LENGTH], reason=issue.reason[:MAX_REASON_LENGTH])
        for issue in issues[:max_issues]
    ]


class ImportSummaryResponse(ResponseSchema):
    added: int
    updated: int
    unchanged: int
    withdrawn: int
    rejected_count: Annotated[int, Field(alias="refused")]
    note_count: Annotated[int, Field(alias="noted")]
    rejected_rows: Annotated[
        list[RowIssueResponse],
        Field(alias="refusals", description=f"Why rows were rejected. A job lists the first {MAX_LISTED_ISSUES}."),
    ]
    notes: list[RowIssueResponse]
    examples: list[str] = Field(description="The first rows, as they were parsed.")

    @classmethod
    def from_summary(cls, summary: ImportSummary, max_issues: int | None = MAX_LISTED_ISSUES) -> Self:
        """Convert `summary`, listing up to `max_issues` rejected rows and as many notes, or all if it is None."""
        notes = summary.notes
        return cls(
            added=summary.counts["added"],
            updated=summary.counts["updated"],
            unchanged=summary.counts["unchanged"],
            withdrawn=summary.counts["withdrawn"],
            rejected_count=len(summary.rejected),
            note_count=len(notes),
            rejected_rows=_truncate_issues(summary.rejected, max_issues),
            notes=_truncate_issues(notes, max_issues),
            examples=[example[:MAX_EXAMPLE_LENGTH] for example in summary.examples],
        )


class QuestionResponse(ResponseSchema):
    topic: QuestionTopic
    subject: str = Field(description="A currency sign, empty for prices without one, or an option's name.")
    samples: list[str] = Field(description="Values from the file.")


class JobSummary(ImportSummaryResponse):
    """What a job stores of its last run. `JobResponse` has the two further fields at its top level."""

    questions: list[QuestionResponse] = Field(default=[])
    encoding: str | None = None


class JobProgress(ResponseSchema):
    stage: str
    done: int
    total: int


class JobResponse(ResponseSchema):
    id: str
    kind: str
    name: str
    schedule_id: Annotated[int | None, Field(alias="feed_id", description="The feed that it fetches, if any.")]
    full: bool
    state: JobState
    message: str | None = Field(description="Why the job failed or needs confirmation, or what its mapping lacks.")
    progress: JobProgress | None
    summary: ImportSummaryResponse | None = Field(
        description="The changes that the job made or, while it needs confirmation, would make."
    )
    mapping: JobMapping | None
    questions: list[QuestionResponse] = Field(description="What the file leaves open. The summary notes each outcome.")
    encoding: str | None = Field(description="The encoding that a text file was read with.")
    created_at: UtcDatetime

    @classmethod
    def from_job(cls, job: Job, progress: JobProgress | None) -> Self:
        summary = None if job.summary is None else JobSummary.model_validate(job.summary)
        return cls(
            id=job.id,
            kind=job.kind,
            name=job.name,
            schedule_id=job.schedule_id,
            full=job.full,
            state=job.state,
            message=job.message,
            progress=progress,
            summary=summary,
            mapping=None if job.mapping is None else JobMapping.from_job(job),
            questions=summary.questions if summary else [],
            encoding=summary.encoding if summary else None,
            created_at=job.created_at,
        )


class ScheduleResponse(ResponseSchema):
    id: int
    kind: str
    url: str
    full: bool
    every_hours: float
    due_at: UtcDatetime
    imported_at: UtcDatetime | None = Field(description="When a fetch was last imported.")
    encoding: str | None
    unchanged_since: UtcDatetime | None = Field(
        description="Set if the file states stock and has not changed since. Fetching it again confirms no stock."
    )
    is_stale: bool = Field(description="The file has been unchanged for so long that its stock is stale.")
    last_import: JobResponse | None

    @classmethod
    def from_schedule(cls, schedule: Schedule, last_import: JobResponse | None, stale_cutoff: datetime) -> Self:
        is_unchanged = schedule.content_hash and schedule.content_changed_at != schedule.imported_at
        unchanged_since = schedule.content_changed_at if is_unchanged else None
        return cls(
            id=schedule.id,
            kind=schedule.kind,
            url=schedule.url,
            full=schedule.full,
            every_hours=schedule.every_hours,
            due_at=schedule.due_at,
            imported_at=schedule.imported_at,
            encoding=schedule.encoding,
            unchanged_since=unchanged_since,
            is_stale=unchanged_since is not None and unchanged_since < stale_cutoff,
            last_import=last_import,
        )
