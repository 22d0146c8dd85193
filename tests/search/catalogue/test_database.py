import sys

import pytest
from sqlalchemy import select, text

from search.catalogue.database import (
    CacheScope,
    Database,
    get_catalogue_version,
    get_products_version,
    invalidate_inventory,
    request_index_build,
)
from search.catalogue.tables import Retailer
from search.errors import NotReadyError
from search.paths import SitePaths


@pytest.fixture
def database(tmp_path, database_url):
    """Two retailers, with ids 1 and 2, and every version at 0."""
    database = Database(SitePaths(tmp_path), database_url)
    with database.write_transaction(invalidates=CacheScope.NONE) as session:
        session.add_all(Retailer(id=index, name=f"R{index}", approved=True, inventory_version=0) for index in (1, 2))
    return database


def get_invalidations(database):
    """Return the catalogue version, and the ids of the retailers whose inventory version has changed."""
    with database.read_transaction() as session:
        retailer_ids = set(session.scalars(select(Retailer.id).where(Retailer.inventory_version != 0)))
        return get_catalogue_version(session), retailer_ids


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        (CacheScope.NONE, (0, set())),
        (CacheScope.CATALOGUE, (1, set())),
        (CacheScope.for_retailer(2), (1, {2})),
        (CacheScope.ALL, (1, {1, 2})),
    ],
)
def test_write_transaction_invalidates_exactly_its_scope(database, scope, expected):
    with database.write_transaction(invalidates=scope):
        pass
    assert get_invalidations(database) == expected


def test_retailer_can_be_added_to_scope_inside_transaction(database):
    with database.write_transaction(invalidates=CacheScope.CATALOGUE) as session:
        invalidate_inventory(session, 1)
    with database.write_transaction(invalidates=CacheScope.CATALOGUE):
        pass
    assert get_invalidations(database) == (2, {1})


def test_retailer_cannot_be_added_to_empty_scope(database):
    with database.write_transaction(invalidates=CacheScope.NONE) as session, pytest.raises(RuntimeError):
        invalidate_inventory(session, 1)


def test_rollback_discards_invalidation(database):
    with database.write_transaction(invalidates=CacheScope.ALL) as session:
        session.rollback()
    assert get_invalidations(database) == (0, set())


def test_index_build_request_increments_products_version(database):
    with database.write_transaction(invalidates=CacheScope.CATALOGUE) as session:
        request_index_build(session)
    with database.read_transaction() as session:
        assert get_products_version(session) == 1


def test_database_with_newer_schema_is_rejected(tmp_path):
    with Database(SitePaths(tmp_path)).write_transaction(invalidates=CacheScope.NONE) as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(NotReadyError, match="newer"):
        Database(SitePaths(tmp_path))


def test_missing_driver_error_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(NotReadyError, match="extra `postgresql`"):
        Database(SitePaths(tmp_path), f"postgresql:///nearwear?host={tmp_path}")


def test_file_that_is_not_a_database_is_rejected_and_left_unchanged(tmp_path):
    (tmp_path / "catalogue.db").write_text("my notes " * 99)
    with pytest.raises(NotReadyError, match="not a database"):
        Database(SitePaths(tmp_path))
    assert (tmp_path / "catalogue.db").read_text() == "my notes " * 99
