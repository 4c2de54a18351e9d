import numpy as np

from samples.sample import NUMBERS, At, Fixed, Sample

HALVES = At([-2.5, -1.5, -0.7, -0.5, 0, 0.2, 0.5, 1.5, 2.5, 2.7])
ROUNDED = {
    "floor": [-3, -2, -1, -1, 0, 0, 0, 1, 2, 2],
    "ceil": [-2, -1, 0, 0, 0, 1, 1, 2, 3, 3],
    "trunc": [-2, -1, 0, 0, 0, 0, 0, 1, 2, 2],
    "fix": [-2, -1, 0, 0, 0, 0, 0, 1, 2, 2],
    "round": [-3, -2, -1, -1, 0, 0, 1, 2, 3, 3],
    "rint": [-3, -2, -1, -1, 0, 0, 0, 1, 2, 3],
}

SAMPLES = [
    Sample("_signum", [Fixed([-2, 0, np.nan])], np.sign),
    Sample("_round_to_even", [HALVES], np.rint, gradients=[np.zeros(10)]),
    Sample("abs", [(2, 3)], np.abs, dtypes=NUMBERS),
    Sample("abs", [At([-2, 0, 3])], np.abs, gradients=[[-1, 0, 1]]),
    Sample("sign", [At([-2, 0, 3])], np.sign, dtypes=("float64", "float32", "int32"), gradients=[[0, 0, 0]]),
    Sample("sign", [Fixed([np.nan])], np.zeros_like),
    Sample("_contrib_round_ste", [HALVES], lambda x: np.array(ROUNDED["round"]), gradients=[np.ones(10)]),
    Sample("_contrib_sign_ste", [HALVES], np.sign, gradients=[np.ones(10)]),
]
for name, rounded in ROUNDED.items():
    SAMPLES += [Sample(name, [HALVES], lambda x, rounded=rounded: np.array(rounded), gradients=[np.zeros(10)])]
    SAMPLES += [Sample(name, [Fixed([2**62 + 1], "int64")], lambda x: x, dtypes=("int64",))]
