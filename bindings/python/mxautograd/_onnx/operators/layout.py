"""Operators that move elements without looking at them."""

import itertools
import math

import numpy as np

from ..spelling import Integers, axis_in, chosen, integer, integers, padded, reshape, sliced, take, transpose
from ..table import translates
from ..values import ConversionError, Value, apply, constant


@translates("Reshape")
def reshape_to(x: Value, shape: Value, *, allowzero: int = 0) -> Value:
    return reshape(x, [size if size or allowzero else x.shape[axis] for axis, size in enumerate(integers(shape))])


@translates("Flatten")
def flatten(x: Value, *, axis: int = 1) -> Value:
    return reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@translates("Squeeze")
def squeeze(x: Value, axes: Integers | None = None) -> Value:
    ones = {axis for axis, size in enumerate(x.shape) if size == 1}
    dropped = ones if axes is None else {axis_in(x.ndim, axis) for axis in integers(axes)}
    if not dropped <= ones:
        raise ConversionError(f"axes: expected axes of size 1, got {sorted(dropped)} of shape {x.shape}")
    return reshape(x, [size for axis, size in enumerate(x.shape) if axis not in dropped])


@translates("Unsqueeze")
def unsqueeze(x: Value, axes: Integers) -> Value:
    return reshape(x, np.expand_dims(np.broadcast_to(0, x.shape), integers(axes)).shape)


@translates("Transpose")
def permute(x: Value, *, perm: list[int] | None = None) -> Value:
    return transpose(x, range(x.ndim)[::-1] if perm is None else perm)


@translates("Expand")
def expand(x: Value, shape: Value) -> Value:
    """A node is made even if nothing is repeated, so that a batch of 1 has the same graph as any other."""
    target = np.broadcast_shapes(x.shape, tuple(integers(shape)))
    return apply("_numpy_broadcast_to", reshape(x, (1,) * (len(target) - x.ndim) + x.shape), shape=target)


@translates("Tile")
def tile(x: Value, repeats: Value) -> Value:
    return apply("_numpy_tile", x, reps=tuple(integers(repeats)))


@translates("Concat")
def concatenate(*parts: Value, axis: int) -> Value:
    return apply("_numpy_concatenate", *parts, axis=axis)


@translates("Split")
def split_up(
    x: Value, split: Integers | None = None, *, axis: int = 0, num_outputs: int | None = None, outputs: int
) -> tuple[Value, ...]:
    axis = axis_in(x.ndim, axis)
    count = num_outputs or outputs
    sizes = [math.ceil(x.shape[axis] / count)] * count if split is None else integers(split)
    if split is not None and sum(sizes) != x.shape[axis]:
        raise ConversionError(f"split: expected sizes that add up to {x.shape[axis]}, got {sizes}")
    edges = itertools.accumulate(sizes, initial=0)
    return tuple(sliced(x, {axis: slice(begin, end)}) for begin, end in itertools.pairwise(edges))


@translates("Slice")
def slice_of(x: Value, starts: Value, ends: Value, axes: Value | None = None, steps: Value | None = None) -> Value:
    count = starts.size
    slices = {}
    lists = (integers(axes or range(count)), integers(starts), integers(ends), integers(steps or [1] * count))
    for axis, start, end, step in zip(*lists, strict=True):
        # Going backwards from before the first element, ONNX starts at that element, where Python gives nothing.
        slices[axis_in(x.ndim, axis)] = slice(max(start, -x.shape[axis]) if step < 0 else start, end, step)
    return sliced(x, slices)


@translates("Pad")
def pad(
    x: Value, pads: Value, fill: Value | None = None, axes: Value | None = None, *, mode: str = "constant"
) -> Value:
    listed, sizes = [axis_in(x.ndim, axis) for axis in integers(axes or range(x.ndim))], integers(pads)
    by_axis = dict(zip(listed, zip(sizes[: len(listed)], sizes[len(listed) :], strict=True), strict=True))
    widths = [by_axis.get(axis, (0, 0)) for axis in range(x.ndim)]
    if chosen("mode", mode, {"constant": True, "reflect": False, "edge": False, "wrap": False}):
        return padded(x, widths, 0 if not fill else fill.array().item() if fill.is_float else integer(fill))
    x = padded(x, [(min(before, 0), min(after, 0)) for before, after in widths])
    for axis, (before, after) in enumerate(widths):
        if max(before, after) > 0:
            sources = np.pad(np.arange(x.shape[axis]), (max(before, 0), max(after, 0)), mode)  # type: ignore[call-overload]
            x = take(x, constant(sources), axis)
    return x


@translates("Trilu")
def triangle(x: Value, k: Value | None = None, *, upper: int = 1) -> Value:
    return apply("_numpy_triu" if upper else "_numpy_tril", x, k=integer(k) if k else 0)


@translates("DepthToSpace")
def depth_to_space(x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    (n, c, h, w), b = x.shape, blocksize
    forms = {"DCR": ((n, b, b, -1, h, w), (0, 3, 4, 1, 5, 2)), "CRD": ((n, -1, b, b, h, w), (0, 1, 4, 2, 5, 3))}
    shape, order = chosen("mode", mode, forms)
    return reshape(transpose(reshape(x, shape), order), (n, c // b**2, h * b, w * b))


@translates("SpaceToDepth")
def space_to_depth(x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    (n, c, h, w), b = x.shape, blocksize
    order = chosen("mode", mode, {"DCR": (0, 3, 5, 1, 2, 4), "CRD": (0, 1, 3, 5, 2, 4)})
    return reshape(transpose(reshape(x, (n, c, h // b, b, w // b, b)), order), (n, c * b**2, h // b, w // b))
