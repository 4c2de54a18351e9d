import numpy as np

from samples.helpers.twins import twins
from samples.linalg.factors import pivoted
from samples.linalg.svd import graded
from samples.sample import At, Fixed, Sample

TENSOR = At(pivoted(4, 4).values.reshape(2, 2, 4))
RANKS = [Fixed([np.eye(2), np.ones((2, 2))]), Fixed(0.01), Fixed(0)]

SAMPLES = [
    *twins("inv", "_npi_inv", [pivoted(3, 3)], np.linalg.inv),
    *twins("solve", "_npi_solve", [pivoted(2, 3, 3), (2, 3, 2)], np.linalg.solve),
    Sample("_npi_solve", [pivoted(2, 3, 3), (2, 3)], lambda a, b: np.linalg.solve(a, b[..., None])[..., 0], order=1),
    *twins("tensorinv", "_npi_tensorinv", [TENSOR], np.linalg.tensorinv),
    *twins("tensorsolve", "_npi_tensorsolve", [TENSOR, (2, 2)], np.linalg.tensorsolve),
    *(
        Sample("_numpy_matrix_power", [pivoted(2, 2, 2)], lambda a, n=n: np.linalg.matrix_power(a, n), {"n": n})
        for n in (-3, 0, 2)
    ),
    *twins("pinv", "_npi_pinv", [graded(2, 2, 3), Fixed([1e-3, 1e-2])], np.linalg.pinv),
    Sample("_npi_pinv_scalar_rcond", [graded(3, 2)], np.linalg.pinv, order=1),
    Sample(
        "_numpy_lstsq",
        [graded(3, 2), (3, 2)],
        lambda a, b: list(np.linalg.lstsq(a, b, None)),
        dtypes=("float64",),
        output_dtype=("float64", "float64", "int64", "float64"),
    ),
    Sample("_numpy_matrix_rank", RANKS, lambda a, *_: np.linalg.matrix_rank(a), output_dtype="int64"),
]
