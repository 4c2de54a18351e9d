"""MXImperativeInvoke through ctypes: parameters as the frontends spell them, and given outputs."""

import math
from ctypes import c_void_p

import pytest

import mxautograd as mx
from abi_client import CallError


@pytest.fixture
def matrix(client):
    return client.array([1, 2, 3, 4, 5, 6], shape=[2, 3])


@pytest.mark.parametrize(
    ("texts", "expected"),
    [(["(1,)", "[1]", "(1L,)", "1", " ( 1 , ) ", "-1"], [6, 15]), (["(0, 1)", "[0,1]", "()", "[]", "None"], [21])],
)
def test_tuples(client, matrix, texts, expected):
    for text in texts:
        assert client.read(client.invoke("sum", matrix, axis=text)) == expected


def test_a_slice_takes_none_inside_a_tuple(client, matrix):
    assert client.read(client.invoke("slice", matrix, begin="(None, 1)", end="(1, None)")) == [2, 3]


@pytest.mark.parametrize(("texts", "shape"), [("True true TRUE 1", (1, 1)), ("False false fALSE 0", (1,))])
def test_booleans(client, matrix, texts, shape):
    for text in texts.split():
        assert client.shape(client.invoke("sum", matrix, keepdims=text)) == shape


def test_optional_integers(client, matrix):
    assert client.read(client.invoke("argmax", matrix, axis="1L")) == [2, 2]
    assert client.read(client.invoke("argmax", matrix, axis="None")) == [5]


@pytest.mark.parametrize("text", ["1e-3", "-2", ".5", "inf", "-inf", "nan"])
def test_floats(client, text):
    (result,) = client.read(client.invoke("_plus_scalar", client.array([0]), scalar=text))
    assert result == pytest.approx(float(text), nan_ok=True)


@pytest.mark.parametrize(
    ("name", "key", "texts"),
    [
        ("sum", "axis", ["(1.0,)", "[0 1]", "1L", "", "(1"]),
        ("sum", "keepdims", ["yes", "2", ""]),
        ("expand_dims", "axis", ["1.0", "True", "1L", "None", "9" * 30]),
        ("_plus_scalar", "scalar", ["", "1,5", "one"]),
        ("sum", "no_such_key", ["1"]),
    ],
)
def test_refused_spellings_name_their_parameter(client, matrix, name, key, texts):
    for text in texts:
        with pytest.raises(CallError, match=f"{name}.*{key}"):
            client.invoke(name, matrix, **{key: text})


def test_keys_that_are_ignored(client, matrix):
    assert client.read(client.invoke("sum", matrix, __lr_mult__="2")) == [21]
    assert client.read(client.invoke("sqrt", matrix, anything="1"))[1] == pytest.approx(math.sqrt(2))


def test_a_context(client):
    assert client.read(client.invoke("_ones", shape="2", ctx="cpu(0)")) == [1, 1]
    with pytest.raises(CallError, match="GPU"):
        client.invoke("_ones", shape="2", ctx="gpu(0)")


def test_given_outputs_may_be_inputs_or_empty_handles_but_must_fit(client, matrix):
    empty = client.own(client.get("MXNDArrayCreateNone", kind=c_void_p))
    client.invoke("elemwise_add", matrix, matrix, out=[matrix])
    assert client.read(client.invoke("sum", matrix, axis="0", out=[empty])) == [10, 14, 18]
    with pytest.raises(CallError, match="shape"):
        client.invoke("square", matrix, out=[empty])
    with pytest.raises(CallError, match="outputs: expected 1, got 2"):
        client.invoke("square", matrix, out=[matrix, matrix])


@pytest.mark.filterwarnings("error")
def test_mxnets_own_entry_point_warns_of_nothing(client):
    integers = client.invoke("Cast", client.array([10]), dtype="int32")
    halved = client.invoke("_mul_scalar", integers, scalar="0.5")
    assert client.read(client.invoke("Cast", halved, dtype="float32")) == [0]
    mx.error.check()
