import os
import subprocess
import sys

import pytest

from models import cpus

HOST_CPU_COUNT = 64
V1_MEMBERSHIP = "3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n0::/"


@pytest.fixture
def create_cgroups(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(HOST_CPU_COUNT), raising=False)
    monkeypatch.setattr(cpus, "CGROUP_MEMBERSHIP_FILE", tmp_path / "membership")
    monkeypatch.setattr(cpus, "CGROUP_ROOT", tmp_path)

    def write_files(membership, contents_by_path):
        for name, content in {"membership": membership, **contents_by_path}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write_files


@pytest.mark.parametrize(
    ("membership", "contents_by_path", "expected_count"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, HOST_CPU_COUNT),
        ("0::/", {"cpu.max": "9900000 100000"}, HOST_CPU_COUNT),
        ("0::/a.slice/b.service", {"a.slice/b.service/cpu.max": "400000 100000"}, 4),
        ("0::/a.slice/b.service", {"a.slice/cpu.max": "3 1", "a.slice/b.service/cpu.max": "8 1"}, 3),
        (V1_MEMBERSHIP, {"cpu/cpu.cfs_quota_us": 100_000, "cpu/cpu.cfs_period_us": 50_000}, 2),
        (V1_MEMBERSHIP, {"cpu/docker/abc/cpu.cfs_quota_us": 5, "cpu/docker/abc/cpu.cfs_period_us": 1}, 5),
        (V1_MEMBERSHIP, {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100_000}, HOST_CPU_COUNT),
        (V1_MEMBERSHIP, {}, HOST_CPU_COUNT),
    ],
)
def test_cpu_count_is_the_lowest_quota(create_cgroups, membership, contents_by_path, expected_count):
    create_cgroups(membership, contents_by_path)
    assert cpus.count_usable_cpus() == expected_count


@pytest.mark.parametrize(("value", "expected_count"), [("1", 1), ("6", 6), ("", 2), ("-1", 2), ("many", 2)])
def test_setting_overrides_the_quota(create_cgroups, monkeypatch, value, expected_count):
    create_cgroups("0::/", {"cpu.max": "200000 100000"})
    monkeypatch.setenv("NEARWEAR_CPUS", value)
    assert cpus.count_usable_cpus() == expected_count


def test_native_libraries_follow_the_cpu_count():
    program = (
        "import webapp.cli, cv2, faiss, threadpoolctl;"
        "pool_sizes = [pool['num_threads'] for pool in threadpoolctl.threadpool_info()];"
        "print(max(cv2.getNumThreads(), faiss.omp_get_max_threads(), *pool_sizes))"
    )
    environment = os.environ | {"NEARWEAR_CPUS": "1", "OMP_NUM_THREADS": "64"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "1\n"
