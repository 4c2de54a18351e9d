"""Convolution and pooling. The library's layers pad both sides alike; any other border is added beforehand."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..spelling import along, broadcast, cast, chosen, lowest, mean, padded, sliced
from ..table import translates
from ..values import ConversionError, Shape, Value, apply, constant, full

Sizes = Sequence[int] | None
MOST_AXES = 3
"""How many spatial axes the library's layers take."""


def _split_padding(total: int, auto_pad: str) -> tuple[int, int]:
    smaller = total // 2
    return (smaller, total - smaller) if auto_pad == "SAME_UPPER" else (total - smaller, smaller)


def _is_automatic(auto_pad: str) -> bool:
    return chosen("auto_pad", auto_pad, {"NOTSET": False, "VALID": False, "SAME_UPPER": True, "SAME_LOWER": True})


@dataclass
class Windows:
    """Where a kernel's windows lie. Each list has an entry for each spatial axis."""

    sizes: Shape
    kernel: Shape
    strides: Shape
    dilations: Shape
    pads: list[tuple[int, int]]
    ceil_mode: bool = False

    @classmethod
    def over(cls, x: Value, kernel: Sequence[int], strides: Sizes, dilations: Sizes, pads: Sizes) -> "Windows":
        rank = x.ndim - 2
        ones, pads = (1,) * rank, pads or [0] * 2 * rank
        strides, dilations = tuple(strides or ones), tuple(dilations or ones)
        if not len(kernel) == len(strides) == len(dilations) == len(pads) / 2 == rank > 0:
            raise ConversionError(
                f"expected a kernel, strides, dilations and pads that fit an input of shape {x.shape}"
            )
        if min(*kernel, *strides, *dilations) < 1:
            raise ConversionError("expected a kernel, strides and dilations of at least 1")
        return cls(x.shape[2:], tuple(kernel), strides, dilations, list(zip(pads[:rank], pads[rank:], strict=True)))

    def placed(self, auto_pad: str, ceil_mode: int = 0) -> "Windows":
        self.ceil_mode = bool(ceil_mode) and auto_pad == "NOTSET"
        if _is_automatic(auto_pad):
            self.pads = [
                _split_padding(max(0, (size - 1) // stride * stride + extent - size), auto_pad)
                for size, stride, extent in zip(self.sizes, self.strides, self.extents, strict=True)
            ]
        return self

    @property
    def extents(self) -> list[int]:
        return [(taps - 1) * dilation + 1 for taps, dilation in zip(self.kernel, self.dilations, strict=True)]

    @property
    def counts(self) -> list[int]:
        """How many windows there are. One that `ceil_mode` adds must start before the padding at the end."""
        counts = []
        for size, stride, extent, (before, after) in zip(
            self.sizes, self.strides, self.extents, self.pads, strict=True
        ):
            whole, rest = divmod(before + size + after - extent, stride)
            last = whole + (self.ceil_mode and rest > 0)
            counts.append(last if self.ceil_mode and last * stride >= before + size else last + 1)
        return counts

    @property
    def overhang(self) -> list[tuple[int, int]]:
        """How far the last window reaches past the padding; negative if it stops short."""
        lists = zip(self.counts, self.strides, self.extents, self.sizes, self.pads, strict=True)
        return [(0, (count - 1) * stride + extent - size - sum(pads)) for count, stride, extent, size, pads in lists]

    @property
    def even_pads(self) -> Shape | None:
        is_even = all(before == after >= 0 for before, after in self.pads)
        return tuple(before for before, _ in self.pads) if is_even else None

    def taps(self, bordered: Value) -> list[Value]:
        """For each place in the kernel, the element that each window has there."""
        pairs = zip(self.extents, self.dilations, strict=True)
        starts = itertools.product(*(range(0, extent, dilation) for extent, dilation in pairs))
        spans = [((count - 1) * stride + 1, stride) for count, stride in zip(self.counts, self.strides, strict=True)]
        return [
            sliced(bordered, {2 + k: slice(at, at + spans[k][0], spans[k][1]) for k, at in enumerate(start)})
            for start in starts
        ]

    def bordered(self, x: Value, fill: float, overhang_fill: float | None = None) -> Value:
        beyond = [(0, max(after, 0)) for _, after in self.overhang]
        return padded(padded(x, self.pads, fill), beyond, fill if overhang_fill is None else overhang_fill)

    @property
    def suit_pooling_layer(self) -> bool:
        return len(self.kernel) <= MOST_AXES and set(self.dilations) == {1}

    def pooling_layer(self, x: Value, kind: str, **attrs: Any) -> Value | None:
        """The library's layer with its own padding, if that has these very windows."""
        pad = self.even_pads
        if not self.suit_pooling_layer or pad is None or any(2 * p > k for p, k in zip(pad, self.kernel, strict=True)):
            return None
        overhangs = any(after > 0 for _, after in self.overhang)
        if overhangs and kind != "max":
            return None
        attrs["pooling_convention"] = "full" if overhangs else "valid"
        y = apply("Pooling", x, kernel=self.kernel, stride=self.strides, pad=pad, pool_type=kind, **attrs)
        return y if list(y.shape[2:]) == self.counts else None

    def pooled(self, bordered: Value, kind: str) -> Value:
        """The "max" or "sum" of each window."""
        if self.suit_pooling_layer:
            y = apply("Pooling", bordered, kernel=self.kernel, stride=self.strides, pool_type=kind)
            return padded(y, [(0, count - size) for count, size in zip(self.counts, y.shape[2:], strict=True)])
        op = "_numpy_maximum" if kind == "max" else "_numpy_add"
        return functools.reduce(lambda a, b: apply(op, a, b), self.taps(bordered))


def _kernel_of(weight: Value, kernel_shape: Sizes) -> Shape:
    if kernel_shape and tuple(kernel_shape) != weight.shape[2:]:
        raise ConversionError(f"kernel_shape: expected that of the weight, {weight.shape[2:]}, got {kernel_shape}")
    return weight.shape[2:]


def _layer(op: str, x: Value, weight: Value, bias: Value | None, windows: Windows, **attrs: Any) -> Value:
    attrs |= {"kernel": windows.kernel, "stride": windows.strides, "dilate": windows.dilations, "no_bias": not bias}
    return apply(op, x, weight, *([bias] if bias else []), **attrs)


@translates("Conv")
def convolution(
    x: Value,
    weight: Value,
    bias: Value | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Sizes = None,
    group: int = 1,
    kernel_shape: Sizes = None,
    pads: Sizes = None,
    strides: Sizes = None,
) -> Value:
    windows = Windows.over(x, _kernel_of(weight, kernel_shape), strides, dilations, pads).placed(auto_pad)
    x, pad = (padded(x, windows.pads), ()) if windows.even_pads is None else (x, windows.even_pads)
    return _layer("Convolution", x, weight, bias, windows, pad=pad, num_filter=weight.shape[0], num_group=group)


@translates("ConvTranspose")
def transposed_convolution(
    x: Value,
    weight: Value,
    bias: Value | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Sizes = None,
    group: int = 1,
    kernel_shape: Sizes = None,
    output_padding: Sizes = None,
    output_shape: Sizes = None,
    pads: Sizes = None,
    strides: Sizes = None,
) -> Value:
    windows = Windows.over(x, _kernel_of(weight, kernel_shape), strides, dilations, pads)
    added = tuple(output_padding or [0] * len(windows.sizes))
    if _is_automatic(auto_pad) or output_shape:
        wanted = output_shape or [size * stride for size, stride in zip(windows.sizes, windows.strides, strict=True)]
        lists = zip(windows.sizes, windows.strides, windows.extents, added, wanted[-len(added) :], strict=True)
        totals = [(size - 1) * stride + extent + extra - target for size, stride, extent, extra, target in lists]
        windows.pads = [_split_padding(total, auto_pad) if total >= 0 else (0, total) for total in totals]
    filters = {"num_filter": weight.shape[1] * group, "num_group": group}
    if windows.even_pads and all(extra < stride for extra, stride in zip(added, windows.strides, strict=True)):
        return _layer("Deconvolution", x, weight, bias, windows, pad=windows.even_pads, adj=added, **filters)
    whole = _layer("Deconvolution", x, weight, None, windows, **filters)
    y = padded(whole, [(-before, extra - after) for (before, after), extra in zip(windows.pads, added, strict=True)])
    return y + along(bias, 1, y.ndim) if bias else y


def _places_of_maxima(x: Value, windows: Windows, by_columns: bool) -> Value:
    """Each window's first maximum, as a position in the flattened input. The padding never wins a tie."""
    pixels = np.arange(math.prod(windows.sizes)).reshape(windows.sizes, order="F" if by_columns else "C")
    images = np.arange(0, x.size, pixels.size).reshape(x.shape[:2] + (1,) * pixels.ndim)
    places = apply("_numpy_stack", *windows.taps(windows.bordered(constant(pixels[None, None]), -1)))
    values = apply("_numpy_stack", *windows.taps(windows.bordered(x, lowest(x.dtype))))
    is_largest = apply("_numpy_equal", values, apply("_numpy_max", values, axis=(0,)))
    wins = apply("_numpy_logical_and", is_largest, constant(places.array() >= 0))
    winner = apply("_numpy_argmax", wins, axis=0, keepdims=True)
    found = apply("_numpy_take_along_axis", broadcast(places, values.shape), winner, axis=0)
    return apply("_numpy_squeeze", found, axis=(0,)) + constant(images)


@translates("MaxPool")
def max_pool(
    x: Value,
    *,
    kernel_shape: list[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Sizes = None,
    pads: Sizes = None,
    storage_order: int = 0,
    strides: Sizes = None,
    outputs: int,
) -> Value | tuple[Value, Value]:
    windows = Windows.over(x, kernel_shape, strides, dilations, pads).placed(auto_pad, ceil_mode)
    floats = x if x.is_float else cast(x, "float32")
    y = cast(windows.pooling_layer(floats, "max") or windows.pooled(windows.bordered(floats, -np.inf), "max"), x.dtype)
    return y if outputs == 1 else (y, _places_of_maxima(x, windows, bool(storage_order)))


@translates("AveragePool")
def average_pool(
    x: Value,
    *,
    kernel_shape: list[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Sizes = None,
    pads: Sizes = None,
    strides: Sizes = None,
) -> Value:
    windows = Windows.over(x, kernel_shape, strides, dilations, pads).placed(auto_pad, ceil_mode)
    if y := windows.pooling_layer(x, "avg", count_include_pad=bool(count_include_pad)):
        return y
    counted = windows.bordered(full((1, 1, *windows.sizes), 1, x.dtype), count_include_pad, overhang_fill=0)
    return windows.pooled(windows.bordered(x, 0), "sum") / windows.pooled(counted, "sum")


@translates("LpPool")
def lp_pool(
    x: Value,
    *,
    kernel_shape: list[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Sizes = None,
    p: int = 2,
    pads: Sizes = None,
    strides: Sizes = None,
) -> Value:
    windows = Windows.over(x, kernel_shape, strides, dilations, pads).placed(auto_pad, ceil_mode)
    powers = apply("_numpy_power", apply("_numpy_absolute", x), constant(p, x.dtype))
    return apply("_numpy_power", windows.pooled(windows.bordered(powers, 0), "sum"), constant(1 / p, x.dtype))


@translates("GlobalAveragePool")
def global_average_pool(x: Value) -> Value:
    if 0 < x.ndim - 2 <= MOST_AXES:
        return apply("Pooling", x, global_pool=True, pool_type="avg")
    return mean(x, range(2, x.ndim))


@translates("GlobalMaxPool")
def global_max_pool(x: Value) -> Value:
    return apply("_numpy_max", x, axis=tuple(range(2, x.ndim)), keepdims=True)
