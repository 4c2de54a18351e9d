"""Sorting, ranks and distinct values."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..error import MXNetNotImplementedError, MXNetValueError
from ._array import ndarray
from ._operands import ArrayLike, Axes, axis_of, integers, operator, to_array, to_floats

__all__ = [
    "argpartition", "argsort", "bincount", "median", "partition", "percentile", "quantile", "searchsorted", "sort",
    "unique", "unique_all", "unique_counts", "unique_inverse", "unique_values",
]  # fmt: skip


def sort(
    a: ArrayLike, axis: int | None = -1, kind: str | None = None, *, stable: bool = True, descending: bool = False
) -> ndarray:
    """Sorts along an axis. The sort is always stable."""
    return operator("sort")(to_array(a), axis, descending)


def argsort(
    a: ArrayLike, axis: int | None = -1, kind: str | None = None, *, stable: bool = True, descending: bool = False
) -> ndarray:
    """The positions that sort along an axis. Equal elements keep their order."""
    return operator("argsort")(to_array(a), axis, descending)


def _checked_for_ranks(a: ArrayLike, kth: Any, axis: int | None) -> ndarray:
    array = to_array(a)
    length = array.size if axis is None else array.shape[axis_of(axis, array.ndim)]
    if not all(-length <= rank < length for rank in integers(kth)):
        raise MXNetValueError(f"kth: expected positions in an axis of size {length}, got {kth}")
    return array


def partition(a: ArrayLike, kth: Any, axis: int | None = -1) -> ndarray:
    """Puts the element of rank `kth` in its place. NumPy leaves the order of the others open; here they are sorted."""
    return sort(_checked_for_ranks(a, kth, axis), axis)


def argpartition(a: ArrayLike, kth: Any, axis: int | None = -1) -> ndarray:
    """The positions that `partition` takes."""
    return argsort(_checked_for_ranks(a, kth, axis), axis)


def searchsorted(a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike = None) -> ndarray:
    """Where each of `v` belongs in the rising vector `a`, or in `a[sorter]`."""
    return operator("searchsorted")(to_array(a) if sorter is None else to_array(a)[sorter], to_array(v), side)


def quantile(
    a: ArrayLike, q: ArrayLike, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> ndarray:
    """The values below which shares `q` of the elements lie."""
    return _at_ranks("quantile", a, q, axis, method, keepdims)


def percentile(
    a: ArrayLike, q: ArrayLike, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> ndarray:
    """The values below which `q` percent of the elements lie."""
    return _at_ranks("percentile", a, q, axis, method, keepdims)


def median(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    """The middle element over the given axes, or the mean of the middle two."""
    return quantile(to_floats(a), 0.5, axis, keepdims=keepdims)


def _at_ranks(name: str, a: ArrayLike, q: ArrayLike, axis: Axes, method: str, keepdims: bool) -> ndarray:
    if method not in ("linear", "midpoint", "lower", "higher", "nearest"):
        raise MXNetNotImplementedError(f"method: expected linear, midpoint, lower, higher or nearest, got {method!r}")
    ranks = {"q_scalar": q} if type(q) in (int, float) else {"q": to_array(q)}
    return operator(name)(to_array(a), axis=axis, interpolation=method, keepdims=keepdims, **ranks)


def bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0) -> ndarray:
    """How often each integer from 0 on appears, or the sum of its weights."""
    weighted = weights is not None
    return operator("bincount")(to_array(x), to_array(weights) if weighted else None, minlength, weighted)


# ---- Distinct values ----


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
) -> Any:
    """The distinct elements, sorted; and if asked, where each first appears, which each element is, and the counts."""
    result = operator("unique")(to_array(ar), return_index, return_inverse, return_counts, axis, equal_nan)
    return tuple(result) if isinstance(result, list) else result


class UniqueAll(NamedTuple):
    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCounts(NamedTuple):
    values: ndarray
    counts: ndarray


class UniqueInverse(NamedTuple):
    values: ndarray
    inverse_indices: ndarray


def unique_all(x: ArrayLike, /) -> UniqueAll:
    """All four results of `unique`, where each NaN is distinct."""
    return UniqueAll(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: ArrayLike, /) -> UniqueCounts:
    """The distinct elements, and how often each appears."""
    return UniqueCounts(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ArrayLike, /) -> UniqueInverse:
    """The distinct elements, and which of them each element is."""
    return UniqueInverse(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: ArrayLike, /) -> ndarray:
    """The distinct elements."""
    values: ndarray = unique(x, equal_nan=False)
    return values
