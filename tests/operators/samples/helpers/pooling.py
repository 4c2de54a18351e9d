"""Pooling by its definition."""

import numpy as np

from samples.sample import Sample


def pool(x, kernel=(), pool_type="max", stride=None, pad=None, pooling_convention="valid", **options):
    """Pooling, one window at a time."""
    if options.get("layout", "").endswith("C"):
        y = pool(np.moveaxis(x, -1, 1), kernel, pool_type, stride, pad, pooling_convention, **options | {"layout": ""})
        return np.moveaxis(y, 1, -1)
    size = np.array(x.shape[2:])
    kernel = size if options.get("global_pool") else np.array(kernel)
    stride, pad = np.array(stride or 1), np.array(pad or 0)
    room = (size + 2 * pad - kernel) / stride
    counts = {"valid": np.floor(room) + 1, "full": np.ceil(room) + 1, "same": np.ceil(size / stride)}
    y = np.zeros(x.shape[:2] + tuple(counts[pooling_convention].astype(int)))
    for place in np.ndindex(y.shape[2:]):
        first = np.array(place) * stride - pad
        window = x[(..., *map(slice, np.maximum(first, 0), np.maximum(first + kernel, 0)))].reshape(*x.shape[:2], -1)
        padded = np.maximum(np.minimum(first + kernel, size + pad) - first, 0).prod()
        power = options.get("p_value", 1)
        total = (window**power).sum(-1)
        if pool_type == "max":
            y[(..., *place)] = window.astype(float).max(-1, initial=-np.inf)
        elif pool_type == "avg":
            y[(..., *place)] = total / max(padded if options.get("count_include_pad", True) else window.shape[-1], 1)
        else:
            y[(..., *place)] = np.sign(total) * np.abs(total) ** (1 / power)
    return y


def pooling(shape, operator="Pooling", **params):
    return Sample(operator, [shape], lambda x: pool(x, **params), params)


OVERLAPPING = {"kernel": (3, 3), "stride": (2, 2), "pad": (1, 1)}
PAIRS = {"kernel": (2,), "stride": (2,)}
