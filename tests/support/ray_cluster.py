"""A real two-node Ray cluster on the loopback interface. It runs in a subprocess that executes this module."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from huggingface_hub.constants import HF_HUB_CACHE

from search.settings import Settings

REPOSITORY_ROOT = Path(__file__).parents[2]

# Without the last two, Ray derives its own address from the route to a public DNS server, and sends a usage report
# to say that reporting is disabled.
OFFLINE_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
}


class RayCluster(NamedTuple):
    address: str
    environment: dict
    """The variables that a driver needs in order to connect."""
    process: subprocess.Popen

    def kill_second_node(self):
        print(file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "killed\n"


@contextmanager
def run_ray_cluster():
    with tempfile.TemporaryDirectory() as directory:  # pytest's temporary paths are too long for a Unix socket.
        # Without this file, Ray queries the cloud providers' metadata services to detect where it runs.
        Path(directory, "ray_bootstrap_config.yaml").write_text("{}")
        ray_environment = OFFLINE_ENVIRONMENT | {
            "RAY_TMPDIR": directory,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_health_check_period_ms": "300",  # Detects a dead node sooner, with the same timeout for a slow one.
            "RAY_memory_monitor_refresh_ms": "0",  # The monitor would kill workers over other tests' memory use.
            "RAY_py_gcs_connect_timeout_s": "120",
        }
        # Workers get the model caches, but no site.
        worker_environment = {
            "HOME": directory,
            "HF_HUB_CACHE": HF_HUB_CACHE,
            "NEARWEAR_MODEL_CACHE": str(Settings().model_cache),
            "NEARWEAR_HOME": os.devnull,
        }
        with subprocess.Popen(
            [sys.executable, "-m", __name__],
            env=os.environ | ray_environment | worker_environment,
            cwd=REPOSITORY_ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            address = process.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield RayCluster(address, ray_environment, process)


def _host_cluster():
    """Print the cluster's address, kill the second node when a line arrives on standard input, and exit at EOF."""
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    cluster.add_node(num_cpus=1, include_dashboard=False, no_monitor=True, include_log_monitor=False)
    second_node = cluster.add_node(num_cpus=1)
    print(cluster.address, flush=True)
    for _ in sys.stdin:
        cluster.remove_node(second_node, allow_graceful=False)
        print("killed", flush=True)
    os.killpg(os.getpid(), signal.SIGKILL)  # Otherwise the killed node's agents would keep running for a minute.


if __name__ == "__main__":
    _host_cluster()
