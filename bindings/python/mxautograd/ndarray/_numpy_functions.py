"""NumPy's own functions on our arrays. `mx.np` does those it has; the rest get the values if no gradient is lost."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .._classic_habits import retry_with_axes
from .._handles import Array, follows_numpy
from .._lazy_numpy import mx_np
from .._native import lib
from .._outline import map_leaves
from ..error import MXNetTypeError
from . import _classic_numpy, _interop

# What a ufunc's methods are called as functions.
_METHODS: dict[str, dict[Any, str]] = {
    "reduce": {np.add: "sum", np.multiply: "prod", np.maximum: "max", np.minimum: "min"}
    | {np.logical_and: "all", np.logical_or: "any"},
    "accumulate": {np.add: "cumsum", np.multiply: "cumprod"},
}


def _counterpart(function: Any) -> Any:
    """The function of `mx.np` that stands for one of NumPy or of scipy.special, or None."""
    name = function.__name__
    for theirs, ours in ((np, ""), (np.linalg, "linalg"), (sys.modules.get("scipy.special"), "special")):
        if getattr(theirs, name, None) is function:
            return getattr(getattr(mx_np(), ours, None) if ours else mx_np(), name, None)
    return None


def _outer(ufunc: Callable[..., Any], a: Any, b: Any, /) -> Any:
    a, b = mx_np().asarray(a), mx_np().asarray(b)
    return ufunc(a.reshape(a.shape + (1,) * b.ndim), b)


def _method_counterpart(ufunc: np.ufunc, method: str) -> Any:
    if method == "outer" and (ours := _counterpart(ufunc)):
        return functools.partial(_outer, ours)
    if name := _METHODS.get(method, {}).get(ufunc):
        return lambda array, axis=0, **options: getattr(mx_np(), name)(array, axis, **options)
    return None


def _leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, value)
    return found


def _carries_no_gradient(result: Any) -> bool:
    """True of positions, counts and truths. None is not, since the function may have written floats somewhere."""
    return all(
        isinstance(leaf, int | str | np.dtype | type) or getattr(getattr(leaf, "dtype", None), "kind", "f") in "biu"
        for leaf in _leaves(result)
    )


def _on_values(function: Any, name: str, args: Any, kwargs: Any, obstacle: str) -> Any:
    is_recorded = any(
        isinstance(leaf, Array) and _interop.has_gradient_to_lose(leaf) for leaf in _leaves((args, kwargs))
    )
    out = kwargs.get("out")
    if not is_recorded or out is None or _carries_no_gradient(out):
        args, kwargs = map_leaves(lambda x: _interop.view_for_reading(x) if isinstance(x, Array) else x, (args, kwargs))
        result = function(*args, **kwargs)
        if not is_recorded or _carries_no_gradient(result):
            return result
    raise MXNetTypeError(
        f"{name} would lose the gradient of a recorded array ({obstacle}). Write it with mx.np's functions or as an "
        "mx.autograd.Function, or call detach() or asnumpy() if no gradient is wanted"
    )


def _by_numpy_rules(function: Any, name: str, ours: Any, args: Any, kwargs: Any) -> Any:
    obstacle = "mx.np does not have it"
    if ours is not None:
        try:
            return ours(*args, **kwargs)
        except (TypeError, NotImplementedError) as error:  # NumPy may know the option or the dtype
            if lib.MXAGIsCapturing():
                raise
            obstacle = str(error)
        except ValueError as error:
            return retry_with_axes(error, ours, args, kwargs)
    return _on_values(function, name, args, kwargs, obstacle)


def _apply(function: Any, name: str, find_ours: Callable[[], Any], args: Any, kwargs: Any) -> Any:
    """With NDArrays alone, the common functions give NDArrays, and others NumPy's arrays unless that cuts a graph."""
    arrays = [] if args and follows_numpy(args[0]) else [x for x in _leaves((args, kwargs)) if isinstance(x, Array)]
    if not arrays or any(map(follows_numpy, arrays)):
        return _by_numpy_rules(function, name, find_ours(), args, kwargs)
    dtype, *others = {np.dtype(array.dtype) for array in arrays}
    if dtype.kind == "f" and not others:
        result = _classic_numpy.apply(function, args, kwargs)
        if result is not NotImplemented:
            return result
    elif _classic_numpy.gives_ndarray(function) and not isinstance(function, np.ufunc) and "dtype" not in kwargs:
        result = _by_numpy_rules(function, name, find_ours(), args, kwargs)
        return result.reshape(1) if follows_numpy(result) and not result.shape else result
    in_graph = lib.MXAGIsCapturing() or any(map(_interop.is_recorded, arrays))
    is_wanted = in_graph or (isinstance(function, np.ufunc) and _classic_numpy.gives_ndarray(function) and not kwargs)
    return _by_numpy_rules(function, name, find_ours() if is_wanted else None, args, kwargs)


def _has_foreign(types: Iterable[type], protocol: str) -> bool:
    """Whether one of the types has an override of its own, which must get its turn."""
    default = getattr(np.ndarray, protocol)
    return any(not issubclass(kind, Array) and getattr(kind, protocol, default) is not default for kind in types)


def _update_at(ufunc: np.ufunc, name: str, target: Any, *others: Any) -> None:
    """`np.add.at` and its kin would write even to a read-only view, unseen by graphs, so they get a copy."""

    def updated(values: np.ndarray[Any, Any], *arguments: Any) -> np.ndarray[Any, Any]:
        result = values.copy()
        ufunc.at(result, *arguments)
        return result

    target[...] = _on_values(updated, name, (target, *others), {}, "mx.np does not have it")


def apply_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """NDArray.__array_ufunc__."""
    if _has_foreign(map(type, (*inputs, *kwargs.get("out", ()))), "__array_ufunc__"):
        return NotImplemented
    if method == "__call__":
        return _apply(ufunc, ufunc.__name__, lambda: _counterpart(ufunc), inputs, kwargs)
    name = f"{ufunc.__name__}.{method}"
    if method == "at" and isinstance(inputs[0], Array):
        return _update_at(ufunc, name, *inputs)
    return _apply(getattr(ufunc, method), name, lambda: _method_counterpart(ufunc, method), inputs, kwargs)


def apply_function(function: Any, types: Iterable[type], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """NDArray.__array_function__."""
    if _has_foreign(types, "__array_function__"):
        return NotImplemented
    return _apply(function, f"{function.__module__}.{function.__name__}", lambda: _counterpart(function), args, kwargs)
