"""The same elements in another shape or order, or repeated. What is a view in NumPy acts as one here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._handles import Array, Shape, shape_tuple
from ..error import MXNetAxisError, MXNetValueError
from . import _views
from ._array import ndarray
from ._operands import ArrayLike, Axes, axis_of, integers, operator, to_array

__all__ = [
    "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "broadcast_shapes", "broadcast_to", "expand_dims",
    "flip", "fliplr", "flipud", "matrix_transpose", "moveaxis", "ndim", "pad", "permute_dims", "ravel", "repeat",
    "reshape", "roll", "rollaxis", "rot90", "shape", "size", "squeeze", "swapaxes", "tile", "transpose",
]  # fmt: skip


def shape(a: ArrayLike) -> tuple[int, ...]:
    """The size of each axis."""
    return (a if isinstance(a, Array) else to_array(a)).shape


def ndim(a: ArrayLike) -> int:
    """How many axes there are."""
    return len(shape(a))


def size(a: ArrayLike, axis: int | None = None) -> int:
    """How many elements there are, in all or along an axis."""
    return to_array(a).size if axis is None else shape(a)[axis_of(axis, ndim(a))]


def _view(name: str, a: ArrayLike, *parameters: Any, keeps_order: bool = False) -> ndarray:
    """Calls an operator whose parameters are those of NumPy's function, which gives a view."""
    base = to_array(a)
    result = operator(name)(base, *parameters)
    if base is a and base.shape:
        _views.derive(result, base, lambda values: getattr(np, name)(values, *parameters), keeps_order)
    return result


# ---- Another shape ----


def reshape(a: ArrayLike, /, shape: Shape, order: str = "C", *, copy: bool | None = None) -> ndarray:
    """The same elements in another shape. One size may be -1, for what is left."""
    if order == "C" and not copy and _views.is_contiguous(a):
        return _view("reshape", a, shape_tuple(shape), keeps_order=True)
    base = to_array(a)
    if order == "A":
        order = "F" if np.isfortran(_views.stand_in(base)) else "C"
    result = operator("reshape")(base, shape_tuple(shape), order)
    sizes = result.shape
    is_view = not copy and _views.derive_as_numpy_does(result, base, lambda values: values.reshape(sizes, order=order))
    if copy is False and not is_view and base.size > 1:
        raise MXNetValueError(f"copy=False: expected an array that can be viewed in shape {sizes}, got one that cannot")
    return result


def ravel(a: ArrayLike, order: str = "C") -> ndarray:
    """The elements along one axis."""
    base = to_array(a)
    if order == "C" and _views.is_contiguous(base):
        return reshape(base, base.size)
    model = _views.stand_in(base)
    is_view = np.may_share_memory(model, model.ravel(order))
    if order == "K":  # the order in memory
        base, order = transpose(base, sorted(range(base.ndim), key=lambda axis: -abs(model.strides[axis]))), "C"
    return reshape(base, base.size, order, copy=None if is_view else True)


def squeeze(a: ArrayLike, axis: Axes = None) -> ndarray:
    """Removes axes of size 1."""
    return _view("squeeze", a, axis if axis is None else integers(axis), keeps_order=True)


def expand_dims(a: ArrayLike, axis: Axes = 0) -> ndarray:
    """Adds axes of size 1."""
    return _view("expand_dims", a, axis if axis is None else integers(axis), keeps_order=True)


def _at_least(name: str, new_axes: Sequence[tuple[int, ...]]) -> Callable[..., Any]:
    """`new_axes` says where to add axes to an array of each rank that has too few."""

    def at_least(*arys: ArrayLike) -> Any:
        results = tuple(expand_dims(a, new_axes[a.ndim]) if a.ndim < len(new_axes) else a for a in map(to_array, arys))
        return results[0] if len(results) == 1 else results

    at_least.__name__ = at_least.__qualname__ = name
    at_least.__doc__ = f"Each array with axes of size 1 added until it has {len(new_axes)}."
    return at_least


atleast_1d = _at_least("atleast_1d", [(0,)])
atleast_2d = _at_least("atleast_2d", [(0, 1), (0,)])
atleast_3d = _at_least("atleast_3d", [(0, 1, 2), (0, 2), (2,)])


# ---- Another order ----


