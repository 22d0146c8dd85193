"""The server's background thread, which starts worker processes and runs periodic maintenance."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import case, select

from indexer.jobs.cleanup import delete_unreferenced_images
from indexer.jobs.import_task import run_import_job
from indexer.jobs.index_task import IndexSupervisor
from indexer.jobs.leader_election import LeaderLock
from indexer.jobs.orphans import delete_orphaned_files
from indexer.jobs.queue import JobQueue
from indexer.jobs.schedules import enqueue_due_schedules
from indexer.jobs.states import ACTIVE_STATES
from indexer.jobs.worker import WorkerProcess
from models.errors import NearwearError
from search.catalogue.database import get_products_version
from search.catalogue.portal_tables import Job
from search.catalogue.tables import Retailer
from search.site import Site

logger = logging.getLogger(__name__)

POLL_INTERVAL_SECONDS = 0.3
MAINTENANCE_INTERVAL_SECONDS = 10
RETRY_DELAY_SECONDS = 10
SHUTDOWN_POLL_INTERVAL_SECONDS = 0.1
FIRST_ORPHAN_SCAN_DELAY_SECONDS = 60
ORPHAN_SCAN_INTERVAL_SECONDS = 6 * 3600
MAX_IMPORTS_PER_POOL = 2
UNAPPROVED_POOL = "unapproved"


class _RunningImport(NamedTuple):
    pool: str
    worker: WorkerProcess


class JobScheduler:
    """Runs imports, index builds and maintenance while this server is the leader.

    Each retailer's jobs run one at a time, in FIFO order. An index build runs in parallel and delays none of them.
    Each feed kind has its own worker pool, so that inventory imports never wait for other retailers' image
    downloads. All unapproved retailers share one further pool.

    `flush_counts` is called periodically and at shutdown, on every server, leader or not.
    """

    def __init__(self, site: Site, flush_counts: Callable[[], None]) -> None:
        self._site = site
        self._flush_counts = flush_counts
        self._leader_lock = LeaderLock(site.paths, site.settings)
        self._index_supervisor = IndexSupervisor(site)
        self._imports_by_retailer: dict[int, _RunningImport] = {}
        self._orphan_worker: WorkerProcess | None = None
        self._next_orphan_scan_time = time.monotonic() + FIRST_ORPHAN_SCAN_DELAY_SECONDS
        self._next_maintenance_time = 0.0
        self._cleaned_products_version: int | None = None
        self._stop_event = threading.Event()

    @contextmanager
    def run_in_background(self) -> Iterator[None]:
        """Run the scheduler in a thread. On exit its workers are killed, and their jobs resume at the next start."""
        thread = threading.Thread(target=self._run_loop, name="job-scheduler", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stop_event.set()
            while thread.is_alive():  # It may be blocked on a write lock that one of its workers holds.
                self._kill_workers()
                thread.join(SHUTDOWN_POLL_INTERVAL_SECONDS)
            self._kill_workers()
            self._leader_lock.release()
            self._flush_counts()
            logger.info("Nearwear has stopped.")

    def _run_loop(self) -> None:
        last_error_message = None
        while not self._stop_event.is_set():
            try:
                self._run_iteration()
            except Exception as error:
                message = error.describe_for_operator() if isinstance(error, NearwearError) else str(error)
                if message != last_error_message:  # Log an outage once, however long it lasts.
                    logger.error("Background work failed. %s", message, exc_info=not isinstance(error, NearwearError))
                last_error_message = message
            else:
                if last_error_message is not None:
                    logger.info("Background work resumed.")
                last_error_message = None
            self._stop_event.wait(POLL_INTERVAL_SECONDS if last_error_message is None else RETRY_DELAY_SECONDS)

    def _run_iteration(self) -> None:
        is_leader = self._leader_lock.is_held or self._leader_lock.try_acquire()
        if is_leader:
            self._start_imports()
            self._index_supervisor.start_worker_if_needed(self._read_products_version())
        if time.monotonic() >= self._next_maintenance_time:
            self._next_maintenance_time = time.monotonic() + MAINTENANCE_INTERVAL_SECONDS
            self._flush_counts()
            if is_leader:
                self._run_maintenance()

    def _run_maintenance(self) -> None:
        queue = JobQueue.from_site(self._site)
        enqueue_due_schedules(queue)
        queue.discard_expired_jobs()

        products_version = self._read_products_version()
        if (
            products_version != self._cleaned_products_version
            and delete_unreferenced_images(self._site)
            and self._site.database.truncate_write_ahead_log()  # It may still hold a deleted retailer's rows.
        ):
            self._cleaned_products_version = products_version

        is_scan_due = time.monotonic() >= self._next_orphan_scan_time
        if is_scan_due and not (self._orphan_worker and self._orphan_worker.is_running_or_in_backoff()):
            self._next_orphan_scan_time = time.monotonic() + ORPHAN_SCAN_INTERVAL_SECONDS
            self._orphan_worker = WorkerProcess("The orphaned file scan", delete_orphaned_files, self._site.settings)

    def _read_products_version(self) -> int:
        with self._site.database.read_transaction() as session:
            return get_products_version(session)

    def _start_imports(self) -> None:
        """Start the oldest active job of each retailer that has no running import, if its pool has capacity."""
        self._imports_by_retailer = {
            retailer_id: running_import
            for retailer_id, running_import in self._imports_by_retailer.items()
            if running_import.worker.is_running_or_in_backoff(RETRY_DELAY_SECONDS)
        }
        pool_column = case((Retailer.approved, Job.kind), else_=UNAPPROVED_POOL)
        statement = select(Job.retailer_id, pool_column, Job.id).join(Retailer).where(Job.state.in_(ACTIVE_STATES))
        with self._site.database.read_transaction() as session:
            active_jobs = session.execute(statement.order_by(Job.created_at)).all()

        blocked_retailer_ids = set(self._imports_by_retailer)
        for retailer_id, pool, job_id in active_jobs:
            if retailer_id not in blocked_retailer_ids and self._count_imports(pool) < MAX_IMPORTS_PER_POOL:
                worker = WorkerProcess(f"Import {job_id}", run_import_job, self._site.settings, job_id)
                self._imports_by_retailer[retailer_id] = _RunningImport(pool, worker)
            blocked_retailer_ids.add(retailer_id)  # Even if the pool was full: its later jobs must not overtake.

    def _count_imports(self, pool: str) -> int:
        return sum(running_import.pool == pool for running_import in self._imports_by_retailer.values())

    def _kill_workers(self) -> None:
        running_imports = list(self._imports_by_retailer.values())  # A copy: the scheduler thread may add to the dict.
        import_workers = [running_import.worker for running_import in running_imports]
        for worker in (self._index_supervisor.worker, self._orphan_worker, *import_workers):
            if worker:
                worker.kill_process()
