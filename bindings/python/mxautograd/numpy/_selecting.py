"""Taking and putting elements by position, and diagonals and triangles."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..error import MXNetTypeError, MXNetValueError
from ._array import ndarray
from ._operands import ArrayLike, DTypeLike, into, operator, optional_dtype, to_array, to_same_kind

__all__ = [
    "argwhere", "compress", "copyto", "diag", "diag_indices", "diagflat", "diagonal", "extract", "fill_diagonal",
    "flatnonzero", "ndindex", "nonzero", "take", "take_along_axis", "trace", "tril", "tril_indices", "triu",
    "triu_indices",
]  # fmt: skip


def _positions(indices: ArrayLike) -> ndarray:
    positions = to_array(indices, np.int64 if isinstance(indices, list | tuple) and not indices else None)
    if positions.dtype.kind == "f":
        raise MXNetTypeError(f"indices: expected integers, got {positions.dtype}")
    return to_array(positions, np.int64)


def take(
    a: ArrayLike, indices: ArrayLike, axis: int | None = None, out: ndarray | None = None, mode: str = "raise"
) -> ndarray:
    """The slices at the given positions of an axis. The modes are raise, wrap and clip."""
    return into(out, operator("take")(to_array(a), _positions(indices), axis, mode))


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> ndarray:
    """From each line along an axis, the elements at that line's own positions."""
    return operator("take_along_axis")(to_array(arr), _positions(indices), axis)


def compress(condition: ArrayLike, a: ArrayLike, axis: int | None = None) -> ndarray:
    """The slices of an axis for which the condition holds."""
    return take(a, flatnonzero(condition), axis)


def extract(condition: ArrayLike, arr: ArrayLike) -> ndarray:
    """The elements for which the condition holds, both flattened."""
    return compress(condition, arr)


def argwhere(a: ArrayLike) -> ndarray:
    """The coordinates of the elements that are not 0, one row for each."""
    return operator("argwhere")(to_array(a))


def nonzero(a: ArrayLike) -> tuple[ndarray, ...]:
    """The coordinates of the elements that are not 0, as a vector for each axis."""
    if not to_array(a).shape:
        raise MXNetValueError("nonzero: expected an array with at least one axis, got shape ()")
    return tuple(argwhere(a).T)


def flatnonzero(a: ArrayLike) -> ndarray:
    """The positions of the elements that are not 0, in the flattened array."""
    return nonzero(to_array(a).ravel())[0]


def _destination(array: Any, name: str) -> ndarray:
    if not isinstance(array, ndarray):
        raise MXNetTypeError(f"{name}: expected an mx.np array to write to, got {type(array).__name__}")
    return array


def copyto(dst: ndarray, src: ArrayLike, *, where: ArrayLike = True) -> None:
    """`dst[...] = src`, where a mask allows it. Floats do not go into integers."""
    values = to_same_kind(src, _destination(dst, "copyto").dtype)
    dst[...] = values if where is True else operator("where")(to_array(where), values, dst)


def fill_diagonal(a: ndarray, val: ArrayLike) -> None:
    """Writes to the main diagonal."""
    _destination(a, "fill_diagonal")[np.diag_indices(min(a.shape), a.ndim)] = val


# ---- Diagonals and triangles ----


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> ndarray:
    """A diagonal across two axes, as the last axis."""
    return operator("diagonal")(to_array(a), offset, axis1, axis2)


def trace(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike = None) -> ndarray:
    """The sum of a diagonal across two axes."""
    return operator("trace")(to_array(a), offset, axis1, axis2, optional_dtype(dtype))


def diag(v: ArrayLike, k: int = 0) -> ndarray:
    """A matrix with a vector on diagonal `k`; or, of a matrix, that diagonal."""
    return operator("diag")(to_array(v), k)


def diagflat(v: ArrayLike, k: int = 0) -> ndarray:
    """A matrix with the flattened array on diagonal `k`."""
    return operator("diagflat")(to_array(v), k)


def tril(m: ArrayLike, k: int = 0) -> ndarray:
    """Matrices with zeros above diagonal `k`."""
    return operator("tril")(to_array(m), k)


def triu(m: ArrayLike, k: int = 0) -> ndarray:
    """Matrices with zeros below diagonal `k`."""
    return operator("triu")(to_array(m), k)


# These depend on sizes alone. They give NumPy's arrays, which index ours too.
diag_indices, tril_indices, triu_indices, ndindex = np.diag_indices, np.tril_indices, np.triu_indices, np.ndindex
