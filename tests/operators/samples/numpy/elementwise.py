"""One row for each form of each ufunc. test_numpy_rules.py tries every dtype and the special values."""

from dataclasses import replace

import numpy as np

from samples.sample import Fixed, Positive, Sample, Uniform

FLOAT_FUNCTIONS = """sqrt cbrt exp expm1 log log2 log10 log1p degrees radians sin cos tan arcsin arccos arctan sinh
    cosh tanh arcsinh arccosh arctanh absolute negative sign square reciprocal floor ceil trunc fix rint"""
QUESTIONS = "logical_not isnan isinf isposinf isneginf isfinite signbit"
ORDERED = "subtract true_divide power mod arctan2 copysign ldexp"
COMPARISONS = "equal not_equal less less_equal greater greater_equal"
UNARY = f"{FLOAT_FUNCTIONS} {QUESTIONS} bitwise_not exp2 fabs positive".split()
ON_INTEGERS = ["bitwise_not", "bitwise_and", "bitwise_or", "bitwise_xor", "lcm", "gcd", "left_shift", "right_shift"]
BINARY = (
    f"""{ORDERED} {COMPARISONS} add multiply floor_divide fmod maximum minimum fmax fmin hypot nextafter logaddexp
    logaddexp2 heaviside logical_and logical_or logical_xor""".split()
    + ON_INTEGERS[1:]
)
GIVE_BOOL = f"{QUESTIONS} {COMPARISONS} logical_and logical_or logical_xor".split()
MXNET_NAMES = {
    *f"{FLOAT_FUNCTIONS} {QUESTIONS} bitwise_not hypot".replace("signbit", "").split(),
    *(
        name + form
        for name in f"{ORDERED} {COMPARISONS} add multiply bitwise_and bitwise_or bitwise_xor lcm".split()
        for form in ["", "_scalar"]
    ),
    *(f"r{name}_scalar" for name in ORDERED.split()),
}
NUMBER = 2


def forms(name):
    """(operator, inputs, reference, parameters)"""
    function = (lambda a, b: a * 2.0**b) if name == "ldexp" else getattr(np, name)
    lhs, rhs = (Fixed([12, 5, 0]), Fixed([[3], [1]])) if name in ON_INTEGERS else (Positive(3), Positive(2, 1))
    if name in UNARY:
        low = 1.2 if name == "arccosh" else 0.1
        return [(name, [lhs if name in ON_INTEGERS else Uniform((3,), low, low + 0.7)], function, {})]
    params = {"scalar": NUMBER, "is_int": True}
    return [
        (name, [lhs, rhs], function, {}),
        (f"{name}_scalar", [lhs], lambda x: function(x, NUMBER), params),
        (f"r{name}_scalar", [lhs], lambda x: function(NUMBER, x), params),
    ]


SAMPLES = [
    Sample("_npx_relu", [(3,)], lambda x: np.maximum(x, 0), order=1),
    Sample("_npx_sigmoid", [(3,)], lambda x: 1 / (1 + np.exp(-x)), order=1),
]
for name in UNARY + BINARY:
    for form, *arguments in forms(name):
        row = Sample(f"_numpy_{form}", *arguments, dtypes=("int64",) if name in ON_INTEGERS else ("float64",), order=1)
        if name in GIVE_BOOL:
            row = replace(row, output_dtype="bool", order=0)
        SAMPLES += [row, replace(row, operator=f"_npi_{form}")] if form in MXNET_NAMES else [row]
