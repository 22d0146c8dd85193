"""The uniqueness of retailers' names, and renaming.

Shoppers' links and the operator's scripts identify a retailer by name, so an approved retailer's former names still
resolve to it, and no other retailer can take them. Both functions need a transaction that invalidates the catalogue,
which serializes them with concurrent writers.
"""

from sqlalchemy import update
from sqlalchemy.orm import Session

from indexer.errors import ConflictError
from search.catalogue.queries import find_retailer
from search.catalogue.tables import Retailer, Store

MAX_FORMER_NAMES = 10


def check_retailer_name(session: Session, name: str, own_id: int | None = None) -> None:
    """Raise `ConflictError` if `name` identifies a retailer other than the one with `own_id`."""
    holder = find_retailer(session, name)
    if holder is None or holder.id == own_id:
        return
    if holder.name.casefold() != name.casefold():
        raise ConflictError(f"{name} is another retailer's former name. Choose another, or ask the operator.")
    raise ConflictError(f"A retailer named {name} already exists. If it is yours, ask the operator for a login.")


def rename_retailer(session: Session, retailer: Retailer, name: str) -> None:
    """Rename `retailer`, and those of its stores that have the same name."""
    check_retailer_name(session, name, retailer.id)
    # Only an approved retailer keeps its name. Otherwise anyone could sign up and reserve names unseen.
    kept_names = [*retailer.former_names, retailer.name] if retailer.approved else retailer.former_names
    retailer.former_names = [kept for kept in kept_names if kept.casefold() != name.casefold()][-MAX_FORMER_NAMES:]
    session.execute(update(Store).filter_by(retailer_id=retailer.id, name=retailer.name).values(name=name))
    retailer.name = name
