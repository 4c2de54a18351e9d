"""Loads the C library. `lib` has every function and constant of mxautograd.h."""

import ctypes
import importlib
import os
import sys
from collections.abc import Iterable
from typing import Any, TypeAlias

CData: TypeAlias = Any
PathLike: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]

_NAME = {"win32": "libmxautograd.dll", "darwin": "libmxautograd.0.dylib"}.get(sys.platform, "libmxautograd.so.0")
_BUNDLED = os.path.join(os.path.dirname(__file__), _NAME)
_PATH = os.path.realpath(os.environ.get("MXAUTOGRAD_LIBRARY") or _BUNDLED)

# The loader resolves the cffi module's dependency to a library of that soname that is already loaded.
try:
    ctypes.CDLL(_PATH)
except OSError as error:
    raise ImportError(f"cannot load the C library (in a checkout, run `make python`): {error}") from None

_cffi = importlib.import_module("._cffi", __package__)
ffi: Any = _cffi.ffi
lib: Any = _cffi.lib
NULL: CData = ffi.NULL
_ADDRESS = ffi.typeof("uintptr_t")


def library_path() -> str:
    """The C library in use. Loading this file with ctypes gives the same instance, so handles pass between the two.

    It is the bundled one, unless the environment variable MXAUTOGRAD_LIBRARY names another build.
    """
    return _PATH


def address_of(pointer: CData) -> int:
    """A pointer or a handle as a number."""
    return int(ffi.cast(_ADDRESS, pointer))


def decode(text: CData) -> str:
    """A C string as a str."""
    return str(ffi.string(text), "utf-8", "replace")


def decode_all(texts: CData, count: int) -> list[str]:
    """A list of C strings as strs."""
    return [decode(texts[i]) for i in range(count)]


def _c_string(content: bytes) -> bytes:
    if b"\0" in content:
        raise ValueError(f"expected a string without NUL, got {content[:100]!r}")
    return content


def encode(text: str) -> bytes:
    """An argument for a `const char *`."""
    if not isinstance(text, str):
        raise TypeError(f"expected a str, got {type(text).__name__}")
    return _c_string(text.encode())


def encode_path(path: PathLike) -> bytes:
    """A file's name as an argument."""
    return _c_string(os.fsencode(path))


def encode_all(texts: Iterable[str]) -> list[CData]:
    """An argument for a `const char **`. The strings last as long as the list."""
    return [ffi.new("char[]", encode(text)) for text in texts]
