"""The limits of docs/limits.md: past one the refusal costs nothing, and below them costs grow in proportion."""

import json
import struct

import numpy as np
import pytest

import mxautograd as mx
from array_checks import status
from mxautograd import autograd, nd
from mxautograd._native import lib

TERABYTE, MEGABYTE = 1 << 40, 1 << 20
FILE_START, RECORD_START = struct.pack("<QQ", 0x112, 0), struct.pack("<Ii", 0xF993FAC9, 0)
ONE_ARRAY = FILE_START + struct.pack("<Q", 1) + RECORD_START
ON_CPU_AS_FLOAT32 = struct.pack("<iii", 1, 0, 0)
SOUND_ARRAY = ONE_ARRAY + struct.pack("<iq", 1, 1) + ON_CPU_AS_FLOAT32 + struct.pack("<f", 1)


def cost(function):
    """How many blocks the function takes from the system, and its peak of bytes in large blocks."""
    assert lib.MXStorageEmptyCache(lib.MXAG_CPU, 0) == 0
    before = status()
    function()
    after = status()
    return after.system_requests - before.system_requests, after.peak_bytes_in_use - before.bytes_in_use


def bytes_to_refuse(attempt, message):
    def refuse():
        with pytest.raises(mx.MXNetError, match=message):
            attempt()

    return cost(refuse)[1]


def load_bytes(content):
    return nd.load_frombuffer(content.ljust(100, b"\0"))


def graph_json(nodes, **others):
    return json.dumps({"nodes": nodes, "heads": [[len(nodes) - 1, 0, 0]], **others})


def node(op, *inputs, name="x", **attrs):
    return {"op": op, "name": name, "inputs": [[k, 0, 0] for k in inputs], "attrs": attrs}


PAST_A_LIMIT = {
    "dimensions": (lambda: nd.zeros((1,) * 13), "12"),
    "elements": (lambda: nd.zeros((2**25, 2**24)), r"2\^48"),
    "memory": (lambda: nd.zeros(TERABYTE), "out of memory"),
    "an integer parameter": (lambda: nd.repeat(nd.ones(1), repeats=2**53 + 1), "repeats"),
    "outputs": (lambda: nd.split(nd.ones(1), num_outputs=2**17 + 1), "131072"),
    "steps": (
        lambda: mx.sym.RNN(mx.sym.var("x"), state_size=1, num_layers=1, mode="gru").infer_shape(x=(2**22 + 1, 1, 1)),
        "4194304",
    ),
    "elements in a file": (
        lambda: load_bytes(ONE_ARRAY + struct.pack("<iq", 1, TERABYTE) + ON_CPU_AS_FLOAT32),
        "truncated",
    ),
    "arrays in a file": (lambda: load_bytes(FILE_START + struct.pack("<Q", 2**24)), "truncated"),
    "more arrays in a file": (lambda: load_bytes(FILE_START + struct.pack("<Q", 2**60)), "arrays"),
    "a name in a file": (lambda: load_bytes(SOUND_ARRAY + struct.pack("<QQ", 1, TERABYTE)), "truncated"),
    "nesting": (lambda: mx.sym.load_json('{"other": ' + "[" * 200_000 + "]" * 200_000 + "}"), "64"),
    "nested subgraphs": (lambda: mx.sym.load_json('{"nodes": [{"op": "null", "subgraphs": [' * 10_000), "64"),
    "outputs in JSON": (
        lambda: mx.sym.load_json(graph_json([node("null"), node("split", 0, num_outputs=str(TERABYTE))])),
        "131072",
    ),
}


@pytest.mark.usefixtures("capped")
@pytest.mark.parametrize(("attempt", "message"), PAST_A_LIMIT.values(), ids=PAST_A_LIMIT.keys())
def test_a_refusal_takes_next_to_no_memory(attempt, message):
    assert bytes_to_refuse(attempt, message) < MEGABYTE


@pytest.mark.usefixtures("capped")
def test_a_json_file_that_is_too_long_is_not_read(tmp_path):
    with open(tmp_path / "a.json", "wb") as file:
        file.write(b"{")
        file.truncate((1 << 30) + 1)
    assert bytes_to_refuse(lambda: mx.sym.load(file.name), "bytes") < MEGABYTE


def test_callbacks_nest_only_so_deep():
    class Endless(autograd.Function):
        def forward(self, x):
            return x * 1

        def backward(self, gradient):
            return differentiate(Endless())

    with pytest.raises(mx.MXNetError, match="64 nested callbacks"):
        differentiate(Endless())


