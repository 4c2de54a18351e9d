"""test_accuracy.py covers these functions' last digits."""

import numpy as np

from samples.helpers.common import BROADCASTS
from samples.sample import NUMBERS, At, Fixed, Positive, Sample, Uniform

WIDE = Uniform((3, 7), 0.1, 3, signed=True)

SAMPLES = [
    Sample("cbrt", [WIDE], np.cbrt),
    Sample("sqrt", [Positive(2, 3)], np.sqrt),
    Sample("square", [(2, 3)], np.square, dtypes=NUMBERS),
    Sample("reciprocal", [(2, 3)], np.reciprocal),
    Sample("rsqrt", [Positive(2, 3)], lambda x: x**-0.5),
    Sample("rcbrt", [(2, 3)], lambda x: 1 / np.cbrt(x)),
    Sample("sqrt", [Fixed([0, 4, 10])], lambda x: np.array([0, 2, 3]), dtypes=("int32",)),
    Sample("_one_minus_square", [(2, 3)], lambda x: 1 - x**2),
    Sample("sqrt", [At([0, 4])], np.sqrt, gradients=[[np.inf, 0.25]]),
    Sample("_power", [Positive(2, 3), (2, 3)], np.power),
    *(Sample("broadcast_power", [Positive(*base), exponent], np.power) for base, exponent in BROADCASTS),
    *(Sample("_power_scalar", [(2, 3)], lambda x, p=p: x**p, {"scalar": p}) for p in range(-3, 6)),
    *(Sample("_power_scalar", [Positive(2, 3)], lambda x, p=p: x**p, {"scalar": p}) for p in (0.5, -0.5, 2.5)),
    Sample("_rpower_scalar", [(2, 3)], lambda x: 3**x, {"scalar": 3}),
    Sample("_power_scalar", [At([0, 3])], np.ones_like, {"scalar": 0}, gradients=[[0, 0]]),
    Sample("_power_scalar", [At([0, 1])], np.square, {"scalar": 2}, order=4),
    Sample("_rpower_scalar", [At([0, 2])], lambda x: 0**x, {"scalar": 0}, gradients=[[0, 0]]),
    Sample("_power", [At([0, 0, 0, 2]), At([0, 1, 2, 0])], np.power, gradients=[[0, 1, 0, 0], [0, 0, 0, np.log(2)]]),
    Sample(
        "_power",
        [Fixed([3, -2, 2, 1, -1, -1, 0, 0], "int64"), Fixed([39, 3, -1, -2, -3, -4, 0, -1], "int64")],
        lambda a, b: np.array([3**39, -8, 0, 1, -1, 1, 1, 0]),
        dtypes=("int64",),
    ),
    Sample("_hypot", [(2, 3), (2, 3)], np.hypot),
    Sample("_hypot", [At([0, 3]), At([0, -4])], np.hypot, gradients=[[0, 0.6], [0, -0.8]]),
    Sample("broadcast_hypot", [(2, 1, 3), (4, 1)], np.hypot),
    Sample("_hypot_scalar", [(2, 3)], lambda x: np.hypot(x, 2), {"scalar": 2}),
]
