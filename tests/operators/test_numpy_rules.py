"""The `_numpy_*` operators against NumPy, in every dtype and at special values; and where MXNet's twins differ."""

import itertools

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import autograd
from sample_calls import array, operator_function
from samples.numpy.elementwise import BINARY, UNARY
from samples.sample import EVERY_DTYPE

FLOATS = [-np.inf, -7.5, -1, -0.0, 0, 0.1, 1, 2.5, 3, np.inf, np.nan]
# The dtypes that stand in for those that the library lacks.
STAND_INS = {"int16": "int32", "uint64": "int64"}


def call(name, *inputs, **params):
    return operator_function(mx.nd, name)(*(array(x) for x in inputs), **params)


def special_values(dtype):
    if dtype.startswith("float"):
        return np.array(FLOATS, dtype)
    if dtype == "bool":
        return np.array([False, True])
    return np.array([np.iinfo(dtype).min + 1, -7, -1, 0, 1, 2, 3, 70, np.iinfo(dtype).max]).astype(dtype)


def assert_like_numpy(ours, numpys):
    """Both are functions, so that an error of NumPy's can be expected of us."""
    try:
        with np.errstate(all="ignore"):
            want = np.asarray(numpys())
    except (TypeError, ValueError, OverflowError) as error:
        kind = next(kind for kind in type(error).__mro__ if kind.__name__.endswith("Error") and "Func" not in str(kind))
        with pytest.raises(Exception, match=r".") as caught:
            ours()
        assert kind.__name__ in f"{type(caught.value).__name__} {caught.value}"
        return
    got = ours().asnumpy()
    assert (got.dtype.name, got.shape) == (STAND_INS.get(want.dtype.name, want.dtype.name), want.shape)
    if want.dtype.kind == "f":
        tolerance = 32 * np.finfo(want.dtype).eps
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=np.finfo(want.dtype).tiny)
    elif want.dtype.name != "int16":
        np.testing.assert_array_equal(got, want.astype(got.dtype))


@pytest.mark.parametrize("name", UNARY)
def test_unary_functions(name):
    for dtype in EVERY_DTYPE:
        x = special_values(dtype)
        x = x[x != 0] if name == "reciprocal" and x.dtype.kind != "f" else x
        assert_like_numpy(lambda x=x: call(f"_numpy_{name}", x), lambda x=x: getattr(np, name)(x))


@pytest.mark.parametrize("name", sorted(set(BINARY) - {"ldexp"}))
def test_binary_functions(name):
    for left, right in itertools.product(EVERY_DTYPE, repeat=2):
        if {left, right} == {"int8", "uint8"} and name != "add":
            continue
        a, b = special_values(left)[:, None], special_values(right)
        b = b[b >= 0] if name == "power" and b.dtype.kind == "i" else b
        if name in ("gcd", "lcm") and left == right == "bool":
            continue
        assert_like_numpy(lambda a=a, b=b: call(f"_numpy_{name}", a, b), lambda a=a, b=b: getattr(np, name)(a, b))


@pytest.mark.parametrize("name", ["add", "subtract", "true_divide", "power", "mod", "less", "equal", "bitwise_and"])
def test_numbers_are_weak(name):
    function = getattr(np, name)
    for dtype, number in itertools.product(EVERY_DTYPE, [3, 2.0, 0.1, 300, -2]):
        x, params = special_values(dtype), {"scalar": number, "is_int": isinstance(number, int)}
        assert_like_numpy(
            lambda x=x, p=params: call(f"_numpy_{name}_scalar", x, **p), lambda x=x, n=number: function(x, n)
        )
        assert_like_numpy(
            lambda x=x, p=params: call(f"_numpy_r{name}_scalar", x, **p), lambda x=x, n=number: function(n, x)
        )


