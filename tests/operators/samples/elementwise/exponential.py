"""test_accuracy.py covers these functions' last digits."""

import numpy as np

from samples.sample import At, Positive, Sample, Uniform

WIDE = Uniform((3, 7), 0.1, 3, signed=True)

SAMPLES = [
    Sample("_logaddexp", [(3,), (2, 1)], np.logaddexp),
    Sample("_logaddexp", [At([-np.inf, 1000]), At([-np.inf, 0])], np.logaddexp, gradients=[[0.5, 1], [0.5, 0]]),
    *(Sample(name, [WIDE], getattr(np, name)) for name in ("exp", "expm1")),
    Sample("log1p", [(2, 3)], np.log1p),
    *(Sample(name, [Positive(2, 3)], getattr(np, name)) for name in ("log", "log2", "log10")),
]
