import numpy as np

from samples.helpers.twins import twins
from samples.linalg.factors import definite, eigen, pivoted
from samples.linalg.products import transposed
from samples.linalg.svd import graded, svd
from samples.sample import Sample


def eigh(a):
    rows, values = eigen(a)
    return [values, transposed(rows)]


SAMPLES = [
    *twins("det", "_npi_det", [pivoted(3, 3)], np.linalg.det),
    *twins("slogdet", "_npi_slogdet", [pivoted(3, 3)], lambda a: list(np.linalg.slogdet(a))),
    *twins("cholesky", "_npi_cholesky", [definite(3, 3)], np.linalg.cholesky, symmetric=True),
    *twins("eigh", "_npi_eigh", [definite(2, 3, 3)], eigh, symmetric=True),
    *twins("eigvalsh", "_npi_eigvalsh", [definite(3, 3)], np.linalg.eigvalsh, {"UPLO": "U"}, symmetric=True),
    # A step in the triangle that is not read changes nothing.
    Sample("_numpy_eigvalsh", [definite(2, 3, 3)], np.linalg.eigvalsh),
    Sample("_numpy_qr", [graded(2, 2, 3)], lambda a: list(np.linalg.qr(a))),
    # One vector completes the basis, so there is no choice of how it turns.
    Sample("_numpy_qr", [graded(3, 2)], lambda a: list(np.linalg.qr(a, "complete")), {"full_matrices": True}),
    *twins("svd", "_npi_svd", [graded(3, 2)], svd),
    Sample("_numpy_svdvals", [graded(2, 3, 2)], lambda a: svd(a)[1]),
]
