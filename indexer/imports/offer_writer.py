"""Bulk writer of one store's offers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, bindparam, delete, insert, null, select, update
from sqlalchemy.orm import Session

from indexer.imports.sales import end_outdated_sale
from search.catalogue.tables import Availability, Offer, get_utc_now

MAX_IDS_PER_STATEMENT = 900

OfferFields = Mapping[str, object]


class StoreOfferWriter:
    """Merges `new_offers`, by variant id, into a store's offers.

    It loads only the stored offers of those variants, unless `load_all` is set.
    """

    def __init__(
        self, session: Session, store_id: int, new_offers: Mapping[int, OfferFields], *, load_all: bool = False
    ) -> None:
        self._connection = session.connection()
        self._store_id = store_id
        self._new_offers = new_offers
        other_columns = {column for fields in new_offers.values() for column in fields} - {"availability"}
        columns = ["variant_id", "availability", *other_columns]
        # Rows are read by index, which is much faster than by name.
        self._column_indices = {column: index for index, column in enumerate(columns)}
        statement = select(*(getattr(Offer, column) for column in columns))
        conditions = [Offer.store_id == store_id] if load_all else self._iter_conditions(list(new_offers))
        self._stored_offers = {
            offer[0]: offer
            for condition in conditions
            for offer in self._connection.execute(statement.where(condition))
        }
        self.unchanged_ids: list[int] = []
        """The variants whose offer `write_offers` found up to date."""

    def get_stored_availabilities(self) -> dict[int, Availability]:
        """Return the availability by variant id of each offer that was loaded, as it was before any write."""
        return {variant_id: offer[1] for variant_id, offer in self._stored_offers.items()}

    def write_offers(self, stated_at: datetime | None = None) -> Counter[str]:
        """Upsert the offers and return the count of each outcome. Each is confirmed now, even if it is unchanged.

        `stated_at` is the time of offers that are not current. They only fill gaps: a stored offer may be newer.
        """
        # One statement can only write rows with the same operation and the same columns.
        batches: dict[tuple[bool, tuple[str, ...]], list[dict[str, Any]]] = defaultdict(list)
        for variant_id, fields in self._new_offers.items():
            stored = self._stored_offers.get(variant_id)
            if stored is None:
                batches[True, tuple(fields)].append({**fields, "variant": variant_id})
            elif stated_at or all(stored[self._column_indices[column]] == value for column, value in fields.items()):
                self.unchanged_ids.append(variant_id)
            else:
                changes = end_outdated_sale(fields, stored)
                batches[False, tuple(changes)].append({**changes, "variant": variant_id})

        timestamp = stated_at or get_utc_now()
        update_statement = update(Offer).values(confirmed_at=timestamp, previous_availability=null())
        if not stated_at:
            for condition in self._iter_conditions(self.unchanged_ids):
                self._connection.execute(update_statement.where(condition))
        counts = Counter(unchanged=len(self.unchanged_ids))
        key = {"variant_id": bindparam("variant"), "store_id": self._store_id}
        for (is_insert, _), batch in batches.items():
            if is_insert:
                self._connection.execute(insert(Offer).values(confirmed_at=timestamp, **key), batch)
                counts["added"] += len(batch)
            else:
                self._connection.execute(update_statement.filter_by(**key), batch)
                counts["updated"] += len(batch)
        return counts

    def delete_offers(self, variant_ids: Sequence[int]) -> None:
        for condition in self._iter_conditions(variant_ids):
            self._connection.execute(delete(Offer).where(condition))

    def _iter_conditions(self, variant_ids: Sequence[int]) -> Iterator[ColumnElement[bool]]:
        """Yield conditions that together select this store's offers of `variant_ids`."""
        for start in range(0, len(variant_ids), MAX_IDS_PER_STATEMENT):
            batch = variant_ids[start : start + MAX_IDS_PER_STATEMENT]
            yield Offer.variant_id.in_(batch) & (Offer.store_id == self._store_id)
