"""Alembic's environment. `Database` passes in a connection; the `alembic` command opens the configured site's."""

from alembic import context
from sqlalchemy import Connection

from search.catalogue.database import migration_transaction
from search.catalogue.portal_tables import METADATA
from search.paths import SitePaths
from search.settings import Settings


def run_migrations(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=METADATA, render_as_batch=True)
    context.run_migrations()


if provided_connection := context.config.attributes.get("connection"):
    run_migrations(provided_connection)
else:
    settings = Settings.from_environment()
    with migration_transaction(SitePaths(settings.home), settings.database_url) as site_connection:
        run_migrations(site_connection)
