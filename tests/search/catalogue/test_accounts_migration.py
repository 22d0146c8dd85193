from sqlalchemy import select, text

from search.catalogue.database import migration_transaction, upgrade_schema
from search.catalogue.portal_tables import METADATA, ApiKey, Job

TIMESTAMP = "'2027-01-01 10:00:00.000000'"
OUTAGE_MESSAGE = "The database can''t be used: connection to server at db.internal, port 5432 failed."
ROWS_AT_0006 = [
    "account (id, email, password_hash, session_token) VALUES (1, 'a@example.com', 'hash', 'token')",
    *(
        f"api_key (account_id, name, hash, suffix, created_at) VALUES (1, '{name}', '{name}', 'wxyz', {TIMESTAMP})"
        for name in ("Made at sign-up", "Made at login", "Till")
    ),
]


def test_migration_infers_origin_of_keys_and_removes_database_host_from_jobs(harness, database_url):
    with migration_transaction(harness.site.paths, database_url) as connection:
        upgrade_schema(connection, "0001")
        connection.exec_driver_sql("INSERT INTO retailer VALUES (1, 'Acme', true, true)")
        upgrade_schema(connection, "0006")
        for row in ROWS_AT_0006:
            connection.exec_driver_sql(f"INSERT INTO {row}")
        connection.exec_driver_sql(
            'INSERT INTO job (id, retailer_id, kind, name, "full", preview, confirmed, state, attempts, message, '
            f"created_at) VALUES ('j', 1, 'stock', 'a', true, true, true, 'FAILED', 5, '{OUTAGE_MESSAGE}', {TIMESTAMP})"
        )

    with harness.site.database.read_transaction() as session:
        assert session.scalars(select(ApiKey.is_from_password).order_by(ApiKey.id)).all() == [True, True, False]
        # SQLite's own messages name no host, so they are kept.
        assert ("db.internal" in session.scalars(select(Job.message)).one()) == (database_url is None)


def test_sqlite_tables_have_autoincrement_where_the_orm_declares_it(harness):
    """Alembic's schema comparison ignores AUTOINCREMENT, and its batch mode drops it unless told otherwise."""
    with harness.site.database.read_transaction() as session:
        table_names = session.scalars(text("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'")).all()
    expected = {name for name, table in METADATA.tables.items() if table.dialect_options["sqlite"]["autoincrement"]}
    assert set(table_names) == expected
