"""Online backup and restore of a whole site.

A backup is a ZIP archive of a home directory, with a manifest. Its database is SQLite, whatever the site's own is.
"""

import logging
import os
import shutil
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from filelock import FileLock, Timeout
from pydantic import Field
from sqlalchemy import select

from indexer.jobs.leader_election import LeaderLock
from indexer.progress import track_progress
from models.atomic_write import TEMPORARY_SUFFIX, is_disk_full, translate_disk_full_errors, write_atomically
from search.catalogue.copying import copy_tables, is_empty, write_snapshot
from search.catalogue.database import CacheScope, Database
from search.catalogue.portal_tables import Job
from search.catalogue.tables import ColourwayImage
from search.errors import DatabaseUnavailableError
from search.paths import DATABASE_FILE_NAME, RESTORE_DIRECTORY_PREFIX, SitePaths, get_file_signature
from search.response_schema import ResponseSchema
from search.site import Site
from webapp.services.errors import BackupError

logger = logging.getLogger(__name__)

MANIFEST_NAME = "nearwear-backup.json"
FORMAT_VERSION = 1
"""Increment it when the archive's layout changes. Schema changes need no increment: a restore runs the migrations."""

ZIP_MAGIC = b"PK"
OWNER_ONLY_MODE = 0o600
DATABASE_COMPRESSION_LEVEL = 1
MAX_CAUSE_LENGTH = 200


class _ManifestVersion(ResponseSchema):
    """The one field that the manifest of a newer format is sure to have."""

    format_version: Annotated[int, Field(alias="format")]


class BackupManifest(_ManifestVersion):
    created_at: Annotated[datetime, Field(alias="made_at")]
    file_count: Annotated[int, Field(alias="files")]
    """The number of members, excluding the manifest."""


class _ReferencedFiles(NamedTuple):
    image_paths: list[Path]
    job_file_paths: list[Path]


def create_backup(site: Site, path: Path) -> Path:
    """Write a point-in-time backup, without stopping searches or imports, and return its path.

    If `path` is a directory, the backup is created in it under a timestamped name.
    """
    created_at = datetime.now(UTC)
    paths = site.paths
    if path.is_dir():
        path /= f"nearwear-{created_at:%Y%m%d-%H%M%S}.zip"
    if path.exists():
        raise BackupError(f"{path} already exists. Specify a new file, or a directory.")
    if not site.exists:
        raise _create_missing_site_error(paths)

    with (
        write_atomically(path) as temporary_path,
        TemporaryDirectory(suffix=TEMPORARY_SUFFIX, prefix=f"{path.name}.", dir=path.parent) as snapshot_directory,
        _open_source_database(site, Path(snapshot_directory)) as database,
    ):
        if is_empty(database):
            raise _create_missing_site_error(paths)
        temporary_path.touch(OWNER_ONLY_MODE)  # It will contain the secret key and the password hashes.
        with ZipFile(temporary_path, "w") as archive:
            # The index goes before the snapshot, because it may be older than its database but never newer.
            _archive_files(archive, paths.home, [paths.index_file, paths.encoder_file, paths.secret_key_file])
            referenced_files = _archive_database(archive, site, database, SitePaths(Path(snapshot_directory)))
            _archive_files(archive, paths.home, referenced_files.job_file_paths)
            if missing_count := _archive_files(archive, paths.home, referenced_files.image_paths):
                logger.warning("%d of the site's image files are missing. Import their products again.", missing_count)
            manifest = BackupManifest(
                format_version=FORMAT_VERSION, created_at=created_at, file_count=len(archive.filelist)
            )
            archive.writestr(MANIFEST_NAME, manifest.model_dump_json())
    return path


