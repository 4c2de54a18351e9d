import numpy as np

from samples.helpers.pooling import OVERLAPPING, PAIRS, pool, pooling
from samples.sample import FLOATS, At, Fixed, Sample


def zero_padded(x):
    return np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])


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
]
