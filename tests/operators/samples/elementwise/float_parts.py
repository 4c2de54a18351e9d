import numpy as np

from samples.sample import Fixed, Sample

SAMPLES = [
    Sample("_copysign", [(3,), (2, 1)], np.copysign),
    Sample("_ldexp", [(3,), (2, 1)], lambda a, b: a * 2**b),
    Sample("_nextafter", [(3,), (2, 1)], np.nextafter),
    Sample("_next_half", [Fixed([1, 1]), Fixed([0, 2])], lambda a, b: np.array([1 - 2**-11, 1 + 2**-10])),
]
