"""Joining arrays, cutting them into parts, and adding or removing slices."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..error import MXNetTypeError, MXNetValueError
from ._array import ndarray
from ._operands import ArrayLike, DTypeLike, along, axis_of, integers, into, operator, to_array, to_same_kind
from ._shapes import ndim

__all__ = [
    "append", "apply_along_axis", "array_split", "block", "column_stack", "concat", "concatenate", "delete", "dsplit",
    "dstack", "hsplit", "hstack", "insert", "split", "stack", "unstack", "vsplit", "vstack",
]  # fmt: skip


def _join(name: str, arrays: Sequence[ArrayLike], dtype: DTypeLike, **parameters: Any) -> ndarray:
    if not hasattr(arrays, "__getitem__"):
        raise MXNetTypeError(f"{name}: expected a sequence of arrays, got {type(arrays).__name__}")
    if not len(arrays):
        raise MXNetValueError(f"{name}: expected at least one array, got none")
    return operator(name)(*(to_same_kind(array, dtype) for array in arrays), **parameters)


def concatenate(
    arrays: Sequence[ArrayLike], /, axis: int | None = 0, out: ndarray | None = None, *, dtype: DTypeLike = None
) -> ndarray:
    """Joins arrays along an axis that they have."""
    return into(out, _join("concatenate", arrays, dtype, axis=axis))


concat = concatenate


def stack(
    arrays: Sequence[ArrayLike], axis: int = 0, out: ndarray | None = None, *, dtype: DTypeLike = None
) -> ndarray:
    """Joins arrays of one shape along a new axis."""
    return into(out, _join("stack", arrays, dtype, axis=axis))


def vstack(tup: Sequence[ArrayLike], *, dtype: DTypeLike = None) -> ndarray:
    """Joins arrays along their first axis. A vector is one row."""
    return _join("vstack", tup, dtype)


def hstack(tup: Sequence[ArrayLike], *, dtype: DTypeLike = None) -> ndarray:
    """Joins arrays along their second axis, or vectors along their only one."""
    return _join("hstack", tup, dtype)


def dstack(tup: Sequence[ArrayLike]) -> ndarray:
    """Joins arrays along their third axis. A matrix is one layer."""
    return _join("dstack", tup, None)


def column_stack(tup: Sequence[ArrayLike]) -> ndarray:
    """Joins arrays along their second axis. A vector is one column."""
    return _join("column_stack", tup, None)


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> ndarray:
    """Joins two arrays; flattened, unless there is an axis."""
    return concatenate((arr, values), axis)


def block(arrays: ArrayLike) -> ndarray:
    """Joins nested lists of arrays: the innermost along the last axis, the next along the one before, and so on."""
    if not isinstance(arrays, list):
        return to_array(arrays).copy()
    depth, first = 0, arrays
    while isinstance(first, list) and first:
        depth, first = depth + 1, first[0]
    parts = [block(part) if isinstance(part, list) else to_array(part) for part in arrays]
    rank = max([depth, *(part.ndim for part in parts)])
    return concatenate([part.reshape((1,) * (rank - part.ndim) + part.shape) for part in parts], -depth)


# ---- Parts, which are views ----


def array_split(ary: ArrayLike, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[ndarray]:
    """Cuts an axis before the given positions, or into so many parts, the longer ones first."""
    array = to_array(ary)
    axis = axis_of(axis, array.ndim)
    cuts: Sequence[int] = integers(indices_or_sections)
    if not ndim(indices_or_sections):
        if cuts[0] < 1:
            raise MXNetValueError(f"indices_or_sections: expected at least one part, got {cuts[0]}")
        each, longer = divmod(array.shape[axis], cuts[0])
        cuts = [part * each + min(part, longer) for part in range(1, cuts[0])]
    return [array[along(axis, slice(*ends))] for ends in itertools.pairwise((0, *cuts, None))]


def split(ary: ArrayLike, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[ndarray]:
    """Cuts an axis before the given positions, or into so many equal parts."""
    parts = array_split(ary, indices_or_sections, axis)
    if not ndim(indices_or_sections) and parts[0].shape != parts[-1].shape:
        raise MXNetValueError(f"expected a number of parts that divides the axis, got {indices_or_sections}")
    return parts


def vsplit(ary: ArrayLike, indices_or_sections: int | Sequence[int]) -> list[ndarray]:
    """`split` along the first axis."""
    return split(ary, indices_or_sections, 0)


def hsplit(ary: ArrayLike, indices_or_sections: int | Sequence[int]) -> list[ndarray]:
    """`split` along the second axis, or along a vector."""
    return split(ary, indices_or_sections, int(to_array(ary).ndim > 1))


def dsplit(ary: ArrayLike, indices_or_sections: int | Sequence[int]) -> list[ndarray]:
    """`split` along the third axis."""
    return split(ary, indices_or_sections, 2)


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[ndarray, ...]:
    """The slices of an axis, without that axis."""
    array = to_array(x)
    axis = axis_of(axis, array.ndim)
    return tuple(array[along(axis, position)] for position in range(array.shape[axis]))


def apply_along_axis(func1d: Callable[..., Any], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any) -> ndarray:
    """Calls a function on each line along an axis. The axes of its results take the place of that one."""
    array = to_array(arr)
    axis = axis_of(axis, array.ndim)
    before, after = array.shape[:axis], array.shape[axis + 1 :]
    lines = (array[(*index[:axis], slice(None), *index[axis:])] for index in np.ndindex(*before, *after))
    results = stack([func1d(line, *args, **kwargs) for line in lines])
    own, others = range(array.ndim - 1, array.ndim + results.ndim - 2), range(array.ndim - 1)
    return results.reshape(before + after + results.shape[1:]).transpose([*others[:axis], *own, *others[axis:]])


# ---- More or fewer slices ----


def _places(obj: Any) -> dict[str, Any]:
    if isinstance(obj, slice):
        return {"start": obj.start, "stop": obj.stop, "step": 1 if obj.step is None else obj.step}
    return {"obj": to_array(obj, np.int64 if isinstance(obj, list | tuple) and not obj else None)}


def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: int | None = None) -> ndarray:
    """Puts new slices before the given positions of an axis."""
    array = to_array(arr)
    return operator("insert")(array, to_array(values, array.dtype), **_places(obj), axis=axis)


def delete(arr: ArrayLike, obj: Any, axis: int | None = None) -> ndarray:
    """Leaves out the given positions of an axis."""
    return operator("delete")(to_array(arr), **_places(obj), axis=axis)
