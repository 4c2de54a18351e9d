"""Resize, one axis at a time. The conversion works out which inputs each output mixes, and in what shares."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..spelling import along, axis_in, cast, chosen, integers, take, where
from ..table import translates
from ..values import Array, ConversionError, Value, apply, constant


@dataclass
class Stretch:
    """What happens to one axis."""

    old: int
    new: int
    scale: float
    region: Sequence[float]

    @property
    def exact(self) -> float:
        """The new size before it was rounded."""
        return self.scale * self.old


def _half_pixel(at: Array, axis: Stretch) -> Array:
    return (at + 0.5) / axis.scale - 0.5


def _cropped(at: Array, axis: Stretch) -> Array:
    start, end = axis.region
    shares = at / (axis.new - 1) if axis.new > 1 else at + 0.5
    return (start + shares * (end - start)) * (axis.old - 1)


SOURCES: dict[str, Callable[[Array, Stretch], Array]] = {
    "half_pixel": _half_pixel,
    "half_pixel_symmetric": lambda at, axis: _half_pixel(at, axis) + axis.old / 2 * (1 - axis.new / axis.exact),
    "pytorch_half_pixel": lambda at, axis: _half_pixel(at, axis) if axis.new > 1 else at,
    "align_corners": lambda at, axis: at * (axis.old - 1) / (axis.new - 1) if axis.new > 1 else at,
    "asymmetric": lambda at, axis: at / axis.scale,
    "tf_half_pixel_for_nn": lambda at, axis: (at + 0.5) / axis.scale,
    "tf_crop_and_resize": _cropped,
}
"""Where in the input the outputs at these positions lie."""

ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda at: np.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: np.floor(at + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}
REACHES = {"nearest": 0, "linear": 1, "cubic": 2}
"""How far from an output the inputs that it mixes can be."""


def _shares(distances: Array, reach: int, a: float) -> Array:
    """The triangle, or the cubic of Keys with the coefficient `a`."""
    d = np.abs(distances)
    curve = 1 - d if reach == 1 else np.where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, a * (d - 1) * (d - 2) ** 2)
    return np.where(d < reach, curve, 0)


def _nearest(x: Value, axis: int, positions: Array) -> Value:
    return take(x, constant(positions.clip(0, x.shape[axis] - 1), "int64"), axis)


def _interpolated(x: Value, axis: int, sources: Array, reach: int, a: float, width: float, only_inside: bool) -> Value:
    """`width` widens the filter, against aliasing."""
    taps = math.ceil(reach * width)
    positions = np.floor(sources) + np.arange(1 - taps, taps + 1)[:, None]
    shares = _shares((positions - sources) / width, reach, a)
    if only_inside:
        shares *= (positions >= 0) & (positions < x.shape[axis])
    totals = shares.sum(axis=0)
    shares /= np.where(totals == 0, 1, totals)
    terms = (
        _nearest(x, axis, at) * along(constant(share, x.dtype), axis, x.ndim)
        for at, share in zip(positions, shares, strict=True)
    )
    return functools.reduce(Value.__add__, terms)


def _sizes_and_scales(
    old: list[int], scales: Value | None, sizes: Value | None, policy: str
) -> tuple[list[int], list[float]]:
    if scales and scales.size:
        # The product is rounded to float32, as in ONNX Runtime: 10 times the float32 nearest 0.7 is then 7, not 6.
        return [int(n) for n in np.array(old, "float32") * scales.array()], scales.array().tolist()
    if not sizes or not sizes.size:
        raise ConversionError("expected scales or sizes, got neither")
    factors = [new / size for new, size in zip(integers(sizes), old, strict=True)]
    pick = chosen("keep_aspect_ratio_policy", policy, {"stretch": None, "not_larger": min, "not_smaller": max})
    if pick is None:
        return integers(sizes), factors
    return [int(pick(factors) * size + 0.5) for size in old], [pick(factors)] * len(old)


@translates("Resize")
def resize(
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    *,
    antialias: int = 0,
    axes: list[int] | None = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Value:
    locate = chosen("coordinate_transformation_mode", coordinate_transformation_mode, SOURCES)
    reach, rounded = chosen("mode", mode, REACHES), chosen("nearest_mode", nearest_mode, ROUNDINGS)
    if reach and not x.is_float:
        raise ConversionError(f"expected floats for mode {mode}, got {x.dtype}")
    listed = [axis_in(x.ndim, axis) for axis in axes or range(x.ndim)]
    old = [x.shape[axis] for axis in listed]
    crops = locate is _cropped
    regions = roi.array().reshape(2, -1).T.tolist() if crops and roi else [(0, 1)] * len(listed)
    stretches = map(Stretch, old, *_sizes_and_scales(old, scales, sizes, keep_aspect_ratio_policy), regions)
    inside = constant(True)
    for axis, stretch in zip(listed, stretches, strict=True):
        sources = locate(np.arange(stretch.new, dtype=float), stretch)
        if stretch.scale == 1 and tuple(stretch.region) == (0, 1):
            continue
        if reach:
            width = max(1 / stretch.scale, 1) if antialias else 1
            x = _interpolated(x, axis, sources, reach, cubic_coeff_a, width, bool(exclude_outside))
        else:
            # Rounding first keeps a source that should be a whole or a half from falling on its wrong side.
            x = _nearest(x, axis, rounded(sources.round(9)))
        if crops:
            on_axis = constant((sources.round(9) >= 0) & (sources.round(9) <= stretch.old - 1))
            inside = apply("_numpy_logical_and", inside, along(on_axis, axis, x.ndim))
    return where(inside, x, cast(constant(extrapolation_value), x.dtype)) if crops else x
