"""The functions that are generated from the library's operator table."""

import inspect
import shutil

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, output_of
from mxautograd import nd
from mxautograd._namespace import FLUENT_METHODS
from mxautograd._signature import operator_names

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


def test_another_build_of_the_library_can_stand_in(tmp_path):
    other = shutil.copy(mx.library_path(), tmp_path / "other.so")
    code = """
import ctypes, mxautograd as mx
x = mx.nd.ones(1) + 1
print(mx.library_path(), ctypes.CDLL(mx.library_path()).MXNDArrayWaitToRead(x.handle))
"""
    assert output_of(code, MXAUTOGRAD_LIBRARY=str(other)) == f"{other.resolve()} 0\n"
