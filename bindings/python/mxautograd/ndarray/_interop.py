"""Sharing elements with NumPy, and with any library that speaks DLPack."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from .._eager import set_mode
from .._handles import Array, SomeArray, follows_numpy
from .._native import ffi, lib
from ..error import MXNetTypeError, check, warn
from . import _backward

DLPACK_CPU = 1

# A capsule keeps the address of its name, so these must last.
_PLAIN, _VERSIONED = b"dltensor", b"dltensor_versioned"
_USED = {name: b"used_" + name for name in (_PLAIN, _VERSIONED)}


def _capsule_function(name: str, result: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)((name, ctypes.pythonapi))


_is_capsule = _capsule_function("PyCapsule_IsValid", ctypes.c_int)
_capsule_pointer = _capsule_function("PyCapsule_GetPointer", ctypes.c_void_p)
_rename_capsule = _capsule_function("PyCapsule_SetName", ctypes.c_int)


def is_recorded(array: Array) -> bool:
    """Whether the thread is recording, and a gradient could flow back from the array."""
    return bool(set_mode(0, 0) & lib.MXAG_RECORDING) and _backward.is_in_graph(array)


def has_gradient_to_lose(array: Array) -> bool:
    """`is_recorded`, except for the integers and bools of `mx.np`, at which gradients end."""
    return is_recorded(array) and (not follows_numpy(array) or np.issubdtype(array.dtype, np.floating))


def refuse_if_recorded(array: Array, user: str) -> None:
    """Raises if handing the values to `user` would cut a gradient."""
    if has_gradient_to_lose(array):
        raise MXNetTypeError(
            f"{user} would lose the gradient of a recorded array. mx.np.array, mx.np.asarray and mx.np.zeros make "
            "arrays that keep it; call detach() or asnumpy() if no gradient is wanted"
        )


def warn_if_recorded(array: Array, result: str, way_out: str) -> None:
    """Warns if `result`, which is made from the array and is a constant, cuts a gradient."""
    if has_gradient_to_lose(array):
        warn(f"{result} is a constant, so the gradient of a recorded array ends here; {way_out}")


def _view(array: Array) -> np.ndarray[Any, Any]:
    data = ffi.new("void **")
    check(lib.MXNDArrayGetData(array._handle, data))
    return _view_at(data[0], array, array.detach())


def _view_at(address: Any, array: Array, owner: object) -> np.ndarray[Any, Any]:
    if array.size == 0:
        return array.asnumpy()
    elements = ffi.gc(address, {None: owner}.get)  # holds the owner, and unlike a lambda cannot swallow Ctrl-C
    content = ffi.buffer(elements, array.size * np.dtype(array.dtype).itemsize)
    return np.frombuffer(content, array.dtype).reshape(array.shape)


def view_for_reading(array: Array) -> np.ndarray[Any, Any]:
    """A read-only NumPy array over the same elements, which it keeps alive; of a sparse array, a copy."""
    view = _view(array) if array.stype == "default" else array.asnumpy()
    view.flags.writeable = False
    return view


def view_for_writing(array: Array) -> np.ndarray[Any, Any]:
    """A NumPy array over the same elements, for one write that comes before any operator uses the array again."""
    check(lib.MXNDArrayWaitToWrite(array._handle))
    return _view(array)


def shared_view(array: Array) -> np.ndarray[Any, Any]:
    """A NumPy array over the same elements, for writing at any time. From now on, graphs copy what they save of it."""
    lent = ffi.new("DLManagedTensorHandle *")
    check(lib.MXNDArrayToDLPack(array._handle, lent))
    loan = ffi.gc(lent[0], lib.MXNDArrayCallDLPackDeleter)
    return _view_at(ffi.cast("void **", loan)[0], array, loan)  # a DLPack tensor starts with the address


def _capsule_of(source: Any) -> tuple[Any, bool]:
    """A capsule, and whether its elements may be written to unless it says otherwise."""
    if not hasattr(source, "__dlpack__"):
        return source, True
    try:
        capsule = source.__dlpack__(max_version=(1, 0))
    except TypeError:  # from before DLPack 1, when all that was lent was writable
        return source.__dlpack__(), True
    # Only a versioned capsule can be marked read-only. JAX knows of them, yet lends immutable arrays in plain ones.
    return capsule, bool(_is_capsule(capsule, _VERSIONED))


def from_dlpack(array_class: type[SomeArray], source: Any) -> SomeArray:
    """An array over the elements of another library's, or of a capsule."""
    capsule, may_write = _capsule_of(np.array(source) if isinstance(source, np.generic) else source)
    name = _VERSIONED if _is_capsule(capsule, _VERSIONED) else _PLAIN
    if not _is_capsule(capsule, name):
        raise MXNetTypeError(f"source: expected an array with __dlpack__ or an unused capsule, got {source!r:.80}")
    take_over = lib.MXAGNDArrayFromVersionedDLPack if name is _VERSIONED else lib.MXNDArrayFromDLPack
    array = array_class._made_by(take_over, ffi.cast("void *", _capsule_pointer(capsule, name)))
    _rename_capsule(capsule, _USED[name])
    return array if may_write else array_class._from_numpy(view_for_reading(array), None)
