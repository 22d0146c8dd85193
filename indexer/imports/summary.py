"""The summary of what an import changed or, in a dry run, would change."""

from collections import Counter
from dataclasses import dataclass, field

from indexer.console import format_count
from indexer.feeds.questions import Question
from indexer.feeds.types import RowIssue

OUTCOMES = ("added", "updated", "unchanged", "withdrawn")
MAX_EXAMPLES = 5


@dataclass
class ImportSummary:
    subject: str
    """What was imported, like "Stores of Acme"."""
    dry_run: bool
    rejected: list[RowIssue]
    notes: list[RowIssue]
    """Warnings that rejected no row."""
    questions: list[Question] = field(default_factory=list)
    """What the import left open, for the retailer to answer."""
    new_image_count: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    """The number of records with each of `OUTCOMES`."""
    confirmation_reason: str | None = None
    """Set if the withdrawals would be unusually large for a full import, like "would withdraw 9 of the 9 ..."."""
    examples: list[str] = field(default_factory=list)
    """The first rows as they were parsed, formatted for the retailer to check."""
    creation_notice: str = ""
    """Set if the import creates its retailer, whose name may be a typo."""

    def __str__(self) -> str:
        counts = ", ".join(f"{self.counts[outcome]:,} {outcome}" for outcome in OUTCOMES)
        rejections = f"; {format_count(len(self.rejected), 'row')} refused" if self.rejected else ""
        dry_run_notice = " A dry run: nothing was changed." if self.dry_run else ""
        return f"{self.subject}: {counts}{rejections}.{dry_run_notice} {self.creation_notice}".rstrip()

    @property
    def needs_examples(self) -> bool:
        return len(self.examples) < MAX_EXAMPLES

    def add_example(self, *values: object) -> None:
        if self.needs_examples:
            self.examples.append(" · ".join(str(value) for value in values if value not in (None, "")))
