import numpy as np

from samples.helpers.twins import twins
from samples.sample import Fixed, Sample, Uniform

RISING, WANTED = Fixed([1, 2, 2, np.inf, np.nan]), Fixed([[2, np.nan], [0, np.inf]])

SAMPLES = [
    Sample("_numpy_sort", [(2, 3)], np.sort),
    Sample(
        "_numpy_argsort", [Fixed([1, 2, 1])], lambda x: np.array([1, 0, 2]), {"descending": True}, output_dtype="int64"
    ),
    Sample("_numpy_searchsorted", [RISING, WANTED], np.searchsorted, output_dtype="int64"),
    *twins("percentile", "_npi_percentile", [(2, 3)], lambda x: np.percentile(x, 30), {"q_scalar": 30}),
    Sample("_numpy_quantile", [(3, 2), Uniform((2,), 0.1, 0.4)], lambda x, q: np.quantile(x, q, 0), {"axis": 0}),
    Sample(
        "_numpy_quantile", [Fixed([[1, np.nan], [1, 2]])], lambda x: np.array([np.nan, 1]), {"axis": 1, "q_scalar": 0}
    ),
]
for method in ["midpoint", "lower", "higher", "nearest"]:
    SAMPLES += [
        Sample(
            "_numpy_quantile",
            [(2, 2, 3), Fixed([0, 0.3, 0.5, 1], "float64")],
            lambda x, q, method=method: np.quantile(x, q, (0, 2), method=method, keepdims=True),
            {"axis": (0, 2), "interpolation": method, "keepdims": True},
            order=1,
        )
    ]
