"""safetensors files. Expected bytes are built here from the layout in docs/files.md."""

import json
import struct

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import nd

CODES = {"bool": "BOOL", "float16": "F16", "float64": "F64", "uint8": "U8", "float32": "F32", "int8": "I8"}
CODES |= {"int64": "I64", "int32": "I32"}
ONNX_START = b"\x08\x07\x12\x07pytorch\x1a\x032.1"


def entry(dtype="F32", shape=(1,), offsets=(0, 4)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def content(header, values=bytes(4)):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + values


def test_saved_arrays_are_aligned_and_load_in_their_order(tmp_path):
    arrays = {f'ö"\n\x01{dtype}': np.arange(3).reshape(3, 1).astype(dtype) for dtype in CODES}
    arrays |= {"scalar": np.array(7), "empty": np.zeros((0, 2), "float32")}
    path = tmp_path / "a.safetensors"
    nd.save(path, {name: mx.np.array(x) for name, x in arrays.items()})
    saved = path.read_bytes()
    start = 8 + int.from_bytes(saved[:8], "little")
    header, loaded = json.loads(saved[8:start]), nd.load(path)
    assert list(header) == list(loaded) == list(arrays)
    assert len(saved) == start + sum(x.nbytes for x in arrays.values())
    for name, x in arrays.items():
        begin, end = header[name]["data_offsets"]
        assert (header[name]["dtype"], header[name]["shape"]) == (CODES[x.dtype.name], list(x.shape))
        assert saved[start + begin : start + end] == x.tobytes()
        assert (start + begin) % x.itemsize == 0
        np.testing.assert_array_equal(loaded[name].asnumpy(), x, strict=True)


def test_every_bfloat16_loads_exactly():
    halves = np.arange(2**16, dtype="<u2")
    header = {"__metadata__": {"format": "pt"}, "w": entry("BF16", [256, 256], [0, 2**17])}
    loaded = nd.load_frombuffer(content(header, halves.tobytes()))
    assert (list(loaded), loaded["w"].dtype) == (["w"], np.float32)
    np.testing.assert_array_equal(loaded["w"].asnumpy().view("u4").ravel(), halves.astype("u4") << 16)


def test_a_header_as_long_as_the_params_magic_number_loads():
    header = json.dumps({"w": entry()}).encode().ljust(0x112)
    assert nd.load_frombuffer(content(header, struct.pack("<f", 2.5)))["w"].asscalar() == 2.5


@pytest.mark.parametrize(
    ("damaged", "message"),
    [
        (content({"w": entry("F8_E4M3")}), "'w': expected a dtype among .*got 'F8_E4M3'"),
        (content({"w": entry(shape=[1] * 13)}), "at most 12 dimensions, got 13"),
        (content({"w": entry(shape=[-1])}), "expected a size"),
        (content({"w": entry(shape=[1.5])}), "expected ',' or ']'"),
        (content({"w": entry(shape=[2**40, 2**40])}), "elements"),
        (content({"w": entry(shape=[2**40], offsets=[0, 2**42])}), "truncated"),
        (content({"w": entry(shape=[2])}), r"expected 8 bytes for shape \(2,\)"),
        (content({"w": entry(offsets=[0, 4, 8])}), "expected 2 data_offsets, got 3"),
        (content({"w": {"dtype": "F32", "shape": [1]}}), "expected a dtype, a shape and data_offsets"),
        (content({"w": entry(), "v": entry()}), "no gap or overlap"),
        (content({"w": entry(offsets=[4, 8])}, bytes(8)), "no gap or overlap"),
        (content({"w": entry()}, bytes(5)), "expected 4 bytes of values after the header, got 5"),
        (content({"w": entry(), "v": entry()}).replace(b'"v"', b'"w"'), "'w' twice"),
        (content({"w": entry()}).replace(b'"w"', b'"\xff"'), "UTF-8"),
        (content(b"{} x", b""), "the end of the header"),
        (content(b"{}\0", b""), "NUL"),
        (struct.pack("<Q", 10**8 + 1) + b"{}", "at most 100000000 bytes"),
        (ONNX_START, "an ONNX model; .*python -m mxautograd convert"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_says_what_is_wrong(damaged, message):
    with pytest.raises(mx.MXNetError, match=message):
        nd.load_frombuffer(damaged)


def test_every_truncation_is_refused():
    whole = content({"w": entry()})
    for length in range(len(whole)):
        with pytest.raises(mx.MXNetError):
            nd.load_frombuffer(whole[:length])


def test_a_refused_save_keeps_the_old_file(tmp_path):
    path, x = tmp_path / "a.safetensors", nd.ones((2, 2))
    nd.save(path, {"w": x})
    before = path.read_bytes()
    for arrays, message in (
        ([x], "a name for each"),
        ({"w": x.tostype("csr")}, "dense"),
        ({"__metadata__": x}, "keeps"),
    ):
        with pytest.raises(mx.MXNetError, match=message):
            nd.save(path, arrays)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


@pytest.mark.parametrize(("start", "message"), [(content({}), "holds no graph"), (ONNX_START, "mxautograd convert")])
def test_the_symbol_loader_names_other_model_files(tmp_path, start, message):
    (tmp_path / "model").write_bytes(start)
    with pytest.raises(mx.MXNetError, match=message):
        mx.sym.load(tmp_path / "model")
