"""test_accuracy.py covers these functions' last digits."""

import numpy as np

from samples.sample import Sample, Uniform

WIDE = Uniform((3, 7), 0.1, 3, signed=True)

SAMPLES = [
    Sample("_arctan2", [(3,), (2, 1)], np.arctan2),
    *(Sample(name, [WIDE], getattr(np, name)) for name in ("sin", "cos", "arctan", "degrees", "radians")),
    *(Sample(name, [(2, 3)], getattr(np, name)) for name in ("tan", "arcsin", "arccos")),
]
