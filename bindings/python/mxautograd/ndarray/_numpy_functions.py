"""NumPy's functions on NDArrays. The common ones become operators; the rest get the values, if no gradient is lost."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _outline
from .._handles import NUMBER_TYPES, Array
from . import _arithmetic, _interop
from ._wrappers import wrapper

_SAME_NAME = """sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh exp expm1 log log2 log10 log1p
    sqrt cbrt square reciprocal negative sign floor ceil trunc degrees radians"""
_OPERATORS = {name: name for name in _SAME_NAME.split()} | {
    "absolute": "abs",
    "fabs": "abs",
    "rad2deg": "degrees",
    "deg2rad": "radians",
    "positive": "_copy",
}
_ARITHMETIC = """add subtract multiply divide power maximum minimum equal not_equal greater greater_equal"""
_FUNCTIONS = {name: name for name in _ARITHMETIC.split()} | {
    "true_divide": "divide",
    "less": "lesser",
    "less_equal": "lesser_equal",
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
    np.transpose: lambda a, axes=None: a.transpose(axes=axes or ()),
    np.concatenate: _concatenate,
    np.stack: lambda arrays, axis=0: _on_arrays(wrapper("stack"), arrays, axis=axis),
}
_signature_of = functools.cache(inspect.signature)


def _on_values(function: Callable[..., Any], name: str, args: Any, kwargs: Any) -> Any:
    def values_of(leaf: Any) -> Any:
        if not isinstance(leaf, Array):
            return leaf
        _interop.refuse_if_recorded(leaf, f"numpy.{name}")
        return _interop.view_for_reading(leaf)

    args, kwargs = _outline.map_leaves(values_of, (args, kwargs))
    return function(*args, **kwargs)


def apply_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """NDArray.__array_ufunc__."""
    name, result = ufunc.__name__, NotImplemented
    if method == "__call__" and not kwargs:
        if name in _OPERATORS and np.issubdtype(inputs[0].dtype, np.floating):
            result = wrapper(_OPERATORS[name])(*inputs)
        elif name in _FUNCTIONS and (operands := as_operands(inputs)):
            result = _arithmetic.apply(_FUNCTIONS[name], *operands)
        elif name == "matmul":
            result = _product(*inputs)
    return _on_values(getattr(ufunc, method), name, inputs, kwargs) if result is NotImplemented else result


def apply_function(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """NDArray.__array_function__."""
    result = NotImplemented
    if ours := _ARRAY_FUNCTIONS.get(function):
        try:
            _signature_of(ours).bind(*args, **kwargs)
        except TypeError:
            pass
        else:
            result = ours(*args, **kwargs)
    return _on_values(function, function.__name__, args, kwargs) if result is NotImplemented else result
