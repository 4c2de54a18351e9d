"""Packed calls, made as MXNet's frontend makes them."""

from ctypes import byref, c_char_p, c_int, c_int64, c_void_p, cast

import numpy as np
import pytest

import mxautograd as mx
from abi_client import CallError, array_of

INTEGER, NONE, OBJECT, TEXT, ARRAY = 0, 4, 8, 11, 14


def packed_call(client, name, *arguments):
    made = [packed_call(client, b"_ADT", *x) if isinstance(x, tuple) else None for x in arguments]

    def pack(x, handle):
        if isinstance(x, bytes):
            return cast(c_char_p(x), c_void_p).value, TEXT
        if isinstance(x, mx.nd.NDArray):
            return mx._native.address_of(x._handle), ARRAY
        return (handle, OBJECT) if handle else (0, NONE) if x is None else (x, INTEGER)

    pairs, result = list(map(pack, arguments, made)), c_void_p()
    values, codes = array_of(c_int64, [pair[0] for pair in pairs]), array_of(c_int, [pair[1] for pair in pairs])
    function = c_void_p()
    client.call("MXNetFuncGetGlobal", name, byref(function))
    try:
        client.call("MXNetFuncCall", function, values, codes, len(pairs), byref(result), byref(c_int()))
    finally:
        for handle in made:
            client.call("MXNetObjectFree", c_void_p(handle))
    return result.value


def as_numpy(handle):
    return mx.np.ndarray._wrap(mx._native.ffi.cast("void *", handle)).asnumpy()


@pytest.mark.parametrize(("shape", "dtype"), [(3, None), ((2, 0, 1), b"int32"), ((), b"float64")])
def test_zeros(client, shape, dtype):
    zeros = as_numpy(packed_call(client, b"_npi.zeros", shape, dtype, b"cpu(0)"))
    np.testing.assert_array_equal(zeros, np.zeros(shape, dtype or "float32"), strict=True)


@pytest.mark.parametrize("axes", [1, (-1, 0), ((0, 1), (1, 0)), (1, (0,)), ((), ())])
def test_tensordot(client, axes):
    a, b = np.arange(6.0).reshape(2, 3), np.arange(6.0).reshape(3, 2)
    product = packed_call(client, b"_npi.tensordot", mx.np.array(a), mx.np.array(b), axes)
    np.testing.assert_array_equal(as_numpy(product), np.tensordot(a, b, axes), strict=True)


@pytest.mark.parametrize(
    "call",
    [
        (b"_npi.ones", 2),
        (b"_npi.zeros", 2),
        (b"_npi.zeros", ((1,), 2), None, None),
        (b"_npi.zeros", 2, 5, None),
        (b"_npi.tensordot", 1, 2, 3),
        (b"_ADT", 1, (2,), 3),
    ],
)
def test_a_mistaken_call_says_what_was_expected(client, call):
    with pytest.raises(CallError, match="expected"):
        packed_call(client, *call)