def transpose(a: ArrayLike, axes: Sequence[int] | None = None) -> ndarray:
    """Puts the axes in another order; None reverses them."""
    return _view("transpose", a, None if axes is None else integers(axes))


permute_dims = transpose


def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> ndarray:
    """Exchanges two axes."""
    return _view("swapaxes", a, axis1, axis2)


def matrix_transpose(x: ArrayLike, /) -> ndarray:
    """Exchanges the last two axes."""
    return swapaxes(x, -1, -2)


def moveaxis(a: ArrayLike, source: int | Sequence[int], destination: int | Sequence[int]) -> ndarray:
    """Moves some axes; the others keep their order."""
    return _view("moveaxis", a, integers(source), integers(destination))


def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> ndarray:
    """Moves an axis to stand before the one that is at `start`."""
    rank = ndim(a)
    if not -rank <= start <= rank:
        raise MXNetAxisError(f"start: expected {-rank} to {rank}, got {start}")
    axis, start = axis_of(axis, rank), start + rank if start < 0 else start
    return moveaxis(a, axis, start - (axis < start))


def flip(m: ArrayLike, axis: Axes = None) -> ndarray:
    """Reverses the order along some axes."""
    return _view("flip", m, axis if axis is None else integers(axis))


def flipud(m: ArrayLike) -> ndarray:
    """Reverses the order along the first axis."""
    return flip(m, 0)


def fliplr(m: ArrayLike) -> ndarray:
    """Reverses the order along the second axis."""
    return flip(m, 1)


def rot90(m: ArrayLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> ndarray:
    """Makes quarter turns in the plane of two axes."""
    return _view("rot90", m, k, integers(axes))


def roll(a: ArrayLike, shift: int | Sequence[int], axis: Axes = None) -> ndarray:
    """Moves elements along axes; those that leave at one end enter at the other."""
    return operator("roll")(to_array(a), integers(shift), axis)


# ---- Repeated ----


def broadcast_to(array: ArrayLike, shape: Shape) -> ndarray:
    """Repeats an array to reach a shape. Unlike NumPy's, the result is a copy."""
    return operator("broadcast_to")(to_array(array), shape_tuple(shape))


broadcast_shapes = np.broadcast_shapes


def broadcast_arrays(*args: ArrayLike) -> tuple[ndarray, ...]:
    """The arrays, each repeated to the shape that they broadcast to."""
    arrays = list(map(to_array, args))
    common = broadcast_shapes(*(array.shape for array in arrays))
    return tuple(array if array.shape == common else broadcast_to(array, common) for array in arrays)


def tile(A: ArrayLike, reps: int | Sequence[int]) -> ndarray:
    """Lays copies of the whole array side by side."""
    return operator("tile")(to_array(A), integers(reps))


def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> ndarray:
    """Repeats each slice of an axis, as often as one count says or as its own does."""
    if isinstance(repeats, int | np.integer):
        return operator("repeat")(to_array(a), repeats, axis)
    return operator("repeat_each")(to_array(a), to_array(repeats), axis)


def pad(array: ArrayLike, pad_width: ArrayLike, mode: str = "constant", *, constant_values: ArrayLike = 0) -> ndarray:
    """Adds a border. The modes are constant, edge, reflect, symmetric, wrap, maximum, minimum and mean."""
    result = to_array(array)
    widths = np.broadcast_to(pad_width, (result.ndim, 2))
    if widths.dtype.kind not in "iu":
        raise MXNetValueError(f"pad_width: expected integers, got {widths.dtype}")
    if not result.shape:
        return result.copy()
    if isinstance(constant_values, int | float) and constant_values == float(constant_values):
        return operator("pad")(result, str(widths.tolist()), mode, constant_values)
    if mode != "constant":
        raise MXNetValueError(f"constant_values: expected none with mode {mode!r}, got {constant_values}")
    fills = broadcast_to(to_array(constant_values, result.dtype), widths.shape)
    for axis, pair in enumerate(widths):
        before, after = (
            broadcast_to(fill, (*result.shape[:axis], width, *result.shape[axis + 1 :]))
            for fill, width in zip(fills[axis], pair, strict=True)
        )
        result = operator("concatenate")(before, result, after, axis=axis)
    return result
