"""What the sample table cannot say about elementwise operators: refusals, tails, and arrays of many blocks."""

import itertools

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import autograd, nd
from sample_calls import array


@pytest.mark.parametrize(
    ("shapes", "blamed"),
    [([(1, 3), (2, 3), (2, 3)], "condition"), ([(3,), (2, 3), (2, 3)], "condition"), ([(2,), (2, 3), (2, 1)], "y")],
)
def test_where_does_not_broadcast(shapes, blamed):
    with pytest.raises(mx.MXNetError, match=f"{blamed}: expected"):
        nd.where(*(array(np.ones(shape)) for shape in shapes))


@pytest.mark.parametrize(("data", "gamma"), [((2, 3, 4), (4,)), ((2, 1), (3,)), ((3,), (1, 3)), ((), (2,))])
def test_prelu_refuses_slopes_that_do_not_fit(data, gamma):
    with pytest.raises(mx.MXNetError, match="gamma: expected"):
        nd.LeakyReLU(array(np.ones(data)), array(np.ones(gamma)), act_type="prelu")


def test_leaky_relu_refuses_integers_and_crossed_bounds():
    with pytest.raises(mx.MXNetError, match="data: expected float16, float32 or float64, got int32"):
        nd.LeakyReLU(array(np.ones(2, "int32")))
    with pytest.raises(mx.MXNetError, match="lower_bound: expected"):
        nd.LeakyReLU(array(np.ones(2)), act_type="rrelu", lower_bound=0.5, upper_bound=0.1)


@pytest.mark.parametrize(
    ("function", "point", "slope"),
    [
        (nd.expm1, -50, np.exp(-50)),
        (nd.sigmoid, -50, np.exp(-50)),
        (nd.arcsinh, 1e200, 1e-200),
        (nd.arccosh, 1e200, 1e-200),
        (nd.arctanh, 1 - 2.0**-40, 1 / (2.0**-39 - 2.0**-80)),
        (lambda x: nd.Activation(x, act_type="softrelu"), -50, np.exp(-50)),
        (lambda x: nd.LeakyReLU(x, act_type="elu", slope=1), -50, np.exp(-50)),
    ],
)
def test_slopes_survive_overflow_and_cancellation(function, point, slope):
    x = array([float(point)])
    x.attach_grad()
    with autograd.record():
        y = function(x)
    y.backward()
    np.testing.assert_allclose(x.grad.asnumpy(), slope, rtol=1e-14)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "float16"])
@pytest.mark.parametrize("shape", [(2000, 3), (41, 515), (3, 5000), (23, 5, 67), (9, 4, 3, 31), (5, 4, 131)])
def test_every_pattern_of_broadcasting_across_blocks(shape, dtype):
    rng = np.random.RandomState(0)
    full = rng.randint(-99, 99, shape).astype(dtype)
    for smaller in itertools.product(*[(1, size) for size in shape]):
        part = rng.randint(-99, 99, smaller).astype(dtype)
        found = nd.broadcast_sub(nd.array(full, dtype=dtype), nd.array(part, dtype=dtype))
        np.testing.assert_array_equal(found.asnumpy(), full - part)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["add", "sub", "mul", "div"])
def test_both_operands_broadcast_along_long_rows(name, dtype):
    rng = np.random.RandomState(0)
    reference = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}[name]
    shapes = list(itertools.product((1, 5), (1, 17), (1, 261)))
    for pair in itertools.product(shapes, shapes):
        a, b = (rng.randn(*shape).astype(dtype) for shape in pair)
        x, y = nd.array(a, dtype=dtype), nd.array(b, dtype=dtype)
        expected = reference(a, b)
        out = x if a.shape == expected.shape else None
        np.testing.assert_array_equal(getattr(nd, f"broadcast_{name}")(x, y, out=out).asnumpy(), expected)


def test_a_broadcast_operand_may_be_a_row_of_the_result():
    values = np.random.RandomState(0).randn(33, 200).astype("float32")
    x = nd.array(values)
    x -= x[2:3]
    np.testing.assert_array_equal(x.asnumpy(), values - values[2:3])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("value", "expected"),
    [(2**31 - 128, 2**31 - 128), (2**31, -(2**31)), (-(2**31), -(2**31)), (2**32 + 512, 512), (np.nan, 0), (-2.75, -2)],
)
def test_a_cast_to_int32_truncates_and_wraps(value, expected, dtype):
    values = np.arange(100, dtype=dtype)
    values[37] = value
    assert nd.array(values, dtype=dtype).astype("int32").asnumpy().tolist() == [*range(37), expected, *range(38, 100)]


def test_every_float16_widens_exactly():
    halves = np.arange(2**16, dtype="uint16").view("float16")
    for dtype in ("float32", "float64"):
        with np.errstate(invalid="ignore"):
            np.testing.assert_array_equal(
                nd.array(halves, dtype="float16").astype(dtype).asnumpy(), halves.astype(dtype)
            )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rounding_to_float16_at_and_beside_every_tie(dtype):
    halves = np.arange(0x7C00, dtype="uint16").view("float16").astype(dtype)
    ties = (halves + np.append(halves[1:], 65536).astype(dtype)) / 2
    extremes = np.array([1e-40, 1e5, 1e38, np.inf, np.nan], dtype)
    values = np.concatenate([halves, ties, np.nextafter(ties, -ties), np.nextafter(ties, 2 * ties), extremes])
    values = np.concatenate([values, -values])
    with np.errstate(over="ignore"):
        expected = values.astype("float16")
    found = nd.array(values, dtype=dtype).astype("float16").asnumpy()
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(np.signbit(found), np.signbit(expected))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_one_rare_element_among_many(dtype):
    """Some loops scan a block and then choose a fast path. They must notice one odd element at any position."""
    for position in (0, 127, 128, 511, 999):
        values = np.full(1000, 2.5, dtype)
        values[position] = -1
        found = nd.LeakyReLU(nd.array(values, dtype=dtype), act_type="elu", slope=1).asnumpy()
        np.testing.assert_allclose(found, np.where(values > 0, values, np.expm1(values)), rtol=1e-6)
        values[position] = 2**32 + 1024
        found = nd.array(values, dtype=dtype).astype("int32").asnumpy()
        np.testing.assert_array_equal(found, np.where(values > 3, 1024, 2))
