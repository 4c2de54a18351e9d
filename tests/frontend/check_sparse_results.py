"""Results that are dense for other clients, and sparse for MXNet's frontend. test_compat.py runs these."""

import mxnet as mx
import numpy as np
import pytest
from mxnet import nd, sym

import mxautograd

VALUES = np.array([[0, 2, 0], [0, 0, 0], [-1, 0, 3], [4, 0, 0]], dtype="float32")


def assert_is(x, expected, stype):
    assert x.stype == stype
    np.testing.assert_allclose(x.asnumpy(), expected, rtol=1e-6)


@pytest.mark.parametrize("mode", ["clip", "wrap"])
@pytest.mark.parametrize("values", [VALUES, 0 * VALUES])
def test_rows_taken_from_a_csr_matrix_stay_csr(mode, values):
    rows = [3, 0, 0, 9, -2]
    taken = nd.take(nd.array(values).tostype("csr"), nd.array(rows), mode=mode)
    assert_is(taken, np.take(values, rows, 0, mode=mode), "csr")


def test_sums_of_squares_and_quadratics_keep_their_storage():
    x = nd.array(VALUES)
    squares = nd._internal._square_sum(x.tostype("row_sparse"), axis=1, keepdims=True)
    assert_is(squares, (VALUES**2).sum(1, keepdims=True), "row_sparse")
    assert_is(nd.contrib.quadratic(x.tostype("csr"), a=2, b=3), 2 * VALUES**2 + 3 * VALUES, "csr")
    assert_is(nd.contrib.quadratic(x.tostype("csr"), c=1), np.ones((4, 3)), "default")


@pytest.mark.parametrize("stype", ["row_sparse", "csr"])
def test_an_executor_stores_outputs_as_its_operators_do(stype):
    x = sym.var("x")
    executor = sym.Group([sym.relu(2 * x), sym.exp(x)]).bind(mx.cpu(), {"x": nd.array(VALUES).tostype(stype)})
    rectified, raised = executor.forward()
    assert_is(rectified, 2 * np.maximum(VALUES, 0), stype)
    assert_is(raised, np.exp(VALUES), "default")


def test_our_own_package_still_gets_dense_results_in_the_same_process():
    own = mxautograd.nd
    assert_is(own.take(own.array(VALUES).tostype("csr"), own.array([2])), VALUES[[2]], "default")
