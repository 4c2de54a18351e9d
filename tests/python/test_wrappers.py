"""The functions that are generated from the library's operator table, and the samplers over them."""

import gc
import inspect
import shutil

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, live_handles, output_of
from mxautograd import nd
from mxautograd._namespace import FLUENT_METHODS
from mxautograd._signature import operator_names, signature_of
from mxautograd.ndarray._operator import CACHED_PARAMETER_SETS, Operator

A = np.array([[1.0, -2, 3], [4, 5, -6]])


def test_every_operator_has_a_documented_function():
    for name in operator_names():
        namespace = nd._internal if name.startswith("_") else nd.op
        function = getattr(namespace, name)
        assert function.__name__ == name
        assert name in dir(namespace)
        for argument in inspect.signature(function).parameters.keys() - {"name", "kwargs"}:
            assert f"{argument} : " in function.__doc__


def test_signatures_are_mxnets():
    expected = "(data=None, weight=None, bias=None, num_hidden=REQUIRED, no_bias=False, flatten=True, out=None, "
    assert str(inspect.signature(nd.FullyConnected)).startswith(expected)


def test_prefixes_pick_the_namespace():
    assert nd.contrib.round_ste is nd._internal._contrib_round_ste
    assert nd.random.uniform_like is nd._internal._random_uniform_like
    assert not any(hasattr(nd, name) for name in ("_plus_scalar", "no_such_operator"))


def test_fluent_methods_are_the_operators():
    assert all(getattr(nd.NDArray, name) is getattr(nd.op, name) for name in FLUENT_METHODS)
    assert_values(nd.array(A).clip(0, 4).transpose().sum(axis=1), A.clip(0, 4).sum(axis=0))


def test_importing_generates_no_wrapper():
    code = "import mxautograd as mx; print(mx.nd.wrapper.cache_info().currsize)"
    assert output_of(code) == "0\n"


@pytest.mark.parametrize("axis", [1, -1, (1,), [1], np.int64(1), np.array([1]), (np.int32(1),), range(1, 2), "(1,)"])
def test_a_parameter_has_many_spellings(axis):
    for _ in ("parsed", "cached"):
        assert_values(nd.sum(nd.array(A), axis), A.sum(axis=1))


@pytest.mark.parametrize("dtype", ["int8", np.int8, np.dtype("int8")])
def test_so_has_a_dtype(dtype):
    assert nd.cast(nd.array(A), dtype).dtype is np.int8


def test_out_takes_an_array_or_a_list_and_is_returned():
    x, one, two = nd.array(A), nd.empty((2, 3)), [nd.empty((1, 3)), nd.empty((1, 3))]
    for _ in ("parsed", "cached"):
        assert nd.relu(x, out=one) is one
        assert nd.split(x, 2, axis=0, out=two) is two
    assert_values(one, A.clip(0))
    assert_values(two[1], A[1:])


def test_optional_variadic_and_many_arrays():
    x = nd.array(A)
    assert_values(nd.FullyConnected(x, x, num_hidden=2, no_bias=True, name="ignored"), A @ A.T)
    for count in (1, 3, 40):
        assert_values(nd.add_n(*[x] * count), A * count)
    parts = nd.split(nd.arange(40), 40, axis=0)
    assert [part.item() for part in parts] == list(range(40))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: nd.relu(A), "relu: data: expected an NDArray, got ndarray"),
        (lambda x: nd.concat([x, x]), "expected an NDArray, got list"),
        (lambda x: nd.relu(), "relu"),
        (lambda x: nd.relu(x, out=A), "out: expected an NDArray"),
        (lambda x: nd.relu(x, out=[]), "out: expected an NDArray"),
        (lambda x: nd.relu(x, out=nd.ones(2)), "shape"),
        (lambda x: nd.clip(x, 0), "a_max"),
        (lambda x: nd.clip(x, x, 1), "a_min: expected double, got an NDArray"),
        (lambda x: nd.sum(x, axis=0.5), "axis"),
        (lambda x: nd.sum(x, axis={}), "axis"),
        (lambda x: nd.sum(x, axes=0), "axes"),
    ],
)
def test_a_bad_call_names_its_mistake(call, message):
    for _ in ("parsed", "cached"):
        with pytest.raises(mx.MXNetError, match=message):
            call(nd.array(A))


def test_changing_parameters_do_not_pile_up():
    x, before = nd.array([1e6]), live_handles()
    for limit in range(3 * CACHED_PARAMETER_SETS):
        assert x.clip(0, limit).item() == limit
    assert live_handles() <= before
    assert 0 < max(len(op.prepared) for op in gc.get_objects() if type(op) is Operator) <= CACHED_PARAMETER_SETS


