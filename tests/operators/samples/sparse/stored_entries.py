"""Operators of sparse storage, on dense arrays. tests/operators/test_sparse.py gives them sparse ones."""

import numpy as np

from samples.sample import Fixed, Sample

SAMPLES = [
    *(
        Sample(
            "_contrib_getnnz",
            [Fixed([[0, 2, 3], [0, 0, -1]])],
            lambda x, axis=axis: np.atleast_1d(np.count_nonzero(x, axis)),
            {"axis": axis},
            order=0,
            output_dtype="int64",
        )
        for axis in (None, 0, 1)
    ),
    Sample("_scatter_plus_scalar", [(2, 3)], lambda x: x + 2, {"scalar": 2}),
    Sample("_scatter_minus_scalar", [(2, 3)], lambda x: x - 2, {"scalar": 2}),
    Sample("_scatter_elemwise_div", [(2, 3), (2, 3)], np.divide),
]
