"""The worker task that deletes orphaned files, which killed processes leave behind.

No database row references an orphan, but none would reference any file if the server were started on the wrong
database. Every rule here is therefore conservative.
"""

import logging
import time
from contextlib import suppress
from pathlib import Path

from filelock import Timeout
from sqlalchemy import select

from indexer.console import format_count
from indexer.imports.images import FetchedImages, insert_images
from indexer.jobs.cleanup import delete_unreferenced_images
from indexer.jobs.queue import PAUSED_JOB_TTL
from indexer.jobs.states import UNFINISHED_STATES
from indexer.jobs.storage import JobDirectory
from models.atomic_write import TEMPORARY_SUFFIX
from models.cpus import lower_process_priority
from search.catalogue.database import CacheScope, Database
from search.catalogue.images import ImageStore
from search.catalogue.portal_tables import Job
from search.catalogue.tables import StoredImage
from search.paths import SitePaths
from search.site import Site

logger = logging.getLogger(__name__)

MIN_ORPHAN_AGE_SECONDS = 3600


def delete_orphaned_files(site: Site) -> None:
    lower_process_priority()
    deleted_count = _delete_temporary_files(site.paths)
    deleted_count += _delete_orphaned_feeds(site.database, site.paths)
    deleted_count += _delete_orphaned_images(site)
    if deleted_count:
        logger.info("Deleted %s.", format_count(deleted_count, "orphaned file"))


def _delete_temporary_files(paths: SitePaths) -> int:
    """Delete the temporary files of interrupted atomic writes, and return their number."""
    orphaned_paths = [
        path for path in paths.find_temporary_files(TEMPORARY_SUFFIX) if _get_age_seconds(path) > MIN_ORPHAN_AGE_SECONDS
    ]
    for path in orphaned_paths:
        path.unlink(missing_ok=True)
    return len(orphaned_paths)


def _delete_orphaned_feeds(database: Database, paths: SitePaths) -> int:
    """Delete the feeds of finished jobs, and uploads without a job that are old enough to have expired with one."""
    job_directories = {job_id: JobDirectory(paths, job_id) for job_id in paths.list_uploaded_job_ids()}
    with database.read_transaction() as session:
        job_states = dict(session.execute(select(Job.id, Job.state)).all())
    for job_id, job_directory in job_directories.items():
        if job_id in job_states:
            if job_states[job_id] not in UNFINISHED_STATES:
                job_directory.delete_feed()
        elif _get_age_seconds(job_directory.feed_path) > PAUSED_JOB_TTL.total_seconds():
            job_directory.delete_directory()
    return sum(not job_directory.feed_path.exists() for job_directory in job_directories.values())


def _delete_orphaned_images(site: Site) -> int:
    """Delete all unreferenced images, and return the number that an import had downloaded but never recorded."""
    if image_hashes := _find_orphaned_images(site.database, site.image_store):
        # Once recorded, they are deleted like any unreferenced image, under the locks that protect a running import.
        with (
            suppress(Timeout),
            site.image_store.create_lock().write_lock(blocking=False),
            site.database.write_transaction(invalidates=CacheScope.CATALOGUE) as session,
        ):
            insert_images(session, FetchedImages({image_hash: image_hash for image_hash in image_hashes}))
    delete_unreferenced_images(site)
    return sum(not site.image_store.get_path(image_hash).exists() for image_hash in image_hashes)


def _find_orphaned_images(database: Database, image_store: ImageStore) -> list[str]:
    """Return the hashes of the image files that have no row and are safe to delete.

    That requires that the image was never displayed, and that the database has rows for most of the files,
    including a newer one.
    """
    with database.read_transaction() as session:
        database_hashes = set(session.scalars(select(StoredImage.hash)))
    file_hashes = set(image_store)
    recorded_hashes = file_hashes & database_hashes
    unrecorded_hashes = file_hashes - database_hashes
    if not unrecorded_hashes or len(recorded_hashes) <= len(unrecorded_hashes):
        return []

    newest_recorded_age = min(_get_age_seconds(image_store.get_path(image_hash)) for image_hash in recorded_hashes)
    min_age_seconds = max(MIN_ORPHAN_AGE_SECONDS, newest_recorded_age)
    return [
        image_hash
        for image_hash in unrecorded_hashes
        if _get_age_seconds(image_store.get_path(image_hash)) > min_age_seconds
        and not image_store.has_thumbnail(image_hash)
    ]


def _get_age_seconds(path: Path) -> float:
    """Return the time since `path` was modified, or 0 if it does not exist."""
    with suppress(FileNotFoundError):
        return time.time() - path.stat().st_mtime
    return 0
