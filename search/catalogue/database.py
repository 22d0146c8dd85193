"""Database access: connection setup, schema migration, transactions and cache invalidation."""

import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import ClassVar, Self

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, select, text, update
from sqlalchemy.exc import ArgumentError, DatabaseError, DataError, OperationalError
from sqlalchemy.orm import Session

from models.atomic_write import is_disk_full
from search.catalogue.tables import CatalogueVersion, Retailer, generate_inventory_version
from search.errors import DatabaseDiskFullError, DatabaseUnavailableError, NotReadyError, QueryError
from search.paths import SitePaths

MIGRATIONS_DIRECTORY = Path(__file__).with_name("migrations")
LATEST_MIGRATION = max(path.name[:4] for path in MIGRATIONS_DIRECTORY.glob("versions/*.py"))

SQLITE_BUSY_TIMEOUT_SECONDS = 300
SQLITE_CHECKPOINT_TIMEOUT_SECONDS = 2
SQLITE_CACHE_SIZE_KIB = 32_000
SQLITE_WRITE_FAILURES = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")
"""Prefixes of the error names with which SQLite reports a full disk, depending on which file it had to extend."""

MISSING_DRIVER_MESSAGE = (
    "PostgreSQL requires the extra `postgresql`. In Nearwear's source directory, run: pip install '.[postgresql]'"
)
URL_FORMAT_HINT = (
    "Check NEARWEAR_DATABASE_URL. Write it as postgresql://USER:PASSWORD@HOST/NAME, with any @ in the password as %40."
)

# Keys of `Session.info`.
_MAX_STOCK_AGE_KEY = "max_stock_age"
_INVALIDATED_RETAILERS_KEY = "invalidated_retailer_ids"


@dataclass(frozen=True)
class CacheScope:
    """What running servers must reload after a write transaction commits.

    Servers poll `CatalogueVersion.version`. When it changes they reload the retailers and stores, and the inventory
    of each retailer whose `inventory_version` has changed too. Every scope but `NONE` increments the version first,
    which locks its row, so these transactions run one at a time on PostgreSQL as they do on SQLite.
    """

    NONE: ClassVar["CacheScope"]
    """For writes that cannot change search results."""
    CATALOGUE: ClassVar["CacheScope"]
    """The catalogue version, but no retailer's inventory unless the transaction calls `invalidate_inventory`."""
    ALL: ClassVar["CacheScope"]
    """The catalogue version and every retailer's inventory."""

    includes_catalogue: bool = True
    includes_all_retailers: bool = False
    retailer_ids: frozenset[int] = frozenset()

    @classmethod
    def for_retailer(cls, retailer_id: int) -> Self:
        """Return the scope of the catalogue version and one retailer's inventory."""
        return cls(retailer_ids=frozenset({retailer_id}))


CacheScope.NONE = CacheScope(includes_catalogue=False)
CacheScope.CATALOGUE = CacheScope()
CacheScope.ALL = CacheScope(includes_all_retailers=True)


