"""Sharing elements with NumPy, and with any library that speaks DLPack."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from .._handles import Array, SomeArray
from .._native import ffi, lib
from ..error import MXNetTypeError, check
from . import _backward

DLPACK_CPU = 1

# A capsule keeps the address of its name, so these must last.
_UNUSED, _USED = b"dltensor", b"used_dltensor"


def _capsule_function(name: str, result: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)((name, ctypes.pythonapi))


_is_capsule = _capsule_function("PyCapsule_IsValid", ctypes.c_int)
_capsule_pointer = _capsule_function("PyCapsule_GetPointer", ctypes.c_void_p)
_rename_capsule = _capsule_function("PyCapsule_SetName", ctypes.c_int)


def refuse_if_recorded(array: Array, user: str) -> None:
    """Raises if handing the values to `user` would cut a gradient."""
    if lib.MXAGAutogradSetMode(0, 0) & lib.MXAG_RECORDING and _backward.is_in_graph(array):
        raise MXNetTypeError(f"{user} would lose the gradient of a recorded array; call detach() or asnumpy() to do so")


def _view(array: Array) -> np.ndarray[Any, Any]:
    if array.size == 0:
        return array.asnumpy()
    data = ffi.new("void **")
    check(lib.MXNDArrayGetData(array._handle, data))
    owner = array.detach()
    elements = ffi.gc(data[0], lambda _: owner)  # the destructor holds the storage
    content = ffi.buffer(elements, array.size * np.dtype(array.dtype).itemsize)
    return np.frombuffer(content, array.dtype).reshape(array.shape)


def view_for_reading(array: Array) -> np.ndarray[Any, Any]:
    """A read-only NumPy array over the same elements, which it keeps alive; of a sparse array, a copy."""
    view = _view(array) if array.stype == "default" else array.asnumpy()
    view.flags.writeable = False
    return view


def view_for_writing(array: Array) -> np.ndarray[Any, Any]:
    """The same, for one write that comes before any operator uses the array again."""
    check(lib.MXNDArrayWaitToWrite(array._handle))
    return _view(array)


def shared_view(array: Array) -> np.ndarray[Any, Any]:
    """The same, for writing at any time. Once storage has been lent, graphs copy the values that they need from it."""
    loan = ffi.new("DLManagedTensorHandle *")
    check(lib.MXNDArrayToDLPack(array._handle, loan))
    check(lib.MXNDArrayCallDLPackDeleter(loan[0]))
    return _view(array)


def from_dlpack(array_class: type[SomeArray], source: Any) -> SomeArray:
    """An array over the elements of another library's, or of a capsule."""
    capsule = source.__dlpack__() if hasattr(source, "__dlpack__") else source
    if not _is_capsule(capsule, _UNUSED):
        raise MXNetTypeError(f"source: expected an array with __dlpack__ or an unused capsule, got {source!r:.80}")
    array = array_class._made_by(lib.MXNDArrayFromDLPack, ffi.cast("void *", _capsule_pointer(capsule, _UNUSED)))
    _rename_capsule(capsule, _USED)
    return array
