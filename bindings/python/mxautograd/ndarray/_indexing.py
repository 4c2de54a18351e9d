"""NumPy's indexing, in terms of the library's views and its slice, gather and scatter operators.

A selection with no axes left has shape (1,), as in MXNet.
"""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from .._handles import Array
from .._native import lib
from ..error import MXNetIndexError, MXNetValueError
from ._wrappers import wrapper

_ALL = slice(None)


class _Box(NamedTuple):
    """What a basic key selects: a range of each axis, and the shape in which the user sees that."""

    ranges: list[range]
    shape: tuple[int, ...]

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(map(len, self.ranges))

    @property
    def bounds(self) -> dict[str, Any]:
        """The parameters of the slice operators, for a box that is not empty."""
        return {
            "begin": tuple(span.start for span in self.ranges),
            "end": tuple(span.stop if span.stop >= 0 else None for span in self.ranges),
            "step": tuple(span.step for span in self.ranges),
        }


def _is_integer(item: object) -> bool:
    return isinstance(item, int | np.integer) and not isinstance(item, bool)


def _is_basic(item: object) -> bool:
    return item is None or item is Ellipsis or isinstance(item, slice) or _is_integer(item)


def _position(index: Any, axis: int, size: int) -> int:
    if not -size <= index < size:
        raise MXNetIndexError(f"index {index} is out of bounds for axis {axis} with size {size}")
    return operator.index(index) % size


def _expand_ellipsis(items: tuple[Any, ...], ndim: int) -> list[Any]:
    """The key with an entry for every axis."""
    dots = [i for i, item in enumerate(items) if item is Ellipsis]
    used = sum(item is not None for item in items) - len(dots)
    if len(dots) > 1:
        raise MXNetIndexError("an index can only have a single ellipsis ('...')")
    if used > ndim:
        raise MXNetIndexError(f"too many indices: the array has {ndim} axes, and {used} were indexed")
    at = dots[0] if dots else len(items)
    return [*items[:at], *[_ALL] * (ndim - used), *items[at + 1 :]]


def _box(items: tuple[Any, ...], shape: tuple[int, ...]) -> _Box:
    ranges: list[range] = []
    seen: list[int] = []
    for item in _expand_ellipsis(items, len(shape)):
        axis = len(ranges)
        if item is None:
            seen.append(1)
        elif isinstance(item, slice):
            span = range(shape[axis])[item]
            ranges.append(range(span.start, span.start + 1) if len(span) == 1 else span)
            seen.append(len(span))
        else:
            position = _position(item, axis, shape[axis])
            ranges.append(range(position, position + 1))
    return _Box(ranges, tuple(seen) or (1,))


def _host_index(item: Any) -> Any:
    """An entry of a key as NumPy wants it. An NDArray of floats counts as integers, as everywhere in MXNet."""
    if isinstance(item, Array):
        return (item if item.dtype is np.bool_ else wrapper("Cast")(item, dtype=np.int64)).asnumpy()
    return item


def _coordinates(array: Array, items: tuple[Any, ...]) -> tuple[Any, tuple[int, ...]]:
    """For an advanced key: the `indices` of gather_nd, and the shape of the selection."""
    shape = array.shape
    if all(isinstance(item, Array) and item.dtype is not np.bool_ for item in items) and (
        len({(item.shape, item.dtype) for item in items}) == 1 and len(items) <= len(shape)
    ):
        # These need not be read, so they also work in a function that is being captured.
        stacked = wrapper("stack")(*items)
        return stacked, items[0].shape + shape[len(items) :]

    # NumPy applies the key to each axis's positions. Axes after the last one that it touches are gathered whole.
    key = tuple(map(_host_index, items))
    touched = sum(1 if _is_basic(item) else _axes_taken(item) for item in key if item is not None)
    leading = shape if any(item is Ellipsis for item in key) else shape[: max(touched, 1)]
    try:
        grids = [np.broadcast_to(positions, leading)[key] for positions in np.indices(leading, np.int64, sparse=True)]
    except IndexError as error:
        raise MXNetIndexError(str(error)) from None
    coordinates = array._from_numpy(np.stack(grids).reshape(len(leading), grids[0].size), None)
    return coordinates, grids[0].shape + shape[len(leading) :] or (1,)


def _axes_taken(item: Any) -> int:
    values = np.asarray(item)
    return values.ndim if values.dtype == np.bool_ else 1


def get_item(array: Any, key: Any) -> Any:
    shape = array.shape
    if shape and _is_integer(key):
        return array._made_by(lib.MXNDArrayAt64, array._handle, _position(key, 0, shape[0]))
    items = key if isinstance(key, tuple) else (key,)
    if not all(map(_is_basic, items)):
        coordinates, selected = _coordinates(array, items)
        if 0 in selected:
            return _nothing(array, selected)
        gathered: Any = wrapper("gather_nd")(array, coordinates)
        return gathered.reshape(selected)
    box = _box(items, shape)
    if 0 in box.shape:
        return _nothing(array, box.shape)
    if all(span == range(size) for span, size in zip(box.ranges[1:], shape[1:], strict=True)) and (
        shape and box.ranges[0].step == 1
    ):
        part = array._made_by(lib.MXNDArraySlice64, array._handle, box.ranges[0].start, box.ranges[0].stop)
    else:
        part = array.slice(**box.bounds) if shape else array
    return part if box.shape == box.sizes else part.reshape(box.shape)


def _nothing(array: Any, shape: tuple[int, ...]) -> Any:
    return array._allocate(shape, array.context, array.dtype)


def _fitted(value: Any, array: Any, shape: tuple[int, ...]) -> Any:
    """A value to assign, with the dtype of the array and the shape of the selection."""
    if not isinstance(value, Array):
        value = array._from_numpy(np.asarray(value, array.dtype), array.context)
    fitted: Any = value if value.dtype is array.dtype else wrapper("Cast")(value, dtype=array.dtype)
    given = fitted.shape
    if given == shape:
        return fitted
    padded = (1,) * (len(shape) - len(given)) + given
    surplus, aligned = padded[: -len(shape)], padded[-len(shape) :]
    if any(size != 1 for size in surplus) or any(a not in (1, b) for a, b in zip(aligned, shape, strict=True)):
        raise MXNetValueError(f"value: expected a shape that broadcasts to {shape}, got {given}")
    return fitted if 0 in shape else fitted.reshape(aligned).broadcast_to(shape)


def set_item(array: Any, key: Any, value: Any) -> None:
    """Writes through `out=array`, never through a view, so that the array itself gets the history of the value."""
    shape = array.shape
    items = key if isinstance(key, tuple) else (key,)
    if not all(map(_is_basic, items)):
        coordinates, selected = _coordinates(array, items)
        values = _fitted(value, array, selected)
        if 0 not in selected:
            rows = coordinates.shape[1:] + shape[len(coordinates) :]
            wrapper("_scatter_set_nd")(array, values.reshape(rows), coordinates, shape=shape, out=array)
        return
    box = _box(items, shape)
    is_exact_as_double = isinstance(value, float) or (isinstance(value, int) and value == float(value))
    if is_exact_as_double and 0 not in box.shape:
        wrapper("_slice_assign_scalar")(array, scalar=value, **box.bounds, out=array)
        return
    values = _fitted(value, array, box.shape)
    if 0 in box.shape:
        return
    if box.ranges == [range(size) for size in shape]:
        (values if values.shape == shape else values.reshape(shape)).copyto(array)
    else:
        wrapper("_slice_assign")(array, values.reshape(box.sizes), **box.bounds, out=array)
