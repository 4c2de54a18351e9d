"""Makes NumPy's ufuncs of the library's elementwise operators, and puts them behind the array's `+`, `<` and kin."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._classic_habits import allows_classic_habits
from .._eager import call, register
from .._handles import Array
from .._native import lib
from .._signature import operator_handle
from ..error import MXNetTypeError
from ._array import defers_to, ndarray, with_defaults
from ._operands import (
    ArrayLike,
    DTypeLike,
    as_dtype,
    into,
    is_python_number,
    operator,
    to_array,
    to_operands,
    to_same_kind,
)

Ufunc = Callable[..., ndarray]

_INT64_LIMIT = 2**63


def _constant_outside(where: ArrayLike, operand: ArrayLike) -> ArrayLike:
    """Stops the gradient of the elements that `where` leaves out, which for `divide(a, b, where=b != 0)` is 0 / 0."""
    if not isinstance(operand, Array):
        return operand
    array = to_array(operand)
    return operator("where")(to_array(where), array, array.detach())


def _with_options(function: Ufunc, operands: tuple[Any, ...], out: Any, where: ArrayLike, dtype: DTypeLike) -> ndarray:
    """A call with any of a ufunc's options."""
    if where is not True:
        operands = tuple(_constant_outside(where, operand) for operand in operands)
    # `dtype` is the result's, so for a comparison bool says nothing about the operands.
    result = function(*operands) if dtype is None or as_dtype(dtype).kind == "b" else None
    if result is None or (dtype is not None and result.dtype.kind != "b"):
        result = function(*(to_same_kind(operand, dtype) for operand in operands))
    out = out[0] if isinstance(out, tuple) else out
    if where is not True:
        kept = out if isinstance(out, ndarray) else to_array(0, result.dtype)
        result = operator("where")(to_array(where), result, kept)
    return into(out, result, broadcasts=True)


def _named(function: Ufunc, name: str, operands: str) -> Ufunc:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"NumPy's `{name}({operands})`, element by element."
    return function


def unary(name: str) -> Ufunc:
    """The ufunc for the operator of one input with that name."""
    prepared = with_defaults(name)

    def ufunc(x: ArrayLike, /, out: Any = None, *, where: ArrayLike = True, dtype: DTypeLike = None) -> ndarray:
        if out is None and dtype is None and where is True:
            return call(prepared, 1, x if type(x) is ndarray else to_array(x))  # type: ignore[no-any-return]
        return _with_options(ufunc, (x,), out, where, dtype)

    return _named(ufunc, name, "x")


def _fits_narrow_call(number: Any) -> bool:
    return type(number) is float or (type(number) is int and -_INT64_LIMIT <= number < _INT64_LIMIT)


def _with_number(form: Any, array: ndarray, number: float) -> ndarray:
    return ndarray._wrap(
        (lib.MXAGScalar if type(number) is float else lib.MXAGIntegerScalar)(form, array._handle, number)
    )


@functools.cache
def binary(name: str) -> Ufunc:
    """The ufunc for the operator of two inputs, either of which may be a Python number."""
    prepared = with_defaults(name)
    number_second, number_first = (operator_handle(f"_numpy_{side}{name}_scalar") for side in ("", "r"))

    def ufunc(
        x1: ArrayLike, x2: ArrayLike, /, out: Any = None, *, where: ArrayLike = True, dtype: DTypeLike = None
    ) -> ndarray:
        if not (out is None and dtype is None and where is True):
            return _with_options(ufunc, (x1, x2), out, where, dtype)
        if type(x1) is not ndarray or type(x2) is not ndarray:
            if _fits_narrow_call(x2) and not is_python_number(x1):
                return _with_number(number_second, to_array(x1), x2)
            if _fits_narrow_call(x1) and not is_python_number(x2):
                return _with_number(number_first, to_array(x2), x1)
            x1, x2 = to_operands(x1, x2)
        return call(prepared, 2, x1, x2)  # type: ignore[no-any-return]

    return _named(ufunc, name, "x1, x2")


# eager.c's names for Python's operators, where NumPy's differ.
_INFIXES = {name: name for name in ("add", "subtract", "multiply", "power", "equal", "not_equal")} | {
    "divide": "true_divide",
    "modulo": "mod",
    "lesser": "less",
    "lesser_equal": "less_equal",
    "greater": "greater",
    "greater_equal": "greater_equal",
}


def _infix(key: str, lhs: Any, rhs: Any) -> Any:
    """NumPy refuses to subtract masks. As a classic habit, they count as 0 and 1."""
    if defers_to(lhs) or defers_to(rhs):
        return NotImplemented
    try:
        return binary(_INFIXES[key])(lhs, rhs)
    except MXNetTypeError:
        if key != "subtract" or not allows_classic_habits():
            raise
        return to_array(lhs, np.int64) - rhs


register(
    ndarray,
    {key: (f"_numpy_{name}", f"_numpy_{name}_scalar", f"_numpy_r{name}_scalar") for key, name in _INFIXES.items()},
    _infix,
)
