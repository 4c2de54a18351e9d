"""The functions of `mx.nd` that choose among operators or rearrange their arguments."""

from collections.abc import Callable, Sequence
from typing import Any

from .._native import lib
from ..error import MXNetValueError, check
from ._arithmetic import OPERATORS, apply
from ._wrappers import wrapper
from .ndarray import NDArray, Number, Shape, shape_tuple

__all__ = [
    "add",
    "concatenate",
    "divide",
    "equal",
    "greater",
    "greater_equal",
    "lesser",
    "lesser_equal",
    "logical_and",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "modulo",
    "moveaxis",
    "multiply",
    "not_equal",
    "power",
    "subtract",
    "true_divide",
    "waitall",
]


def _elementwise(name: str) -> Callable[["NDArray | Number", "NDArray | Number"], NDArray]:
    def function(lhs: Any, rhs: Any) -> Any:
        return apply(name, lhs, rhs)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"`{OPERATORS[name].arrays}`, where either side may be a number. Two numbers give a number."
    return function


add = _elementwise("add")
subtract = _elementwise("subtract")
multiply = _elementwise("multiply")
divide = true_divide = _elementwise("divide")
modulo = _elementwise("modulo")
power = _elementwise("power")
maximum = _elementwise("maximum")
minimum = _elementwise("minimum")
equal = _elementwise("equal")
not_equal = _elementwise("not_equal")
greater = _elementwise("greater")
greater_equal = _elementwise("greater_equal")
lesser = _elementwise("lesser")
lesser_equal = _elementwise("lesser_equal")
logical_and = _elementwise("logical_and")
logical_or = _elementwise("logical_or")
logical_xor = _elementwise("logical_xor")


def concatenate(arrays: Sequence[NDArray], axis: int = 0, always_copy: bool = True) -> NDArray:
    """Joins arrays along an axis. Without `always_copy`, a lone array is returned itself."""
    result: NDArray = arrays[0] if len(arrays) == 1 and not always_copy else wrapper("Concat")(*arrays, dim=axis)
    return result


def _distinct_axes(axes: Shape, ndim: int, name: str) -> list[int]:
    given = shape_tuple(axes)
    normalised = [axis % ndim for axis in given if -ndim <= axis < ndim]
    if len(set(normalised)) != len(given):
        raise MXNetValueError(f"{name}: expected distinct axes from {-ndim} to {ndim - 1}, got {axes}")
    return normalised


def moveaxis(tensor: NDArray, source: Shape, destination: Shape) -> NDArray:
    """Moves axes to new positions. The others keep their order."""
    ndim = tensor.ndim
    moved, places = _distinct_axes(source, ndim, "source"), _distinct_axes(destination, ndim, "destination")
    if len(moved) != len(places):
        raise MXNetValueError(f"destination: expected {len(moved)} axes, as in source, got {len(places)}")
    order = [axis for axis in range(ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return tensor.transpose(axes=tuple(order))


def waitall() -> None:
    """Does nothing: every call has finished when it returns."""
    check(lib.MXNDArrayWaitAll())
