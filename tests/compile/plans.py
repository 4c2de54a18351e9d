"""Choosing passes, reading plans, and comparing them with eager calls."""

import contextlib

import numpy as np

import mxautograd as mx
from mxautograd import autograd, jit, nd
from mxautograd._native import ffi, lib

PASSES = {name.removeprefix("MXAG_PASS_"): getattr(lib, name) for name in dir(lib) if name.startswith("MXAG_PASS_")}


@contextlib.contextmanager
def only_passes(passes):
    previous = ffi.new("int *")
    assert lib.MXAGSetPasses(passes, previous) == 0
    try:
        yield
    finally:
        assert lib.MXAGSetPasses(previous[0], previous) == 0


def without(name):
    return only_passes(lib.MXAG_ALL_PASSES & ~PASSES[name])


class Plan:
    """The names of the instructions of each phase, and the memory, from an Executor's listing."""

    def __init__(self, symbol, grad_req="write", **shapes):
        *lines, _, memory = symbol.simple_bind(mx.cpu(), grad_req, **shapes).debug_str().splitlines()
        names = [line.split()[0] for line in lines]
        cut = names.index("Backward:") if "Backward:" in names else len(names)
        self.forward, self.backward = names[1:cut], names[cut + 1 :]
        self.saved_bytes, self.scratch_bytes = (int(word) for word in memory.split() if word.isdigit())


def compiled_and_eager(function, *shapes, dtype="float64"):
    """The value and the gradients of a function of arrays, both ways."""
    rng = np.random.RandomState(0)
    arrays = [nd.array(rng.uniform(0.5, 1.5, shape), dtype=dtype) for shape in shapes]
    derive = autograd.value_and_grad(lambda arrays: nd.sin(function(*arrays)).sum())
    return [[a.asnumpy() for a in (value, *slopes)] for value, slopes in (jit(derive)(arrays), derive(arrays))]


def assert_compiles_rightly(function, *shapes):
    for got, want in zip(*compiled_and_eager(function, *shapes), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-9, atol=1e-9 * np.abs(want).max())
