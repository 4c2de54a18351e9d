import numpy as np

from samples.helpers.common import SMALLEST
from samples.sample import NUMBERS, At, Fixed, Sample, Uniform

DIVIDENDS, DIVISORS = At([[5.25, -5.25, 0.5], [5.5, -5.5, -0.5]]), At([2, -1.5, 3])

SAMPLES = [
    Sample("_remainder", [DIVIDENDS, DIVISORS], np.remainder),
    Sample("_fmod", [DIVIDENDS, DIVISORS], np.fmod),
    Sample("_floor_divide", [DIVIDENDS, DIVISORS], np.floor_divide),
    Sample("_floor_divide_scalar", [DIVIDENDS], lambda x: x // 2, {"scalar": 2}),
    Sample("_rfloor_divide_scalar", [DIVISORS], lambda x: 7 // x, {"scalar": 7}),
    Sample("_mod", [Uniform((4,), 2.1, 2.6, signed=True), Uniform((4,), 0.9, 1, signed=True)], np.mod),
    Sample("broadcast_mod", [DIVIDENDS, DIVISORS], np.mod),
    Sample("_mod_scalar", [DIVIDENDS], lambda x: x % -2, {"scalar": -2}),
    Sample("_rmod_scalar", [DIVISORS], lambda x: 5 % x, {"scalar": 5}),
    Sample("_mod_scalar", [Fixed([1, 0, 7])], np.zeros_like, {"scalar": 0}, dtypes=NUMBERS),
    Sample(
        "_mod",
        [Fixed([7, -7, 7, -7, 6, SMALLEST, 2**62 + 1], "int64"), Fixed([3, 3, -3, -3, -3, -1, 2], "int64")],
        lambda a, b: np.array([1, 2, -2, -1, 0, 0, 1]),
        dtypes=("int64",),
    ),
]