class Database:
    """The site's SQLite file, or the database at `url`. Opening it creates or migrates the schema."""

    def __init__(self, paths: SitePaths, url: str | None = None, max_stock_age: timedelta = timedelta.max) -> None:
        self._max_stock_age = max_stock_age
        try:
            self.engine = _create_engine(paths, url)
        except ImportError as error:
            message = MISSING_DRIVER_MESSAGE if error.name == "psycopg" else f"{error}. {URL_FORMAT_HINT}"
            raise NotReadyError(message) from error
        except (ArgumentError, ValueError):
            # The original message quotes the text that was parsed as the port, which may be the password.
            raise NotReadyError(f"The database URL can't be parsed. {URL_FORMAT_HINT}") from None
        # SQLite checkpoints its write-ahead log into the main file only when the last connection closes.
        weakref.finalize(self, self.engine.dispose)
        try:
            self._prepare_schema(paths, url)
        except DatabaseError as error:
            if url and url.count("@") > 1:
                # The end of the password may have been parsed as the host, which the original message quotes.
                raise DatabaseUnavailableError(f"The database can't be reached. {URL_FORMAT_HINT}") from None
            raise _to_unavailable_error(error, self.engine) from error

    @contextmanager
    def read_transaction(self) -> Iterator[Session]:
        """Yield a session on a consistent snapshot of the database. It never blocks on a writer."""
        options = {} if self.engine.name == "sqlite" else {"isolation_level": "REPEATABLE READ"}
        with _open_session(self.engine.execution_options(**options)) as session:
            session.info[_MAX_STOCK_AGE_KEY] = self._max_stock_age
            yield session

    @contextmanager
    def write_transaction(self, *, invalidates: CacheScope) -> Iterator[Session]:
        """Yield a session that commits on exit, atomically with the invalidation of the caches in `invalidates`.

        An exception or `session.rollback()` discards both the changes and the invalidation.
        """
        with _open_session(self.engine.execution_options(is_writer=True)) as session:
            session.info[_MAX_STOCK_AGE_KEY] = self._max_stock_age
            if invalidates.includes_catalogue:
                session.execute(update(CatalogueVersion).values(version=CatalogueVersion.version + 1))
                session.info[_INVALIDATED_RETAILERS_KEY] = set(invalidates.retailer_ids)
            yield session
            if invalidates.includes_catalogue and session.in_transaction():
                _renew_inventory_versions(session, invalidates)
            session.commit()

    @contextmanager
    def autocommit_connection(self) -> Iterator[Connection]:
        """Yield a connection for the statements that SQLite rejects inside a transaction, such as VACUUM."""
        with _open_session(self.engine.execution_options(skip_begin=True)) as session:
            yield session.connection()

    def truncate_write_ahead_log(self) -> bool:
        """Empty SQLite's write-ahead log, which retains deleted rows. Return False if a transaction prevents it."""
        if self.engine.name != "sqlite":
            return True
        with self.autocommit_connection() as connection:
            # The checkpoint blocks writers while it waits for readers, so it must not wait as long as a writer does.
            connection.exec_driver_sql(f"PRAGMA busy_timeout={SQLITE_CHECKPOINT_TIMEOUT_SECONDS * 1000}")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout={SQLITE_BUSY_TIMEOUT_SECONDS * 1000}")

    def close(self) -> None:
        self.engine.dispose()

    def _prepare_schema(self, paths: SitePaths, url: str | None) -> None:
        schema_version = self._read_schema_version()
        if schema_version and schema_version > LATEST_MIGRATION:
            self.close()
            raise NotReadyError(
                f"A newer Nearwear wrote this database (schema version {schema_version}; this release supports up to "
                f"{LATEST_MIGRATION}). Upgrade Nearwear to open it."
            )
        if self.engine.name == "sqlite":  # After the version check, because it modifies the file.
            with FileLock(paths.journal_lock), self.autocommit_connection() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        if schema_version != LATEST_MIGRATION:
            with FileLock(paths.migration_lock), migration_transaction(paths, url) as connection:
                upgrade_schema(connection)

    def _read_schema_version(self) -> str | None:
        with self.engine.connect() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return None
            return connection.scalar(text("SELECT version_num FROM alembic_version"))


def invalidate_inventory(session: Session, retailer_id: int) -> None:
    """Add a retailer to the scope of the current write transaction, for callers that only learn its id inside it."""
    if _INVALIDATED_RETAILERS_KEY not in session.info:
        raise RuntimeError("invalidate_inventory requires a write transaction that invalidates the catalogue.")
    session.info[_INVALIDATED_RETAILERS_KEY].add(retailer_id)


def request_index_build(session: Session) -> None:
    """Signal a running server to index new images and delete unreferenced ones once the transaction commits."""
    session.execute(update(CatalogueVersion).values(products_version=CatalogueVersion.products_version + 1))


def get_catalogue_version(session: Session) -> int:
    return session.scalars(select(CatalogueVersion.version)).one()


def get_products_version(session: Session) -> int:
    return session.scalars(select(CatalogueVersion.products_version)).one()


def get_max_stock_age(session: Session) -> timedelta:
    """Return how long a stock confirmation remains valid. `session` must come from a transaction of `Database`."""
    return session.info[_MAX_STOCK_AGE_KEY]


