"""Matrix products at sizes that reach each path of the kernel. Small integers keep every sum exact."""

import itertools

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import autograd
from sample_calls import array, assert_close, on_threads

DTYPES = pytest.mark.parametrize("dtype", ["float32", "float64"])
TRANSPOSES = list(itertools.product([False, True], repeat=2))

# m, n, k
PATHS = {
    "one long dot product": (1, 1, 9001),
    "dot products down the rows": (53, 2, 4200),
    "dot products along a row": (2, 53, 70),
    "a column computed as a row": (700, 1, 45),
    "one row streamed": (1, 2101, 531),
    "strips of a, with a ragged last band": (149, 83, 290),
    "a deep panel read in place": (32, 32, 1100),
    "outer product": (67, 83, 1),
    "few rows and b in place": (11, 150, 300),
    "few rows and distant rows of b": (7, 700, 50),
    "few rows and a transposed result": (16, 601, 400),
    "two vectors of rows and a transposed result": (32, 333, 290),
    "narrow tiles": (101, 7, 33),
    "several blocks each way, or a system BLAS": (259, 601, 401),
    "threads cut the rows": (300, 30, 500),
}


def integers(rng, dtype, *shape):
    return rng.randint(-3, 4, shape).astype(dtype)


def stored(x, transposed):
    return array(np.ascontiguousarray(x.swapaxes(-1, -2) if transposed else x))


def check_product(function, a, b):
    for transpose_a, transpose_b in TRANSPOSES:
        got = function(stored(a, transpose_a), stored(b, transpose_b), transpose_a=transpose_a, transpose_b=transpose_b)
        np.testing.assert_array_equal(got.asnumpy(), a @ b, f"{a.shape} {b.shape} {transpose_a} {transpose_b}")


@DTYPES
@pytest.mark.parametrize("sizes", PATHS.values(), ids=PATHS.keys())
def test_each_path(sizes, dtype):
    (m, n, k), rng = sizes, np.random.RandomState(0)
    check_product(mx.nd.dot, integers(rng, dtype, m, k), integers(rng, dtype, k, n))


@DTYPES
def test_every_tile_shape(dtype):
    rng = np.random.RandomState(1)
    for m, n in itertools.product(range(1, 10), [1, 3, 4, 7, 8, 15, 16, 23, 32, 41, 48, 63, 64, 65]):
        check_product(mx.nd.dot, integers(rng, dtype, m, 3), integers(rng, dtype, 3, n))


@DTYPES
@pytest.mark.parametrize(("batch", "m", "n", "k"), [(70, 3, 2, 5), (5, 1, 1, 40), (3, 40, 1, 9), (3, 50, 130, 70)])
def test_batches(batch, m, n, k, dtype):
    rng = np.random.RandomState(2)
    check_product(mx.nd.batch_dot, integers(rng, dtype, batch, m, k), integers(rng, dtype, batch, k, n))


@DTYPES
@pytest.mark.parametrize("sizes", PATHS.values(), ids=PATHS.keys())
def test_bias_and_accumulated_gradients_on_each_path(sizes, dtype):
    (m, n, k), rng = sizes, np.random.RandomState(3)
    x, weight, bias, head = (integers(rng, dtype, *shape) for shape in [(m, k), (n, k), (n,), (m, n)])
    inputs = [array(x), array(weight), array(bias)]
    for variable in inputs:
        variable.attach_grad(grad_req="add")
    for _ in range(2):
        with autograd.record():
            y = mx.nd.FullyConnected(*inputs, num_hidden=n)
        y.backward(array(head))
    np.testing.assert_array_equal(y.asnumpy(), x @ weight.T + bias)
    for variable, want in zip(inputs, [head @ weight, head.T @ x, head.sum(0)], strict=True):
        np.testing.assert_array_equal(variable.grad.asnumpy(), 2 * want)


@pytest.mark.parametrize("sizes", [*PATHS.values(), (900, 1, 900), (1, 900, 900), (3, 901, 900)], ids=str)
def test_rounding_does_not_depend_on_the_threads(sizes):
    (m, n, k), rng = sizes, np.random.RandomState(4)
    a, b = rng.randn(m, k).astype("float32"), rng.randn(k, n).astype("float32")
    for transpose_a, transpose_b in TRANSPOSES:
        operands, results = (stored(a, transpose_a), stored(b, transpose_b)), []
        for threads in (1, 2, 5):
            with on_threads(threads):
                results.append(mx.nd.dot(*operands, transpose_a=transpose_a, transpose_b=transpose_b).asnumpy())
        assert all(np.array_equal(results[0], other) for other in results[1:])
        assert_close(results[0], a.astype("float64") @ b)


def test_a_long_sum_stays_accurate():
    x = np.random.RandomState(5).rand(2_000_000).astype("float32")
    assert_close(mx.nd.dot(array(x), array(x)), x.astype("float64") @ x, 2e-6)


@pytest.mark.parametrize(("m", "n", "k"), [(20, 70, 9), (2, 40, 40), (16, 300, 100)])
def test_nan_reaches_only_its_own_row_and_column(m, n, k):
    a, b = np.ones((m, k), "float32"), np.ones((k, n), "float32")
    a[1, k - 1], b[0, n - 1] = np.nan, np.inf
    check_product(mx.nd.dot, a, b)


@pytest.mark.parametrize(("m", "n", "k"), [(0, 3, 2), (3, 0, 2), (3, 2, 0), (3, 1, 0)])
def test_empty_operands(m, n, k):
    x, weight, bias = np.ones((m, k)), np.ones((n, k)), np.arange(n, dtype="float64")
    inputs = [array(x), array(weight), array(bias)]
    for variable in inputs:
        variable.attach_grad()
    with autograd.record():
        y = mx.nd.FullyConnected(*inputs, num_hidden=n)
    y.backward()
    assert_close(y, x @ weight.T + bias)
    assert_close(inputs[0].grad, np.full((m, k), n))
    assert_close(inputs[1].grad, np.full((n, k), m))


@pytest.mark.parametrize(
    ("operator", "shapes", "params", "message"),
    [
        ("dot", [(2, 3), (4, 5)], {}, "size 3 in lhs and 4 in rhs"),
        ("dot", [(2, 3), (3, 5)], {"transpose_a": True}, r"\(2, 3\) transposed"),
        ("dot", [(1,) * 8, (1,) * 8], {}, "dimensions"),
        ("batch_dot", [(2, 3), (3, 4)], {}, "lhs: expected 3 to"),
        ("batch_dot", [(2, 2, 3), (3, 3, 4)], {}, r"rhs: expected shape \(2, 3, 4\)"),
        ("batch_dot", [(2, 2, 3), (2, 4, 4)], {}, "size 3 in lhs and 4 in rhs"),
        ("FullyConnected", [(2, 3), (4, 5), (4,)], {"num_hidden": 4}, r"weight: expected shape \(4, 3\)"),
        ("FullyConnected", [(2, 3), (4, 3), (5,)], {"num_hidden": 4}, r"bias: expected shape \(4,\)"),
        ("FullyConnected", [(2, 3), (4, 3), (4,)], {"num_hidden": -4}, "num_hidden"),
    ],
)
def test_bad_arguments(operator, shapes, params, message):
    with pytest.raises(mx.MXNetError, match=message):
        getattr(mx.nd, operator)(*(array(np.ones(shape)) for shape in shapes), **params)
