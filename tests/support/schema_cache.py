"""Creates empty SQLite databases from a dump of the first one, which is far faster than running every migration."""

from contextlib import contextmanager

import pytest
from sqlalchemy import inspect

from search.catalogue import database


@contextmanager
def reuse_migrated_schema():
    upgrade_schema = database.upgrade_schema
    statements = []

    def upgrade_or_replay(connection):
        if connection.dialect.name != "sqlite" or inspect(connection).get_table_names():
            upgrade_schema(connection)
        elif statements:
            for statement in statements:
                connection.exec_driver_sql(statement)
        else:
            upgrade_schema(connection)
            dump = list(connection.connection.driver_connection.iterdump())
            statements.extend(dump[1:-1])  # Without BEGIN and COMMIT.

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "upgrade_schema", upgrade_or_replay)
        yield
