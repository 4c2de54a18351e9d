"""The demo's relay refuses a leg that is not Python's bit for bit. `make test` runs the demo itself too."""

import shlex
import sys

import pytest
from test_examples import EXAMPLES, run_example

LEG = """
import pathlib, sys
import numpy as np
sys.path.insert(0, {relay!r})
from leg import load_named, nd, train_epoch
folder, epoch = pathlib.Path(sys.argv[1]), int(sys.argv[2])
losses = np.array(train_epoch(folder, epoch), np.float32)
saved = folder / f"state-{{epoch + 1}}.params"
{fault}
print(*losses)
"""


def leg(fault=""):
    return shlex.join([sys.executable, "-c", LEG.format(relay=str(EXAMPLES / "relay"), fault=fault)])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("relay")
    assert run_example("digits.py", "--save", path).returncode == 0
    return path


def test_it_goes_on_without_a_missing_toolchain(folder):
    legs = ["--leg", "One", leg(), "--leg", "Two", "exit 77;", "--leg", "Three", leg()]
    finished = run_example("relay/relay.py", folder, *legs)
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.count("bit for bit") == 2
    assert "Two is SKIPPED" in finished.stdout


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("losses.view(np.int32)[-1] += 1", "gave the losses"),
        ("nd.save(saved, {name: -array for name, array in load_named(saved).items()})", "another state"),
        ("sys.exit(3)", "status 3"),
    ],
)
def test_it_refuses_a_faulty_leg(folder, fault, message):
    finished = run_example("relay/relay.py", folder, "--leg", "Faulty", leg(fault))
    assert finished.returncode == 1
    assert message in finished.stderr
