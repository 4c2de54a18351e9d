"""Transforms and jit on NumPy's arrays: the function gets mx.np arrays, and the caller NumPy's."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import mxautograd as mx
from mxautograd import autograd, nd
from mxautograd.autograd import grad, value_and_grad

P = np.array([1.0, -2.0, 3.0])


def test_scipy_solves_the_problem_that_numpy_states():
    def misfit(v):
        return np.sum((np.stack([v[0] * v[1], v[1]]) - np.array([6.0, 3.0])) ** 2)

    assert_allclose(minimize(misfit, np.ones(2), jac=grad(misfit)).x, [2, 3], atol=1e-4)


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        (grad, 3 * P**2),
        (autograd.jacobian, 3 * P**2),
        (autograd.hessian, np.diag(6 * P)),
        (lambda f: lambda x: autograd.jvp(f, (x,), (P,))[1], 3 * np.sum(P**3)),
        (mx.jit, np.sum(P**3)),
        (mx.vmap, P**3),
        (lambda f: mx.jit(grad(f)), 3 * P**2),
        (lambda f: grad(mx.jit(f)), 3 * P**2),
        (lambda f: grad(autograd.checkpoint(f)), 3 * P**2),
        (lambda f: mx.vmap(grad(grad(f))), 6 * P),
    ],
)
def test_mx_np_inside_and_numpy_outside(transform, expected):
    def function(x):
        assert type(x) is mx.np.ndarray
        return np.sum(x**3)

    transformed = transform(function)
    for _ in range(2):
        found = transformed(P)
        assert isinstance(found, np.ndarray | np.float64)
        assert found.shape == expected.shape
        assert_allclose(found, expected)
    assert type(transformed(mx.np.array(P))) is mx.np.ndarray


def filled(x):
    """With x = (a, b, c) the buffer ends as (b, 2 + a^2, 3 + b^2)."""
    buffer = mx.np.array([1.0, 2.0, 3.0])
    tail = buffer[1:]
    buffer[0] = x[1]
    tail += x[:2] ** 2
    return (buffer * x).sum()


@pytest.mark.parametrize(
    "gradient",
    [
        grad(filled),
        mx.jit(grad(filled)),
        grad(mx.jit(filled)),
        grad(autograd.checkpoint(filled)),
        autograd.jacfwd(filled),
        lambda x: mx.vmap(grad(filled))(np.stack([0 * x, x]))[1],
    ],
)
def test_writes_through_views_hold_under_every_transform(gradient):
    for a, b, c in (P, 2 * P):
        assert_allclose(gradient(np.array([a, b, c])), [b + 2 * a * b, a + 2 + a * a + 2 * b * c, 3 + b * b])


def test_a_capture_refuses_a_write_through_a_view_of_an_outside_array():
    outside = mx.np.zeros(3)
    with pytest.raises(mx.MXNetError, match="outside array"):
        mx.jit(lambda x: outside[::2].fill(x[0]))(P)
    assert not outside.any()


def test_grad_takes_what_value_and_grad_takes():
    def function(p, x, name):
        return (p["w"] * x).sum() * p["b"], name

    slopes, name = grad(function, has_aux=True)({"w": P, "b": 2}, P, "aux")
    assert (name, slopes["b"]) == ("aux", 14)
    assert_allclose(slopes["w"], 2 * P)
    assert grad(lambda a, b: a * b, (1, 0))(2.0, 3.0) == (2, 3)
    assert grad(lambda a, b: a * b)(nd.array([2]), 3).item() == 3
    assert grad(nd.square, argnums=0)(nd.array([2])).item() == 4
    assert [slope.item() for slope in grad(lambda a, b: a * b)(nd.array([2]), nd.array([3]))] == [3, 2]


def test_float32_stays_float32():
    value, slope = value_and_grad(lambda x: (x * 0.5 + 1).mean())(P.astype("float32"))
    assert (value.dtype, slope.dtype) == (np.float32, np.float32)


def test_jit_takes_integers_and_masks():
    assert_allclose(
        mx.jit(lambda x, i, keep: np.where(keep, x[i], 0))(P, np.array([2, 0]), np.array([True, False])), [3, 0]
    )


class Exponential(autograd.Function):
    def forward(self, x):
        self.slope = np.exp(x.asnumpy()[0])
        return nd.from_dlpack(np.exp(x.asnumpy()))

    def backward(self, dy):
        return nd.array([dy.asnumpy()[0] * self.slope], dtype="float64")


def test_one_number_among_the_results_still_takes_an_index():
    (_, aux), _ = value_and_grad(lambda x: (x.sum(), x.max()), has_aux=True)(P)
    assert (aux, aux[0], aux.shape, np.iterable(aux), repr(aux)) == (3, 3, (), False, repr(np.float64(3)))
    assert type(pickle.loads(pickle.dumps(aux))) is np.float64
    assert autograd.jvp(np.sum, (P,), (P,))[1][0] == autograd.jacobian(lambda x: 2 * x)(1.0)[0] == 2


def test_ndarrays_beside_numpy_data_give_ndarrays():
    value, gradient = value_and_grad(lambda w, data: (w * data).sum())(nd.ones(3, dtype="float64"), P)
    assert (type(value), value.shape, type(gradient)) == (nd.NDArray, (1,), nd.NDArray)


def test_a_custom_function_keeps_numpys_rules():
    class Relu(autograd.Function):
        def forward(self, x):
            self.save_for_backward(x)
            return np.maximum(x, 0)

        def backward(self, dy):
            dx = dy.copy()
            dx[self.saved_tensors[0] < 0] = 0
            return dx

    def function(x):
        y = Relu()(x)
        return y[y < 2].sum()

    assert_allclose(grad(function)(np.array([-1.0, 3.0, 1.0, 0.5])), [0, 0, 1, 1])


# Each ran when functions were given NDArrays, and its gradient at P is the second item.
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: nd.sum(nd.relu(x)) + x.sigmoid().asnumpy().size, [1, 0, 1]),
        (lambda x: nd.elemwise_mul(x > 0, x).sum(), [1, 0, 1]),
        (lambda x: nd.where(x > 0, x, -x).sum(), [1, -1, 1]),
        (lambda x: nd.sum(x > 0) * x[0], [2, 0, 0]),
        (lambda x: nd.mean(x > 0) * x[0], [2 / 3, 0, 0]),
        (lambda x: nd.concat(x[0], x[2], dim=0).sum(), [1, 0, 1]),
        (lambda x: nd.dot(x.astype("float32") * P, nd.ones(3)), P),
        (lambda x: (x * x).sum()[0], 2 * P),
        (lambda x: x.sum()[-1] + x.sum()[:1] * len(x[0]) + sum(x[0]), [3, 2, 2]),
        (lambda x: x[0] * x.sum().asnumpy()[0], [2, 0, 0]),
        (lambda x: np.concatenate([x[0], x]).sum() + x[1] @ x[2], [2, 4, -1]),
        (lambda x: nd.stack(x[0], x[1])[1, 0] + nd.zeros(x[0].shape), [0, 1, 0]),
        (lambda x: (nd.one_hot(x.argmax(0), 3)[0] * x).sum(), [0, 0, 1]),
        (autograd.checkpoint(lambda x: x[0][0] ** 2), [2, 0, 0]),
        (lambda x: Exponential()(x[0]), [np.e, 0, 0]),
        (lambda x: (((x > 0) - (x < 0)) * x + -(x > 2) * x).sum(), [1, -1, 0]),
        (lambda x: x[nd.array([2, 2])].sum() + x[nd.argmin(x, axis=0)], [0, 1, 2]),
        (lambda x: x.reshape(3, 1).reshape(0, -1).sum(axis=1, exclude=True).sum(0, True), [1, 1, 1]),
        (lambda x: x.clip(a_min=0, a_max=2).sum() + x.sort(is_ascend=False)[0], [1, 0, 1]),
        (lambda x: x.reshape(shape=(1, 3)).transpose(axes=(1, 0)).swapaxes(dim1=0, dim2=1).sum(), [1, 1, 1]),
        (lambda x: x.take(nd.array([2, 0])).sum() + x.argmax(axis=0).asscalar(), [1, 0, 1]),
        (lambda x: grad(lambda y: (y**3).sum())(x)[0].sum(), 6 * P),
        (lambda x: (x * np.array([1, 2, 3], "uint16")).sum(), [1, 2, 3]),
    ],
)
def test_classic_spellings_keep_running(function, expected):
    assert_allclose(value_and_grad(function)(P)[1], expected, rtol=1e-6)
