"""Batched inserts and updates. With ORM objects, a large catalogue takes several times the time and memory."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from sqlalchemy import Row, insert, update
from sqlalchemy.orm import Session

from search.catalogue.tables import Base

BATCH_SIZE = 2000

StoredRow = Row[*tuple[Any, ...]]


class BulkWriter:
    """Buffers the writes to one table. Call `flush` after the last one."""

    def __init__(self, session: Session, table: type[Base]) -> None:
        self._session = session
        self._table = table
        self._key_columns = [column.name for column in table.__table__.primary_key]
        self._batches: dict[bool, list[Mapping[str, object]]] = defaultdict(list)
        """Pending inserts under True, and pending updates under False."""

    def upsert_row(self, stored_row: StoredRow | None, fields: Mapping[str, object]) -> bool:
        """Update `stored_row` with `fields`, or insert them if it is None. Return whether anything changes."""
        if stored_row is not None:
            stored_fields = stored_row._mapping
            if all(stored_fields[column] == value for column, value in fields.items()):
                return False
            fields = {**fields, **{column: stored_fields[column] for column in self._key_columns}}
        batch = self._batches[stored_row is None]
        batch.append(fields)
        if len(batch) >= BATCH_SIZE:
            self.flush()
        return True

    def flush(self) -> None:
        for is_insert, batch in self._batches.items():
            if is_insert:
                self._insert_rows(batch)
            else:
                self._session.execute(update(self._table), batch)
        self._batches.clear()

    def _insert_rows(self, rows: Sequence[Mapping[str, object]]) -> None:
        """Bypass the ORM, whose bulk insert is slower. One statement needs the same columns in all of its rows."""
        self._session.flush()
        for _, uniform_rows in groupby(rows, lambda row: row.keys()):
            self._session.connection().execute(insert(self._table), list(uniform_rows))
