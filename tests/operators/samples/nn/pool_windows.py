import numpy as np

from samples.helpers.pooling import OVERLAPPING, PAIRS, pool, pooling
from samples.sample import Fixed, Sample

CHOICES = Fixed([[[1, 1, 7]]], "int32")

SAMPLES = [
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
]
