"""What the library takes from its surroundings: thread counts, quotas, page sizes, and a parent that forks."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import mxautograd as mx
from array_checks import status
from private_mounts import run_with_mounts

ROOT = Path(__file__).parents[2]
PRINT_THREADS = """from mxautograd._native import ffi, lib
status = ffi.new("struct MXAGStatus *")
lib.MXAGGetStatus(status)
print(status.threads)"""
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def in_child(function):
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(writer, pickle.dumps(function()))
        finally:
            os._exit(0)
    os.close(writer)
    os.waitpid(child, 0)
    with open(reader, "rb") as pipe:
        return pickle.load(pipe)


def draw():
    return tuple(mx.nd.random.uniform(shape=4).asnumpy().tolist())


def environment(**settings):
    return {name: value for name, value in os.environ.items() if "OMP_" not in name} | settings


def test_forked_children_draw_their_own_numbers_and_a_seed_repeats_them():
    def family(seed):
        mx.random.seed(seed)
        return [in_child(draw), in_child(draw), *in_child(lambda: [in_child(draw), draw()]), draw()]

    drawn = family(1)
    assert len({*drawn, *family(2)}) == 10
    assert family(1) == drawn
    mx.random.seed(1)
    assert draw() == drawn[-1], "forking leaves the parent's numbers alone"
    assert in_child(lambda: (mx.random.seed(1), draw())[1]) == drawn[-1]


def test_a_forked_child_starts_threads_only_if_it_asks_for_them():
    def threads_started():
        before = len(os.listdir("/proc/self/task"))
        mx.nd.ones((500, 500)).exp()
        return len(os.listdir("/proc/self/task")) - before

    limit = status().threads
    mx.set_num_threads(3)
    try:
        assert in_child(threads_started) == 0
        assert in_child(lambda: (mx.set_num_threads(3), threads_started())[1]) == 2
        assert status().threads == 3
    finally:
        mx.set_num_threads(limit)


@pytest.mark.parametrize(("settings", "threads"), [({}, 1), ({"OMP_NUM_THREADS": "3"}, 3)])
def test_mxnet_omp_max_threads_caps_the_automatic_count(settings, threads):
    env = environment(MXNET_OMP_MAX_THREADS="1", **settings)
    assert int(subprocess.check_output([sys.executable, "-c", PRINT_THREADS], env=env)) == threads


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two processors")
@pytest.mark.parametrize(
    ("memberships", "files", "threads"),
    [
        ("0::/a/b", {"a/b/cpu.max": "50000 100000"}, 1),
        ("0::/a/b", {"a/cpu.max": "100000 100000", "a/b/cpu.max": "max 100000"}, 1),
        ("0::/a/b", {"a/b/cpu.max": "150000 100000", "a/c/cpu.max": "100000 100000"}, 2),
        ("0::/seen/from/outside", {"cpu.max": "100000 100000"}, 1),
        ("3:cpuset:/b\n2:cpuacct,cpu:/a", {"cpu/a/cpu.cfs_quota_us": "1000", "cpu/a/cpu.cfs_period_us": "1000"}, 1),
    ],
    ids=["own group", "parent", "sibling", "container", "version 1"],
)
def test_the_least_quota_of_the_enclosing_cgroups_counts(tmp_path, memberships, files, threads):
    for name, text in files.items():
        (tmp_path / "groups" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "groups" / name).write_text(text + "\n")
    (tmp_path / "memberships").write_text(memberships + "\n")
    mounts = [
        ("--bind", tmp_path / "groups", "/sys/fs/cgroup"),
        ("--bind", tmp_path / "memberships", "/proc/{pid}/cgroup"),
    ]
    assert int(run_with_mounts(mounts, PRINT_THREADS, environment())) == threads


@pytest.mark.external
def test_no_mapping_is_left_whatever_the_page_size(tmp_path):
    source = ROOT / "tests/c/page_sizes.c"
    subprocess.run(["cc", "-D_GNU_SOURCE", f"-I{ROOT}/capi/src", source, "-o", tmp_path / "run"], check=True)
    subprocess.run([tmp_path / "run"], check=True)