def differentiate(function, size=1):
    x = nd.ones(size)
    x.attach_grad()
    with autograd.record():
        y = function(x)
    y.backward()
    return x.grad


def recorded_chain(count):
    def chain(x):
        for _ in range(count):
            x = nd.sin(x) + x
        return x

    differentiate(chain)


def compiled(nodes):
    symbol = mx.sym.load_json(graph_json(nodes))
    symbol.infer_shape(x=(1,))
    symbol.tojson()
    differentiate(nd.CachedOp(symbol))


def deep_graph(count):
    compiled([node("null"), *(node("softmax" if k % 4 == 0 else "sin", k, name=f"n{k}") for k in range(count))])


def wide_graph(count):
    branches = [node("_power_scalar", 0, name=f"n{k}", scalar=str(k)) for k in range(count)]
    compiled([node("null"), *branches, node("add_n", *range(1, count + 1), name="sum")])


def many_arrays(count):
    record = SOUND_ARRAY[len(FILE_START) + 8 :]
    assert len(nd.load_frombuffer(FILE_START + struct.pack("<Q", count) + record * count + bytes(8))) == count


def many_bytes(count):
    differentiate(lambda x: nd.softmax(x * x), 100 * count)


@pytest.mark.parametrize("work", [recorded_chain, deep_graph, wide_graph, many_arrays, many_bytes])
def test_ten_times_the_work_costs_about_ten_times_as_much(work):
    """Tables double as they grow, so ten times the entries may take sixteen times the room."""
    many_arrays(20_000)  # The table of handles never shrinks, so earlier tests would decide whether it grows here.
    many_arrays(1), work(2)  # Nor should the buffers that earlier calls returned count as freed by this work.
    small, large = cost(lambda: work(1000)), cost(lambda: work(10_000))
    assert large[0] <= 17 * small[0] and large[1] <= 17 * small[1]


def test_an_array_of_more_than_two_billion_elements():
    size = 2**31 + 8
    x = nd.zeros(size, dtype="uint8")
    x[size - 4 :] = nd.array([1, 2, 3, 4], dtype="uint8")
    assert nd.take(x, nd.array([3, size - 1], dtype="int64")).asnumpy().tolist() == [0, 4]
    assert x.reshape((-1, 4))[-1].asnumpy().tolist() == [1, 2, 3, 4]
    assert x[2 :: size - 4].asnumpy().tolist() == [0, 3]
    total = nd.zeros(1, dtype="uint8")
    assert cost(lambda: nd.sum(x, out=total))[1] < size / 100
    assert total.asscalar() == 10


@pytest.mark.parametrize(("mode", "gates"), [("rnn_relu", 1), ("lstm", 4)])
@pytest.mark.large
def test_a_recurrent_layer_takes_more_steps_than_an_operator_takes_inputs(mode, gates):
    """With no weights on the state, and a forget gate that is shut, each output depends on its own step alone."""
    parameters = [1, 0, 0, 0] if gates == 1 else [0, 0, 1, 0] + [0] * 4 + [50, -50, 0, 50] + [0] * 4
    states = [nd.zeros((1, 1, 1))] * (1 if gates == 1 else 2)

    def layer(x):
        return nd.RNN(x, nd.array(parameters), *states, state_size=1, num_layers=1, mode=mode)

    slope = 1 if gates == 1 else (1 - np.tanh(np.tanh(1)) ** 2) * (1 - np.tanh(1) ** 2)
    np.testing.assert_allclose(differentiate(layer, (2**17 + 5, 1, 1)).asnumpy(), slope, rtol=1e-5)


def test_ever_changing_shapes_keep_memory_bounded():
    """Every round makes 10,000 calls, and compiles more plans than a CachedOp keeps."""
    model, sizes = nd.CachedOp(mx.sym.tanh(mx.sym.var("x")) * 2), iter(np.random.RandomState(0).permutation(25_000) + 1)

    def use_after_a_round():
        for step in range(2500):
            size = int(next(sizes))
            if step % 25 == 0:
                differentiate(model, size)
            -nd.sum(-nd.zeros(size))
        cached = status().bytes_cached
        assert lib.MXStorageEmptyCache(lib.MXAG_CPU, 0) == 0
        return status().system_blocks, status().bytes_in_use + cached

    first, *later = (use_after_a_round() for _ in range(10))
    assert all(blocks <= first[0] + 100 and held <= first[1] + 32 * MEGABYTE for blocks, held in later)
