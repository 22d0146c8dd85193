"""The outcome of an import whose questions are unanswered: an inferred currency where there is one, and notes."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from babel.numbers import get_territory_currencies
from sqlalchemy import select

from indexer.feeds.fields.currencies import resolve_currency
from indexer.feeds.questions import Question
from indexer.feeds.readers.encoding import ENCODINGS
from indexer.feeds.types import Feed, ParseOptions, RowIssue
from indexer.imports.saved_mappings import load_listed_stores
from search.catalogue.database import Database
from search.catalogue.tables import Variant
from search.geo.store_locale import get_store_country

ASSUMED_ENCODING_NOTE = "Its encoding is taken to be"


class InferredCurrency(NamedTuple):
    code: str
    origin: str
    """Completes "the currency of"."""


def infer_currency(database: Database, retailer_id: int) -> InferredCurrency | None:
    """Return the one currency of the retailer's products or, if they have none, of its stores' countries.

    The products come first, so that a price update never changes a currency that an earlier file stated.
    """
    statement = select(Variant.currency).filter_by(retailer_id=retailer_id, withdrawn=False).distinct()
    with database.read_transaction() as session:
        codes = set(filter(None, session.scalars(statement)))
        stores = load_listed_stores(session, retailer_id)
    origin = "your other products"
    if not codes:
        countries = set(filter(None, map(get_store_country, stores)))
        codes = {code for country in countries for code in get_territory_currencies(country)}
        origin = "your stores' country"
    return InferredCurrency(codes.pop(), origin) if len(codes) == 1 else None


def parse_with_safe_defaults(
    database: Database,
    retailer_id: int | None,
    kind: str,
    parse_file: Callable[[ParseOptions], Feed[Any]],
    options: ParseOptions,
) -> Feed[Any]:
    """Return `parse_file(options)`, with a note on the outcome of each question that it leaves open.

    If it needs a currency and none is set, one is inferred. That isn't saved, so its question stays open.
    """

    @cache
    def get_inferred_currency() -> InferredCurrency | None:
        return None if retailer_id is None else infer_currency(database, retailer_id)

    def needs_currency(sign: str) -> bool:
        """A store's price without a currency is in its product's."""
        return bool(sign) or kind != "stock"

    def infer_code(sign: str) -> str | None:
        return inferred.code if needs_currency(sign) and (inferred := get_inferred_currency()) else None

    feed = parse_file(replace(options, infer_currency=infer_code))
    feed.questions = [
        question for question in feed.questions if question.topic != "currency" or needs_currency(question.subject)
    ]
    for question in feed.questions:
        if question.topic == "currency" and not options.currency:
            feed.notes += _build_currency_notes(feed, question, get_inferred_currency())

    feed.notes += [_build_option_note(feed, question) for question in feed.questions if question.topic == "option"]
    if feed.encoding and feed.has_legacy_encoding and not options.encoding:
        label = ENCODINGS.get(feed.encoding, feed.encoding)
        feed.notes.append(
            RowIssue(feed.source, f"{ASSUMED_ENCODING_NOTE} {label}. If letters look wrong, choose another.")
        )
    return feed


def _build_currency_notes(feed: Feed[Any], question: Question, inferred: InferredCurrency | None) -> list[RowIssue]:
    if inferred is None:
        outcome = "have no currency. Say which it is"
    elif resolve_currency(question.subject, inferred.code):
        outcome = f"are taken to be in {inferred.code}, the currency of {inferred.origin}"
    else:
        return []  # Their rows were rejected, each with its reason.
    return [RowIssue(feed.source, f"Prices like {', '.join(question.samples)} {outcome}.")]


def _build_option_note(feed: Feed[Any], question: Question) -> RowIssue:
    option = f"{question.subject} ({', '.join(question.samples)})"
    return RowIssue(feed.source, f"The option {option} is left out. If it is the size or the colour, say which.")
