"""Distributed batch analysis on a Ray cluster. Ray retries a batch on another worker if its worker dies."""

import logging
import os
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from itertools import islice
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from indexer.pipeline.batch import Batch, BatchResult, analyse_batch, create_batch_analyser
from models.errors import NearwearError
from models.pipeline import GarmentAnalyser
from search.settings import Settings

logger = logging.getLogger(__name__)

MAX_PENDING_BATCHES_PER_WORKER = 2
"""One running and one queued. This bounds memory use regardless of the catalogue's size."""
WORKERS_PER_GPU = 8
"""Decoding, colour features and HOG run on the CPU, so it takes several workers to saturate a GPU."""
MAX_TASK_RETRIES = 10
CONNECT_TIMEOUT_SECONDS = 10
IDLE_LOG_INTERVAL_SECONDS = 60
RAY_ENVIRONMENT_DEFAULTS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # The driver uses its node's address, so Ray need not derive one from the route to a public DNS server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Without these two, Ray retries for 15 minutes on a port that belongs to another program.
    "RAY_NUM_REDIS_GET_RETRIES": "2",
    "RAY_py_gcs_connect_timeout_s": str(CONNECT_TIMEOUT_SECONDS),
}


class ClusterError(NearwearError):
    """The cluster is unreachable, or its workers would not produce the same analyses as this machine."""

    code = "cluster_failed"


class AnalyserSpec(NamedTuple):
    """Identifies an analyser. A worker's must equal the driver's for its analyses to be valid."""

    release: str
    encoder: str
    fingerprint: str

    @classmethod
    def from_analyser(cls, analyser: GarmentAnalyser) -> Self:
        assert analyser.image_encoder
        return cls(version("nearwear"), analyser.image_encoder.checkpoint.name, analyser.fingerprint)

    def __str__(self) -> str:
        return f"Nearwear {self.release} ({self.fingerprint})"


class RayExecutor:
    """Submits batches as Ray tasks, with backpressure. `ray` is the initialized module, an optional dependency."""

    def __init__(self, ray: Any) -> None:
        self._ray = ray
        self.uses_gpu = "GPU" in ray.cluster_resources()

    def analyse_batches(self, analyser: GarmentAnalyser, batches: Iterable[Batch]) -> Iterator[BatchResult]:
        """Yield the results in completion order, consuming `batches` only as workers have capacity."""
        gpus_per_task = 1 / WORKERS_PER_GPU if self.uses_gpu else 0
        make_remote = self._ray.remote(num_cpus=1, num_gpus=gpus_per_task, max_calls=0, max_retries=MAX_TASK_RETRIES)
        task = make_remote(_analyse_on_worker)
        spec = AnalyserSpec.from_analyser(analyser)
        unsubmitted_batches = iter(batches)
        pending_tasks: list[Any] = []
        while True:
            capacity = max(0, MAX_PENDING_BATCHES_PER_WORKER * self._count_workers() - len(pending_tasks))
            pending_tasks += [task.remote(spec, batch) for batch in islice(unsubmitted_batches, capacity)]
            if not pending_tasks:
                return
            finished_tasks, pending_tasks = self._ray.wait(pending_tasks, timeout=IDLE_LOG_INTERVAL_SECONDS)
            if not finished_tasks:
                logger.info("Waiting for the cluster. Its workers are busy, loading their models, or gone.")
            yield from self._ray.get(finished_tasks)

    def _count_workers(self) -> int:
        """Return the current worker capacity, which changes as nodes join and leave.

        It is at least 1, because a pending task is what makes an autoscaler start a node.
        """
        resources = self._ray.cluster_resources()
        worker_count = resources.get("CPU", 0)
        if self.uses_gpu:
            worker_count = min(worker_count, resources.get("GPU", 0) * WORKERS_PER_GPU)
        return max(1, int(worker_count))


@contextmanager
def connect_to_cluster(address: str) -> Iterator[RayExecutor]:
    """Connect to the head node at HOST:PORT or, for "auto", to the cluster that this machine has joined."""
    if not find_spec("ray"):
        raise ClusterError("--ray requires Ray. In Nearwear's source directory, run: pip install '.[ray]'")
    if address != "auto":
        _check_reachable(address)
    for name, value in RAY_ENVIRONMENT_DEFAULTS.items():
        os.environ.setdefault(name, value)
    import ray
    from ray.exceptions import RayError, RayTaskError

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError, ValueError, RayError) as error:
        raise ClusterError(
            f"The Ray cluster at {address} can't be joined: {_summarize_error(error.__cause__ or error)} "
            "Check that it is a Ray head, and that this machine is one of its nodes."
        ) from error
    try:
        yield RayExecutor(ray)
    except RayError as error:
        cause = error.cause if isinstance(error, RayTaskError) else error
        raise ClusterError(f"A Ray worker failed: {_summarize_error(cause)} Completed analyses are saved.") from error
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Fail fast on a malformed address or a closed port. Ray itself times out slowly, without giving the cause."""
    try:
        head = urlsplit(f"//{address}")
        if not (head.hostname and head.port):
            raise ValueError(address)
        socket.create_connection((head.hostname, head.port), CONNECT_TIMEOUT_SECONDS).close()
    except ValueError as error:
        raise ClusterError(f"--ray must be the head node's HOST:PORT, or auto, not {address!r}.") from error
    except OSError as error:
        raise ClusterError(f"No Ray cluster is reachable at {address}: {error.strerror or error}.") from error


def _summarize_error(error: BaseException) -> str:
    """Return the last line of the error's message, as a sentence."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return f"{lines[-1].strip().rstrip('.')}."


def _analyse_on_worker(spec: AnalyserSpec, batch: Batch) -> BatchResult:
    return analyse_batch(_get_worker_analyser(spec), batch)


@cache
def _get_worker_analyser(driver_spec: AnalyserSpec) -> GarmentAnalyser:
    """Create the worker process's analyser, with the device and model cache configured on the worker's own machine."""
    analyser = create_batch_analyser(Settings.from_environment(), driver_spec.encoder)
    worker_spec = AnalyserSpec.from_analyser(analyser)
    if worker_spec != driver_spec:
        raise ClusterError(
            f"{socket.gethostname()} has {worker_spec}, but this build has {driver_spec}. "
            "Install the same version on every node."
        )
    return analyser
