import numpy as np

from samples.helpers.twins import twins
from samples.sample import Fixed, Sample

EVERYTHING = {"return_index": True, "return_inverse": True, "return_counts": True}
WITH_INDICES = {"dtypes": ("float32",), "output_dtype": ["float32", "int64", "int64", "int64"]}
ROWS, BINS = Fixed([[2, 0], [1, 3], [2, 0], [1, 0]]), Fixed([3, 0, 3], "int32")

SAMPLES = [
    *twins("argwhere", "_npx_nonzero", [ROWS], np.argwhere, output_dtype="int64"),
    *twins("unique", "_npi_unique", [(2, 3)], np.unique),
    *twins("bincount", "_npi_bincount", [BINS], np.bincount, output_dtype="int64"),
    Sample(
        "_numpy_bincount",
        [BINS, (3,)],
        lambda x, weights: np.bincount(x, weights, 6),
        {"minlength": 6, "has_weights": True},
        output_dtype="float64",
    ),
    Sample("_numpy_repeat_each", [(2, 3), BINS], lambda x, counts: x.repeat(counts, 1), {"axis": 1}),
]
for x, params in [(Fixed([[np.nan, 1], [np.nan, 1]]), EVERYTHING), (ROWS, {**EVERYTHING, "axis": 0})]:
    SAMPLES += [Sample("_numpy_unique", [x], lambda x, params=params: np.unique(x, **params), params, **WITH_INDICES)]
for sample in SAMPLES:
    sample.needs_values = True
