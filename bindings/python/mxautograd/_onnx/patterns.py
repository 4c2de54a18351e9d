"""Recognises layers that exporters write out in pieces, and puts the library's single operators in their place.

A pattern is a tuple of an operator and patterns for its inputs, a name that captures a value, or a number that a
constant must be. A piece that something else also reads stays in the graph, so a match never changes a result.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

from .operators.normalization import is_along_line, layer_norm
from .spelling import reshape
from .values import CONSTANT, Value, apply, constant

Pattern = tuple[Any, ...] | str | float
Captures = dict[str, Value]

ADD, SUBTRACT, MULTIPLY, DIVIDE = "_numpy_add", "_numpy_subtract", "_numpy_multiply", "_numpy_true_divide"


def _matches(pattern: Pattern, value: Value, captures: Captures) -> Iterator[Captures]:
    if isinstance(pattern, str):
        if captures.get(pattern, value) is value:
            yield captures | {pattern: value}
    elif not isinstance(pattern, tuple):
        if value.number is not None and math.isclose(value.number, pattern, rel_tol=1e-7):
            yield captures
    elif value.op == pattern[0] and len(value.inputs) == len(pattern) - 1:
        for inputs in (value.inputs, value.inputs[::-1]) if value.op in (ADD, MULTIPLY) else (value.inputs,):
            found = [captures]
            for part, operand in zip(pattern[1:], inputs, strict=True):
                found = [more for so_far in found for more in _matches(part, operand, so_far)]
            yield from found


def _dense_with_bias(dense: Value, bias: Value) -> Value | None:
    if dense.op != "FullyConnected" or not dense.attrs["no_bias"] or bias.varies:
        return None
    if bias.shape[-1:] != (bias.size,) or bias.size != dense.shape[-1]:
        return None
    return apply(dense.op, *dense.inputs, reshape(bias, (bias.size,)), **dense.attrs | {"no_bias": False})


def _standardized(x: Value, average: Value, variance: Value, epsilon: Value, centered: Value) -> Value | None:
    """(x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon), over the last axes."""
    if average.op != "_numpy_mean" or variance.op != "_numpy_mean" or epsilon.number is None:
        return None
    first = x.ndim - len(average.attrs["axis"])
    if not average.attrs == variance.attrs == {"axis": tuple(range(first, x.ndim)), "keepdims": True}:
        return None
    square = variance.inputs[0]
    if first == x.ndim or average.inputs != (x,) or square.op != MULTIPLY:
        return None
    if any(factor.op != SUBTRACT or factor.inputs != centered.inputs for factor in square.inputs):
        return None
    return layer_norm(x, first, constant(1, x.dtype), constant(0, x.dtype), epsilon.number)


def _layer_norm(centered: Value, variance: Value, epsilon: Value) -> Value | None:
    if centered.op != SUBTRACT:
        return None
    return _standardized(centered.inputs[0], centered.inputs[1], variance, epsilon, centered)


def _is_all(x: Value, number: float) -> bool:
    return x.op == CONSTANT and bool((x.array() == number).all())


def _scaled_norm(norm: Value, scale: Value) -> Value | None:
    if norm.op != "LayerNorm" or scale.varies or not is_along_line(scale, norm, norm.ndim - 1):
        return None
    x, gamma, beta = norm.inputs
    return layer_norm(x, x.ndim - 1, scale, beta, norm.attrs["eps"]) if _is_all(gamma, 1) and _is_all(beta, 0) else None


def _shifted_norm(norm: Value, bias: Value) -> Value | None:
    if norm.op != "LayerNorm" or bias.varies or not is_along_line(bias, norm, norm.ndim - 1):
        return None
    x, gamma, beta = norm.inputs
    return layer_norm(x, x.ndim - 1, gamma, bias, norm.attrs["eps"]) if _is_all(beta, 0) else None


_GELU_FORMS = [
    form
    for scaled in ((DIVIDE, "x", math.sqrt(2)), (MULTIPLY, "x", math.sqrt(0.5)))
    for doubled_cdf in [(ADD, ("erf", scaled), 1.0)]
    for form in (
        (MULTIPLY, (MULTIPLY, "x", doubled_cdf), 0.5),
        (MULTIPLY, (MULTIPLY, "x", 0.5), doubled_cdf),
        (MULTIPLY, (MULTIPLY, doubled_cdf, 0.5), "x"),
    )
]
RULES: list[tuple[Pattern, Callable[..., Value | None]]] = [
    ((ADD, "dense", "bias"), _dense_with_bias),
    ((DIVIDE, "centered", ("_numpy_sqrt", (ADD, "variance", "epsilon"))), _layer_norm),
    ((MULTIPLY, "norm", "scale"), _scaled_norm),
    ((ADD, "norm", "bias"), _shifted_norm),
    *((form, lambda x: apply("_gelu", x)) for form in _GELU_FORMS),
]


def recognized(value: Value) -> Value:
    """The layer whose last piece `value` is, or else `value`."""
    for pattern, build in RULES:
        for captures in _matches(pattern, value, {}):
            layer = build(**captures)
            if layer and (layer.shape, layer.dtype) == (value.shape, value.dtype):
                return layer
    return value
