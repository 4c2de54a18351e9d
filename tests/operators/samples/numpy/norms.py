from functools import partial

import numpy as np

from samples.linalg.svd import graded
from samples.sample import Sample


def norm(name, matrix, order, axis, params):
    return Sample(name, [matrix], partial(np.linalg.norm, ord=order, axis=axis), params)


SAMPLES = [
    *(norm("_numpy_vector_norm", (2, 3), order, 1, {"ord": order, "axis": 1}) for order in (2, 3, -np.inf)),
    norm("_numpy_matrix_norm", graded(2, 3, 2), "nuc", (1, 2), {"nuclear": True}),
    norm("_numpy_matrix_norm", (2, 3), 1, (1, 0), {"ord": 1, "axis": (1, 0)}),
    norm("_npi_norm", graded(2, 3), -2, None, {"ord": -2}),
    Sample("_numpy_cond", [graded(2, 3, 3)], np.linalg.cond, {"ord": 2}),
]