@contextmanager
def migration_transaction(paths: SitePaths, url: str | None) -> Iterator[Connection]:
    """Yield a connection in a write transaction, with SQLite's foreign key enforcement off.

    SQLite alters a table by copying and dropping it, and with enforcement on the drop would cascade to child rows.
    """
    engine = _create_engine(paths, url, enforce_foreign_keys=False)
    try:
        with engine.execution_options(is_writer=True, site_paths=paths).begin() as connection:
            yield connection
    finally:
        engine.dispose()


def upgrade_schema(connection: Connection, target_revision: str = "head") -> None:
    """Apply the migrations up to `target_revision` within the connection's transaction."""
    from alembic import command, config  # Slow to import, and rarely needed.

    alembic_config = config.Config(attributes={"connection": connection})
    alembic_config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%"))
    command.upgrade(alembic_config, target_revision)


def _renew_inventory_versions(session: Session, scope: CacheScope) -> None:
    statement = update(Retailer).values(inventory_version=generate_inventory_version())
    if not scope.includes_all_retailers:
        statement = statement.where(Retailer.id.in_(session.info[_INVALIDATED_RETAILERS_KEY]))
    session.execute(statement)


@contextmanager
def _open_session(engine: Engine) -> Iterator[Session]:
    """Yield a session, translating driver errors that a user can act on into `NearwearError`s."""
    try:
        with Session(engine, expire_on_commit=False) as session:
            yield session
    except DataError as error:
        raise QueryError("A value contains a character or a number that the database can't store.") from error
    except DatabaseError as error:
        # SQLite reports a corrupt file with the base class itself.
        if type(error) not in (OperationalError, DatabaseError):
            raise
        raise _to_unavailable_error(error, engine) from error


def _to_unavailable_error(error: DatabaseError, engine: Engine) -> DatabaseUnavailableError:
    cause = str(error.orig).splitlines()[0]
    if engine.name != "sqlite":  # A database server's messages name its host, port and user.
        return DatabaseUnavailableError(
            "The database is unavailable. Nothing was changed. Try again later.", private_detail=f"The cause: {cause}."
        )
    directory = Path(engine.url.database or "").parent
    if getattr(error.orig, "sqlite_errorname", "").startswith(SQLITE_WRITE_FAILURES) and is_disk_full(directory):
        return DatabaseDiskFullError(
            "The database can't be used, because its disk is full. Nothing was changed.",
            private_detail=f"Free some space in {directory}, or run `nearwear backup` with a target on another disk.",
        )
    return DatabaseUnavailableError(
        f"The database can't be used: {cause}. Nothing was changed. Fix the cause and try again."
    )


def _create_engine(paths: SitePaths, url: str | None, *, enforce_foreign_keys: bool = True) -> Engine:
    paths.home.mkdir(parents=True, exist_ok=True)
    engine = create_engine(
        url or URL.create("sqlite", database=str(paths.database_file)),
        pool_pre_ping=True,
        max_overflow=-1,
        hide_parameters=True,
    )
    if engine.name == "sqlite":
        event.listen(engine, "connect", partial(_configure_sqlite_connection, enforce_foreign_keys))
        event.listen(engine, "begin", _begin_sqlite_transaction)
    return engine


def _configure_sqlite_connection(enforce_foreign_keys: bool, connection: sqlite3.Connection, _record: object) -> None:
    # Disable the driver's transaction handling, which begins no transaction for reads or DDL.
    connection.isolation_level = None
    for pragma in (
        f"busy_timeout={SQLITE_BUSY_TIMEOUT_SECONDS * 1000}",
        "synchronous=FULL",
        f"cache_size=-{SQLITE_CACHE_SIZE_KIB}",
        "secure_delete=ON",
        f"foreign_keys={enforce_foreign_keys}",
    ):
        connection.execute(f"PRAGMA {pragma}")
    # SQLite's built-in lower() handles only ASCII.
    connection.create_function("lower", 1, lambda value: value and value.lower(), deterministic=True)


def _begin_sqlite_transaction(connection: Connection) -> None:
    options = connection.get_execution_options()
    if options.get("skip_begin"):
        return
    # A deferred transaction that reads first fails at its first write if another has committed in between.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("is_writer") else "BEGIN")
