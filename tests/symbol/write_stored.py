"""write_stored.py VERSION: writes a release's recordings, optimizer states and RecordIO file into stored/.

Run it with tests/support and tests/operators on PYTHONPATH.

A recording is the graph of a row of the sample table, or of its first or second gradient. The smallest ones are kept
that, between them, hold each internal operator with each value of its flags and modes and each of its other parameters.
"""

import dataclasses
import json
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from stored_formats import OPTIMIZERS, RECORDS, STORED, run_recording, take_step, weights

import mxautograd as mx
from mxautograd._native import address_of, encode_path, ffi, lib
from mxautograd.error import check
from mxautograd.ndarray.ndarray import handles_of, wrap, wrap_all
from sample_calls import array, call_unseeded, float_outputs
from sample_symbols import SAMPLES, as_symbol

MOST_DRAWS = 4  # the table's random rows draw thousands, to test their statistics
JSON_COMPRESSION = 10


def captured(function, arrays):
    """The Symbol that `mx.jit` would make of a function, and the array for each of its inputs."""
    handles, symbol = ffi.new("NDArrayHandle **"), ffi.new("SymbolHandle *")
    count, positions = ffi.new("int *"), ffi.new("const int **")
    check(lib.MXAGCaptureBegin(len(arrays), handles_of(arrays, "arrays"), handles))
    try:
        outputs = function(*wrap_all(handles[0], len(arrays)))
        check(lib.MXAGCaptureEnd(len(outputs), handles_of(outputs, "outputs"), symbol, count, positions, handles))
    finally:
        lib.MXAGCaptureCancel()
    sources = list(zip(ffi.unpack(positions[0], count[0]), ffi.unpack(handles[0], count[0]), strict=True))
    return mx.sym.Symbol(address_of(symbol[0])), [wrap(handle) if handle else arrays[at] for at, handle in sources]


def derivative(sample, order):
    def function(*inputs):
        return call_unseeded(sample, inputs)

    def gradient_of(inner):
        def loss(*inputs):
            return mx.nd.add_n(*[y.sin().sum() for y in float_outputs(inner(*inputs))])

        return mx.autograd.grad(loss, sample.differentiable)

    for _ in range(order):
        function = gradient_of(function)
    return function


def recording(sample, order):
    """The row's own Symbol if `order` is None, or else a capture of that derivative; and the arrays to store."""
    inputs = [array(x) for x in sample.draw("float64" if "float64" in sample.dtypes else sample.dtypes[0])]
    if sample.check and sample.operator.endswith("_like"):
        inputs = [x.reshape(-1)[:MOST_DRAWS] for x in inputs]
    if order is None:
        symbol = as_symbol(sample)
        arrays = {name: inputs[int(name[1:])] for name in symbol.list_inputs()}
    else:
        with mx.autograd.train_mode():
            symbol, inputs = captured(derivative(sample, order), inputs)
        arrays = dict(zip(symbol.list_inputs(), inputs, strict=True))
    return symbol.tojson(remove_amp_cast=False), arrays | run_recording(symbol, arrays)


def candidates():
    for name, sample in SAMPLES.items():
        if sample.check and "shape" in sample.params:
            fewer = tuple(np.minimum(np.atleast_1d(sample.params["shape"]), MOST_DRAWS))
            sample = dataclasses.replace(sample, params=sample.params | {"shape": fewer})
        for order in (None, *range(min(2, sample.order if sample.differentiable else 0) + 1)):
            try:
                text, arrays = recording(sample, order)
            except mx.MXNetError as error:
                print(f"{name} has no recording of order {order}: {error}")
                continue
            size = len(text) // JSON_COMPRESSION + sum(x.asnumpy().nbytes for x in arrays.values())
            yield size, name if order is None else f"{name}-order{order}", text, arrays


def features(text):
    found = set()
    for node in json.loads(text)["nodes"]:
        if node["op"].startswith("_"):
            words = {key: value if value[:1].isalpha() else "" for key, value in node.get("attrs", {}).items()}
            found |= {node["op"], *((node["op"], *setting) for setting in words.items())}
    return found


def write_recordings(path, scratch):
    covered = set()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for _, name, text, arrays in sorted(candidates()):
            if not features(text) <= covered:
                covered |= features(text)
                mx.nd.save(scratch, arrays)
                archive.writestr(f"{name}.json", text)
                archive.writestr(f"{name}.params", scratch.read_bytes())


def write_optimizers(prefix):
    later = {}
    for kind, make in OPTIMIZERS.items():
        optimizer = make(weights())
        take_step(optimizer)
        take_step(optimizer)
        optimizer.save(f"{prefix}-{kind}.state")
        later |= {f"{kind}:saved:{name}": weight.copy() for name, weight in optimizer.parameters.items()}
        take_step(optimizer)
        later |= {f"{kind}:next:{name}": weight for name, weight in optimizer.parameters.items()}
    mx.nd.save(f"{prefix}-optimized.params", later)


def write_records(path):
    writer = ffi.new("RecordIOHandle *")
    check(lib.MXRecordIOWriterCreate(encode_path(path), writer))
    for record in RECORDS:
        check(lib.MXRecordIOWriterWriteRecord(writer[0], record, len(record)))
    check(lib.MXRecordIOWriterFree(writer[0]))


if __name__ == "__main__":
    prefix = STORED / sys.argv[1]
    with tempfile.TemporaryDirectory() as folder:
        write_recordings(f"{prefix}-recordings.zip", Path(folder) / "arrays")
    write_optimizers(prefix)
    write_records(f"{prefix}.rec")
