"""Differences, integrals and interpolation of sampled values, and polynomials."""

from __future__ import annotations

from typing import Any

from ..error import MXNetNotImplementedError, MXNetTypeError
from ._array import ndarray
from ._joining import concatenate
from ._operands import ArrayLike, Axes, axes_of, axis_of, operator, to_array, to_floats, to_operands
from ._shapes import broadcast_to

__all__ = [
    "diff", "ediff1d", "gradient", "interp", "polyval", "trapezoid",
]  # fmt: skip


def diff(a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None) -> ndarray:
    """The differences of neighbours along an axis, taken `n` times, after `prepend` and `append` are joined on."""
    array = to_array(a)
    if n != 0 and (prepend is not None or append is not None):
        axis = axis_of(axis, array.ndim)
        one_slice = (*array.shape[:axis], 1, *array.shape[axis + 1 :])
        parts = [to_array(part) for part in (prepend, array, append) if part is not None]
        array = concatenate([part if part.shape else broadcast_to(part, one_slice) for part in parts], axis)
    return operator("diff")(array, n, axis)


def ediff1d(ary: ArrayLike, to_end: ArrayLike = None, to_begin: ArrayLike = None) -> ndarray:
    """The differences of neighbours in the flattened array, between `to_begin` and `to_end`."""
    steps = operator("ediff1d")(to_array(ary))
    return concatenate([part for part in (to_begin, steps, to_end) if part is not None], None, dtype=steps.dtype)


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Axes = None, edge_order: int = 1) -> Any:
    """Slopes along each axis by central differences, and by one-sided ones at the ends.

    For all axes or for each, `varargs` may give the distance between samples, or their coordinates.
    """
    values = to_floats(f)
    axes = axes_of(axis, values.ndim)
    if edge_order != 1:
        raise MXNetNotImplementedError(f"edge_order: expected 1, got {edge_order}")
    if len(varargs) not in (0, 1, len(axes)):
        raise MXNetTypeError(f"expected a spacing for all axes or for each of {len(axes)}, got {len(varargs)}")
    spacings = varargs if len(varargs) > 1 else (varargs or (1,)) * len(axes)
    slopes = tuple(operator("gradient")(values, to_array(x), k) for k, x in zip(axes, spacings, strict=True))
    return slopes[0] if len(slopes) == 1 else slopes


def trapezoid(y: ArrayLike, x: ArrayLike = None, dx: ArrayLike = 1.0, axis: int = -1) -> ndarray:
    """The integral along an axis by the trapezoid rule, over coordinates `x` or with samples `dx` apart."""
    values = to_floats(y)
    if x is not None:
        dx = diff(x, axis=axis if to_array(x).ndim > 1 else 0)
        if dx.ndim == 1:
            dx = dx.reshape(dx.shape + (1,) * (values.ndim - 1 - axis_of(axis, values.ndim)))
    return operator("trapezoid")(*to_operands(values, dx), axis)


def interp(x: ArrayLike, xp: ArrayLike, fp: ArrayLike, left: ArrayLike = None, right: ArrayLike = None) -> ndarray:
    """Linear interpolation at `x` of values `fp` at the rising points `xp`; outside them, `left` and `right`."""
    x, xp, fp = (to_array(values, float) for values in (x, xp, fp))
    result = operator("interp")(x, xp, fp)
    for is_outside, value in ((x < xp[0], left), (x > xp[-1], right)):
        result = result if value is None else operator("where")(is_outside, to_array(value, float), result)
    return result


def polyval(p: ArrayLike, x: ArrayLike) -> ndarray:
    """The polynomial with coefficients `p`, the highest power's first, at `x`."""
    return operator("polyval")(to_array(p), to_array(x))
