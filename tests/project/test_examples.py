"""The programs under examples/ do what they say."""

import gzip
import math
import os
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mxautograd as mx
import small_checkpoint
from mpi_launcher import needs_mpi, ranks

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
GRADIENTS = "".join(f"dy/dx at {x} = {math.sin(x) + x * math.cos(x):.4f}\n" for x in (1, 2, 3))


def run_example(name, *arguments, launcher=()):
    command = [*launcher, sys.executable, EXAMPLES / name, *arguments]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "MXNetWarning" not in finished.stderr
    return finished


def accuracy_in(printed):
    return float(re.search(r"Held-out accuracy: ([\d.]+)%", printed)[1])


def accuracy_of(finished):
    assert finished.returncode == 0, finished.stderr
    return accuracy_in(finished.stdout)


def test_digits():
    assert accuracy_of(run_example("digits.py")) >= 95


def write_idx_files(folder):
    labels = np.arange(500, dtype=np.uint8) % 10
    images = np.zeros((len(labels), 28, 28), np.uint8)
    images[np.arange(len(labels)), labels] = 255
    for name, values in (("images-idx3-ubyte", images), ("labels-idx1-ubyte", labels)):
        data = struct.pack(f">HBB{values.ndim}I", 0, 8, values.ndim, *values.shape) + values.tobytes()
        (folder / f"train-{name}.gz").write_bytes(gzip.compress(data))
        (folder / f"t10k-{name}").write_bytes(data)


@pytest.mark.large
def test_fashion_mnist_reads_plain_and_gzipped_files_and_refuses_broken_ones(tmp_path):
    assert "found neither" in run_example("fashion_mnist.py", tmp_path).stderr
    write_idx_files(tmp_path)
    assert accuracy_of(run_example("fashion_mnist.py", tmp_path, "--epochs=3")) == 100
    assert accuracy_of(run_example("lenet.py", tmp_path)) == 100
    saved = tmp_path / "cnn.safetensors"
    assert accuracy_of(run_example("cnn.py", tmp_path, "--epochs=5", "--save", saved)) == 100
    assert accuracy_of(run_example("cnn.py", tmp_path, "--epochs=1", "--load", saved)) == 100
    labels = tmp_path / "t10k-labels-idx1-ubyte"
    labels.write_bytes(labels.read_bytes()[:-1])
    assert "expected 508 bytes" in run_example("fashion_mnist.py", tmp_path).stderr


def figures_of(name, *arguments):
    finished = run_example(name, *arguments)
    assert finished.returncode == 0, finished.stderr
    return [float(figure) for figure in re.findall(r"-?\d+\.\d+(?:e[-+]\d+)?", finished.stdout)]


def test_the_physics_informed_network_finds_the_exact_solution():
    assert figures_of("physics_informed.py", "--steps=400")[0] < 0.02


def test_the_curve_fit_is_within_its_error_bars(tmp_path):
    values, errors, truths = np.reshape(figures_of("curve_fit.py", "--plot", tmp_path / "fit.svg"), (3, 3)).T
    assert (abs(values - truths) < 3 * errors).all()
    assert (errors < truths / 50).all()
    assert "measured" in (tmp_path / "fit.svg").read_text()


def test_the_gradient_penalty_gives_the_distance():
    assert figures_of("gradient_penalty.py", "--steps=300") == pytest.approx([2, 1], rel=0.1)


def test_the_custom_function():
    assert figures_of("custom_function.py") == pytest.approx([1, 1 / (2 * math.e), -3 / (8 * math.e**2)], abs=1e-6)


@pytest.mark.external
@needs_mpi
def test_two_ranks_match_one_with_twice_the_batch(tmp_path):
    write_idx_files(tmp_path)
    for count in (1, 2):
        options = ("--steps=20", f"--batch-size={64 // count}", "--save", tmp_path / f"{count}.params")
        assert accuracy_of(run_example("fashion_mnist_mpi.py", tmp_path, *options, launcher=ranks(count))) == 100
    for alone, shared in zip(*(mx.nd.load(tmp_path / f"{count}.params") for count in (1, 2)), strict=True):
        np.testing.assert_allclose(shared.asnumpy(), alone.asnumpy(), rtol=0, atol=1e-5)


@pytest.mark.external
@needs_mpi
def test_collectives_and_a_rank_that_raises():
    finished = run_example(Path(__file__).with_name("mpi_job.py"), launcher=ranks(2))
    assert finished.returncode != 0
    assert "rank 1 ends the job: RuntimeError: all checks passed" in finished.stderr


@pytest.mark.external
@needs_mpi
@pytest.mark.parametrize("leaving", ["sys.exit('bad data')", "raise SystemExit", "d.MPI.Finalize(); sys.exit()"])
def test_a_rank_that_exits_early_ends_the_job(tmp_path, leaving):
    script = tmp_path / "job.py"
    script.write_text(
        f"import sys, mxautograd as mx, mxautograd.distributed as d\nif d.rank(): {leaving}\nd.average(mx.nd.ones(2))"
    )
    finished = run_example(script, launcher=ranks(2))
    assert finished.returncode != 0
    assert "rank 1 has exited" in finished.stderr


def test_the_gradient_in_ctypes():
    assert run_example("gradient_ctypes.py", mx.library_path()).stdout == GRADIENTS


@pytest.mark.external
@pytest.mark.parametrize("flags_from", ["the checkout", "pkg-config"])
def test_the_programs_in_c(tmp_path, flags_from):
    # This is the ordinary build, whichever variant the other tests are running against.
    variant = ("LD_PRELOAD", "MAKEFLAGS", "MAKELEVEL", "BUILD", "CFLAGS", "LDFLAGS")
    environment = {name: value for name, value in os.environ.items() if name not in variant}

    def run(*command, stdin=None, **variables):
        return subprocess.check_output(command, env={**environment, **variables}, input=stdin, text=True)

    if flags_from == "the checkout":
        libraries = ROOT / "build"
        run("make", "-C", ROOT)
        flags = [f"-I{ROOT}/capi/include", f"-L{libraries}", "-lmxautograd"]
    elif shutil.which("pkg-config"):
        libraries = tmp_path / "lib"
        run("make", "-C", ROOT, "install", f"PREFIX={tmp_path}")
        flags = run("pkg-config", "--cflags", "--libs", "mxautograd", PKG_CONFIG_PATH=f"{libraries}/pkgconfig").split()
    else:
        pytest.skip("needs pkg-config")

    def build_and_run(name, *arguments, stdin=None):
        strict = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
        run("cc", *strict, EXAMPLES / f"{name}.c", "-o", tmp_path / name, *flags)
        return run(tmp_path / name, *arguments, stdin=stdin, LD_LIBRARY_PATH=str(libraries))

    assert build_and_run("gradient") == GRADIENTS
    printed = build_and_run("predict", *small_checkpoint.save(tmp_path), "1", "3", stdin="1 0.5 -2").split()
    expected = small_checkpoint.probabilities(np.array([[1, 0.5, -2]]))
    np.testing.assert_allclose([list(map(float, printed))], expected, rtol=1e-4)
