import numpy as np

from .sample import FLOATS, At, Fixed, Sample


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


def zero_padded(x):
    return np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])


def repeated(x, scale):
    return x.repeat(scale, 2).repeat(scale, 3)


def deconvolved(x, weight, scale):
    size, (height, width) = weight.shape[-1], x.shape[2:]
    y = np.zeros((*x.shape[:2], (height - 1) * scale + size, (width - 1) * scale + size))
    for i, j in np.ndindex(height, width):
        y[..., i * scale : i * scale + size, j * scale : j * scale + size] += x[..., i, j, None, None] * weight[:, 0]
    return y[..., scale // 2 :, scale // 2 :][..., : height * scale, : width * scale]


def bilinear(scale, size):
    params = {"scale": scale, "sample_type": "bilinear", "num_filter": 2}
    return Sample("UpSampling", [(2, 2, 3, 2), (2, 1, size, size)], lambda x, w: deconvolved(x, w, scale), params)


OVERLAPPING = {"kernel": (3, 3), "stride": (2, 2), "pad": (1, 1)}
PAIRS = {"kernel": (2,), "stride": (2,)}
NEAREST = {"scale": 2, "sample_type": "nearest"}
CHOICES = Fixed([[[1, 1, 7]]], "int32")

SAMPLES = [
    *(
        sample
        for kind in ["max", "avg", "sum"]
        for sample in [
            pooling((2, 2, 7), kernel=(3,), stride=(2,), pooling_convention="same", pool_type=kind),
            pooling((2, 2, 6, 5), **OVERLAPPING, pooling_convention="full", pool_type=kind),
            pooling((2, 5, 4, 3), **OVERLAPPING, layout="NHWC", pool_type=kind),
            pooling((1, 2, 3, 4, 7), kernel=(2, 1, 3), stride=(1, 2, 3), pool_type=kind),
            pooling((2, 2, 3, 4), global_pool=True, pool_type=kind),
            pooling((2, 3, 2), kernel=(3,), layout="NWC", pool_type=kind),
        ]
    ),
    pooling((2, 2, 6, 5), **OVERLAPPING, pool_type="avg", count_include_pad=False),
    pooling((1, 2, 4), kernel=(2,), stride=(2,), pad=(2,), pool_type="avg", count_include_pad=False),
    *(pooling((1, 2, 4, 5), kernel=(2, 2), pool_type="lp", p_value=p) for p in [1, 2, 4]),
    Sample(
        "Pooling", [At([[[-1, -2, 3, 1]]])], lambda x: np.cbrt([[[-9, 28]]]), PAIRS | {"pool_type": "lp", "p_value": 3}
    ),
    Sample(
        "Pooling",
        [At([[[0, 0, 3, 4]]])],
        lambda x: [np.array([[[0, 5]]])],
        PAIRS | {"pool_type": "lp", "p_value": 2},
        gradients=[[[[0, 0, 0.6, 0.8]]]],
    ),
    Sample("Pooling", [At([[[2, 2, -np.inf, -np.inf]]])], lambda x: x[..., ::2], PAIRS, gradients=[[[[1, 0, 1, 0]]]]),
    Sample("Pooling", [Fixed([[[np.nan, 1, 1, np.nan]]])], lambda x: pool(x, **PAIRS), PAIRS),
    Sample("Pooling", [(2, 2, 6)], lambda x: pool(x, **PAIRS), PAIRS, dtypes=(*FLOATS, "int32", "uint8")),
    Sample("Pooling_v1", [(2, 2, 5, 5)], lambda x: pool(zero_padded(x), (3, 3), "max", (2, 2)), OVERLAPPING),
    Sample(
        "Pooling_v1",
        [(2, 2, 6, 5)],
        lambda x: pool(zero_padded(x), (3, 3), "sum", (2, 2), None, "full") / 9,
        OVERLAPPING | {"pool_type": "avg", "pooling_convention": "full"},
    ),
    pooling((2, 2, 3, 4), "Pooling_v1", global_pool=True, pool_type="avg"),
    Sample(
        "_max_pool",
        [(1, 1, 6)],
        lambda x: [pool(x, **PAIRS), x.reshape(1, 1, 3, 2).argmax(-1) + np.arange(0, 6, 2)],
        PAIRS,
        output_dtype=["float64", "int32"],
        dtypes=("float64",),
    ),
    Sample("_max_repool", [(1, 1, 6), CHOICES], lambda x, _: x[..., [1, 1, 0]] * [1, 1, 0], PAIRS),
    Sample(
        "_max_unpool",
        [(1, 1, 3), CHOICES],
        lambda y, _: np.eye(6)[None, 1:2] * y[..., :2].sum(),
        PAIRS | {"shape": (1, 1, 6)},
    ),
    pooling((2, 2, 6, 5), "_sum_pool", **OVERLAPPING, pool_type="avg"),
    Sample("_sum_unpool", [(1, 2, 3)], lambda y: y.repeat(2, -1) / 2, PAIRS | {"shape": (1, 2, 6), "pool_type": "avg"}),
    Sample("UpSampling", [(2, 2, 3, 4)], lambda x: repeated(x, 2), NEAREST),
    Sample(
        "UpSampling", [(2, 2, 2, 4), (2, 1, 1, 2)], lambda x, y: np.hstack([repeated(x, 2), repeated(y, 4)]), NEAREST
    ),
    Sample(
        "UpSampling",
        [(2, 1, 2, 4), (2, 1, 1, 2)],
        lambda x, y: repeated(x, 2) + repeated(y, 4),
        NEAREST | {"multi_input_mode": "sum"},
    ),
    bilinear(2, 4),
    bilinear(3, 5),
]
