"""Reductions, running sums and searches along axes."""

import math
from collections.abc import Callable

import numpy as np

from ..spelling import (
    Integers,
    along,
    axis_in,
    cast,
    highest,
    integer,
    integers,
    lowest,
    padded,
    reshape,
    sliced,
    where,
    widened,
)
from ..table import Translation, translates
from ..values import Value, apply, constant, full

Reduce = Callable[[str, Value], Value]
"""Applies one of the library's reductions over the node's axes."""

REDUCTIONS: dict[str, Callable[[Reduce, Value], Value]] = {
    "ReduceL1": lambda reduce, x: reduce("sum", apply("_numpy_absolute", x)),
    "ReduceL2": lambda reduce, x: reduce("vector_norm", x),
    "ReduceLogSum": lambda reduce, x: apply("_numpy_log", reduce("sum", x)),
    "ReduceLogSumExp": lambda reduce, x: reduce("logsumexp", x),
    "ReduceMax": lambda reduce, x: reduce("max", x),
    "ReduceMean": lambda reduce, x: reduce("mean", x),
    "ReduceMin": lambda reduce, x: reduce("min", x),
    "ReduceProd": lambda reduce, x: reduce("prod", x),
    "ReduceSum": lambda reduce, x: reduce("sum", x),
    "ReduceSumSquare": lambda reduce, x: reduce("sum", x * x),
}
OF_NO_ELEMENTS = {"max": lowest, "min": highest, "logsumexp": lowest}
"""NumPy has no answer there, and ONNX has these."""


def _reduction(formula: Callable[[Reduce, Value], Value]) -> Translation:
    def translation(x: Value, axes: Integers = (), *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Value:
        listed = sorted(axis_in(x.ndim, axis) for axis in integers(axes or ()))
        over = tuple(listed if listed or noop_with_empty_axes else range(x.ndim))

        def reduce(name: str, y: Value) -> Value:
            if y.size == 0 and name in OF_NO_ELEMENTS:
                return full(reduce("sum", y).shape, OF_NO_ELEMENTS[name](y.dtype), y.dtype)
            return apply(f"_numpy_{name}", y, axis=over, keepdims=bool(keepdims))

        return cast(formula(reduce, widened(x)), x.dtype)

    return translation


def _search(op: str) -> Translation:
    def translation(x: Value, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Value:
        found = apply(op, _flipped(x, axis) if select_last_index else x, axis=axis, keepdims=bool(keepdims))
        return constant(x.shape[axis] - 1, "int64") - found if select_last_index else found

    return translation


def _running(op: str, of_nothing: int) -> Translation:
    def translation(x: Value, axis: Value, *, exclusive: int = 0, reverse: int = 0) -> Value:
        at = axis_in(x.ndim, integer(axis))
        x = _flipped(x, at) if reverse else x
        if exclusive:
            x = sliced(padded(x, [(1, 0)] + [(0, 0)] * (x.ndim - at - 1), of_nothing), {at: slice(-1)})
        result = cast(apply(op, x, axis=at), x.dtype)
        return _flipped(result, at) if reverse else result

    return translation


def _flipped(x: Value, axis: int) -> Value:
    return apply("_numpy_flip", x, axis=(axis,))


for _name, _formula in REDUCTIONS.items():
    translates(_name)(_reduction(_formula))
translates("ArgMax")(_search("_numpy_argmax"))
translates("ArgMin")(_search("_numpy_argmin"))
translates("CumSum")(_running("_numpy_cumsum", 0))
translates("CumProd")(_running("_numpy_cumprod", 1))


@translates("TopK")
def top_k(x: Value, k: Value, *, axis: int = -1, largest: int = 1, sorted: int = 1) -> tuple[Value, Value]:
    """Without `sorted` any order will do, so the result is always sorted."""
    if integer(k) == 0:
        nothing = sliced(x, {axis_in(x.ndim, axis): slice(0)})
        return nothing, cast(nothing, "int64")
    positions = apply("_order", x, axis=axis, k=integer(k), is_ascend=not largest)
    return apply("_numpy_take_along_axis", x, positions, axis=axis), positions


def _hardmax(x: Value, axis: int) -> Value:
    places = along(constant(np.arange(x.shape[axis])), axis, x.ndim)
    return cast(apply("_numpy_equal", apply("_numpy_argmax", x, axis=axis, keepdims=True), places), x.dtype)


def _log_softmax(x: Value, axis: int) -> Value:
    """ONNX wants a dominant class's result to keep its digits, as in -3e-8 for (0, -18, -18). The library's kernel
    adds that class's 1 to the sum and so gives 0; here the 1 is left out for log1p."""
    if x.size == 0:
        return x
    wide = widened(x)
    shifted = wide - apply("_detach", apply("_numpy_max", wide, axis=(axis,), keepdims=True))
    is_first_largest = cast(_hardmax(wide, axis), bool)
    terms = where(is_first_largest, apply("_numpy_expm1", shifted), apply("_numpy_exp", shifted))
    return cast(shifted - apply("_numpy_log1p", apply("_numpy_sum", terms, axis=(axis,), keepdims=True)), x.dtype)


def _register_along_lines(name: str, function: Callable[[Value, int], Value]) -> None:
    @translates(name, since=13)
    def along_one_axis(x: Value, *, axis: int = -1) -> Value:
        return function(x, axis_in(x.ndim, axis))

    @translates(name)
    def along_all_axes_from(x: Value, *, axis: int = 1) -> Value:
        first = axis_in(x.ndim, axis)
        return reshape(function(reshape(x, (*x.shape[:first], math.prod(x.shape[first:]))), first), x.shape)


_register_along_lines("Softmax", lambda x, axis: apply("softmax", x, axis=axis))
_register_along_lines("LogSoftmax", _log_softmax)
_register_along_lines("Hardmax", _hardmax)