def test_nextafter_and_ldexp_are_exact():
    halves = np.arange(2**16, dtype="uint16").view("float16")
    for target in np.float16([-np.inf, 0, np.inf]):
        with np.errstate(all="ignore"):
            np.testing.assert_array_equal(
                call("_numpy_nextafter", halves, target).asnumpy(), np.nextafter(halves, target)
            )
    x, exponents = np.array([1e-300, 3, 1e300]), np.array([1500, -1074, -1100], "int32")
    np.testing.assert_array_equal(call("_numpy_ldexp", x, exponents).asnumpy(), np.ldexp(x, exponents))


@pytest.mark.parametrize(
    "name", ["sum", "prod", "max", "min", "mean", "var", "std", "any", "all", "argmax", "argmin", "cumsum", "cumprod"]
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_reductions(name):
    along_one_axis = name.startswith(("arg", "cum"))
    for dtype, shape in itertools.product(EVERY_DTYPE, [(), (2, 3), (0, 2)]):
        x = (np.arange(np.prod(shape)).reshape(shape) % 4 + 1).astype(dtype)
        for axis in [None, -1, 0, 2, *([] if along_one_axis else [(), (0, -1)])]:
            if shape != () or axis in (None, (), 2):
                assert_like_numpy(
                    lambda x=x, axis=axis: call(f"_numpy_{name}", x, axis=axis),
                    lambda x=x, axis=axis: getattr(np, name)(x, axis=axis),
                )


@pytest.mark.parametrize(
    ("name", "dtypes", "params", "expected"),
    [
        ("_npi_true_divide", ["int64", "int64"], {}, "float32"),
        ("_npi_mean", ["int32"], {}, "float32"),
        ("_npi_add", ["int64", "float16"], {}, "float16"),
        ("_np_sum", ["int8"], {}, "int8"),
        ("_np_sum", ["bool"], {}, "int64"),
        ("_npi_multiply_scalar", ["int32"], {"scalar": 2.0}, "int32"),
        ("_npi_multiply_scalar", ["int32"], {"scalar": 0.5}, "float64"),
    ],
)
def test_mxnets_twins_follow_its_dtypes(name, dtypes, params, expected):
    assert call(name, *(np.ones(2, dtype) for dtype in dtypes), **params).dtype == np.dtype(expected)


@pytest.mark.parametrize("dtype", ["int32", "bool"])
def test_a_cast_to_an_integer_ends_the_gradient(dtype):
    x = array([1.5, 2.5])
    x.attach_grad()
    with autograd.record():
        whole = operator_function(mx.nd, "_numpy_astype")(x, dtype=dtype)
        y = operator_function(mx.nd, "_numpy_multiply")(whole, x)
    y.backward()
    np.testing.assert_array_equal(x.grad.asnumpy(), whole.asnumpy())


@pytest.mark.parametrize("number", [2**63 - 1, -(2**63), 1_700_000_000_123_456_789])
def test_numbers_are_exact_beside_int64(number):
    x = np.array([number, 5, -3], "int64")
    for name in ["subtract", "bitwise_and", "floor_divide", "equal"]:
        got = call(f"_numpy_r{name}_scalar", x, scalar=number, is_int=True).asnumpy()
        np.testing.assert_array_equal(got, getattr(np, name)(number, x), strict=True)
    assert call("_numpy_full", shape=(1,), fill_value=number, dtype="int64").asnumpy().tolist() == [number]
    start = number - 5 * int(np.sign(number))
    got = call("_numpy_arange", start=start, stop=number, step=2 * int(np.sign(number)), dtype="int64")
    assert got.asnumpy().tolist() == list(range(start, number, 2 * int(np.sign(number))))


@pytest.mark.parametrize(("params", "kept"), [({"int_ind": -2}, [0, 1, 3]), ({"step": -2}, [0, 2]), ({"step": 1}, [])])
def test_deleting_fixed_places_can_be_captured(params, kept):
    delete = mx.jit(lambda x: operator_function(mx.nd, "_numpy_delete")(x, **params))
    assert delete(array(np.arange(4))).asnumpy().tolist() == kept
