"""Removes the remnants of deleted rows from a SQLite file.

`secure_delete` overwrites a deleted row, but not the stale copies that B-tree rebalancing left in the unused space of
other pages. Rewriting a table overwrites all its pages, and unlike VACUUM does not copy the offers and analyses.
"""

import logging
from collections.abc import Iterable

from sqlalchemy.exc import OperationalError

from search.catalogue.database import migration_transaction
from search.catalogue.portal_tables import Account, ApiKey, ColumnMapping, Job, Schedule
from search.catalogue.tables import Base, Colourway, ColourwayImage, Product, Retailer, Store, Variant
from search.paths import SitePaths

logger = logging.getLogger(__name__)

# The tables that hold a retailer's text. Only the second group is large.
RETAILER_MODELS = (Retailer, Account, ApiKey, Store, ColumnMapping, Schedule, Job)
PRODUCT_MODELS = (Product, Colourway, ColourwayImage, Variant)


def rewrite_sqlite_tables(paths: SitePaths, models: Iterable[type[Base]]) -> None:
    """Atomically delete and reinsert all rows of `models`. A failure is only logged, since no row is affected."""
    try:
        with migration_transaction(paths, None) as connection:  # Its deletions do not cascade.
            for table_name in (model.__tablename__ for model in models):
                connection.exec_driver_sql(f"CREATE TABLE table_copy AS SELECT * FROM {table_name}")
                connection.exec_driver_sql(f"DELETE FROM {table_name}")
                connection.exec_driver_sql(f"INSERT INTO {table_name} SELECT * FROM table_copy")
                connection.exec_driver_sql("DROP TABLE table_copy")
    except OperationalError as error:
        logger.warning("Fragments of deleted rows may remain in %s: %s", paths.database_file, error.orig)
