"""What the functions of `mx.np` share: reading their arguments, and calling the library's `_numpy_` operators."""

from __future__ import annotations

import functools
import operator as builtin
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from .._dtypes import DTYPES, dtype_code
from .._handles import Array
from .._native import lib
from ..error import MXNetAxisError, MXNetTypeError, MXNetValueError
from ..ndarray._wrappers import wrapper
from ._array import ndarray

# An array of ours or of NumPy's, a number, or nested sequences of those.
ArrayLike: TypeAlias = Any
DTypeLike: TypeAlias = Any
Axes: TypeAlias = int | Sequence[int] | None

# For NumPy's operands of a dtype that the library lacks, one that holds their values.
_WIDER = {"int16": np.int32, "uint16": np.int32, "uint32": np.int64, "uint64": np.float64}
_PYTHON_NUMBERS = (float, int, bool)


@functools.cache
def operator(name: str) -> Callable[..., ndarray]:
    """The library's operator for a NumPy function. Its results have the class of its first input."""
    return wrapper(f"_numpy_{name}")


def as_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """One of the library's dtypes. As in NumPy, None and `float` mean float64."""
    return np.dtype(DTYPES[dtype_code(np.float64 if dtype is None else dtype)])


def optional_dtype(dtype: DTypeLike) -> np.dtype[Any] | None:
    return None if dtype is None else as_dtype(dtype)


def _holds_arrays(value: Any) -> bool:
    """Checks the set of the items' types, which is quick for a long list of numbers."""
    kinds = set(map(type, value))
    if any(issubclass(kind, Array) for kind in kinds):
        return True
    return any(issubclass(kind, list | tuple) for kind in kinds) and any(
        _holds_arrays(item) for item in value if isinstance(item, list | tuple)
    )


def to_array(value: ArrayLike, dtype: DTypeLike = None) -> ndarray:
    """The value as an `mx.np` array, with its history. One of our arrays is not copied unless the dtype changes."""
    if not isinstance(value, ndarray):
        if isinstance(value, Array):
            dense = value if value.stype == "default" else wrapper("cast_storage")(value, stype="default")
            value = ndarray._made_by(lib.MXShallowCopyNDArray, dense._handle)
        elif isinstance(value, list | tuple) and _holds_arrays(value):
            value = operator("stack")(*(to_array(item, dtype) for item in value))
        else:
            return _from_values(value, dtype)
    result: ndarray = value
    return result if dtype is None or result.dtype == as_dtype(dtype) else operator("astype")(result, as_dtype(dtype))


def _from_values(value: Any, dtype: DTypeLike) -> ndarray:
    if isinstance(value, np.ma.MaskedArray):
        raise MXNetTypeError("expected an array without a mask, got a MaskedArray; use its filled()")
    values = np.asarray(value, optional_dtype(dtype))
    if values.dtype.name in _WIDER:
        values = values.astype(_WIDER[values.dtype.name])
    return ndarray._from_numpy(values.astype(values.dtype.newbyteorder("="), copy=False), None)


def is_python_number(value: Any) -> bool:
    """Such a number is weak: beside an array it decides between integers and floats, but not their width."""
    return type(value) in _PYTHON_NUMBERS


def to_operands(*values: ArrayLike) -> list[ndarray]:
    """The values as arrays, where Python's numbers take the dtype that NumPy would promote them to."""
    operands = [value if is_python_number(value) else to_array(value) for value in values]
    if not any(map(is_python_number, operands)):
        return operands
    dtype = promoted(x if is_python_number(x) else x.dtype for x in operands)
    return [to_array(x, dtype) if is_python_number(x) else x for x in operands]


def promoted(dtypes_and_numbers: Iterable[Any]) -> np.dtype[Any]:
    """NumPy 2's common dtype, which NumPy 1 would base on the numbers' values."""
    given = list(dtypes_and_numbers)
    strong = [np.dtype(x) for x in given if not is_python_number(x)]
    dtype = np.result_type(*strong) if strong else np.dtype(bool)
    if dtype.kind != "f" and any(type(x) is float for x in given):
        return np.dtype(np.float64)
    if dtype.kind == "b" and any(type(x) is int for x in given):
        return np.dtype(np.int64)
    return as_dtype(_WIDER.get(dtype.name, dtype))


def to_same_kind(value: ArrayLike, dtype: DTypeLike) -> ndarray:
    """`to_array` under NumPy's "same_kind" rule, which refuses to drop the fractions of floats."""
    if dtype is None:
        return to_array(value)
    source = value if is_python_number(value) else to_array(value)
    given = promoted([dtype, source]) if is_python_number(source) else source.dtype
    if not np.can_cast(given, as_dtype(dtype), "same_kind"):
        raise MXNetTypeError(f"dtype: expected one that holds values of {given}, got {as_dtype(dtype)}; use astype")
    return to_array(source, dtype)


def to_floats(value: ArrayLike) -> ndarray:
    """The value as an array, in float64 if it holds no floats."""
    array = to_array(value)
    return array if array.dtype.kind == "f" else to_array(array, np.float64)


def into(out: ndarray | None, result: ndarray, *, broadcasts: bool = False) -> ndarray:
    """The result, written to `out` if there is one. Only a ufunc's result is repeated to fill it."""
    if out is None:
        return result
    if not isinstance(out, ndarray):
        raise MXNetTypeError(f"out: expected an mx.np array, such as mx.np.zeros makes, got {type(out).__name__}")
    return out._take_result(result, broadcasts=broadcasts)


def axis_of(axis: int, ndim: int) -> int:
    """An axis, counted from the front."""
    if not -ndim <= builtin.index(axis) < ndim:
        raise MXNetAxisError(f"axis {axis} is out of bounds for array of dimension {ndim}")
    return builtin.index(axis) % ndim


def integers(values: int | Iterable[int]) -> tuple[int, ...]:
    """An integer or a sequence of them, as a tuple."""
    return tuple(map(builtin.index, values if np.iterable(values) else (values,)))


def axes_of(axes: Axes, ndim: int) -> tuple[int, ...]:
    """Distinct axes, counted from the front. None means all."""
    found = tuple(range(ndim)) if axes is None else tuple(axis_of(axis, ndim) for axis in integers(axes))
    if len(set(found)) < len(found):
        raise MXNetValueError(f"axis: expected each axis once, got {axes}")
    return found


def along(axis: int, entry: Any) -> tuple[Any, ...]:
    """The key that indexes one axis, counted from the front."""
    return (slice(None),) * axis + (entry,)
