"""MXNet's own Python frontend on this library. It changes the process that imports it, so it gets its own."""

import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import mxautograd as mx
from mpi_launcher import needs_mpi, ranks

ROOT = Path(__file__).parents[2]
FRONTEND = ROOT / "build" / "frontend"
COMPAT = ("-m", "mxautograd.compat")


@pytest.fixture
def frontend():
    if not (FRONTEND / "mxnet").is_dir():
        reason = "MXNet's frontend is NOT TESTED: `make frontend` installs it, on x86-64"
        warnings.warn(reason, stacklevel=1)
        pytest.skip(reason)
    return FRONTEND


def run(modules, *arguments, launcher=()):
    path = os.pathsep.join([os.path.dirname(mx.__path__[0]), str(modules)])
    command = [*launcher, sys.executable, *arguments]
    return subprocess.run(command, env={**os.environ, "PYTHONPATH": path}, capture_output=True, text=True, check=False)


def test_a_gluon_script_trains_a_hybridized_network(frontend):
    finished = run(frontend, *COMPAT, ROOT / "examples" / "gluon_digits.py", "--epochs=3")
    assert finished.returncode == 0, finished.stderr
    assert f"on {mx.library_path()}\n" in finished.stdout
    assert float(re.search(r"Held-out accuracy: ([\d.]+)%", finished.stdout)[1]) >= 93


def test_the_frontend_works(frontend):
    checks = sorted((ROOT / "tests" / "frontend").glob("check_*.py"))
    finished = run(frontend, *COMPAT, "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", *checks)
    assert finished.returncode == 0, finished.stdout + finished.stderr


@pytest.mark.external
@needs_mpi
def test_two_ranks_match_one_process_with_the_doubled_batch(frontend):
    finished = run(frontend, *COMPAT, Path(__file__).with_name("dist_sync_job.py"), launcher=ranks(2))
    assert finished.returncode == 0, finished.stderr
    assert sorted(re.findall(r"rank (\d) agrees", finished.stdout)) == ["0", "1"]


def test_a_missing_frontend_is_explained():
    code = "from mxautograd import compat; compat._frontend.find = lambda: None; compat.install()"
    assert "--enable`, or `pip install --no-deps mxnet==1.9.1" in run("", "-c", code).stderr
    assert "usage:" in run("", *COMPAT).stderr


def test_a_frontend_on_another_library_is_refused(tmp_path):
    (tmp_path / "mxnet.py").write_text(
        "__version__ = '1.9.1'\nclass base:\n    class _LIB:\n        _name = __file__\n", encoding="utf-8"
    )
    finished = run(tmp_path, *COMPAT, "-m", "this")
    assert (finished.returncode, finished.stdout) == (1, "")
    assert "has loaded" in finished.stderr
