"""Reductions, softmax and the normalisations, at sizes that reach every path of their kernels."""

import itertools
from functools import partial

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import autograd, nd
from sample_calls import array, assert_close, on_threads
from samples.helpers.normalizations import moments, other_axes, standardize
from samples.nn.example_norms import layer_norm
from samples.nn.softmax import log_softmax, softmax

SHAPES = [(3, 5, 7), (2, 1, 67, 3), (300, 2, 17), (2, 4100), (4100, 2), (33, 16, 64)]
REALS = pytest.mark.parametrize("dtype", ["float32", "float64"])


def draw(shape, dtype="float32", seed=0):
    return np.random.RandomState(seed).standard_normal(shape).astype(dtype)


def axis_sets(ndim):
    return [axes for count in range(1, ndim + 1) for axes in itertools.combinations(range(ndim), count)]


def batch_norm(x, gamma, beta, axis):
    return nd.BatchNorm(x, gamma, beta, nd.zeros_like(beta), nd.ones_like(beta), fix_gamma=False, axis=axis)


def with_parameters(x, axis):
    return [x, draw(x.shape[axis], x.dtype, 1), draw(x.shape[axis], x.dtype, 2)]


def results(function, values, axis, create_graph=False):
    """The output, then each input's gradient."""
    arrays = [array(x) for x in values]
    for x in arrays:
        x.attach_grad()
    with autograd.record():
        y = function(*arrays, axis=axis)
        gradients = autograd.grad(y, arrays, array(draw(y.shape, y.dtype, 3)), create_graph=create_graph)
    return [result.asnumpy() for result in [y, *gradients]]


def check_kernels(function, values, axis, expected):
    fast = results(function, values, axis)
    defined = results(function, [x.astype("float64") for x in values], axis, create_graph=True)
    for got, want in zip(fast, [expected, *defined[1:]], strict=True):
        assert_close(got, want, 1e-4 if got.dtype == "float32" else 1e-10)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_set_of_axes(shape, dtype):
    x = (10 * draw(shape)).astype(dtype)
    wide = x if dtype == "int64" else x.astype("float64")
    signs = np.where(x > 0, 1, -1).astype(dtype)
    for axes in axis_sets(len(shape)):
        assert_close(nd.sum(array(x + 3), axis=axes), (wide + 3).sum(axes), 1e-5)
        assert_close(nd.max(array(x - 99), axis=axes), (x - 99).max(axes))
        assert_close(nd.min(array(x + 99), axis=axes), (x + 99).min(axes))
        assert_close(nd.prod(array(signs), axis=axes), signs.prod(axes))
        assert_close(nd.norm(array(x), axis=axes, out_dtype="float64"), np.sqrt((wide * wide).sum(axes)))
    for axis in range(len(shape)):
        assert_close(nd.argmax(array(x), axis=axis), x.argmax(axis))


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int32", "float16"])
@pytest.mark.parametrize("shape", [*SHAPES, (130, 2100)])
def test_narrow_types_are_reduced_in_a_wide_one(shape, dtype):
    x = np.random.RandomState(0).randint(0 if dtype == "uint8" else -20, 100, shape).astype(dtype)
    wide = x.astype("float64")
    for axes in axis_sets(len(shape)):
        assert_close(nd.mean(array(x), axis=axes), wide.mean(axes), 1e-3)
        assert_close(nd.max(array(x), axis=axes), x.max(axes))
        assert_close(nd.min(array(x), axis=axes), x.min(axes))
    for axis in range(len(shape)):
        assert_close(nd.argmin(array(x), axis=axis), x.argmin(axis))


@REALS
def test_a_nan_anywhere_is_the_extreme(dtype):
    x = np.where(np.eye(70), np.nan, draw((70, 70))).astype(dtype)
    for function, axis in itertools.product([nd.max, nd.min], [0, 1]):
        assert np.isnan(function(array(x), axis=axis).asnumpy()).all()


@pytest.mark.parametrize("shape", [(1 << 21, 1), (1 << 20, 2)])
def test_long_sums_keep_their_digits(shape):
    x = nd.full(shape, 0.1)
    np.testing.assert_allclose(nd.mean(x, axis=0).asnumpy(), 0.1, rtol=2e-6)
    np.testing.assert_allclose(nd.cumsum(x, axis=0).asnumpy()[-1], 0.1 * shape[0], rtol=2e-7)


@pytest.mark.parametrize(
    ("dtype", "scale"), [("float32", 1e30), ("float32", 1e-30), ("float64", 1e200), ("float64", 1e-200)]
)
def test_norm_survives_squares_out_of_range(dtype, scale):
    x = np.array([[3 * scale, -4 * scale], [0, 0], [3, 4], [np.inf, 1], [np.nan, 1]], dtype)
    np.testing.assert_allclose(nd.norm(array(x), axis=1).asnumpy(), [5 * scale, 0, 5, np.inf, np.nan], rtol=1e-6)


@REALS
@pytest.mark.parametrize("shape", SHAPES)
def test_softmax_on_every_axis(shape, dtype):
    x = 3 * draw(shape, dtype) - 100
    for axis in range(len(shape)):
        check_kernels(nd.softmax, [x], axis, softmax(x.astype("float64"), axis))
        check_kernels(nd.log_softmax, [x], axis, log_softmax(x.astype("float64"), axis))


