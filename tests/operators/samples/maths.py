"""Exponentials, powers, trigonometric, hyperbolic and special functions. test_accuracy.py covers their last digits."""

import numpy as np
from scipy import special, stats

from .arithmetic import BROADCASTS, NUMBERS
from .sample import At, Fixed, Positive, Sample, Uniform

WIDE = Uniform((3, 7), 0.1, 3, signed=True)
BETWEEN_POLES = At([-0.4, -1.5, -2.7, -6.3, 0.3, 7.5])

SAMPLES = [
    *(Sample(name, [WIDE], getattr(np, name)) for name in ("exp", "expm1", "sin", "cos", "arctan", "cbrt")),
    *(Sample(name, [WIDE], getattr(np, name)) for name in ("sinh", "cosh", "tanh", "arcsinh", "degrees", "radians")),
    *(Sample(name, [(2, 3)], getattr(np, name)) for name in ("log1p", "tan", "arcsin", "arccos", "arctanh")),
    *(Sample(name, [Positive(2, 3)], getattr(np, name)) for name in ("log", "log2", "log10", "sqrt")),
    Sample("arccosh", [Uniform((2, 3), 1.2, 3)], np.arccosh),
    Sample("square", [(2, 3)], np.square, dtypes=NUMBERS),
    Sample("reciprocal", [(2, 3)], np.reciprocal),
    Sample("rsqrt", [Positive(2, 3)], lambda x: x**-0.5),
    Sample("rcbrt", [(2, 3)], lambda x: 1 / np.cbrt(x)),
    Sample("sqrt", [Fixed([0, 4, 10])], lambda x: np.array([0, 2, 3]), dtypes=("int32",)),
    Sample("_one_minus_square", [(2, 3)], lambda x: 1 - x**2),
    Sample("erf", [WIDE], special.erf),
    Sample("erfinv", [(2, 3)], special.erfinv),
    Sample("_normal_cdf", [WIDE], stats.norm.cdf),
    Sample("_normal_pdf", [WIDE], stats.norm.pdf),
    Sample("gamma", [Positive(2, 3)], special.gamma, order=4),
    Sample("gamma", [At([-0.4, -1.5, -2.7])], special.gamma),
    Sample("gammaln", [BETWEEN_POLES], special.gammaln, order=5),
    Sample("_polygamma", [Positive(3), Fixed([0, 1, 2])], lambda x, n: special.polygamma(n.astype(int), x)),
    Sample("arccosh", [At([1, np.inf])], np.arccosh, gradients=[[np.inf, 0]]),
    Sample("sqrt", [At([0, 4])], np.sqrt, gradients=[[np.inf, 0.25]]),
    Sample("tanh", [At([-np.inf, 0, 1000])], np.tanh, gradients=[[0, 1, 0]]),
    # Powers.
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
