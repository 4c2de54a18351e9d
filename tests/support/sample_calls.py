"""Runs rows of the sample table and compares their results."""

from contextlib import contextmanager

import numpy as np

import mxautograd as mx
from array_checks import status
from mxautograd._signature import value_text

TOLERANCE = {"float64": 1e-10, "float32": 2e-5, "float16": 1e-2}


def array(values):
    values = np.asarray(values)
    return mx.nd.array(values, dtype=values.dtype)


@contextmanager
def on_threads(count):
    """Lets operators use this many threads, however many processors there are."""
    before = status().threads
    mx.set_num_threads(count)
    try:
        yield
    finally:
        mx.set_num_threads(before)


def as_list(result):
    return list(result) if isinstance(result, list | tuple) else [] if result is None else [result]


def operator_function(namespace, name):
    return getattr(namespace._internal if name.startswith("_") else namespace, name)


def call_unseeded(sample, arrays, **extra):
    return as_list(operator_function(mx.nd, sample.operator)(*arrays, **sample.params, **extra))


def call(sample, arrays, **extra):
    """The visible outputs. Every call draws the same random numbers, so random operators have derivatives too."""
    mx.random.seed(7)
    return call_unseeded(sample, arrays, **extra)


def parameter_texts(sample):
    """The row's parameters, as the C ABI takes them."""
    return {name: value_text(value) for name, value in sample.params.items()}


def marked(sample, values, positions=None, request="write"):
    """The inputs as arrays, and those of them that are variables."""
    arrays = [array(x) for x in values]
    variables = [arrays[i] for i in (sample.differentiable if positions is None else positions)]
    for x in variables:
        x.attach_grad(grad_req=request)
    return arrays, variables


def float_outputs(outputs):
    return [y for y in outputs if np.issubdtype(y.dtype, np.floating)]


def assert_close(got, want, tolerance=None):
    """Compares relative to the largest finite expected value, or exactly for integers."""
    got = got.asnumpy() if isinstance(got, mx.nd.NDArray) else np.asarray(got)
    want = np.asarray(want)
    assert got.shape == want.shape or (want.shape == () and got.shape == (1,)), f"shape {got.shape}, not {want.shape}"
    if not np.issubdtype(got.dtype, np.floating):
        np.testing.assert_array_equal(got, want.astype("int64").astype(got.dtype))
        return
    tolerance = tolerance or TOLERANCE[got.dtype.name]
    scale = np.abs(want[np.isfinite(want)].astype("float64")).max(initial=0.1)
    np.testing.assert_allclose(got.astype("float64"), want, rtol=tolerance, atol=tolerance * scale)
