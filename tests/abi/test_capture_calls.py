"""Captures inside captures."""

from ctypes import CFUNCTYPE, POINTER, byref, c_int, c_void_p

import pytest

from abi_client import CallError, handles

MAX_DEPTH = 32


@pytest.fixture(autouse=True)
def no_capture_is_left(client):
    yield
    left = client.library.MXAGIsCapturing()
    for _ in range(left):
        client.call("MXAGCaptureCancel")
    assert left == 0


def begin(client, *inputs):
    stand_ins = POINTER(c_void_p)()
    client.call("MXAGCaptureBegin", len(inputs), handles(inputs), byref(stand_ins))
    return [client.own(address) for address in stand_ins[: len(inputs)]]


def end_and_run(client, output, *arguments):
    """Ends the innermost capture, and runs its graph on the arguments and on what it closed over."""
    symbol, count, positions, closed_over = c_void_p(), c_int(), POINTER(c_int)(), POINTER(c_void_p)()
    client.call("MXAGCaptureEnd", 1, handles([output]), *map(byref, (symbol, count, positions, closed_over)))
    inputs = [arguments[positions[k]] if positions[k] >= 0 else client.own(closed_over[k]) for k in range(count.value)]
    op, results = c_void_p(client.get("MXCreateCachedOp", symbol, kind=c_void_p)), POINTER(c_void_p)()
    client.call("MXInvokeCachedOp", op, len(inputs), handles(inputs), byref(count), byref(results))
    client.call("MXFreeCachedOp", op)
    client.call("MXSymbolFree", symbol)
    return client.own(results[0])


def test_an_inner_capture_closes_over_traced_and_real_arrays(client):
    real, x = client.array([10, 20]), client.array([1, 2])
    (outer,) = begin(client, x)
    squared = client.invoke("square", outer)
    (inner,) = begin(client, outer)
    assert client.library.MXAGIsCapturing() == 2
    total = client.invoke("elemwise_add", client.invoke("elemwise_mul", inner, squared), real)
    result = end_and_run(client, total, outer)
    assert client.read(end_and_run(client, result, client.array([2, 3]))) == [18, 47]


def test_an_inner_capture_keeps_to_itself(client):
    (outer,) = begin(client, client.array([1, 2]))
    squared = client.invoke("square", outer)
    (inner,) = begin(client, outer)
    with pytest.raises(CallError, match="cannot mark an outside array"):
        client.call("MXAutogradMarkVariables", 1, handles([squared]), byref(c_int(1)), handles([inner]))
    with pytest.raises(CallError, match="cannot write to an argument or to an outside array"):
        client.invoke("negative", inner, out=[squared])
    client.call("MXAGCaptureCancel")
    with pytest.raises(CallError, match="another capture made"):
        client.invoke("negative", inner)
    client.call("MXAGCaptureCancel")


def test_nesting_has_a_limit_and_an_end_needs_a_beginning(client):
    for _ in range(MAX_DEPTH):
        begin(client)
    with pytest.raises(CallError, match=f"at most {MAX_DEPTH} captures"):
        begin(client)
    for _ in range(MAX_DEPTH):
        client.call("MXAGCaptureCancel")
    with pytest.raises(CallError, match="expected a capture"):
        end_and_run(client, client.array([1]))


def test_a_callback_ends_only_its_own_captures(client):
    depths = []

    @CFUNCTYPE(c_int, c_int, c_void_p, c_void_p, c_void_p, c_void_p)
    def forward(*_):
        client.call("MXAGCaptureCancel")
        begin(client)
        depths.append(client.library.MXAGIsCapturing())
        return -1

    begin(client)
    with pytest.raises(CallError, match="reported a failure"):
        client.call("MXAGCheckpoint", 0, None, forward, None, None, byref(c_int()), byref(c_void_p()))
    depths.append(client.library.MXAGIsCapturing())
    client.call("MXAGCaptureCancel")
    assert depths == [2, 1]
