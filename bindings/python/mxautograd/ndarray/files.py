"""Arrays in MXNet's .params files, and in pickles."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._handles import handles_of
from .._native import NULL, PathLike, decode_all, encode_all, encode_path, ffi, lib
from ..error import MXNetTypeError, check
from .ndarray import NDArray, wrap_all
from .ndarray import from_record as from_record

__all__ = ["load", "load_frombuffer", "save"]


def save(fname: PathLike, data: NDArray | Sequence[NDArray] | Mapping[str, NDArray]) -> None:
    """Saves an array, a list of arrays or a dict of them. If it fails, an existing file is left as it was.

    A name that ends in `.safetensors` chooses that format, which takes a dict of dense arrays.
    """
    arrays: Any = data
    names = NULL
    if isinstance(data, Mapping):
        if not all(isinstance(name, str) for name in data):
            raise MXNetTypeError("data: expected a dict whose keys are all strs")
        arrays, names = list(data.values()), encode_all(data)
    handles = handles_of(arrays, "data")
    check(lib.MXNDArraySave(encode_path(fname), len(handles), handles, names))


def _load(function: Any, *source: Any) -> Any:
    counts, handles, texts = ffi.new("uint32_t[2]"), ffi.new("NDArrayHandle **"), ffi.new("const char ***")
    check(function(*source, counts, handles, counts + 1, texts))
    arrays = wrap_all(handles[0], counts[0])
    return dict(zip(decode_all(texts[0], counts[1]), arrays, strict=True)) if counts[1] else arrays


def load(fname: PathLike) -> Any:
    """The arrays in a .params or safetensors file: a dict if they have names, or else a list."""
    return _load(lib.MXNDArrayLoad, encode_path(fname))


def load_frombuffer(buf: bytes | bytearray | memoryview) -> Any:
    """`load`, from the bytes of a file."""
    content = ffi.from_buffer(buf)
    return _load(lib.MXNDArrayLoadFromBuffer, content, len(content))
