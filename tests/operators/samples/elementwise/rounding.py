import numpy as np

from samples.helpers.common import SMALLEST
from samples.sample import NUMBERS, At, Fixed, Sample, Uniform

HALVES = At([-2.5, -1.5, -0.7, -0.5, 0, 0.2, 0.5, 1.5, 2.5, 2.7])
ROUNDED = {
    "floor": [-3, -2, -1, -1, 0, 0, 0, 1, 2, 2],
    "ceil": [-2, -1, 0, 0, 0, 1, 1, 2, 3, 3],
    "trunc": [-2, -1, 0, 0, 0, 0, 0, 1, 2, 2],
    "fix": [-2, -1, 0, 0, 0, 0, 0, 1, 2, 2],
    "round": [-3, -2, -1, -1, 0, 0, 1, 2, 3, 3],
    "rint": [-3, -2, -1, -1, 0, 0, 0, 1, 2, 3],
}
DIVIDENDS, DIVISORS = At([[5.25, -5.25, 0.5], [5.5, -5.5, -0.5]]), At([2, -1.5, 3])

SAMPLES = [
    Sample("_signum", [Fixed([-2, 0, np.nan])], np.sign),
    Sample("_round_to_even", [HALVES], np.rint, gradients=[np.zeros(10)]),
    Sample("_remainder", [DIVIDENDS, DIVISORS], np.remainder),
    Sample("_fmod", [DIVIDENDS, DIVISORS], np.fmod),
    Sample("_floor_divide", [DIVIDENDS, DIVISORS], np.floor_divide),
    Sample("_floor_divide_scalar", [DIVIDENDS], lambda x: x // 2, {"scalar": 2}),
    Sample("_rfloor_divide_scalar", [DIVISORS], lambda x: 7 // x, {"scalar": 7}),
    Sample("abs", [(2, 3)], np.abs, dtypes=NUMBERS),
    Sample("abs", [At([-2, 0, 3])], np.abs, gradients=[[-1, 0, 1]]),
    Sample("sign", [At([-2, 0, 3])], np.sign, dtypes=("float64", "float32", "int32"), gradients=[[0, 0, 0]]),
    Sample("sign", [Fixed([np.nan])], np.zeros_like),
    Sample("_contrib_round_ste", [HALVES], lambda x: np.array(ROUNDED["round"]), gradients=[np.ones(10)]),
    Sample("_contrib_sign_ste", [HALVES], np.sign, gradients=[np.ones(10)]),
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
for name, rounded in ROUNDED.items():
    SAMPLES += [Sample(name, [HALVES], lambda x, rounded=rounded: np.array(rounded), gradients=[np.zeros(10)])]
    SAMPLES += [Sample(name, [Fixed([2**62 + 1], "int64")], lambda x: x, dtypes=("int64",))]
