import numpy as np

from samples.helpers.twins import twins

SAMPLES = [
    *twins("diff", "_npi_diff", [(4, 2)], lambda x: np.diff(x, 2, 0), {"n": 2, "axis": 0}),
    *twins(
        "ediff1d",
        "_npi_ediff1d",
        [(2, 2), (2,)],
        lambda x, end: np.ediff1d(x, end, 3),
        {"to_end_arr_given": True, "to_begin_scalar": 3},
    ),
    *twins("polyval", "_npi_polyval", [(4,), (2, 2)], np.polyval),
]
