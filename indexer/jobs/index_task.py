"""The worker tasks that update and repair the index, and the supervisor that decides when to start them."""

import logging
from collections.abc import Callable

from indexer.jobs.cleanup import delete_outdated_analyses
from indexer.jobs.worker import WorkerProcess
from indexer.progress import report_progress_to
from models.cpus import lower_process_priority
from search.catalogue.analyses import select_listed_images
from search.errors import NotReadyError
from search.index.storage import load_index
from search.paths import FileSignature, SitePaths
from search.site import Site

logger = logging.getLogger(__name__)

INITIAL_BACKOFF_SECONDS = 10
MAX_BACKOFF_SECONDS = 300


class IndexSupervisor:
    """Runs at most one index worker at a time.

    It starts a build when the products change, retries a failed one with exponential backoff, and verifies the
    index file when another process has modified it.
    """

    def __init__(self, site: Site) -> None:
        self.worker: WorkerProcess | None = None
        self._site = site
        self._products_version: int | None = None
        self._backoff_seconds = INITIAL_BACKOFF_SECONDS

    def start_worker_if_needed(self, products_version: int) -> None:
        products_changed = products_version != self._products_version
        if self.worker and self.worker.is_running_or_in_backoff(0 if products_changed else self._backoff_seconds):
            return
        if self.worker is None or products_changed:
            self._start_worker(update_index, products_version, INITIAL_BACKOFF_SECONDS)
        elif self.worker.has_failed:
            self._start_worker(update_index, products_version, min(2 * self._backoff_seconds, MAX_BACKOFF_SECONDS))
        elif self.worker.result != self._site.paths.get_index_signature():
            self._start_worker(repair_index, products_version, INITIAL_BACKOFF_SECONDS)

    def _start_worker(self, task: Callable[[Site], FileSignature], products_version: int, backoff_seconds: int) -> None:
        self.worker = WorkerProcess("The index build", task, self._site.settings)
        self._products_version = products_version
        self._backoff_seconds = backoff_seconds


def update_index(site: Site) -> FileSignature:
    """Build the index, and return the signature of the verified index file.

    If the catalogue lists no image, nothing can replace the current file. It is deleted if it holds a deleted
    retailer's features, and otherwise its signature is returned unverified.
    """
    from indexer.pipeline.build import build_index  # Only the worker process needs the build's libraries.

    lower_process_priority()
    previous_signature = site.paths.get_index_signature()
    with site.database.read_transaction() as session:
        if not session.execute(select_listed_images().order_by(None).limit(1)).first():
            if site.paths.refit_marker_file.exists():
                site.paths.index_file.unlink(missing_ok=True)
            return site.paths.get_index_signature()

    with report_progress_to(lambda *_: None):  # A server's log gets no progress bars.
        summary = build_index(site)
    signature = site.paths.get_index_signature()
    if signature != previous_signature:  # An unchanged file has just been loaded, and so verified, by the build.
        signature = _verify_index(site.paths)
        logger.info("%s", summary)
    delete_outdated_analyses(site.database, site.settings.model_cache)
    return signature


def repair_index(site: Site) -> FileSignature:
    """Rebuild the index if its file is damaged or missing, and return the file's signature.

    A valid index is kept even if its encoder differs from this server's.
    """
    try:
        return _verify_index(site.paths)
    except NotReadyError:
        condition = "damaged" if site.paths.get_index_signature() else "missing"
        logger.warning("The index file is %s. Rebuilding it.", condition)
        return update_index(site)


def _verify_index(paths: SitePaths) -> FileSignature:
    """Load the index and return its file's signature. Raise `NotReadyError` if it is damaged or missing."""
    signature = paths.get_index_signature()  # First, so that a modification during the load is detected later.
    load_index(paths.index_file)
    return signature
