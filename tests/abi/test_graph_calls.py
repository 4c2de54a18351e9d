"""CachedOp, Executor and capture, in the forms that the Python package does not use."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int, c_uint32, c_void_p

import pytest

import mxautograd as mx
from abi_client import WRITE, CallError, array_of, handles

SQUARE = mx.sym.square(mx.sym.var("x"), name="s")


def invoke(client, op, *inputs):
    count, outputs = c_int(), POINTER(c_void_p)()
    client.call("MXInvokeCachedOp", op, len(inputs), handles(inputs), byref(count), byref(outputs))
    return client.own(outputs[0])


def test_a_hook_sees_each_operator_until_it_is_removed(client):
    op, seen = c_void_p(client.get("MXCreateCachedOp", SQUARE.handle, kind=c_void_p)), []

    @ctypes.CFUNCTYPE(None, c_char_p, c_char_p, c_void_p)
    def hook(name, operator, array):
        seen.append((name, operator, client.read(client.own(array))))

    for callback in hook, None:
        client.call("MXCachedOpRegisterOpHook", op, callback, True)
        assert client.read(invoke(client, op, client.array([3]))) == [9]
    assert seen == [(b"s_input0", b"square", [3]), (b"s_output", b"square", [9])]
    client.call("MXFreeCachedOp", op)
    with pytest.raises(CallError, match="CachedOp"):
        invoke(client, op, client.array([3]))


def test_the_plain_bind_and_the_symbol_that_it_holds(client):
    x, gradient = client.array([3]), client.array([0])
    arrays = (1, handles([x]), handles([gradient]), array_of(c_uint32, [WRITE]), 0, None)
    executor = c_void_p(client.get("MXExecutorBind", SQUARE.handle, 1, 0, *arrays, kind=c_void_p))
    client.call("MXExecutorForward", executor, 1)
    client.call("MXExecutorBackward", executor, 1, handles([client.array([2])]))
    assert client.read(gradient) == [12]
    bound = mx.sym.Symbol(client.get("MXExecutorGetOptimizedSymbol", executor, kind=c_void_p))
    assert bound.tojson() == SQUARE.tojson()
    client.call("MXExecutorFree", executor)


@pytest.mark.parametrize(
    ("length", "names", "words", "has_gradient"),
    [(0, None, [b"add"], True), (0, None, None, False), (1, [b"x"], [b"write"], True), (1, [b"y"], [b"write"], False)],
)
def test_simple_bind_takes_requests_for_all_or_by_name(client, length, names, words, has_gradient):
    counts, lists, executor = [c_uint32(), c_uint32()], [POINTER(c_void_p)() for _ in range(3)], c_void_p()
    client.call(
        "MXExecutorSimpleBind",
        *(SQUARE.handle, 1, 0, 0, None, None, None),
        *(length, names and array_of(c_char_p, names), words and array_of(c_char_p, words)),
        *(1, array_of(c_char_p, [b"x"]), array_of(c_uint32, [2, 3]), array_of(c_uint32, [0, 2])),
        *(0, None, None, 0, None, None, 0, None, byref(c_int(-1)), None, None, None, None),
        *map(byref, (counts[0], lists[0], lists[1], counts[1], lists[2])),
        *(None, byref(executor)),
    )
    assert list(client.shape(client.own(lists[0][0]))) == [2, 3]
    assert bool(client.own(lists[1][0])) == has_gradient
    client.call("MXExecutorFree", executor)
