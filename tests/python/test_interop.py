"""Sharing arrays with NumPy and PyTorch, and NumPy's functions on NDArrays."""

import gc
import operator
import sys
import threading
import weakref

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, output_of, variable
from mxautograd import autograd, nd

A = np.linspace(0.1, 0.9, 6).reshape(2, 3)
UNARY = """sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arctanh exp expm1 log log2 log10 log1p sqrt cbrt
    square reciprocal negative positive abs sign floor ceil trunc degrees radians rad2deg deg2rad sum mean prod
    max min transpose"""


@pytest.mark.parametrize("export", [np.asarray, np.from_dlpack])
def test_numpy_shares_the_elements_and_keeps_them_alive(export):
    x = nd.zeros(4096)
    view = export(x)
    x += 1
    del x
    others = [nd.zeros(4096) for _ in range(4)]
    assert view.sum() == len(others[0])


def test_copies_are_made_when_asked_for():
    x = nd.zeros(2)
    np.array(x)[:] = 1
    np.asarray(x, np.float64)[:] = 1
    assert_values(x, [0, 0])


def test_an_import_lives_as_long_as_any_view_and_no_longer():
    source = A.copy()
    alive, row = weakref.ref(source), nd.from_dlpack(source)[1]
    source += 1
    del source
    assert_values(row, A[1] + 1)
    del row
    gc.collect()
    assert alive() is None
    assert output_of("import numpy, mxautograd as mx; kept = mx.nd.from_dlpack(numpy.ones(3))") == ""


def test_bad_imports_are_refused():
    with pytest.raises(mx.MXNetError, match="contiguous"):
        nd.from_dlpack(A.T)
    capsule = A.copy().__dlpack__()
    assert_values(nd.from_dlpack(capsule), A)
    with pytest.raises(TypeError, match="unused capsule"):
        nd.from_dlpack(capsule)


@pytest.mark.parametrize("shared_first", [True, False])
def test_backward_uses_the_values_that_forward_saw(shared_first):
    x = variable([1, 2])
    view = np.asarray(x) if shared_first else None
    with autograd.record():
        y = x * x
    (view if shared_first else np.asarray(x))[:] = 9
    y.backward()
    assert_values(x, [9, 9])
    assert_values(x.grad, [2, 4])


def test_pytorch_both_ways():
    torch = pytest.importorskip("torch")
    ours, theirs = nd.zeros(4096), torch.zeros(4096, dtype=torch.float64)
    exported, imported = torch.from_dlpack(ours), nd.from_dlpack(theirs)
    exported += 1
    theirs += 2
    assert (ours.sum().item(), imported.sum().item()) == (4096, 8192)
    del ours, theirs
    others = nd.zeros(4096), torch.zeros(4096, dtype=torch.float64)
    assert (exported.sum().item(), imported.sum().item()) == (len(others[0]), 8192)


@pytest.mark.parametrize(
    "function",
    [
        *(getattr(np, name) for name in UNARY.split()),
        lambda x: A * x - x / A + np.float64(2) ** x,
        lambda x: np.maximum(x, 0.5) * (A[0] + 0.05 < x),
        lambda x: np.dot(A.T @ x, A[0]),
        lambda x: np.mean(np.concatenate([x, A], 1), axis=0, keepdims=True),
        lambda x: np.reshape(np.stack([A, x], axis=-1), (3, -1)),
    ],
)
def test_common_functions_are_differentiated(function):
    assert_values(function(nd.array(A, dtype="float64")), np.atleast_1d(function(A)))
    assert autograd.gradcheck(function, A)


@pytest.mark.parametrize(
    "function",
    [np.unwrap, np.asarray, np.from_dlpack, np.subtract.reduce, np.spacing, lambda x: np.mean(x, where=A > 0)],
)
def test_the_rest_get_the_values_unless_that_loses_a_gradient(function):
    x = variable(A, dtype="float64")
    with autograd.record():
        np.testing.assert_allclose(function(x.detach()), function(A.copy()))
        with pytest.raises(TypeError, match="would lose the gradient"):
            function(x * 1)


@pytest.mark.parametrize("update", [operator.iadd, operator.isub, operator.imul, operator.itruediv, operator.imod])
@pytest.mark.parametrize("operand", [A[0] + 1, np.array(0.25)])
def test_augmented_assignment_with_a_numpy_array_is_in_place(update, operand):
    x = nd.array(A, dtype="float64")
    assert update(x, operand) is x
    np.testing.assert_allclose(x.asnumpy(), update(A.copy(), operand))
    with pytest.raises(TypeError, match="convert to int32, got float64"):
        update(nd.ones(3, dtype="int32"), operand)
    with pytest.raises(RuntimeError, match="outside the graph"), autograd.record():
        update(variable(A), operand)


@pytest.mark.parametrize("reduce", [np.sum, np.mean, np.prod, np.max, np.min])
def test_a_reduction_over_no_axis_keeps_every_element(reduce):
    assert_values(reduce(nd.array(A, dtype="float64"), axis=()), A)


@pytest.mark.parametrize("kind", ["infix", "scalar", "operator", "backward"])
def test_another_thread_runs_during_a_call(kind):
    x = variable(np.ones((256, 256)))
    with autograd.record():
        y = x.tanh()
    call = {
        "infix": lambda: x * x,
        "scalar": lambda: x * 2,
        "operator": lambda: nd.tanh(x),
        "backward": lambda: y.backward(retain_graph=True),
    }[kind]
    call()
    gate, interval = threading.Lock(), sys.getswitchinterval()
    other = threading.Thread(target=gate.acquire)
    gate.acquire()
    # No thread is now made to give up the GIL, so the other one can only end while a call has released it.
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.release()
        for _ in range(100_000):
            call()
            if not other.is_alive():
                break
        assert not other.is_alive()
    finally:
        sys.setswitchinterval(interval)
        other.join()


needs_dlpack_1 = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="needs versioned capsules")


class Lender:
    """Answers a request for DLPack 1 with a plain capsule, as JAX does for its immutable arrays."""

    def __init__(self, values):
        self.values = values

    def __dlpack__(self, max_version=None):
        return self.values.__dlpack__()


class OldLender(Lender):
    def __dlpack__(self):
        return self.values.__dlpack__()


def read_only(values):
    view = values.view()
    view.flags.writeable = False
    return view


@pytest.mark.parametrize(
    ("lend", "is_shared"),
    [
        pytest.param(lambda values: values.__dlpack__(max_version=(1, 0)), True, marks=needs_dlpack_1),
        pytest.param(read_only, False, marks=needs_dlpack_1),
        (Lender, False),
        (OldLender, True),
    ],
)
def test_from_dlpack_writes_only_to_what_is_writable(lend, is_shared):
    values = np.ones(2)
    alive = weakref.ref(values)
    x = nd.from_dlpack(lend(values))
    x += 1
    assert (x.asnumpy().tolist(), values.tolist()) == ([2, 2], [1 + is_shared] * 2)
    del x, values
    assert alive() is None
