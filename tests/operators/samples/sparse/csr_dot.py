"""Operators of sparse storage, on dense arrays. tests/operators/test_sparse.py gives them sparse ones."""

import numpy as np

from samples.sample import Fixed, Sample

MATRIX = np.array([[0, 2, 0, -1], [0, 0, 0, 0], [3, 0, 0, 0.5]])
PARTS = [Fixed([2, -1, 3, 0.5]), Fixed([1, 3, 0, 3], "int64"), Fixed([0, 2, 2, 4], "int64")]

SAMPLES = [
    Sample("_csr_dot", [*PARTS, (4, 19)], lambda *inputs: MATRIX @ inputs[-1], {"columns": 4}),
    Sample("_csr_dot", [*PARTS, (3, 19)], lambda *inputs: MATRIX.T @ inputs[-1], {"columns": 4, "transpose": True}),
]
