"""Questions about dtypes, and the array API's account of this namespace."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._dtypes import DTYPES
from .._handles import Array
from ..context import Context, current_context
from ..error import MXNetValueError
from ._array import ndarray
from ._operands import ArrayLike, DTypeLike, as_dtype, is_python_number, operator, promoted, to_array

__all__ = [
    "__array_namespace_info__", "astype", "can_cast", "finfo", "iinfo", "isdtype", "promote_types", "result_type",
]  # fmt: skip

MAX_DIMENSIONS = 12

# The array API's names for sets of dtypes, and NumPy's letters for their members.
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def _dtype_of(value: Any) -> np.dtype[Any]:
    return np.dtype(value.dtype if isinstance(value, Array | np.ndarray | np.generic) else value)


def astype(x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: Context | None = None) -> ndarray:
    """The values in another dtype. One that is no float ends the gradient."""
    array, wanted = to_array(x), as_dtype(dtype)
    result = array if not copy and array.dtype == wanted else operator("astype")(array, wanted)
    return result if device is None else result.to_device(device)


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    """The dtype that these arrays, dtypes and Python numbers promote to."""
    return promoted(x if is_python_number(x) else _dtype_of(x) for x in arrays_and_dtypes)


def promote_types(type1: DTypeLike, type2: DTypeLike, /) -> np.dtype[Any]:
    """The dtype that two promote to."""
    return result_type(as_dtype(type1), as_dtype(type2))


def can_cast(from_: Any, to: DTypeLike, casting: Any = "safe") -> bool:
    """Whether NumPy's casting rule allows the conversion."""
    return np.can_cast(_dtype_of(from_), to, casting)


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    """Whether the dtype is `kind`: a dtype, a name such as "real floating", or any of a tuple of those."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if not isinstance(kind, str):
        return bool(np.dtype(dtype) == kind)
    if kind not in _KINDS:
        raise MXNetValueError(f"kind: expected one of {', '.join(_KINDS)}, got {kind!r}")
    return np.dtype(dtype).kind in _KINDS[kind]


class FloatInfo(NamedTuple):
    """The limits of a float dtype, as Python's numbers, which promote nothing."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    tiny: float
    dtype: np.dtype[Any]


def finfo(dtype: Any, /) -> FloatInfo:
    """The limits of a float dtype, or of an array's."""
    info = np.finfo(_dtype_of(dtype))
    eps, largest, tiny = float(info.eps), float(info.max), float(info.tiny)
    return FloatInfo(info.bits, eps, largest, -largest, tiny, tiny, info.dtype)


def iinfo(dtype: Any, /) -> np.iinfo[Any]:
    """The limits of an integer dtype, or of an array's."""
    return np.iinfo(_dtype_of(dtype))


class __array_namespace_info__:
    """What the array API lets a library ask of a namespace."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_DIMENSIONS}

    def default_device(self) -> Context:
        return current_context()

    def devices(self) -> list[Context]:
        return [current_context()]

    def default_dtypes(self, *, device: Context | None = None) -> dict[str, np.dtype[Any]]:
        return {"real floating": np.dtype(np.float64), "integral": np.dtype(np.int64), "indexing": np.dtype(np.int64)}

    def dtypes(self, *, device: Context | None = None, kind: Any = None) -> dict[str, np.dtype[Any]]:
        """Without float16, which the standard does not have."""
        standard = [np.dtype(dtype) for dtype in DTYPES if dtype is not np.float16]
        return {dtype.name: dtype for dtype in standard if kind is None or isdtype(dtype, kind)}
