"""The transaction that every import runs in: retailer lookup, dry runs, and the safeguards of a full import."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from indexer.errors import ForbiddenError
from indexer.feeds.errors import FeedError
from indexer.feeds.types import Feed, RowIssue
from indexer.imports.options import ImportOptions
from indexer.imports.saved_mappings import save_answers
from indexer.imports.summary import ImportSummary
from indexer.imports.withdrawals import describe_withdrawal, is_majority_withdrawal, is_mass_withdrawal
from search.catalogue.database import CacheScope, Database, invalidate_inventory
from search.catalogue.queries import normalize_retailer_name
from search.catalogue.tables import Retailer


class ConfirmationRequiredError(FeedError):
    """A full import may be a mistake, and was rolled back. `summary` has what it would change."""

    code = "confirmation_required"

    def __init__(self, reason: str, summary: ImportSummary) -> None:
        super().__init__(f"{reason} Nothing was changed.")
        self.summary = summary


@contextmanager
def import_transaction(
    database: Database, feed: Feed[Any], options: ImportOptions, record_label: str
) -> Iterator[tuple[Session, Retailer, ImportSummary]]:
    """Open an import's write transaction, which invalidates the cached inventory of its retailer only.

    A dry run, or an import that requires confirmation, does all the writes and then rolls them back, so its summary is
    exact. `record_label` starts the summary's subject.
    """
    if not options.retailer_name.strip():
        raise FeedError("The retailer's name is empty. Name the retailer.")
    if not (feed.records or feed.rejected or feed.excluded_ids or feed.skipped_locations or options.full):
        raise FeedError(f"{feed.source} has no rows. Nothing was changed.")
    with database.write_transaction(invalidates=CacheScope.CATALOGUE) as session:
        stored_retailer = options.find_retailer(session)
        retailer = stored_retailer or _create_retailer(session, options)
        invalidate_inventory(session, retailer.id)
        if options.is_untrusted:
            check_import_allowed(retailer)
        subject = f"{record_label} of {retailer.name}"
        summary = ImportSummary(subject, options.dry_run, [*feed.rejected], [*feed.notes], [*feed.questions])
        if not retailer.approved and not options.is_untrusted:
            summary.notes.append(RowIssue(retailer.name, "Shoppers won't see it until it is approved."))

        yield session, retailer, summary

        if options.full and not options.confirmed and (reason := _find_confirmation_reason(feed, summary)):
            raise ConfirmationRequiredError(f"{feed.source} {reason}.", summary)
        has_effect = summary.counts.total() or feed.skipped_locations
        if has_effect and not stored_retailer:
            creation = f"A new retailer {'would be' if options.dry_run else 'was'} created with this name."
            summary.creation_notice = f"{creation} {suggest_similar_retailer(session, retailer)}".strip()
        if options.dry_run or not has_effect:
            session.rollback()
            return
        save_answers(session, retailer, feed, options)
        if options.before_commit:
            options.before_commit(session, summary)


def check_import_allowed(retailer: Retailer) -> None:
    if retailer.suspended:
        raise ForbiddenError(f"{retailer.name} is suspended, so it can't import. Contact the operator.")


def plan_withdrawals(
    listed_ids: Collection[str],
    feed: Feed[Any],
    options: ImportOptions,
    summary: ImportSummary,
    group_ids: Mapping[str, str] | None = None,
) -> list[str]:
    """Return the store codes or variant ids in `listed_ids` to withdraw, and count them in `summary`.

    `group_ids` has the product of each variant, so that one product in many sizes isn't taken for most of a shop.
    Withdrawn records keep their offers, for a later feed that lists them again.
    """
    withdrawn_ids = [
        listed_id
        for listed_id in listed_ids
        if listed_id in feed.excluded_ids or (options.full and (listed_id,) not in feed.keys)
    ]
    summary.counts += Counter(withdrawn=len(withdrawn_ids))

    def count_groups(record_ids: Collection[str]) -> int:
        return len({group_ids[record_id] for record_id in record_ids} if group_ids else record_ids)

    group_count = count_groups(listed_ids)
    withdrawn_group_count = group_count - count_groups(set(listed_ids).difference(withdrawn_ids))
    record_counts = len(withdrawn_ids), len(listed_ids)
    withdraws_all = 0 < withdrawn_group_count == group_count
    if (
        withdraws_all
        or is_mass_withdrawal(*record_counts)
        or is_majority_withdrawal(withdrawn_group_count, group_count)
    ):
        summary.confirmation_reason = describe_withdrawal(*record_counts)
    return withdrawn_ids


def suggest_similar_retailer(session: Session, retailer: Retailer) -> str:
    """Return a sentence that names another retailer, for which this one's name may be a typo, or else ""."""
    other_names = session.scalars(select(Retailer.name).where(Retailer.id != retailer.id))
    names_by_folded = {name.casefold(): name for name in other_names}
    matches = get_close_matches(retailer.name.casefold(), names_by_folded, n=1)
    return f"Did you mean {names_by_folded[matches[0]]}?" if matches else ""


def _create_retailer(session: Session, options: ImportOptions) -> Retailer:
    """Only the operator's local imports create a retailer, and it is approved."""
    if options.is_untrusted:
        raise FeedError(f"{options.retailer_name} has been deleted.")
    retailer = Retailer(name=normalize_retailer_name(options.retailer_name), approved=True)
    session.add(retailer)
    session.flush()
    return retailer


def _find_confirmation_reason(feed: Feed[Any], summary: ImportSummary) -> str | None:
    if feed.is_truncated:
        return "is cut off, so it may not be the full list"
    if not feed.records and not feed.excluded_ids:
        return f"has no {'usable ' if feed.rejected else ''}rows, so it may not be the full list"
    return summary.confirmation_reason
