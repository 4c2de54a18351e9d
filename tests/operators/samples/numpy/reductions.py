from functools import partial

import numpy as np

from samples.helpers.twins import twins
from samples.sample import At, Fixed, Positive, Sample

WITH_ZEROS = [[2, 0, 4], [0, 0, 0], [2, 3, 4]]
SAMPLES = []


def add(name, mxnet_name, inputs, params, **options):
    rows = twins(name, mxnet_name, inputs, partial(getattr(np, name), **params), params, **options)
    SAMPLES.extend(rows if mxnet_name else rows[:1])


for name in ["sum", "prod", "max", "min"]:
    add(name, f"_np_{name}", [(2, 3)], {})
    add(name, None, [(2, 3, 2)], {"axis": (2, 0), "initial": 0.5})
for name in ["mean", "var", "std"]:
    add(name, f"_npi_{name}", [(2, 3)], {"axis": -1, "keepdims": True})
add("var", None, [(2, 3)], {"ddof": 1})
for name in ["any", "all"]:
    add(name, f"_np_{name}", [Fixed(WITH_ZEROS)], {"axis": 1}, output_dtype="bool")
for name in ["argmax", "argmin"]:
    add(name, f"_npi_{name}", [Fixed(WITH_ZEROS)], {"axis": 0}, output_dtype="int64")
add("count_nonzero", None, [Fixed(WITH_ZEROS)], {}, output_dtype="int64")
for name in ["ptp", "nanmax", "nanmin", "nanmean"]:
    add(name, None, [(2, 3)], {"axis": 1})
add("cumsum", None, [(2, 3)], {})
add("cumprod", None, [At(WITH_ZEROS)], {"axis": 1})
SAMPLES += [
    *twins("average", "_npi_average", [(2, 3), Positive(2)], lambda a, w: np.average(a, 0, w), {"axis": 0}),
    Sample(
        "_numpy_average",
        [(2, 3)],
        lambda a: list(np.average(a, 1, returned=True)),
        {"axis": 1, "weighted": False, "returned": True},
    ),
]