def restore_backup(site: Site, path: Path) -> BackupManifest:
    """Restore the backup at `path` into an empty site, which is changed only after the whole archive is verified."""
    site.paths.home.mkdir(parents=True, exist_ok=True)
    with (
        _exclude_servers(site),
        translate_disk_full_errors(),
        _create_staging_directory(site.paths) as staging_paths,
    ):
        _check_site_is_empty(site)
        manifest = _extract_archive(path, staging_paths.home)
        with (
            closing(Database(staging_paths)) as staging_database,  # Opening it applies any pending migrations.
            staging_database.read_transaction() as source_session,
            site.database.write_transaction(invalidates=CacheScope.ALL) as target_session,
        ):
            copy_tables(source_session.connection(), target_session.connection())
            _move_files(staging_paths, site.paths)
    return manifest


def _create_missing_site_error(paths: SitePaths) -> BackupError:
    return BackupError(f"{paths.home} has no site to back up. Check NEARWEAR_HOME and NEARWEAR_DATABASE_URL.")


@contextmanager
def _open_source_database(site: Site, scratch_directory: Path) -> Iterator[Database]:
    """Yield the site's database or, if its disk is too full to open it, a copy in `scratch_directory`."""
    with ExitStack() as stack:
        try:
            database = site.database
            # These two locks keep garbage collection from deleting the feeds and images that the snapshot references.
            stack.enter_context(FileLock(site.paths.backup_lock))
            stack.enter_context(site.image_store.create_lock().read_lock())
        except (DatabaseUnavailableError, OSError, sqlite3.OperationalError):
            if site.settings.database_url or not is_disk_full(site.paths.home):
                raise
            copy_paths = SitePaths(scratch_directory / "copy")
            _copy_database_files(site.paths, copy_paths)
            database = stack.enter_context(closing(Database(copy_paths)))
        yield database


def _copy_database_files(source: SitePaths, target: SitePaths) -> None:
    """Copy SQLite's file and its write-ahead log, which holds the last commits of a server that was killed."""
    source_files = [source.database_file, source.write_ahead_log_file]
    signatures = list(map(get_file_signature, source_files))
    target.home.mkdir()
    for source_file in filter(Path.exists, source_files):
        shutil.copyfile(source_file, target.home / source_file.name)
    if signatures != list(map(get_file_signature, source_files)):
        raise BackupError(f"The database in {source.home} changed while it was copied. Run the backup again.")


def _archive_database(archive: ZipFile, site: Site, database: Database, snapshot_paths: SitePaths) -> _ReferencedFiles:
    """Add a snapshot of the database, and return the site's files that the snapshot references."""
    write_snapshot(database, snapshot_paths)
    with closing(Database(snapshot_paths)) as snapshot, snapshot.read_transaction() as session:
        image_hashes = session.scalars(select(ColourwayImage.image_hash).distinct()).all()
        job_ids = session.scalars(select(Job.id)).all()
    archive.write(
        snapshot_paths.database_file, DATABASE_FILE_NAME, ZIP_DEFLATED, compresslevel=DATABASE_COMPRESSION_LEVEL
    )
    all_job_paths = [site.paths.get_job_paths(job_id) for job_id in job_ids]
    return _ReferencedFiles(
        image_paths=[site.image_store.get_path(image_hash) for image_hash in image_hashes],
        job_file_paths=[path for job_paths in all_job_paths for path in (job_paths.feed_file, job_paths.issues_file)],
    )


def _archive_files(archive: ZipFile, home: Path, file_paths: Sequence[Path]) -> int:
    """Add files under their paths relative to `home`, and return the number that do not exist.

    Each file's size and content come from one descriptor, because the file may be replaced concurrently.
    """
    missing_count = len(file_paths)
    with track_progress("Copying files", len(file_paths)) as advance:
        for file_path in file_paths:
            with suppress(FileNotFoundError), file_path.open("rb") as source:
                member = ZipInfo(file_path.relative_to(home).as_posix())
                member.file_size = os.fstat(source.fileno()).st_size
                member.compress_type = ZIP_STORED
                with archive.open(member, "w") as target:
                    shutil.copyfileobj(source, target)
                missing_count -= 1
            advance(1)
    return missing_count


