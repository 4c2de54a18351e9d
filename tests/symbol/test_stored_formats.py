"""What a release stored still opens, and computes what it computed there. write_stored.py writes the files."""

import zipfile

import numpy as np
import pytest
from stored_formats import OPTIMIZERS, RECORDS, STORED, run_recording, take_step

import mxautograd as mx
from mxautograd._native import encode_path, ffi, lib

TOLERANCE = {"float64": 1e-9, "float32": 2e-5, "float16": 1e-2}
VERSIONS = sorted(path.stem for path in STORED.glob("*.rec"))
RECORDINGS = [
    path
    for version in VERSIONS
    for path in zipfile.Path(STORED / f"{version}-recordings.zip").iterdir()
    if path.name.endswith(".json")
]


def assert_close(got, want):
    got, want = got.asnumpy(), want.asnumpy()
    tolerance = TOLERANCE.get(want.dtype.name, 0)
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    np.testing.assert_allclose(got.astype("float64"), want.astype("float64"), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.name)
def test_a_stored_recording_computes_the_same(path):
    arrays = mx.nd.load_frombuffer((path.parent / path.name.replace(".json", ".params")).read_bytes())
    results = run_recording(mx.sym.load_json(path.read_text()), arrays)
    assert set(results) == {name for name in arrays if ":" in name}
    for name, result in results.items():
        assert_close(result, arrays[name])


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_an_optimizer_resumes_from_a_stored_state(version, kind):
    arrays = mx.nd.load(STORED / f"{version}-optimized.params")
    optimizer = OPTIMIZERS[kind]({name: arrays[f"{kind}:saved:{name}"] for name in ("weight", "bias")})
    optimizer.load(STORED / f"{version}-{kind}.state")
    take_step(optimizer)
    for name, weight in optimizer.parameters.items():
        assert_close(weight, arrays[f"{kind}:next:{name}"])


@pytest.mark.parametrize("version", VERSIONS)
def test_stored_records_read_back(version):
    reader, content, size = ffi.new("RecordIOHandle *"), ffi.new("const char **"), ffi.new("size_t *")
    assert lib.MXRecordIOReaderCreate(encode_path(STORED / f"{version}.rec"), reader) == 0
    records = []
    while lib.MXRecordIOReaderReadRecord(reader[0], content, size) == 0 and content[0]:
        records.append(ffi.unpack(content[0], size[0]))
    assert lib.MXRecordIOReaderFree(reader[0]) == 0
    assert records == RECORDS
