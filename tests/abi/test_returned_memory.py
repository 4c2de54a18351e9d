"""How long returned lists, strings and records last. MXNet's clients hold them across other calls."""

from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint32, c_void_p, string_at

import mxautograd as mx


def listed(client, function, symbol):
    count, texts = c_uint32(), POINTER(c_char_p)()
    client.call(function, symbol.handle, byref(count), byref(texts))
    return lambda: texts[: count.value]


def test_a_result_outlives_calls_of_other_functions(client):
    net = mx.sym.BatchNorm(mx.sym.var("data"), eps=0.5, name="bn")
    functions = ("MXSymbolListArguments", "MXSymbolListAuxiliaryStates", "MXSymbolListOutputs")
    arguments, states, outputs = (listed(client, function, net) for function in functions)
    name, value = c_char_p(), c_char_p()
    client.call("MXSymbolGetName", net.handle, byref(name), byref(c_int()))
    client.call("MXSymbolGetAttr", net.handle, b"eps", byref(value), byref(c_int()))
    for _ in range(3):
        net.tojson(), net.attr_dict(), net.debug_str(), net.infer_shape(data=(2, 3))
    assert arguments() == [b"data", b"bn_gamma", b"bn_beta"]
    assert (states(), outputs()) == ([b"bn_moving_mean", b"bn_moving_var"], [b"bn_output"])
    assert (name.value, value.value) == (b"bn", b"0.5")


def test_the_descriptions_of_operators_are_constants(client):
    def describe(name):
        op = c_void_p(client.get("NNGetOpHandle", name, kind=c_void_p))
        count, lists, unused = c_uint32(), [POINTER(c_char_p)() for _ in range(3)], byref(c_char_p())
        client.call("MXSymbolGetAtomicSymbolInfo", op, unused, unused, byref(count), *map(byref, lists), unused, None)
        return lists

    with ThreadPoolExecutor(1) as thread:
        names, types, _ = thread.submit(describe, b"clip").result()
    for other in (b"Convolution", b"sum", b"relu"):
        describe(other)
    assert names[:3] == [b"data", b"a_min", b"a_max"]
    assert types[:2] == [b"NDArray-or-Symbol", b"double, required"]


def test_each_reader_keeps_its_own_record(client, tmp_path):
    def opened(kind, name):
        return c_void_p(client.get(f"MXRecordIO{kind}Create", f"file://{tmp_path}/{name}".encode(), kind=c_void_p))

    def read(reader):
        start, size = c_void_p(), c_size_t()
        client.call("MXRecordIOReaderReadRecord", reader, byref(start), byref(size))
        return start, size.value

    names = ["images", "labels", "others"]
    for name in names:
        writer = opened("Writer", name)
        client.call("MXRecordIOWriterWriteRecord", writer, name.encode() * 9, c_size_t(54))
        client.call("MXRecordIOWriterFree", writer)
    readers = [opened("Reader", name) for name in names]
    records = [read(reader) for reader in readers]
    assert [string_at(*record) for record in records] == [name.encode() * 9 for name in names]
    for reader in readers:
        client.call("MXRecordIOReaderFree", reader)
