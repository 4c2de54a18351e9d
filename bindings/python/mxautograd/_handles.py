"""Arrays as owners of the library's handles, with no rules of arithmetic or indexing.

The modules that an array class is built from import this one, so none of them imports that class. They make results
through an array that they were given, as in `array._made_by(...)`, so they serve every array class alike.
"""

from __future__ import annotations

import ctypes
import functools
import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ._dtypes import DTYPES, dtype_code
from ._eager import ArrayBase, connect
from ._native import NULL, CData, address_of, ffi, lib
from .context import DEVICE_NAMES, Context, current_context
from .error import MXNetTypeError, MXNetValueError, check, last_error, raised_by_warning

if TYPE_CHECKING:
    from typing_extensions import Self

Shape: TypeAlias = int | Sequence[int]
Number: TypeAlias = "float | np.integer[Any] | np.floating[Any] | np.bool_"
NUMBER_TYPES = (int, float, np.integer, np.floating, np.bool_)

_STORAGE_TYPES = {-1: "undefined", 0: "default", 1: "row_sparse", 2: "csr"}

connect(NUMBER_TYPES, functools.partial(ffi.cast, ffi.typeof("NDArrayHandle")), last_error, raised_by_warning, check)


class Array(ArrayBase):
    """What every array class has. A class becomes one by deriving from this and calling `_eager.register`."""

    __slots__ = ("__weakref__",)

    @property
    def handle(self) -> ctypes.c_void_p:
        """The C handle, for ctypes. It belongs to this object."""
        return ctypes.c_void_p(address_of(self._handle))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> type[Any]:
        """The element type, as NumPy's scalar type."""
        code = self._dtype_code
        if code < 0:
            raise MXNetValueError("expected an array, got a handle that holds none yet")
        return DTYPES[code]

    @property
    def stype(self) -> str:
        """The storage type: "default", "row_sparse" or "csr"."""
        code = ffi.new("int *")
        check(lib.MXNDArrayGetStorageType(self._handle, code))
        return _STORAGE_TYPES[code[0]]

    @property
    def context(self) -> Context:
        device = ffi.new("int[2]")
        check(lib.MXNDArrayGetContext(self._handle, device, device + 1))
        return Context(DEVICE_NAMES[device[0]], device[1])

    @property
    def ctx(self) -> Context:
        return self.context

    def __len__(self) -> int:
        shape = self.shape
        if not shape:
            raise MXNetTypeError("len() of an array with no axes")
        return shape[0]

    def asnumpy(self) -> np.ndarray[Any, Any]:
        """A copy of the values."""
        values = np.empty(self.shape, self.dtype)
        check(lib.MXNDArraySyncCopyToCPU(self._handle, ffi.from_buffer(values), values.size))
        return values

    def detach(self) -> Self:
        """A view with no history."""
        return self._made_by(lib.MXNDArrayDetach, self._handle)

    # ---- Making arrays of the same class ----

    @classmethod
    def _wrap(cls, handle: CData) -> Self:
        """The array that owns a new handle. NULL, from a narrow call that failed, raises its error."""
        return cls._result(address_of(handle))

    @classmethod
    def _wrap_all(cls, handles: CData, count: int) -> list[Self]:
        """The arrays that own a list of new handles."""
        return [cls._wrap(handle) for handle in ffi.unpack(handles, count)] if count else []

    @classmethod
    def _made_by(cls, function: Any, *arguments: Any) -> Self:
        """The array that a C function returns through its last argument."""
        handle = ffi.new("NDArrayHandle *")
        if function(*arguments, handle):
            raise last_error()
        array = cls._wrap(handle[0])
        check()
        return array

    @classmethod
    def _allocate(cls, shape: Shape, ctx: Context | None, dtype: DTypeLike | None, stype: str = "default") -> Self:
        """An array with unspecified values, or a sparse one of zeros."""
        dims, ctx = shape_tuple(shape), current_context() if ctx is None else ctx
        if not isinstance(ctx, Context):
            raise MXNetTypeError(f"ctx: expected a Context, got {ctx!r}")
        arguments = (dims, len(dims), ctx.device_typeid, ctx.device_id, 0, dtype_code(dtype))
        if stype == "default":
            return cls._made_by(lib.MXNDArrayCreateEx64, *arguments)
        if stype not in ("row_sparse", "csr"):
            raise MXNetValueError(f"stype: expected 'default', 'row_sparse' or 'csr', got {stype!r}")
        code, parts = (lib.MXAG_STORAGE_CSR, 2) if stype == "csr" else (lib.MXAG_STORAGE_ROW_SPARSE, 1)
        index_dtypes = [lib.MXAG_INT64] * parts
        return cls._made_by(lib.MXNDArrayCreateSparseEx64, code, *arguments, parts, index_dtypes, NULL, NULL)

    @classmethod
    def _from_numpy(cls, values: np.ndarray[Any, Any], ctx: Context | None) -> Self:
        """A copy of a NumPy array, with its dtype."""
        values = np.asarray(values, order="C")
        result = cls._allocate(values.shape, ctx, values.dtype)
        check(lib.MXNDArraySyncCopyFromCPU(result._handle, ffi.from_buffer(values), values.size))
        return result


SomeArray = TypeVar("SomeArray", bound=Array)


def follows_numpy(value: Any) -> bool:
    """Whether the value is an `mx.np` array."""
    return isinstance(value, Array) and hasattr(value, "__array_namespace__")


def handles_of(arrays: Any, name: str, *, optional: bool = False) -> list[CData]:
    """The handles of an array or a list of them, which must outlive the result. If `optional`, None gives NULL."""
    handles = []
    for array in arrays if isinstance(arrays, list | tuple) else (arrays,):
        if not (isinstance(array, Array) or (optional and array is None)):
            raise MXNetTypeError(f"{name}: expected an NDArray or a list of them, got {type(array).__name__}")
        handles.append(NULL if array is None else array._handle)
    return handles


def shape_tuple(shape: Any) -> tuple[int, ...]:
    """A size or a sequence of sizes, as a tuple."""
    try:
        return tuple(map(operator.index, shape if isinstance(shape, tuple) or np.iterable(shape) else (shape,)))
    except TypeError:
        raise MXNetTypeError(f"shape: expected an int or a sequence of ints, got {shape!r}") from None