def test_a_seed_restarts_the_numbers():
    draws = []
    for seed, ctx in ((2**32 - 1, "all"), (-1, mx.cpu()), (7, "all")):
        mx.random.seed(seed, ctx)
        draws.append(mx.random.uniform(shape=4).asnumpy().tolist())
    assert draws[0] == draws[1] != draws[2]


@pytest.mark.parametrize(
    ("name", "parameters", "mean"),
    [
        ("uniform", (1, 3), 2),
        ("normal", (-2, 0.5), -2),
        ("poisson", (3,), 3),
        ("exponential", (4,), 4),
        ("gamma", (2, 3), 6),
        ("negative_binomial", (3, 0.25), 9),
        ("generalized_negative_binomial", (2, 0.5), 2),
    ],
)
def test_samplers_take_numbers_or_arrays(name, parameters, mean):
    mx.random.seed(1)
    sample, count = getattr(nd.random, name), 10_000
    from_numbers = sample(*parameters, shape=count, dtype="float64")
    from_arrays = sample(*(nd.full(2, value) for value in parameters), shape=count)
    assert (from_numbers.shape, from_numbers.dtype, from_arrays.shape) == ((count,), np.float64, (2, count))
    assert [from_numbers.mean().item(), from_arrays.mean().item()] == pytest.approx([mean, mean], rel=0.05)


def test_the_other_samplers():
    mx.random.seed(1)
    assert (nd.random.randn(2, 3).shape, nd.random.normal().shape) == ((2, 3), (1,))
    assert nd.random.uniform(5, 6, out=nd.zeros(9, dtype="float64")).min().item() >= 5
    assert set(nd.random.randint(2, 5, 100).asnumpy().tolist()) == {2, 3, 4}
    assert_values(nd.random.multinomial(nd.array([[0, 1], [1, 0]])), [1, 0])
    assert sorted(nd.random.shuffle(nd.arange(9)).asnumpy()) == list(range(9))
    with pytest.raises(ValueError, match="all numbers or all NDArrays"):
        nd.random.normal(nd.zeros(1), 1)


def test_another_build_of_the_library_can_stand_in(tmp_path):
    other = shutil.copy(mx.library_path(), tmp_path / "other.so")
    code = """
import ctypes, mxautograd as mx
x = mx.nd.ones(1) + 1
print(mx.library_path(), ctypes.CDLL(mx.library_path()).MXNDArrayWaitToRead(x.handle))
"""
    assert output_of(code, MXAUTOGRAD_LIBRARY=str(other)) == f"{other.resolve()} 0\n"


@pytest.mark.parametrize("kind", [float, np.float32, np.float64, np.array])
def test_a_parameter_keeps_the_sign_of_zero_whichever_came_first(kind):
    for zero in map(kind, [0.0, -0.0, 0.0, -0.0]):
        negative = np.signbit(zero)
        assert np.signbit(nd.full(1, zero).item()) == negative
        assert np.signbit(nd.clip(nd.ones(1), -1, zero).item()) == negative
        assert np.signbit(mx.np.linspace(1, float(zero), 2)[-1].item()) == negative
        normalized = nd._internal._image_normalize(nd.full((1, 1, 1), -0.0), (zero,), (1,))
        assert np.signbit(normalized.item()) == np.signbit(-0.0 - zero)


@pytest.mark.parametrize("xp", [nd, mx.np])
def test_division_in_place_by_a_signed_zero(xp):
    for zero, expected in (0.0, np.inf), (-0.0, -np.inf), (0, np.inf), (-0.0, -np.inf):
        x = xp.ones(1)
        x /= zero
        assert x.item() == expected


@pytest.mark.parametrize("number", [1, 1.0, True, 2**60, 2.0**60])
def test_numbers_that_are_equal_as_keys_give_one_result(number):
    uncached = Operator(signature_of("_plus_scalar"))
    values = (number, *(parameter.default for parameter in uncached.signature.parameters[1:]))
    assert uncached([nd.ones(1, dtype="int64")], values, None, {}).item() == 1 + int(number)


def test_nan_is_a_value_and_never_stands_for_none():
    assert all(np.isnan(nd.full(1, nan).item()) for nan in (np.nan, np.nan, float("nan")))
    with pytest.raises(NotImplementedError, match="initial: expected a number, got NaN"):
        mx.np.ones(2).max(initial=np.nan)
    with pytest.raises(NotImplementedError, match="posinf: expected a number, got NaN"):
        mx.np.nan_to_num(mx.np.full(1, np.inf), posinf=np.nan)
