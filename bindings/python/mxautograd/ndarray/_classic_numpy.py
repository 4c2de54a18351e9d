"""The NumPy functions that treat NDArrays of floats by the classic rules, as `numpy_array * x` must.

The result is an NDArray in their dtype, sparse if the operator's is, and one number has shape (1,).
"""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._handles import NUMBER_TYPES, Array
from . import _arithmetic
from ._wrappers import wrapper

_SAME_NAME = """sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh exp expm1 log log2 log10 log1p
    sqrt cbrt square reciprocal negative floor ceil trunc degrees radians"""
_OPERATORS = {name: name for name in _SAME_NAME.split()} | {
    "absolute": "abs",
    "fabs": "abs",
    "rad2deg": "degrees",
    "deg2rad": "radians",
    "positive": "_copy",
    "sign": "_numpy_sign",  # the classic operator gives 0 for NaN
}
_FUNCTIONS = {name: name for name in ("add", "subtract", "multiply", "divide", "power", "maximum", "minimum")} | {
    "true_divide": "divide",
    "remainder": "modulo",
}


def as_operands(values: Any) -> list[Any] | None:
    """NumPy's arrays become constants with the first NDArray's dtype. None if one cannot."""
    model = next((value for value in values if isinstance(value, Array)), None)
    if model is None:
        return None
    operands = []
    for value in values:
        if not isinstance(value, (Array, *NUMBER_TYPES)):
            value = np.asarray(value)
            if not np.can_cast(value.dtype, model.dtype, "same_kind"):
                return None
            value = model._from_numpy(value.astype(model.dtype), model.context) if value.ndim else value.item()
        operands.append(value)
    return operands


def _on_arrays(function: Callable[..., Any], values: Any, **parameters: Any) -> Any:
    operands = as_operands(values)
    if operands is None or not all(isinstance(operand, Array) for operand in operands):
        return NotImplemented
    return function(*operands, **parameters)


def _reduction(name: str) -> Callable[..., Any]:
    def reduce(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        # An empty tuple means no axis to NumPy, and every axis to the operator.
        return a.copy() if isinstance(axis, tuple) and not axis else wrapper(name)(a, axis=axis, keepdims=keepdims)

    return reduce


def _product(a: Any, b: Any) -> Any:
    return _on_arrays(operator.matmul, (a, b)) if np.ndim(b) <= 2 else NotImplemented


def _concatenate(arrays: Any, axis: int | None = 0) -> Any:
    return NotImplemented if axis is None else _on_arrays(wrapper("concat"), arrays, dim=axis)


# Each takes those of NumPy's arguments that it supports.
_ARRAY_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
    np.size: lambda a: a.size,
    np.sum: _reduction("sum"),
    np.mean: _reduction("mean"),
    np.prod: _reduction("prod"),
    np.max: _reduction("max"),
    np.min: _reduction("min"),
    np.amax: _reduction("max"),
    np.amin: _reduction("min"),
    np.dot: _product,
    np.reshape: lambda a, shape, /: a.reshape(shape),
    np.transpose: lambda a, axes=None: a.transpose(axes=() if axes is None else axes),
    np.concatenate: _concatenate,
    np.stack: lambda arrays, axis=0: _on_arrays(wrapper("stack"), arrays, axis=axis),
}
_signature_of = functools.cache(inspect.signature)


def gives_ndarray(function: Any) -> bool:
    """Whether this function of NumPy's gives an array of ours even where no gradient is at stake."""
    comparisons = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)
    if isinstance(function, np.ufunc):
        return (
            function in (np.matmul, *comparisons) or function.__name__ in _OPERATORS or function.__name__ in _FUNCTIONS
        )
    return function in _ARRAY_FUNCTIONS


def apply(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The result, or NotImplemented for another function or other arguments."""
    if isinstance(function, np.ufunc) and not kwargs:
        name = function.__name__
        if name in _OPERATORS:
            return wrapper(_OPERATORS[name])(*args)
        if name in _FUNCTIONS and (operands := as_operands(args)):
            return _arithmetic.apply(_FUNCTIONS[name], *operands)
        return _product(*args) if name == "matmul" else NotImplemented
    try:
        ours = _ARRAY_FUNCTIONS[function]
        _signature_of(ours).bind(*args, **kwargs)
    except (KeyError, TypeError):
        return NotImplemented
    return ours(*args, **kwargs)
