"""Derivatives as functions."""

import collections

import numpy as np
import pytest
from scipy import optimize

import mxautograd as mx
from array_checks import assert_values, variable
from mxautograd import nd
from mxautograd.autograd import gradcheck, hessian, hvp, jacobian, jvp, value_and_grad, vjp

X, V = np.array([1.3, 0.7, -0.8]), np.array([0.5, -1.0, 2.0])


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def derivative(function):
    return lambda x: value_and_grad(function)(x)[1]


def test_numpy_in_numpy_out_in_float64():
    value, gradient = value_and_grad(rosenbrock)(X)
    assert isinstance(value, float)
    assert value == pytest.approx(optimize.rosen(X), rel=1e-14)
    np.testing.assert_allclose(gradient, optimize.rosen_der(X), rtol=1e-14)
    np.testing.assert_allclose(hessian(rosenbrock)(X), optimize.rosen_hess(X), rtol=1e-14)
    np.testing.assert_allclose(hvp(rosenbrock)(X, V), optimize.rosen_hess_prod(X, V), rtol=1e-14)


@pytest.mark.parametrize("curvature", [{"hess": hessian(rosenbrock)}, {"hessp": hvp(rosenbrock)}])
def test_scipy_minimizes(curvature):
    fit = optimize.minimize(value_and_grad(rosenbrock), np.abs(X), jac=True, method="trust-ncg", tol=1e-9, **curvature)
    np.testing.assert_allclose(fit.x, 1)


def test_containers_argnums_and_aux():
    def function(p, data, scale):
        return (p["w"] * data).sum() * scale + p["b"][0] ** 2, {"mean": data.mean()}

    (value, aux), (by_p, by_scale) = value_and_grad(function, (0, -1), has_aux=True)({"w": X, "b": [3]}, V, 2.0)
    assert (value, by_scale, by_p["b"][0], aux["mean"]) == pytest.approx((2 * X @ V + 9, X @ V, 6, V.mean()))
    np.testing.assert_allclose(by_p["w"], 2 * V)
    blocks = hessian(lambda a, b: (a * a).sum() * b, (0, 1))(X, 2.0)
    np.testing.assert_allclose(blocks[0][0], 4 * np.eye(3))
    np.testing.assert_allclose([blocks[0][1], blocks[1][0]], [2 * X, 2 * X])


@pytest.mark.parametrize("wrap", [lambda function: function, mx.jit])
def test_products_and_matrices_agree_with_the_formula(wrap):
    def function(x):
        return nd.sin(x) * x.sum()

    expected = np.diag(np.cos(X) * X.sum()) + np.sin(X)[:, None]
    x, v = nd.array(X, dtype="float64"), nd.array(V, dtype="float64")
    assert_values(wrap(jacobian(function))(x), expected)
    assert_values(jacobian(wrap(function))(x), expected)
    assert_values(wrap(lambda x, v: jvp(function, (x,), (v,))[1])(x, v), expected @ V)
    assert_values(wrap(lambda x, v: vjp(function, x)[1](v)[0])(x, v), V @ expected)
    assert_values(wrap(hessian(rosenbrock))(x), optimize.rosen_hess(X))
    assert_values(wrap(hvp(rosenbrock))(x, v), optimize.rosen_hess_prod(X, V))
    assert gradcheck(wrap(lambda x, v: jvp(function, (x,), (v,))[1]), (X, V), order=2)


def test_nested_derivatives_keep_their_variables_apart():
    assert derivative(lambda x: x * derivative(lambda y: x + y)(1.0))(1.0) == 1
    assert derivative(lambda x: x * derivative(lambda y: x * y)(x))(3.0) == 6
    assert derivative(lambda x: x * jvp(lambda y: x * y, (x,), (x,))[1])(2.0) == 12
    assert derivative(derivative(derivative(nd.sin)))(0.5) == pytest.approx(-np.cos(0.5))


def test_constants_give_zeros_and_the_callers_buffers_stay():
    x = variable([1, 2])
    assert_values(value_and_grad(lambda _: nd.ones(1))(x)[1], [0, 0])
    assert_values(hessian(lambda x: x.sum())(x), np.zeros((2, 2)))
    assert_values(jvp(lambda _: nd.ones(3), (x,), (x,))[1], [0, 0, 0])
    assert_values(value_and_grad(lambda y: (x * y).sum())(x)[1], [1, 2])
    assert_values(x.grad, [0, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: value_and_grad(nd.sin)(X), "one number, got shape"),
        (lambda: value_and_grad(lambda x: x.item())(1.0), "return NDArrays, got float"),
        (lambda: value_and_grad(nd.sum, 1)(X), "argnum"),
        (lambda: value_and_grad(nd.sum)(nd.ones(1, dtype="int32")), "NDArray of int32"),
        (lambda: jvp(nd.sin, (X,), (V[:2],)), r"tangents\[0\]: expected shape"),
    ],
)
def test_bad_calls_are_explained(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()


def test_gradcheck_names_the_order_that_is_wrong():
    class Square(mx.autograd.Function):
        def forward(self, x):
            self.save_for_backward(2 * x)
            return x * x

        def backward(self, dy):
            return dy * self.saved_tensors[0]

    assert gradcheck(nd.tanh, X, order=3)
    assert gradcheck(lambda x: Square()(x), X)
    with pytest.raises(AssertionError, match="order 2, by array 0"):
        gradcheck(lambda x: Square()(x), X, order=2)


def test_a_nested_derivative_keeps_the_sign_of_zero():
    with mx.autograd.record():
        value, _ = value_and_grad(lambda x: 1 / x)(nd.array([-0.0]))
    assert value.item() == -np.inf


def test_jit_tells_numpys_zeros_apart_by_sign():
    divide = mx.jit(lambda x, by: x / by)
    assert [divide(nd.ones(1), np.float32(zero)).item() for zero in (0.0, -0.0)] == [np.inf, -np.inf]


def test_a_counter_keeps_its_entries():
    assert vjp(lambda x: collections.Counter(double=2 * x), 1.5)[0] == {"double": 3}
