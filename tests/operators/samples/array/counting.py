import numpy as np

from samples.helpers.moving import counts
from samples.sample import Fixed

TALLIED = Fixed([0, 0.3, 0.5, 0.7, 0.1 * 3, 1, 1.5, -1, np.nan])
SPECIAL = Fixed([1, np.inf, np.nan])

SAMPLES = [
    counts(
        "_histogram", [TALLIED], lambda x: np.histogram(x, 10, (0, 1)), ["int64", "float64"], bin_cnt=10, range=(0, 1)
    ),
    counts(
        "_histogram", [TALLIED], lambda x: np.histogram(x, 2, (1, 1)), ["int64", "float64"], bin_cnt=2, range=(1, 1)
    ),
    counts("_histogram", [TALLIED, Fixed([-1, 0.3, 0.5, 0.5, 1])], np.histogram, ["int64", "float64"]),
    counts("_contrib_allclose", [SPECIAL, Fixed([1.000001, np.inf, np.nan])], lambda a, b: 1, "uint8"),
    counts("_contrib_allclose", [SPECIAL, Fixed([1, -np.inf, np.nan])], lambda a, b: 0, "uint8"),
    counts("_contrib_allclose", [SPECIAL, SPECIAL], lambda a, b: 0, "uint8", equal_nan=False),
]