@REALS
@pytest.mark.parametrize("shape", SHAPES)
def test_normalisations_on_every_axis(shape, dtype):
    for axis in range(len(shape)):
        values = with_parameters(draw(shape, dtype), axis)
        wide = [x.astype("float64") for x in values]
        statistics = moments(wide[0], other_axes(wide[0], axis))
        check_kernels(batch_norm, values, axis, standardize(*wide, *statistics, axis, 1e-3))
        check_kernels(partial(nd.LayerNorm, eps=0.01), values, axis, layer_norm(*wide, axis, 0.01)[0])


def test_a_large_mean_does_not_swamp_the_variance():
    x = draw((2, 5000)) + np.float32(1e4)
    _, _, std = nd.LayerNorm(array(x), nd.ones(5000), nd.zeros(5000), output_mean_var=True)
    assert_close(std, x.astype("float64").std(1, keepdims=True))
    assert not nd.LayerNorm(nd.full((2, 5000), 1234.567), nd.ones(5000), nd.zeros(5000)).asnumpy().any()


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_threads_change_nothing(axis):
    values = with_parameters(draw((70, 130, 150)), axis)
    calls = [(nd.sum, values[:1]), (nd.softmax, values[:1]), (batch_norm, values), (nd.LayerNorm, values)]
    for function, inputs in calls:
        with on_threads(1):
            alone = results(function, inputs, axis)
        with on_threads(3):
            for got, want in zip(results(function, inputs, axis), alone, strict=True):
                np.testing.assert_array_equal(got, want)


def test_float16_data_has_float32_statistics():
    x, mean, var = 1000 * draw((8, 3), "float16"), nd.zeros(3), nd.zeros(3)
    with autograd.train_mode():
        y, _, _ = nd.BatchNorm(array(x), nd.ones(3), nd.zeros(3), mean, var, momentum=0, output_mean_var=True)
    wide = x.astype("float64")
    assert y.dtype == np.float16
    assert_close(y, (wide - wide.mean(0)) / wide.std(0))
    assert_close(var, wide.var(0))


def test_moving_statistics_move_once():
    x, mean = array([[1.0], [3.0]]), array([0.0])
    x.attach_grad()
    with autograd.record():
        y = nd.BatchNorm(x, array([1.0]), array([0.0]), mean, array([1.0]))
    y.backward(retain_graph=True)
    y.backward()
    assert_close(mean, [0.2])


def test_empty_arrays():
    empty, mean = nd.ones((2, 3))[:0], nd.ones(3)
    assert_close(nd.sum(empty, axis=0), np.zeros(3))
    assert_close(nd.prod(empty, axis=0), np.ones(3))
    assert_close(nd.norm(empty), 0)
    assert_close(nd.all_finite(empty), 1)
    assert nd.softmax(empty).shape == nd.cumsum(empty, axis=0).shape == (0, 3)
    with autograd.train_mode():
        assert nd.BatchNorm(empty, nd.ones(3), nd.ones(3), mean, nd.ones(3)).shape == (0, 3)
    assert_close(mean, np.ones(3))


def test_all_finite_can_continue_a_verdict():
    for earlier in (0, 1):
        assert_close(nd.all_finite(nd.ones(2), init_output=False, out=nd.full(1, earlier)), earlier)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: nd.sum(x, axis=2), "axis: expected an axis from -2 to 1, got 2"),
        (lambda x: nd.sum(x, axis=(1, -1)), "axis: expected each axis once"),
        (lambda x: nd.max(x[:0], axis=0), "data: expected elements"),
        (lambda x: nd.argmax(x[:0]), "data: expected elements"),
        (lambda x: nd.norm(x, ord=3), "ord: expected 1 or 2"),
        (lambda x: nd.softmax(x, nd.ones(3), use_length=True), r"length: expected shape \(2,\)"),
        (lambda x: nd.log_softmax(x, use_length=True), "only softmax takes lengths"),
        (lambda x: nd.softmax(x.astype("int32")), "dtype: expected float16, float32 or float64"),
        (lambda x: nd.LayerNorm(x, nd.ones(3), nd.ones(2)), r"beta: expected shape \(3,\)"),
        (lambda x: nd.GroupNorm(x, nd.ones(2), nd.ones(2), num_groups=2), "num_groups: expected a divisor"),
        (lambda x: nd.GroupNorm(x, nd.ones(2), nd.ones(2), num_groups=0), "num_groups: expected 1 or more"),
        (lambda x: nd.LRN(x, nsize=-1), "nsize: expected a positive odd number"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call(nd.ones((2, 3)))


@pytest.mark.parametrize("values", [[2, np.inf, 3, 5, 1], [1e-200, 1, 1e200, 1e200, 1e-200, 1]])
def test_the_gradient_of_a_product_is_the_product_of_the_others(values):
    x = nd.array(values, dtype="float64")
    x.attach_grad()
    with autograd.record():
        nd.prod(x).backward()
    others = [np.prod(values[:i]) * np.prod(values[:i:-1]) for i in range(len(values))]
    np.testing.assert_allclose(x.grad.asnumpy(), others)
