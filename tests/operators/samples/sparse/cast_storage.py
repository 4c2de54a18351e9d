"""Operators of sparse storage, on dense arrays. tests/operators/test_sparse.py gives them sparse ones."""

from samples.sample import EVERY_DTYPE, Fixed, Sample

SAMPLES = [
    *(
        Sample("cast_storage", [(2, 3)], lambda x: x, {"stype": stype}, dtypes=EVERY_DTYPE)
        for stype in ("default", "row_sparse", "csr")
    ),
    Sample("_sparse_retain", [(4, 2), Fixed([3, 0, 3, 9, -1])], lambda x, _: x * [[1], [0], [0], [1]]),
]
