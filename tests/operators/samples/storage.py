"""Operators of sparse storage, on dense arrays. tests/operators/test_sparse.py gives them sparse ones."""

import numpy as np

from .sample import EVERY_DTYPE, Fixed, Sample

MATRIX = np.array([[0, 2, 0, -1], [0, 0, 0, 0], [3, 0, 0, 0.5]])
PARTS = [Fixed([2, -1, 3, 0.5]), Fixed([1, 3, 0, 3], "int64"), Fixed([0, 2, 2, 4], "int64")]

SAMPLES = [
    *(
        Sample("cast_storage", [(2, 3)], lambda x: x, {"stype": stype}, dtypes=EVERY_DTYPE)
        for stype in ("default", "row_sparse", "csr")
    ),
    Sample("_sparse_retain", [(4, 2), Fixed([3, 0, 3, 9, -1])], lambda x, _: x * [[1], [0], [0], [1]]),
    Sample(
        "_contrib_SparseEmbedding",
        [Fixed([[3, 0], [3, 1]]), (5, 2)],
        lambda rows, weight: weight[rows.astype(int)],
        {"input_dim": 5, "output_dim": 2},
    ),
    Sample("_csr_dot", [*PARTS, (4, 19)], lambda *inputs: MATRIX @ inputs[-1], {"columns": 4}),
    Sample("_csr_dot", [*PARTS, (3, 19)], lambda *inputs: MATRIX.T @ inputs[-1], {"columns": 4, "transpose": True}),
]
