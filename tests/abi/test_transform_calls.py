"""The transforms, in the forms that the Python package does not use."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_double, c_int, c_void_p

import pytest

from abi_client import CallError, array_of, handles

NO_AXIS = -(2**31)
Callback = CFUNCTYPE(c_int, c_int, POINTER(c_void_p), POINTER(c_int), POINTER(POINTER(c_void_p)), c_void_p)


class Axes(ctypes.Structure):
    _fields_ = (("count", c_int), ("axes", POINTER(c_int)), ("names", POINTER(c_char_p)))


def axes(*values):
    return byref(Axes(len(values), array_of(c_int, values), None))


@pytest.fixture
def product(client):
    """The sum of the product of two inputs."""
    result = c_void_p()

    def function(count, inputs, num_outputs, outputs, _):
        total = client.invoke("sum", client.invoke("broadcast_mul", *map(client.own, inputs[:count])))
        client.call("MXShallowCopyNDArray", total, byref(result))
        num_outputs[0], outputs[0] = 1, ctypes.pointer(result)
        return 0

    return Callback(function)


def vmap(client, function, inputs, in_axes, out_axes):
    outputs = POINTER(c_void_p)()
    client.call("MXAGVmap", 2, handles(inputs), in_axes, function, None, out_axes, byref(c_int()), byref(outputs))
    return client.own(outputs[0])


def test_vmap_takes_no_axes_one_or_one_each(client, product):
    x, w = client.array([1, 2, 3, 4], (2, 2)), client.array([10, 1])
    assert client.read(vmap(client, product, [x, x], None, None)) == [5, 25]
    assert client.read(vmap(client, product, [x, x], axes(1), None)) == [10, 20]
    shared = vmap(client, product, [x, w], axes(0, NO_AXIS), axes(-1))
    assert (client.shape(shared), client.read(shared)) == ((1, 2), [12, 34])


def test_vmap_names_arrays_by_their_position(client, product):
    x, w = client.array([1, 2, 3, 4], (2, 2)), client.array([1, 2, 3])
    with pytest.raises(CallError, match=r"inputs\[1\]: expected 2 items, as inputs\[0\] has, got 3"):
        vmap(client, product, [x, w], None, None)
    with pytest.raises(CallError, match="in_axes: expected one axis, or one for each of the 2 arrays, got 3"):
        vmap(client, product, [x, x], axes(0, 0, 0), None)
    with pytest.raises(CallError, match=r"an axis for outputs\[0\]"):
        vmap(client, product, [x, x], None, axes(NO_AXIS))


def test_a_null_tangent_is_zero_and_a_wrong_one_is_refused(client, product):
    inputs, outputs, tangents = [client.array([1, 2]), client.array([3, 4])], POINTER(c_void_p)(), POINTER(c_void_p)()
    rest = (product, None, byref(c_int()), byref(outputs), byref(tangents))
    client.call("MXAGJvp", 2, handles(inputs), handles([None, client.array([10, 100])]), *rest)
    assert [client.read(client.own(results[0])) for results in (outputs, tangents)] == [[11], [210]]
    with pytest.raises(CallError, match=r"tangents\[0\]: expected its input's shape \(2,\), got \(1,\)"):
        client.call("MXAGJvp", 2, handles(inputs), handles([client.array([1]), None]), *rest)


def test_an_array_that_is_given_twice_is_two_variables(client, product):
    x, blocks = client.array([1, 2]), POINTER(c_void_p)()
    client.call("MXAGHessian", 2, handles([x, x]), product, None, byref(blocks))
    found = [client.read(block) for block in list(map(client.own, blocks[:4]))]
    assert found == [[0, 0, 0, 0], [1, 0, 0, 1], [1, 0, 0, 1], [0, 0, 0, 0]]


def test_bad_modes_and_orders_are_refused(client, product):
    inputs = (2, handles([client.array([1]), client.array([2])]), product, None)
    with pytest.raises(CallError, match="mode: expected 0"):
        client.call("MXAGJacobian", *inputs, 3, byref(c_int()), byref(c_void_p()))
    with pytest.raises(CallError, match="order: expected 0 to 16, got 17"):
        client.call("MXAGGradCheck", *inputs, 17, *map(c_double, (1e-6, 1e-5, 1e-5)))
    client.call("MXAGGradCheck", *inputs, 3, *map(c_double, (1e-6, 1e-5, 1e-5)))
