"""Sums, extremes and statistics over axes, and running totals along one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..error import MXNetNotImplementedError, MXNetValueError
from . import _elementwise
from ._array import ndarray
from ._operands import ArrayLike, Axes, DTypeLike, axis_of, into, operator, optional_dtype, to_array

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "average", "count_nonzero", "cumprod", "cumsum",
    "cumulative_prod", "cumulative_sum", "max", "mean", "min", "nanmax", "nanmean", "nanmin", "nanprod", "nansum",
    "prod", "ptp", "std", "sum", "var",
]  # fmt: skip

Reduction = Callable[..., ndarray]


def _masked(a: ArrayLike, where: ArrayLike, neutral: float) -> ndarray:
    array = to_array(a)
    return array if where is True else operator("where")(to_array(where), array, to_array(neutral, array.dtype))


def _exact(initial: float | None) -> float | None:
    """An operator's parameters are doubles, which would round a large integer. The largest int64 comes back whole."""
    if isinstance(initial, int | np.integer) and int(initial) not in (float(initial), 2**63 - 1):
        raise MXNetNotImplementedError(f"initial: expected a number that float64 holds exactly, got {initial}")
    return initial


def _described(function: Reduction, name: str, text: str) -> Reduction:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = text
    return function


def _total(name: str, neutral: int, text: str) -> Reduction:
    def total(
        a: ArrayLike,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: ndarray | None = None,
        keepdims: bool = False,
        initial: float | None = None,
        where: ArrayLike = True,
    ) -> ndarray:
        return into(
            out, operator(name)(_masked(a, where, neutral), axis, optional_dtype(dtype), keepdims, _exact(initial))
        )

    return _described(total, name, text)


def _extreme(name: str, text: str) -> Reduction:
    def extreme(
        a: ArrayLike,
        axis: Axes = None,
        out: ndarray | None = None,
        keepdims: bool = False,
        initial: float | None = None,
        where: ArrayLike = True,
    ) -> ndarray:
        if where is not True and initial is None:
            raise MXNetValueError(f"{name}: initial: expected a number, since `where` is given, got None")
        return into(out, operator(name)(_masked(a, where, initial or 0), axis, keepdims, _exact(initial)))

    return _described(extreme, name, text)


def _truth(name: str, neutral: bool, text: str) -> Reduction:
    def truth(
        a: ArrayLike, axis: Axes = None, out: ndarray | None = None, keepdims: bool = False, *, where: ArrayLike = True
    ) -> ndarray:
        return into(out, operator(name)(_masked(a, where, neutral), axis, keepdims))

    return _described(truth, name, text)


def _spread(name: str, text: str) -> Reduction:
    def spread(
        a: ArrayLike,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: ndarray | None = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        correction: float | None = None,
    ) -> ndarray:
        lost = ddof if correction is None else correction
        return into(out, operator(name)(to_array(a), axis, optional_dtype(dtype), lost, keepdims))

    return _described(spread, name, text)


def _search(name: str, text: str) -> Reduction:
    def search(a: ArrayLike, axis: int | None = None, out: ndarray | None = None, *, keepdims: bool = False) -> ndarray:
        return into(out, operator(name)(to_array(a), axis, keepdims))

    return _described(search, name, text)


def _scan(name: str, text: str) -> Reduction:
    def scan(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: ndarray | None = None) -> ndarray:
        return into(out, operator(name)(to_array(a), axis, optional_dtype(dtype)))

    return _described(scan, name, text)


def _cumulative(name: str, scan: Reduction, neutral: int) -> Reduction:
    def cumulative(
        x: ArrayLike, /, *, axis: int | None = None, dtype: DTypeLike = None, include_initial: bool = False
    ) -> ndarray:
        array = to_array(x)
        if axis is None and array.ndim > 1:
            raise MXNetValueError(f"{name}: axis: expected one for an array of shape {array.shape}, got None")
        result = scan(array, axis, dtype)
        if not include_initial:
            return result
        along = axis_of(axis or 0, result.ndim)
        first = np.full((*result.shape[:along], 1, *result.shape[along + 1 :]), neutral, result.dtype)
        return operator("concatenate")(to_array(first), result, axis=along)

    return _described(cumulative, name, f"The array API's `{scan.__name__}`, which can start with {neutral}.")


sum = _total("sum", 0, "The sum over the given axes.")
prod = _total("prod", 1, "The product over the given axes.")
max = amax = _extreme("max", "The largest element over the given axes. Ties share the gradient.")
min = amin = _extreme("min", "The smallest element over the given axes. Ties share the gradient.")
any = _truth("any", False, "Whether any element over the given axes is true.")
all = _truth("all", True, "Whether every element over the given axes is true.")
var = _spread("var", "The variance over the given axes.")
std = _spread("std", "The standard deviation over the given axes.")
argmax = _search("argmax", "The position of the first largest element, or of the first NaN.")
argmin = _search("argmin", "The position of the first smallest element, or of the first NaN.")
cumsum = _scan("cumsum", "Running sums along an axis.")
cumprod = _scan("cumprod", "Running products along an axis.")
cumulative_sum = _cumulative("cumulative_sum", cumsum, 0)
cumulative_prod = _cumulative("cumulative_prod", cumprod, 1)


def mean(
    a: ArrayLike, axis: Axes = None, dtype: DTypeLike = None, out: ndarray | None = None, keepdims: bool = False
) -> ndarray:
    """The mean over the given axes."""
    return into(out, operator("mean")(to_array(a), axis, optional_dtype(dtype), keepdims))


def average(
    a: ArrayLike, axis: Axes = None, weights: ArrayLike = None, returned: bool = False, *, keepdims: bool = False
) -> Any:
    """The weighted mean over the given axes, and if `returned` also the sum of the weights."""
    weighted = weights is not None
    result = operator("average")(
        to_array(a), to_array(weights) if weighted else None, axis, returned, weighted, keepdims
    )
    return tuple(result) if returned else result


def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    """How many elements over the given axes are not 0."""
    return operator("count_nonzero")(to_array(a), axis, keepdims)


def ptp(a: ArrayLike, axis: Axes = None, out: ndarray | None = None, keepdims: bool = False) -> ndarray:
    """The largest element less the smallest, over the given axes."""
    return into(out, operator("ptp")(to_array(a), axis, keepdims))


def nansum(a: ArrayLike, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False) -> ndarray:
    """The sum of the elements that are not NaN."""
    return sum(a, axis, dtype, keepdims=keepdims, where=~_elementwise.isnan(a))


def nanprod(a: ArrayLike, axis: Axes = None, dtype: DTypeLike = None, *, keepdims: bool = False) -> ndarray:
    """The product of the elements that are not NaN."""
    return prod(a, axis, dtype, keepdims=keepdims, where=~_elementwise.isnan(a))


def nanmax(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    """The largest element that is not NaN."""
    return operator("nanmax")(to_array(a), axis, keepdims)


def nanmin(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    """The smallest element that is not NaN."""
    return operator("nanmin")(to_array(a), axis, keepdims)


def nanmean(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    """The mean of the elements that are not NaN."""
    return operator("nanmean")(to_array(a), axis, keepdims)