@contextmanager
def _exclude_servers(site: Site) -> Iterator[None]:
    """Hold the leader lock. Raise `BackupError` if a server has it."""
    try:
        acquired_lock = LeaderLock(site.paths, site.settings).file_lock.acquire()
    except Timeout:
        raise BackupError(f"A server is running on {site.paths.home}. Stop it, or choose another home.") from None
    with acquired_lock:
        yield


@contextmanager
def _create_staging_directory(paths: SitePaths) -> Iterator[SitePaths]:
    """Yield a temporary home inside `paths.home`, after deleting those that interrupted restores left."""
    for orphaned_directory in paths.find_restore_directories(TEMPORARY_SUFFIX):
        shutil.rmtree(orphaned_directory)
    with TemporaryDirectory(suffix=TEMPORARY_SUFFIX, prefix=RESTORE_DIRECTORY_PREFIX, dir=paths.home) as directory:
        yield SitePaths(Path(directory))


def _check_site_is_empty(site: Site) -> None:
    if site.settings.database_url and not is_empty(site.database):
        raise BackupError("The database already contains a site. Set NEARWEAR_DATABASE_URL to an empty database.")
    has_files = site.paths.index_file.exists() or any(site.image_store)
    if has_files or (site.exists and not is_empty(site.database)):
        raise BackupError(
            f"{site.paths.home} already contains a site. Move it away, or set NEARWEAR_HOME to another directory."
        )


def _extract_archive(path: Path, output_directory: Path) -> BackupManifest:
    with path.open("rb") as file:
        if file.read(len(ZIP_MAGIC)) != ZIP_MAGIC:
            raise BackupError(f"{path} is not a Nearwear backup.")
        try:
            with ZipFile(file) as archive:
                manifest = _read_manifest(archive, path)
                with track_progress("Unpacking", len(archive.filelist)) as advance:
                    for member in archive.filelist:
                        with translate_disk_full_errors():  # Here too, or a full disk would be reported as damage.
                            archive.extract(member, output_directory)  # Verifies the CRC and prevents path traversal.
                        advance(1)
        except (BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError) as error:
            cause = str(error)[:MAX_CAUSE_LENGTH]
            raise BackupError(f"{path} is damaged or truncated ({cause}). Use another backup.") from error
    return manifest


def _read_manifest(archive: ZipFile, path: Path) -> BackupManifest:
    if not {MANIFEST_NAME, DATABASE_FILE_NAME} <= set(archive.namelist()):
        raise BackupError(f"{path} is not a Nearwear backup, or is damaged.")
    manifest_json = archive.read(MANIFEST_NAME)
    if _ManifestVersion.model_validate_json(manifest_json).format_version > FORMAT_VERSION:
        raise BackupError(f"{path} was created by a newer Nearwear. Upgrade Nearwear to restore it.")
    manifest = BackupManifest.model_validate_json(manifest_json)
    if len(archive.filelist) != manifest.file_count + 1:
        raise BadZipFile("files are missing")
    return manifest


def _move_files(source: SitePaths, target: SitePaths) -> None:
    """Move everything but the database from one home to another, and sync it to disk."""
    if source.secret_key_file.exists():
        source.secret_key_file.chmod(OWNER_ONLY_MODE)
        source.secret_key_file.replace(target.secret_key_file)
    target.encoder_file.unlink(missing_ok=True)
    for source_file in filter(Path.exists, [source.index_file, source.encoder_file]):
        source_file.replace(target.home / source_file.name)
    _merge_directory(source.images_directory, target.images_directory)
    _merge_directory(source.jobs_directory, target.jobs_directory)
    if hasattr(os, "sync"):
        os.sync()  # The files must be durable before the rows that reference them are committed.


def _merge_directory(source: Path, target: Path) -> None:
    """Move the files of `source` one by one, because `target` may already exist as a link to another disk."""
    if source.exists():
        target.mkdir(exist_ok=True)
        shutil.copytree(source, target, copy_function=shutil.move, dirs_exist_ok=True)
