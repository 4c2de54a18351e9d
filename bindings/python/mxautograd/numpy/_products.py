"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import operator as builtin
import string
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..error import MXNetValueError
from . import _views
from ._array import ndarray
from ._operands import ArrayLike, DTypeLike, axis_of, integers, into, operator, to_array
from ._shapes import moveaxis, ravel

__all__ = [
    "cross", "dot", "einsum", "inner", "kron", "matmul", "outer", "tensordot", "vdot", "vecdot",
]  # fmt: skip

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def dot(a: ArrayLike, b: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Sums products over the last axis of `a` and the last but one of `b`, or its only one."""
    return into(out, operator("dot")(to_array(a), to_array(b)))


def matmul(x1: ArrayLike, x2: ArrayLike, /, out: Any = None, *, dtype: DTypeLike = None) -> ndarray:
    """The matrix product over the last two axes. The others broadcast."""
    return into(out[0] if isinstance(out, tuple) else out, operator("matmul")(to_array(x1, dtype), to_array(x2, dtype)))


def tensordot(a: ArrayLike, b: ArrayLike, axes: int | Sequence[int | Sequence[int]] = 2) -> ndarray:
    """Sums products over that many last axes of `a` and first of `b`, or over the axes in a pair of lists."""
    if not isinstance(axes, Iterable):
        return operator("tensordot_int_axes")(to_array(a), to_array(b), builtin.index(axes))
    of_a, of_b = axes
    return operator("tensordot")(to_array(a), to_array(b), integers(of_a), integers(of_b))


def inner(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """Sums products over the last axis of both."""
    a, b = to_array(a), to_array(b)
    return tensordot(a, b, (-1, -1) if a.ndim and b.ndim else 0)


def outer(a: ArrayLike, b: ArrayLike, out: ndarray | None = None) -> ndarray:
    """The matrix of the products of each element of `a` with each of `b`."""
    return into(out, tensordot(ravel(a), ravel(b), 0))


def vdot(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """The sum of the products of the flattened arrays."""
    return dot(ravel(a), ravel(b))


def _axis_last(value: ArrayLike, axis: int) -> ndarray:
    array = to_array(value)
    return array if axis_of(axis, array.ndim) == array.ndim - 1 else moveaxis(array, axis, -1)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """Sums products along one axis. The others broadcast."""
    return operator("vecdot")(_axis_last(x1, axis), _axis_last(x2, axis))


def kron(a: ArrayLike, b: ArrayLike) -> ndarray:
    """The Kronecker product: a copy of `b` for each element of `a`, scaled by it."""
    return operator("kron")(to_array(a), to_array(b))


def cross(
    a: ArrayLike, b: ArrayLike, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> ndarray:
    """The cross products of vectors of 3 components. Those of two vectors of 2 are numbers."""
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = _axis_last(a, axisa), _axis_last(b, axisb)
    product = operator("cross")(a, b)
    return product if axisc == -1 or a.shape[-1] == b.shape[-1] == 2 else moveaxis(product, -1, axisc)


def _term(labels: Iterable[Any]) -> str:
    def letter(label: Any) -> str:
        if not 0 <= builtin.index(label) < len(_LETTERS):
            raise MXNetValueError(f"einsum: expected subscripts from 0 to {len(_LETTERS) - 1}, got {label}")
        return _LETTERS[builtin.index(label)]

    return "".join("..." if label is Ellipsis else letter(label) for label in labels)


def einsum(*operands: Any, out: ndarray | None = None, dtype: DTypeLike = None, optimize: Any = False) -> ndarray:
    """Sums products by subscripts: `einsum("ij,jk->ik", a, b)`, or `einsum(a, [0, 1], b, [1, 2], [0, 2])`.

    It always chooses a cheap order, whatever `optimize` says.
    """
    if len(operands) < 2:
        raise MXNetValueError(f"einsum: expected subscripts and at least one array, got {len(operands)} arguments")
    if isinstance(operands[0], str):
        subscripts, arrays = operands[0], operands[1:]
    else:
        output = f"->{_term(operands[-1])}" if len(operands) % 2 else ""
        subscripts, arrays = ",".join(map(_term, operands[1::2])) + output, operands[:-1:2]
    result = operator("einsum")(*(to_array(array, dtype) for array in arrays), subscripts=subscripts)
    if len(arrays) == 1 and isinstance(arrays[0], ndarray) and result.dtype == arrays[0].dtype:
        # With no sum it is a view, through which `einsum("ii->i", a)[:] = 0` writes to a diagonal.
        _views.derive_as_numpy_does(result, arrays[0], lambda values: np.einsum(subscripts, values))
    return into(out, result)
