"""Short ways for translations to spell the library's operators and to read their constant operands."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import onnx
from numpy.typing import DTypeLike

from .values import CONSTANT, ConversionError, Value, apply, checked_dtype, constant

Integers = Value | Sequence[int]
"""A list that older opsets give as an attribute, and newer ones as an input."""

_Choice = TypeVar("_Choice")
_BEYOND_ANY_AXIS = 2**48


def integers(given: Integers) -> list[int]:
    return [int(item) for item in (given.array().ravel() if isinstance(given, Value) else given)]


def integer(given: Value) -> int:
    return int(given.array().item())


def chosen(attribute: str, given: str, choices: Mapping[str, _Choice]) -> _Choice:
    if given not in choices:
        raise ConversionError(f"{attribute}: expected one of {', '.join(choices)}, got {given!r}")
    return choices[given]


def dtype_of(code: int) -> np.dtype[Any]:
    return checked_dtype(onnx.helper.tensor_dtype_to_np_dtype(code))


def axis_in(ndim: int, axis: int) -> int:
    if not -ndim <= axis < ndim:
        raise ConversionError(f"axis: expected {-ndim} to {ndim - 1}, got {axis}")
    return axis % ndim


def cast(x: Value, dtype: DTypeLike) -> Value:
    return x if x.dtype == dtype else apply("_numpy_astype", x, dtype=np.dtype(dtype).name)


def widened(x: Value) -> Value:
    """float16 as float32, for a formula whose steps could overflow or round too much."""
    return cast(x, "float32") if x.dtype == "float16" else x


def reshape(x: Value, shape: Sequence[int]) -> Value:
    source = x.inputs[0] if x.op == "_numpy_reshape" else x
    result = apply("_numpy_reshape", source, newshape=tuple(shape))
    if result.shape == source.shape:
        return source
    if result.op == "_numpy_reshape":
        result.attrs["newshape"] = result.shape
    return result


def along(vector: Value, axis: int, ndim: int) -> Value:
    """A vector, shaped to broadcast along one axis of an array with `ndim` axes."""
    return reshape(vector, (vector.size,) + (1,) * (ndim - axis - 1))


def transpose(x: Value, axes: Sequence[int]) -> Value:
    if sorted(axes) != list(range(x.ndim)):
        raise ConversionError(f"expected an order of {x.ndim} axes, got {list(axes)}")
    if x.op == "_numpy_transpose":
        x, axes = x.inputs[0], [x.attrs["axes"][axis] for axis in axes]
    return x if list(axes) == sorted(axes) else apply("_numpy_transpose", x, axes=tuple(axes))


def broadcast(x: Value, shape: Sequence[int]) -> Value:
    return x if x.shape == tuple(shape) else apply("_numpy_broadcast_to", x, shape=tuple(shape))


def sliced(x: Value, slices: Mapping[int, slice]) -> Value:
    """Python's slices, by axis."""
    key = [slices.get(axis, slice(None)) for axis in range(x.ndim)]
    if x.op == CONSTANT:
        return constant(x.array()[tuple(key)])

    def bounds(part: str) -> tuple[int | None, ...]:
        given = (getattr(item, part) for item in key)
        return tuple(None if at is None else max(-_BEYOND_ANY_AXIS, min(at, _BEYOND_ANY_AXIS)) for at in given)

    return apply("slice", x, begin=bounds("start"), end=bounds("stop"), step=bounds("step"))


def padded(x: Value, widths: Sequence[tuple[int, int]], fill: float = 0) -> Value:
    """Adds borders to the last axes. A negative width cuts instead."""
    widths = [(0, 0)] * (x.ndim - len(widths)) + list(widths)
    cuts = {axis: slice(max(-a, 0), b if b < 0 else None) for axis, (a, b) in enumerate(widths) if min(a, b) < 0}
    borders = tuple((max(before, 0), max(after, 0)) for before, after in widths)
    x = apply("_numpy_pad", x, pad_width=borders, constant_value=fill) if any(map(any, borders)) else x
    return sliced(x, cuts) if cuts else x


def take(x: Value, positions: Value, axis: int) -> Value:
    return apply("_numpy_take", x, positions, axis=axis)


def where(condition: Value, x: Value, y: Value) -> Value:
    return apply("_numpy_where", condition, x, y)


def mean(x: Value, axes: Sequence[int]) -> Value:
    return apply("_numpy_mean", x, axis=tuple(axes), keepdims=True)


def lowest(dtype: np.dtype[Any]) -> float:
    return -np.inf if dtype.kind == "f" else 0 if dtype.kind == "b" else int(np.iinfo(dtype).min)


def highest(dtype: np.dtype[Any]) -> float:
    return np.inf if dtype.kind == "f" else 1 if dtype.kind == "b" else int(np.iinfo(dtype).max)
