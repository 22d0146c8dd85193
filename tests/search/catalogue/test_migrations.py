from datetime import datetime
from importlib import import_module

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import Engine, MetaData, create_engine, event, inspect, select, text

from search.catalogue.database import CacheScope, Database, migration_transaction, upgrade_schema
from search.catalogue.portal_tables import METADATA, Account, ApiKey, GeocodingResult, Job, JobState, StoreEventCount
from search.catalogue.tables import (
    Availability,
    CatalogueVersion,
    ColourwayImage,
    Offer,
    Product,
    Retailer,
    StoredGarment,
    StoredImage,
    StoredSegmentation,
    Variant,
)
from search.paths import SitePaths

TIMESTAMP = "'2027-01-01 10:00:00.000000'"
ROWS_AT_0001 = {
    "retailer": "(1, 'Acme', true, true)",
    "store": "(1, 1, '007', 'Centre', 'Quay 1', 60.17, 24.94, false)",
    "product": "(1, 1, 'G', 'Dresses', 5)",
    "colourway": "(1, 1, 'Red')",
    "picture": "('abc', 'truncated')",
    "showing": "(1, 'abc', true, 'a.jpg')",
    "parse": "('abc', 'parser', 'bytes')",
    "garment": "('abc', 5, 'analyser', 'bytes')",
    "variant": "(1, 1, 1, 'A', 'Dress', null, 'M', false, false, 49900, 'EUR', null, null, null)",
    "offer": f"(1, 1, 'IN_STOCK', 4, {TIMESTAMP}, null, null, null, null, null)",
}
ROWS_AT_0003 = {
    "account": "(1, 'a@example.com', 'hash', 'token', 1)",
    "api_key": f"(1, 1, 'Till', 'key hash', 'wxyz', {TIMESTAMP})",
    "column_mapping": """(1, 1, 'stock', '{"id": "Ref"}')""",
    "schedule": f"(1, 1, 'stock', 'https://example.com/stock', true, 6, {TIMESTAMP}, null)",
    "job": f"('j', 1, 1, 'stock', 'a.csv', null, true, false, false, 'UNMAPPED', 1, null, null, null, {TIMESTAMP})",
    "geocoded": f"('key', 60.17, 24.94, {TIMESTAMP})",
    "tally": "(1, '2027-01-01', 'shown', 7)",
}
RENAMED_TABLES = {
    "geocoded": "geocoding_result",
    "parse": "segmentation",
    "picture": "image",
    "revision": "catalogue_version",
    "showing": "colourway_image",
    "tally": "store_event_count",
}
RENAMED_COLUMNS = import_module("search.catalogue.migrations.versions.0004_standard_names").COLUMN_RENAMES | {
    "account": {"stamp": "security_stamp"}
}
DROPPED_COLUMNS = {"reports_stock"}


def insert_rows(connection, rows):
    for table_name, row in rows.items():
        connection.exec_driver_sql(f"INSERT INTO {table_name} VALUES {row}")


def read_all_rows(connection):
    """Return each table's rows as dicts, by table name."""
    table_names = set(inspect(connection).get_table_names()) - {"alembic_version"}
    return {name: [row._asdict() for row in connection.execute(text(f"SELECT * FROM {name}"))] for name in table_names}


def assert_values_are_kept(rows_before, rows_after):
    """Compare the columns that exist both before and after, under their new names. Migrations may add others."""
    for table_name, (row_before,) in rows_before.items():
        new_table_name = RENAMED_TABLES.get(table_name, table_name)
        (row_after,) = rows_after[new_table_name]
        renames = RENAMED_COLUMNS.get(new_table_name, {})
        expected = {renames.get(name, name): value for name, value in row_before.items() if name not in DROPPED_COLUMNS}
        assert {name: row_after[name] for name in expected} == expected


def create_database_at_0003(site):
    """Create a database with a row in every table, and return the rows by table name."""
    with migration_transaction(site.paths, site.settings.database_url) as connection:
        upgrade_schema(connection, "0001")
        insert_rows(connection, ROWS_AT_0001)
        upgrade_schema(connection, "0003")
        insert_rows(connection, ROWS_AT_0003)
        connection.execute(text("UPDATE revision SET number = 11, products = 3"))
        connection.execute(text("UPDATE variant SET by_hand = true"))
        connection.exec_driver_sql("""UPDATE retailer SET stamp = 42, locations = '{"Depot": "007"}'""")
        return read_all_rows(connection)


def describe_constraints(connection, naming_convention=None):
    """Return the names and columns of all constraints and indexes, and the sequence names."""
    metadata = MetaData(naming_convention=naming_convention)
    metadata.reflect(connection, only=list(METADATA.tables))
    constraints = {
        (table.name, item.name, tuple(item.columns.keys()))
        for table in metadata.tables.values()
        for item in (*table.constraints, *table.indexes)
    }
    sequence_names = inspect(connection).get_sequence_names() if connection.dialect.supports_sequences else []
    return constraints, set(sequence_names)


def test_migrated_schema_equals_orm_schema(tmp_path, database_url):
    with Database(SitePaths(tmp_path), database_url).engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), METADATA) == []


def test_migrated_constraint_index_and_sequence_names_equal_those_of_the_orm(tmp_path, database_url, request):
    empty_database_url = request.getfixturevalue("create_postgres_database")() if database_url else "sqlite://"
    with create_engine(empty_database_url).begin() as connection:
        METADATA.create_all(connection)
        # SQLAlchemy omits the name of an AUTOINCREMENT primary key from its DDL.
        expected = describe_constraints(connection, METADATA.naming_convention)
    with Database(SitePaths(tmp_path), database_url).engine.connect() as connection:
        assert describe_constraints(connection) == expected


