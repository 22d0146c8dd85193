import pytest
from sqlalchemy import select

from search.catalogue.tables import Variant
from tests.support.site import SiteHarness


@pytest.fixture
def harness(tmp_path, database_url):
    """Runs each import test on SQLite and on PostgreSQL."""
    return SiteHarness(tmp_path, database_url=database_url)


@pytest.fixture
def load_column(harness):
    """A function that returns the sorted values of a column."""

    def load_values(column, *conditions):
        with harness.site.database.read_transaction() as session:
            return sorted(session.scalars(select(column).where(*conditions)))

    return load_values


@pytest.fixture
def load_listed_ids(load_column):
    """A function that returns the sorted external ids of the variants that aren't withdrawn."""
    return lambda: load_column(Variant.external_id, ~Variant.withdrawn)
