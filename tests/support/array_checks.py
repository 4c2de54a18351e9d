"""Short forms of what the tests of the Python API do again and again."""

import os
import subprocess
import sys

import numpy as np

from mxautograd import autograd, nd
from mxautograd._native import ffi, lib


def variable(values, grad_req="write", dtype="float32"):
    x = nd.array(values, dtype=dtype)
    x.attach_grad(grad_req)
    return x


def assert_values(array, expected):
    expected = np.asarray(expected)
    assert array.shape == expected.shape
    np.testing.assert_allclose(array.asnumpy(), expected, rtol=1e-5, atol=1e-6)


def plainly(function):
    """Stands beside `mx.jit` and the other wrappers, as the case without one."""
    return function


def backward_through(function, *inputs):
    with autograd.record():
        result = function(*inputs)
    result.backward()


def derivative(function, values, order=1, dtype="float32"):
    """The derivative of the result's sum. For an elementwise function, that is each element's own derivative."""
    x = variable(values, dtype=dtype)
    with autograd.record():
        y = function(x)
        for _ in range(order - 1):
            (y,) = autograd.grad(y, x, create_graph=True, retain_graph=True)
    y.backward()
    return x.grad


def output_of(code, **variables):
    """All that a new interpreter prints, which finds the modules that this one does."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **variables}
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True, stderr=subprocess.STDOUT)


def status():
    found = ffi.new("struct MXAGStatus *")
    assert lib.MXAGGetStatus(found) == 0
    return found


def live_handles():
    return status().live_handles


def work_of(action):
    """How much the library does for the action, as MXAGGetWork counts it."""
    counts = ffi.new("int64_t[2]")
    assert lib.MXAGGetWork(counts) == 0
    action()
    assert lib.MXAGGetWork(counts + 1) == 0
    return counts[1] - counts[0]
