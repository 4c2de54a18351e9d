import numpy as np

from samples.helpers.twins import twins
from samples.sample import Sample

PAIRS = {"a_axes_summed": (2, 0), "b_axes_summed": (0, -1)}

SAMPLES = [
    *twins("dot", "_np_dot", [(2, 3), (2, 3, 2)], np.dot),
    Sample("_numpy_dot", [(3,), (3,)], np.dot),
    *twins("matmul", "_npi_matmul", [(2, 1, 2, 3), (2, 3, 2)], np.matmul),
    Sample("_numpy_matmul", [(2, 2, 3), (2, 3, 1)], np.matmul),
    *twins(
        "tensordot", "_npi_tensordot", [(2, 2, 3), (3, 2, 2)], lambda a, b: np.tensordot(a, b, [*PAIRS.values()]), PAIRS
    ),
    *twins("tensordot_int_axes", "_npi_tensordot_int_axes", [(2, 2, 3), (2, 3)], np.tensordot, {"axes": 2}),
    Sample("_numpy_vecdot", [(2, 1, 3), (2, 3)], lambda a, b: (a * b).sum(-1)),
    Sample("_numpy_kron", [(2, 1, 2), (2, 3)], np.kron),
    Sample("_numpy_cross", [(2, 3), (3,)], np.cross),
]
