import numpy as np

from samples.sample import Fixed, Sample

INDICES = Fixed([[2, -1, 0, 0]], "int32")

SAMPLES = [
    Sample("_numpy_take", [(2, 3), INDICES], np.take),
    Sample("_numpy_take", [(2, 3), INDICES], lambda a, i: a.take(i, 0, mode="wrap"), {"axis": 0, "mode": "wrap"}),
    Sample("_numpy_take_along_axis", [(2, 3), INDICES], lambda a, i: np.take_along_axis(a, i, -1)),
]
