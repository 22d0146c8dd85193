"""Whole-database copies between SQLite and PostgreSQL, in any direction, for backup and restore."""

from contextlib import closing

from sqlalchemy import Connection, Table, TableClause, column, func, select, text

from search.catalogue.database import CacheScope, Database
from search.catalogue.portal_tables import METADATA, Account
from search.catalogue.tables import Retailer
from search.paths import SitePaths

COPY_BATCH_SIZE = 1000
SQLITE_SEQUENCE = TableClause("sqlite_sequence", column("name"), column("seq"))


def is_empty(database: Database) -> bool:
    """Return whether the database has no retailers and no accounts."""
    with database.read_transaction() as session:
        return not any(session.scalar(select(model.id).limit(1)) for model in (Retailer, Account))


def write_snapshot(database: Database, target_paths: SitePaths) -> None:
    """Write a consistent snapshot as the SQLite file `target_paths.database_file`, without blocking writers."""
    if database.engine.name == "sqlite":
        with database.autocommit_connection() as connection:
            connection.execute(text("VACUUM INTO :path"), {"path": str(target_paths.database_file)})
        return
    with (
        closing(Database(target_paths)) as target_database,
        database.read_transaction() as source_session,
        target_database.write_transaction(invalidates=CacheScope.ALL) as target_session,
    ):
        copy_tables(source_session.connection(), target_session.connection())


def copy_tables(source: Connection, target: Connection) -> None:
    """Replace all rows and id sequences of `target` with those of `source`. Both must have the current schema."""
    for table in reversed(METADATA.sorted_tables):
        target.execute(table.delete())
    for table in METADATA.sorted_tables:
        result = source.execute(table.select().execution_options(yield_per=COPY_BATCH_SIZE))
        for rows in result.mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])
        if table.autoincrement_column is not None and (last_id := _get_last_id(source, table)):
            _set_last_id(target, table, last_id)


def _get_last_id(connection: Connection, table: Table) -> int:
    """Return the highest id that `table` has assigned, even to a row that is now deleted, or 0 if there is none."""
    if connection.dialect.name == "sqlite":
        statement = select(SQLITE_SEQUENCE.c.seq).where(SQLITE_SEQUENCE.c.name == table.name)
    else:
        statement = select(func.pg_sequence_last_value(func.pg_get_serial_sequence(table.name, "id")))
    return max(connection.scalar(statement) or 0, connection.scalar(select(func.max(table.c.id))) or 0)


def _set_last_id(connection: Connection, table: Table, last_id: int) -> None:
    """Make `table` assign only ids above `last_id`."""
    if connection.dialect.name != "sqlite":
        connection.execute(select(func.setval(func.pg_get_serial_sequence(table.name, "id"), last_id)))
    elif table.dialect_options["sqlite"]["autoincrement"]:
        connection.execute(SQLITE_SEQUENCE.delete().where(SQLITE_SEQUENCE.c.name == table.name))
        connection.execute(SQLITE_SEQUENCE.insert().values(name=table.name, seq=last_id))
