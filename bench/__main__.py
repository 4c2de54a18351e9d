"""Times the workloads against their peers, checks that the results agree, prints the ratios and draws them."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from . import chart, report
from .measure import OURS, ROWS, THREADS, Results, measure_footprint, measure_limits, processor_name, time_rows
from .races import RACES, time_races
from .remote import ROOT, Remote, first_processors

TABLES = {"best": [race.name for race in RACES], "modes": [row.workload for row in ROWS]}
PARTS = list(dict.fromkeys([*TABLES["best"], *TABLES["modes"], "footprint", "numpy"]))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--peers", required=True, help="a Python that has PyTorch and JAX")
    parser.add_argument("--runtimes", help="a Python that has ONNX, ONNX Runtime and OpenVINO, if --peers does not")
    parser.add_argument("--mxnet", help="a Python that has MXNet")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="where make put the library")
    parser.add_argument("--rows", nargs="+", choices=[*PARTS, *TABLES], default=PARTS, help="workloads or whole tables")
    parser.add_argument("--settings", nargs="+", choices=THREADS, default=list(THREADS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--write", action="store_true", help="put the new figures into the tables and chart of docs/")
    return parser.parse_args()


def time_workloads(options: argparse.Namespace, pythons: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    races = [race for race in RACES if {race.name, "best"} & set(options.rows)]
    rows = [row for row in ROWS if {row.workload, "modes"} & set(options.rows)]
    if not options.mxnet and any(row.peer == "mxnet" for row in rows):
        print("SKIPPED: ResNet-18. Its peer, MXNet 1.9.1, needs x86-64 and Python 3.11 or older.", file=sys.stderr)
        rows = [row for row in rows if row.peer != "mxnet"]
    for threads in sorted({THREADS[setting] for setting in options.settings}):
        if len(first_processors(threads)) < threads:
            print(f"SKIPPED: {threads} threads, for lack of processors.", file=sys.stderr)
            continue
        settings = [setting for setting in options.settings if THREADS[setting] == threads]
        if settings != ["loaded"]:
            yield from time_races(races, threads, pythons, options.rounds)
        if rows:
            yield from time_rows(rows, settings, pythons, options.rounds)
        if rows and threads == 1:
            names = list(dict.fromkeys(row.workload for row in rows))
            yield from measure_limits(names, str(options.build / "bench" / "limits"), pythons).items()


def measure(options: argparse.Namespace) -> Results:
    pythons = defaultdict(lambda: options.peers, {OURS: sys.executable, "mxnet": options.mxnet})
    pythons["onnxruntime"] = pythons["openvino"] = options.runtimes or options.peers
    results: Results = {"processor": processor_name()}
    for key, value in time_workloads(options, pythons):
        results[key] = value
        print(f"{key:28}{report.progress(value)}", flush=True)
    if "footprint" in options.rows:
        results |= measure_footprint(str(options.build / "libmxautograd.so"), pythons)
    if "numpy" in options.rows:
        with Remote(pythons[OURS], "bench.numpy_twins:Twins") as twins:
            results["numpy twins"] = twins.call("time")
    return results


def write_docs(measured: Results, docs: Path) -> None:
    """Rows that were not measured keep the figures in performance.json."""
    store = docs / "performance.json"
    stored = json.loads(store.read_text())
    if stored["processor"] != measured["processor"] and (kept := sorted(stored.keys() - measured.keys())):
        raise SystemExit(f"{store} is from {stored['processor']}, so measure every row here, {kept[0]} included")
    results = stored | measured
    for name, text in report.sections(results).items():
        report.rewrite_section(docs / "performance.md", name, text)
    (docs / "performance.svg").write_text(chart.draw(results), encoding="utf-8")
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(results.items())]
    store.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    options = parse_arguments()
    folder = options.build.resolve() / "bench"
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(folder / "inductor"))
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # or compiler processes would outlive the stopped child
    results = measure(options)
    (folder / "results.json").write_text(json.dumps(results, indent=1))
    (folder / "performance.svg").write_text(chart.draw(results), encoding="utf-8")
    print("", *report.sections(results).values(), f"The chart is {folder / 'performance.svg'}.", sep="\n\n")
    if options.write:
        write_docs(results, ROOT / "docs")


if __name__ == "__main__":
    main()
