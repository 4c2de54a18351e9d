"""Times the workloads against their peers, checks that the results agree, prints the ratios and draws them."""

from __future__ import annotations

import argparse
import hashlib
import json
import sys
from pathlib import Path

from . import chart, report
from .measure import OURS, ROWS, THREADS, Results, measure_footprint, measure_limits, processor_name, time_rows
from .remote import ROOT, Remote, first_processors
from .workloads import WORKLOADS

PARTS = [*WORKLOADS, "footprint", "numpy"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--peers", required=True, help="a Python that has PyTorch and JAX")
    parser.add_argument("--mxnet", help="a Python that has MXNet")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="where make put the library")
    parser.add_argument("--rows", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--settings", nargs="+", choices=THREADS, default=list(THREADS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--write", action="store_true", help="rewrite the tables and the chart under docs/")
    return parser.parse_args()


def measure(options: argparse.Namespace) -> Results:
    pythons = {OURS: sys.executable, "torch": options.peers, "jax": options.peers, "mxnet": options.mxnet}
    rows = [row for row in ROWS if row.workload in options.rows]
    if not options.mxnet and any(row.peer == "mxnet" for row in rows):
        print("SKIPPED: ResNet-18. Its peer, MXNet 1.9.1, needs x86-64 and Python 3.11 or older.", file=sys.stderr)
        rows = [row for row in rows if row.peer != "mxnet"]
    results: Results = {}
    for threads in sorted({THREADS[setting] for setting in options.settings}) if rows else ():
        if len(first_processors(threads)) < threads:
            print(f"SKIPPED: {threads} threads, for lack of processors.", file=sys.stderr)
            continue
        settings = [setting for setting in options.settings if THREADS[setting] == threads]
        for key, value in time_rows(rows, settings, pythons, options.rounds):
            results[key] = value
            if isinstance(value, list):
                ours, theirs = map(report.milliseconds, value)
                print(f"{key:28}{value[1] / value[0]:6.2f}x {ours:>8} ms against {theirs}", flush=True)
        if threads == 1:
            names = list(dict.fromkeys(row.workload for row in rows))
            results |= measure_limits(names, str(options.build / "bench" / "limits"), pythons)
    if "footprint" in options.rows:
        results |= measure_footprint(str(options.build / "libmxautograd.so"), pythons)
    if "numpy" in options.rows:
        with Remote(pythons[OURS], "bench.numpy_twins:Twins") as twins:
            results["numpy twins"] = twins.call("time")
    return results


def write_docs(results: Results) -> None:
    wanted = [*(row.key(setting) for row in ROWS for setting in THREADS), "library bytes"]
    if missing := [key for key in wanted if key not in results]:
        raise SystemExit(f"docs/ needs every figure, and {len(missing)} are not measured yet, such as {missing[0]}")
    for name, text in report.sections(results).items():
        report.rewrite_section(ROOT / "docs" / "performance.md", name, text)
    (ROOT / "docs" / "performance.svg").write_text(chart.draw(results))


def earlier_results(store: Path, build: Path) -> Results:
    """Figures from another processor or another build of the library are dropped."""
    origin = [processor_name(), hashlib.sha256((build / "libmxautograd.so").read_bytes()).hexdigest()]
    stored: Results = json.loads(store.read_text()) if store.exists() else {}
    return stored if stored.get("origin") == origin else {"origin": origin}


def main() -> None:
    options = parse_arguments()
    store = options.build / "bench" / "results.json"
    results = earlier_results(store, options.build) | measure(options)
    store.write_text(json.dumps(results, indent=1))
    print("", *report.sections(results).values(), sep="\n\n")
    if "processor" in results:
        store.with_name("performance.svg").write_text(chart.draw(results))
        print(
            f"\nThe chart is {store.with_name('performance.svg')}. Rows that were not selected keep their last figures."
        )
    if options.write:
        write_docs(results)


if __name__ == "__main__":
    main()
