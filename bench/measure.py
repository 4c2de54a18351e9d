"""Which library is held against which, and the runs that compare them."""

from __future__ import annotations

import contextlib
import math
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import workloads
from .remote import Remote, first_processors

OURS = "mxautograd"
SECONDS_PER_TURN = 0.12
TOLERANCE = 1e-3
IMPORT_TRIES = 3
LARGER_THAN_CACHES = 1 << 29
# glibc then keeps large blocks, instead of returning each to the system and faulting it in again.
TUNED_MALLOC = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 32), "MALLOC_ARENA_MAX": "1"}
# And with this it returns them at once, which is slower and gives the least resident memory.
FRUGAL_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(1 << 17)}
WITH_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}  # as an installed package has

# A flat table with keys such as "mlp/eager/two".
Results = dict[str, Any]


@dataclass(frozen=True)
class Row:
    workload: str
    mode: str
    peer: str

    def key(self, setting: str) -> str:
        return f"{self.workload}/{self.mode}/{setting}"


def rows_of(workload: str) -> list[Row]:
    if workload.startswith("resnet"):
        return [Row(workload, "eager", "mxnet"), Row(workload, "cached", "mxnet")]
    return [Row(workload, "eager", "torch"), Row(workload, "jit" if workload == "pinn" else "cached", "jax")]


ROWS = [row for make in workloads.basic.ALL for row in rows_of(make.__name__)]
THREADS = {"one": 1, "tuned": 1, "two": 2, "loaded": 2}


@contextlib.contextmanager
def competing_load(processors: Sequence[int]) -> Iterator[None]:
    """One process that never sleeps on each processor."""
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(10_000))"
    spinners = [subprocess.Popen([sys.executable, "-S", "-c", spin]) for _ in processors]
    try:
        for spinner, processor in zip(spinners, processors, strict=True):
            os.sched_setaffinity(spinner.pid, {processor})
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def require_agreement(what: str, ours: Sequence[float], peer: str, theirs: Sequence[float]) -> None:
    if not all(math.isclose(a, b, rel_tol=TOLERANCE) for a, b in zip(ours, theirs, strict=True)):
        raise SystemExit(f"{what}: {OURS} computes {ours}, and {peer} {theirs}")


def prepare(row: Row, timers: Sequence[Remote]) -> None:
    ours, *others = (timer.call("prepare", row.workload, row.mode) for timer in timers)
    for theirs in others:
        require_agreement(f"{row.workload}, {row.mode}", ours, row.peer, theirs)


def take_turns(row: Row, timers: Sequence[Remote], rounds: int) -> list[list[float]]:
    times = defaultdict[int, list[float]](list)
    for _ in range(rounds):
        for i, timer in enumerate(timers):
            times[i] += timer.call("time", row.workload, row.mode, SECONDS_PER_TURN)
    return list(times.values())


def time_rows(
    rows: Sequence[Row], settings: Sequence[str], pythons: Mapping[str, str], rounds: int
) -> Iterator[tuple[str, Any]]:
    """Settings with the same number of threads. Yields versions, and [our seconds, the peer's] per row and setting."""
    threads = THREADS[settings[0]]
    with contextlib.ExitStack() as stack:

        def start(library: str, tuned: bool) -> Remote:
            target, environment = "bench.timing:WorkloadTimer", TUNED_MALLOC if tuned else {}
            timer = Remote(pythons[library], target, library, tuned, threads=threads, environment=environment)
            return stack.enter_context(timer)

        ours, tunings = start(OURS, False), [False, True] if "tuned" in settings else [False]
        peers = {peer: [start(peer, tuned) for tuned in tunings] for peer in {row.peer for row in rows}}
        for peer, (timer, *_) in peers.items():
            yield f"version/{peer}", timer.call("version")
        for row in rows:
            timers = [ours, *peers[row.peer]]
            prepare(row, timers)
            if settings != ["loaded"]:
                our_time, default, *tuned = map(min, take_turns(row, timers, rounds))
                yield row.key("one" if threads == 1 else "two"), [our_time, default]
                if tuned:
                    yield row.key("tuned"), [our_time, min(default, *tuned)]
            if "loaded" in settings:
                # The fastest step would be one that happened to escape the load.
                with competing_load(first_processors(threads)):
                    means = list(map(statistics.fmean, take_turns(row, timers, rounds)))
                yield row.key("loaded"), means
            for timer in timers:
                timer.call("release")


def processor_name() -> str:
    info = dict(re.findall(r"^(model name|cpu family)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    return f"{info['model name']} (family {info['cpu family']})" if "cpu family" in info else platform.machine()


def measure_limits(names: Sequence[str], program: str, pythons: Mapping[str, str]) -> Results:
    """For each workload, the seconds that its arithmetic alone and its memory traffic alone would take on one core."""

    def rate(*size: int) -> float:
        return float(subprocess.check_output([program, *map(str, size)]))

    results: Results = {"flops": rate(), "bandwidth": rate(LARGER_THAN_CACHES)}
    with Remote(pythons["torch"], "bench.timing:WorkloadTimer", "torch", False) as counter:
        for name in names:
            traffic = workloads.load(name).least_traffic
            results[f"{name}/limit"] = [counter.call("count_flops", name) / results["flops"], traffic / rate(traffic)]
    return results


def measure_footprint(library_file: str, pythons: Mapping[str, str]) -> Results:
    def fresh(library: str, method: str, *arguments: object, **variables: str) -> Any:
        environment = WITH_BYTECODE | variables
        with Remote(pythons[library], "bench.footprint:Footprint", library, environment=environment) as footprint:
            return footprint.call(method, *arguments)

    results: Results = {}
    for library in (OURS, "torch"):
        tries = IMPORT_TRIES if library == OURS else 1
        results[f"{library}/import"] = min(fresh(library, "importing") for _ in range(tries))
        results[f"{library}/chain"] = [fresh(library, "chain", by_array) for by_array in (False, True)]
        results[f"{library}/peak"] = [
            fresh(library, "training", "resnet_train", **malloc) for malloc in ({}, FRUGAL_MALLOC)
        ]
    with tempfile.NamedTemporaryFile() as stripped:
        subprocess.check_call(["strip", "-o", stripped.name, library_file])
        results["library bytes"] = os.path.getsize(stripped.name)
    return results
