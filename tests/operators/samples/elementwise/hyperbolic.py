"""test_accuracy.py covers these functions' last digits."""

import numpy as np

from samples.sample import At, Sample, Uniform

WIDE = Uniform((3, 7), 0.1, 3, signed=True)

SAMPLES = [
    *(Sample(name, [WIDE], getattr(np, name)) for name in ("sinh", "cosh", "tanh", "arcsinh")),
    Sample("arctanh", [(2, 3)], np.arctanh),
    Sample("arccosh", [Uniform((2, 3), 1.2, 3)], np.arccosh),
    Sample("arccosh", [At([1, np.inf])], np.arccosh, gradients=[[np.inf, 0]]),
    Sample("tanh", [At([-np.inf, 0, 1000])], np.tanh, gradients=[[0, 1, 0]]),
]