def test_database_at_0001_keeps_its_rows_and_accepts_imports(harness, database_url):
    with migration_transaction(harness.site.paths, database_url) as connection:
        upgrade_schema(connection, "0001")
        insert_rows(connection, ROWS_AT_0001)
        rows_before = read_all_rows(connection)

    with harness.site.database.read_transaction() as session:
        assert_values_are_kept(rows_before, read_all_rows(session.connection()))
    assert harness.import_stock(("A", "007", 4), full=True).counts == {"unchanged": 1}


@pytest.mark.usefixtures("database_url")
def test_database_at_0003_keeps_every_value_under_its_new_name(harness):
    rows_before = create_database_at_0003(harness.site)
    assert all(rows_before.values())

    with harness.site.database.read_transaction() as session:
        assert_values_are_kept(rows_before, read_all_rows(session.connection()))
        for column, expected in [
            (CatalogueVersion.version, 11),
            (CatalogueVersion.products_version, 3),
            (Retailer.inventory_version, 42),
            (Retailer.location_store_codes, {"Depot": "007"}),
            (Product.external_id, "G"),
            (Variant.external_id, "A"),
            (Variant.is_manual, True),
            (Offer.availability, Availability.IN_STOCK),
            (StoredImage.decode_error, "truncated"),
            (ColourwayImage.image_hash, "abc"),
            (ColourwayImage.is_main, True),
            (StoredSegmentation.segmenter_fingerprint, "parser"),
            (StoredGarment.analyser_fingerprint, "analyser"),
            (Account.security_stamp, "token"),
            (ApiKey.suffix, "wxyz"),
            (Job.state, JobState.NEEDS_MAPPING),
            (GeocodingResult.requested_at, datetime(2027, 1, 1, 10)),
            (StoreEventCount.event_count, 7),
        ]:
            assert session.scalars(select(column)).one() == expected, column


@pytest.mark.usefixtures("database_url")
def test_foreign_keys_cascade_after_tables_are_renamed(harness):
    create_database_at_0003(harness.site)
    with harness.site.database.write_transaction(invalidates=CacheScope.ALL) as session:
        session.execute(text("DELETE FROM retailer"))
        session.execute(text("DELETE FROM image"))
        rows = read_all_rows(session.connection())
    assert {name for name in rows if rows[name]} == {"catalogue_version", "geocoding_result"}


def test_interrupted_migration_changes_nothing(harness, database_url):
    def upgrade_then_fail():
        with migration_transaction(harness.site.paths, database_url) as connection:
            upgrade_schema(connection)
            raise InterruptedError

    rows_before = create_database_at_0003(harness.site)
    with pytest.raises(InterruptedError):
        upgrade_then_fail()
    with migration_transaction(harness.site.paths, database_url) as connection:
        assert connection.scalar(text("SELECT version_num FROM alembic_version")) == "0003"
        assert read_all_rows(connection) == rows_before
        assert inspect(connection).get_pk_constraint("picture")["name"] == "pk_picture"


def test_upgrade_to_0006_copies_no_sqlite_table_and_leaves_the_file_consistent(harness):
    root_pages = text("SELECT rootpage FROM sqlite_master WHERE type = 'table' ORDER BY rootpage")
    create_database_at_0003(harness.site)
    with migration_transaction(harness.site.paths, None) as connection:
        root_pages_before = connection.scalars(root_pages).all()
        upgrade_schema(connection, "0006")
        assert set(connection.scalars(root_pages)) >= set(root_pages_before)
    with harness.site.database.read_transaction() as session:
        assert session.scalar(text("PRAGMA integrity_check")) == "ok"
        assert session.execute(text("PRAGMA foreign_key_check")).all() == []


def test_migration_succeeds_when_sqlite_schema_table_is_read_only(harness):
    def ignore_writable_schema(_connection, _cursor, statement, parameters, *_):
        return statement.replace("writable_schema = ON", "writable_schema = OFF"), parameters

    create_database_at_0003(harness.site)
    event.listen(Engine, "before_cursor_execute", ignore_writable_schema, retval=True)
    try:
        database = harness.site.database
    finally:
        event.remove(Engine, "before_cursor_execute", ignore_writable_schema)
    with database.read_transaction() as session:
        assert inspect(session.connection()).get_pk_constraint("image")["name"] == "pk_picture"
        assert session.scalars(select(StoredImage.hash)).all() == ["abc"]


def test_migration_that_recreates_a_table_keeps_its_child_rows(harness):
    harness.import_stores(a=1)
    with migration_transaction(harness.site.paths, None) as connection:
        operations = Operations(MigrationContext.configure(connection))
        with operations.batch_alter_table("retailer", recreate="always") as retailer_table:
            retailer_table.drop_column("approved")
    with harness.site.database.read_transaction() as session:
        assert session.scalar(text("SELECT count(*) FROM store")) == 1
        assert session.scalar(text("PRAGMA foreign_keys")) == 1


def test_enum_columns_store_the_names_that_existing_databases_contain():
    assert dict(zip(Availability, Offer.availability.type.enums, strict=True)) == {
        "in_stock": "IN_STOCK",
        "limited_availability": "LIMITED",
        "on_display_to_order": "ON_DISPLAY",
        "unknown": "UNKNOWN",
        "out_of_stock": "OUT_OF_STOCK",
    }
    assert dict(zip(JobState, Job.state.type.enums, strict=True)) == {
        "queued": "QUEUED",
        "running": "RUNNING",
        "needs_mapping": "UNMAPPED",
        "needs_confirmation": "WAITING",
        "done": "DONE",
        "failed": "FAILED",
        "discarded": "DISCARDED",
    }
