"""Runs MXNet 1.9.1's own unit tests on this library, through MXNet's frontend: `make test-upstream`.

Each file gets a process and a scratch folder. Only the tests in failures.txt may fail, and they must.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
PACKAGE_FOLDER = HERE.parents[1] / "bindings" / "python"


def read_list(name):
    """Maps (file, test) to the comment above it. A line has a file and some of its tests; `*` stands for all."""
    reasons, reason = {}, ""
    for line in (HERE / name).read_text().splitlines():
        if line.startswith("#"):
            reason = line.lstrip("# ")
        elif line:
            file, *tests = line.split()
            reasons.update({(file, test): reason for test in tests})
    return reasons


def run_file(path, left_out):
    """Maps each test that ran to "passed" or "failed", and gives pytest's output."""
    with tempfile.TemporaryDirectory() as scratch:
        outcomes = Path(scratch, "outcomes.json")
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(filter(None, [str(HERE), str(PACKAGE_FOLDER), os.environ.get("PYTHONPATH")])),
            "PYTHONDONTWRITEBYTECODE": "1",
            "MXNET_HOME": scratch,
            "MXNET_TEST_SEED": "1",
            "MXNET_MODULE_SEED": "1",
        }
        options = ["-q", "--tb=short", "--assert=plain", "--noconftest", "-c", os.devnull, "--rootdir", scratch]
        options += ["-p", "no:warnings", "-p", "on_this_library", f"--outcomes={outcomes}"]
        options += [f"--leave-out={test}" for file, test in left_out if file == path.name]
        command = [sys.executable, "-m", "pytest", path, *options]
        done = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, text=True, errors="replace")
        finished = done.returncode in (0, 1) and outcomes.exists()
        results = json.loads(outcomes.read_text()) if finished else {"(the whole file)": "failed"}
        return results, done.stdout + done.stderr


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="apache/mxnet at the tag 1.9.1")
    parser.add_argument("files", nargs="*", help="such as test_gluon.py; all by default")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    folder = options.checkout.resolve() / "tests" / "python" / "unittest"
    if not (folder / "common.py").is_file():
        parser.error(f"checkout (MXNET_SOURCE): expected a folder with tests/python/unittest, got {options.checkout}")
    failures, left_out = read_list("failures.txt"), read_list("left_out.txt")
    paths = [folder / name for name in options.files] or sorted(folder.glob("test_*.py"), key=os.path.getsize)[::-1]
    paths = [path for path in paths if (path.name, "*") not in left_out]

    totals, is_as_listed = Counter(), True
    with ThreadPoolExecutor(options.jobs) as pool:
        for path, (outcomes, output) in zip(paths, pool.map(lambda path: run_file(path, left_out), paths), strict=True):
            counts = Counter(outcomes.values())
            totals += counts
            surprises = {
                test: outcome
                for test, outcome in outcomes.items()
                if (outcome == "failed") != ((path.name, test) in failures)
            }
            if "failed" in surprises.values():
                print(output)
            print(f"{path.name}: {counts['passed']} of {counts.total()}", flush=True)
            for test, outcome in surprises.items():
                print(f"    {test} {outcome}, unlike what failures.txt says")
            is_as_listed &= not surprises
    print(f"{totals['passed']} of {totals.total()} pass")
    return not is_as_listed


if __name__ == "__main__":
    sys.exit(main())
