"""Normalisation layers."""

import math

from ..spelling import along, axis_in, broadcast, cast, dtype_of, mean, padded, reshape, sliced, where
from ..table import translates
from ..values import CONSTANT, STATE, ConversionError, Value, apply, constant, full, stored

FLOAT32_CODE = 1


def _moments(x: Value, axes: list[int]) -> tuple[Value, Value]:
    return mean(x, axes), apply("_numpy_var", x, axis=tuple(axes), keepdims=True)


def layer_norm(x: Value, first_axis: int, scale: Value, bias: Value, epsilon: float) -> Value:
    """Normalises over the axes from `first_axis` on."""
    line = x.shape[first_axis:]
    length = math.prod(line)
    gamma, beta = (
        reshape(v if v.size == length else broadcast(reshape(v, v.shape[-len(line) :]), line), (length,))
        for v in (scale, bias)
    )
    return reshape(apply("LayerNorm", reshape(x, (*x.shape[:first_axis], length)), gamma, beta, eps=epsilon), x.shape)


def is_along_line(v: Value, x: Value, first_axis: int) -> bool:
    """Whether `v` broadcasts to `x` and has one element for all the lines that layer_norm() normalises."""
    return v.ndim <= x.ndim and v.size == math.prod(v.shape[first_axis - x.ndim :])


@translates("LayerNormalization")
def layer_normalization(
    x: Value,
    scale: Value,
    bias: Value | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = FLOAT32_CODE,
) -> tuple[Value, Value, Value]:
    first, zero = axis_in(x.ndim, axis), constant(0, x.dtype)
    if is_along_line(scale, x, first) and is_along_line(bias or zero, x, first):
        y = layer_norm(x, first, scale, bias or zero, epsilon)
    else:
        y = layer_norm(x, first, zero + 1, zero, epsilon) * scale + (bias or zero)
    average, variance = _moments(cast(x, dtype_of(stash_type)), list(range(first, x.ndim)))
    return y, average, apply("rsqrt", variance + epsilon)


@translates("BatchNormalization")
def batch_normalization(
    x: Value,
    scale: Value,
    bias: Value,
    average: Value,
    variance: Value,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
) -> Value | tuple[Value, ...]:
    """Stored statistics become the states of a BatchNorm layer, which uses the batch's own when it is trained."""
    if not training_mode and average.op == variance.op == CONSTANT and x.ndim > 1:
        states = (stored(STATE, cast(v, scale.dtype).array(), v.name) for v in (average, variance))
        return apply("BatchNorm", x, scale, bias, *states, eps=epsilon, momentum=momentum, fix_gamma=False)

    def per_channel(vector: Value) -> Value:
        return along(cast(vector, x.dtype), 1, x.ndim)

    def normalized(center: Value, spread: Value) -> Value:
        return (x - center) * apply("rsqrt", spread + epsilon) * per_channel(scale) + per_channel(bias)

    if not training_mode:
        return normalized(per_channel(average), per_channel(variance))
    moments = _moments(x, [0, *range(2, x.ndim)])
    return normalized(*moments), *(
        old * momentum + reshape(cast(new, old.dtype), old.shape) * (1 - momentum)
        for old, new in zip((average, variance), moments, strict=True)
    )


@translates("InstanceNormalization")
def instance_normalization(x: Value, scale: Value, bias: Value, *, epsilon: float = 1e-5) -> Value:
    return apply("InstanceNorm", x, scale, bias, eps=epsilon)


@translates("GroupNormalization")
def scaled_by_group(x: Value, scale: Value, bias: Value, *, num_groups: int, epsilon: float = 1e-5) -> Value:
    return apply("GroupNorm", x, scale, bias, num_groups=num_groups, eps=epsilon)


@translates("GroupNormalization", since=21)
def scaled_by_channel(x: Value, scale: Value, bias: Value, *, num_groups: int, epsilon: float = 1e-5) -> Value:
    ones, zeros = (full((num_groups,), number, x.dtype) for number in (1, 0))
    y = scaled_by_group(x, ones, zeros, num_groups=num_groups, epsilon=epsilon)
    return y * along(scale, 1, x.ndim) + along(bias, 1, x.ndim)


@translates("LpNormalization")
def lp_normalization(x: Value, *, axis: int = -1, p: int = 2) -> Value:
    if p not in (1, 2):
        raise ConversionError(f"p: expected 1 or 2, got {p}")
    norm = apply("_numpy_vector_norm", x, ord=p, axis=(axis,), keepdims=True)
    return x / where(cast(norm, bool), norm, constant(1, x.dtype))


@translates("LRN")
def local_response(x: Value, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1) -> Value:
    if size % 2 and x.ndim == 4:
        return apply("LRN", x, alpha=alpha, beta=beta, knorm=bias, nsize=size)
    squares = padded(x * x, [((size - 1) // 2, size // 2)] + [(0, 0)] * (x.ndim - 2))
    total = apply("add_n", *(sliced(squares, {1: slice(k, k + x.shape[1])}) for k in range(size)))
    return x / apply("_numpy_power", total * (alpha / size) + bias, constant(beta, x.dtype))
