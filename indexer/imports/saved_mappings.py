"""A retailer's saved mappings and answers, which later imports reuse."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from indexer.feeds.errors import FeedError
from indexer.feeds.formats.registry import FORMATS, list_formats
from indexer.feeds.header_mapping import HeaderMapping
from indexer.feeds.readers.encoding import check_encoding
from indexer.feeds.types import Feed, ParseOptions
from indexer.imports.options import ImportOptions
from indexer.imports.product_stock import set_shelf_store
from indexer.schemas import MAX_SAVED_ANSWERS
from search.catalogue.database import CacheScope, Database
from search.catalogue.portal_tables import ColumnMapping
from search.catalogue.tables import Retailer, Store
from search.geo.store_locale import get_store_time_zone

MAX_COLUMN_MAPPINGS = 20


def resolve_parse_options(
    session: Session, kind: str, options: ImportOptions, default_currency: str | None
) -> ParseOptions:
    """Merge this import's answers over the retailer's saved ones. Reject an unknown column, store code or encoding."""
    saved_options = load_saved_options(session, options.find_retailer(session), default_currency)
    new_mappings = [(name, options.columns) for name in _find_formats(kind, options.columns, saved_options)]
    for store_code in (*options.locations.values(), options.shelf_store_code):
        if store_code and store_code not in saved_options.store_names:
            raise FeedError(f"No open store has the code {store_code!r}. Use a code in the stores file.")
    if options.encoding:
        check_encoding(options.encoding)
    return replace(
        saved_options,
        column_overrides=options.columns,
        column_mappings=[*new_mappings, *saved_options.column_mappings],
        location_store_codes={**saved_options.location_store_codes, **options.locations},
        encoding=options.encoding or saved_options.encoding,
        currency=options.currency or saved_options.currency,
        sign_currencies={**saved_options.sign_currencies, **options.sign_currencies},
        option_roles={**saved_options.option_roles, **options.option_roles},
    )


def load_saved_options(session: Session, retailer: Retailer | None, default_currency: str | None) -> ParseOptions:
    """Return the retailer's settings, stores and saved mappings, or the defaults if it doesn't exist yet."""
    if not retailer:
        return ParseOptions(currency=default_currency)
    stores = load_listed_stores(session, retailer.id)
    time_zone_counts = Counter(filter(None, map(get_store_time_zone, stores)))
    return ParseOptions(
        currency=retailer.currency or default_currency,
        website=retailer.website,
        encoding=retailer.encoding,
        include_unpublished=retailer.lists_unpublished,
        store_names={store.code: store.name for store in stores},
        location_store_codes=retailer.location_store_codes,
        column_mappings=[(mapping.format, mapping.columns) for mapping in _load_column_mappings(session, retailer.id)],
        time_zone=max(time_zone_counts, key=time_zone_counts.__getitem__, default=None),
        sign_currencies=retailer.sign_currencies,
        option_roles=retailer.option_roles,
    )


def load_listed_stores(session: Session, retailer_id: int) -> list[Store]:
    return list(session.scalars(select(Store).filter_by(retailer_id=retailer_id, withdrawn=False).order_by(Store.id)))


def save_answers(session: Session, retailer: Retailer, feed: Feed[Any], options: ImportOptions) -> None:
    """Save the mappings and answers in `options`, inside the transaction that imports `feed`."""
    if feed.header_mapping and options.columns:
        save_column_mapping(session, retailer.id, feed.header_mapping, options.columns)
    if feed.has_legacy_encoding and feed.encoding == options.encoding:
        retailer.encoding = options.encoding
    save_retailer_answers(session, retailer, options)


def save_retailer_answers(session: Session, retailer: Retailer, options: ImportOptions) -> None:
    """Save the answers that don't depend on a file's header. The transaction must invalidate the inventory."""
    retailer.location_store_codes = {**retailer.location_store_codes, **options.locations}
    retailer.sign_currencies = _merge_answers(retailer.sign_currencies, options.sign_currencies)
    retailer.option_roles = _merge_answers(retailer.option_roles, options.option_roles)
    if options.currency:
        retailer.currency = options.currency
    if options.shelf_store_code is not None:
        set_shelf_store(session, retailer, options.shelf_store_code)


def save_column_mapping(
    session: Session, retailer_id: int, header_mapping: HeaderMapping, overrides: Mapping[str, str]
) -> None:
    """Save `overrides` as the retailer's newest mapping, and evict duplicates and the oldest beyond the limit.

    An empty override is saved only for a column that the file has, or seems to. Otherwise it would hide the
    column in a later file.
    """
    present_columns = FORMATS[header_mapping.format].schema.find_columns(list(header_mapping.headers))
    skippable_columns = {*present_columns, *header_mapping.expected}
    columns = {column: header for column, header in overrides.items() if header or column in skippable_columns}
    for recency_rank, mapping in enumerate(_load_column_mappings(session, retailer_id), start=1):
        is_duplicate = mapping.format == header_mapping.format and mapping.columns == columns
        if recency_rank >= MAX_COLUMN_MAPPINGS or is_duplicate:
            session.delete(mapping)
    session.add(ColumnMapping(retailer_id=retailer_id, format=header_mapping.format, columns=columns))


def delete_saved_mappings(database: Database, retailer_id: int) -> None:
    """Delete the mappings and the answers, so that the next import asks again. The currency is a setting, and stays."""
    with database.write_transaction(invalidates=CacheScope.NONE) as session:
        retailer = session.get_one(Retailer, retailer_id)
        retailer.location_store_codes, retailer.sign_currencies, retailer.option_roles = {}, {}, {}
        retailer.shelf_store_code = retailer.encoding = None
        session.execute(delete(ColumnMapping).filter_by(retailer_id=retailer_id))


def _merge_answers(saved_answers: Mapping[str, str], new_answers: Mapping[str, str]) -> dict[str, str]:
    """Return both, without the oldest beyond `MAX_SAVED_ANSWERS`."""
    kept_answers = [(subject, answer) for subject, answer in saved_answers.items() if subject not in new_answers]
    return dict([*kept_answers, *new_answers.items()][-MAX_SAVED_ANSWERS:])


def _find_formats(kind: str, columns: Mapping[str, str], options: ParseOptions) -> list[str]:
    """Return the names of the formats that have all of `columns`, or none if that is empty."""
    if not columns:
        return []
    formats = list_formats(kind, options)
    if names := [feed_format.name for feed_format in formats if columns.keys() <= feed_format.schema.aliases.keys()]:
        return names
    # The first of equally good formats is the general one.
    schemas = [FORMATS[kind].schema, *(feed_format.schema for feed_format in formats)]
    known_columns = max((schema.aliases.keys() for schema in schemas), key=lambda known: len(known & columns.keys()))
    unknown_column = next(column for column in columns if column not in known_columns)
    suggestion = "".join(f" Did you mean {match}?" for match in get_close_matches(unknown_column, known_columns, n=1))
    raise FeedError(
        f"{unknown_column!r} isn't the name of a {kind} column.{suggestion} The names are: {', '.join(known_columns)}."
    )


def _load_column_mappings(session: Session, retailer_id: int) -> list[ColumnMapping]:
    """Return the retailer's mappings, newest first."""
    statement = select(ColumnMapping).filter_by(retailer_id=retailer_id).order_by(ColumnMapping.id.desc())
    return list(session.scalars(statement))
