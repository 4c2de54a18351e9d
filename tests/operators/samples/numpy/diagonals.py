import numpy as np

from samples.helpers.twins import twins
from samples.sample import Fixed, Sample

SAMPLES = [
    *twins(
        "diagonal", "_np_diagonal", [(3, 2, 3)], lambda x: x.diagonal(1, 2, 0), {"offset": 1, "axis1": 2, "axis2": 0}
    ),
    *twins("trace", "_np_trace", [(3, 3)], np.trace),
    *twins("diag", "_np_diag", [(2,)], lambda x: np.diag(x, -1), {"k": -1}),
    Sample("_numpy_diag", [(2, 3)], np.diag),
    *twins("diagflat", "_np_diagflat", [(2, 2)], np.diagflat),
    *twins("tril", "_npi_tril", [(3,)], np.tril),
    Sample("_numpy_triu", [(2, 2, 3)], lambda x: np.triu(x, 1), {"k": 1}),
    Sample(
        "_npi_diag_indices_from", [Fixed(np.eye(3))], lambda x: np.array(np.diag_indices_from(x)), output_dtype="int64"
    ),
]
