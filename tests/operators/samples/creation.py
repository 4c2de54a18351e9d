"""Arrays made from numbers, or from another array's shape."""

import numpy as np

from .sample import EVERY_DTYPE, FLOATS, INTEGERS, Sample


def made(operator, expected, dtype="float32", **params):
    return Sample(operator, [], lambda: expected, {**params, "dtype": dtype}, dtypes=(dtype,))


SAMPLES = [
    *(made("_zeros", np.zeros((2, 3)), dtype, shape=(2, 3)) for dtype in EVERY_DTYPE),
    made("_ones", np.ones(3), "int8", shape=3),
    made("_full", np.full((2, 1), -2.5), "float16", shape=(2, 1), value=-2.5),
    Sample("_zeros_without_dtype", [], lambda: np.zeros(2), {"shape": (2,)}, dtypes=("float32",)),
    Sample("_set_value", [], lambda: np.array([2.5]), {"src": 2.5}, dtypes=("float32",)),
    made("_arange", np.arange(600), "int64", start=600),
    made("_arange", np.arange(5, -1, -1.25).repeat(3), "float64", start=5, stop=-1, step=-1.25, repeat=3),
    made("_arange", np.zeros(0), start=2, stop=2),
    made("_linspace", np.linspace(0.1, 7, 9), "float64", start=0.1, stop=7, num=9),
    made("_linspace", np.linspace(3, -1, 5, endpoint=False), start=3, stop=-1, num=5, endpoint=False),
    made("_linspace", np.array([3]), start=3, stop=9, num=1),
    made("_eye", np.eye(3), "uint8", N=3),
    *(made("_eye", np.eye(2, 4, k), N=2, M=4, k=k) for k in (-2, -1, 3)),
    Sample("zeros_like", [(2, 3)], np.zeros_like, dtypes=EVERY_DTYPE),
    Sample("ones_like", [(2, 3)], np.ones_like, dtypes=EVERY_DTYPE),
    Sample("shape_array", [(2, 3)], lambda x: np.array([2, 3]), output_dtype="int64", order=0),
    Sample("size_array", [(2, 3)], lambda x: np.array([6]), output_dtype="int64", order=0),
    Sample(
        "_contrib_arange_like",
        [(2, 3)],
        lambda x: np.array([[1, 1, 3], [3, 5, 5]]),
        {"start": 1, "step": 2, "repeat": 2},
        dtypes=FLOATS + INTEGERS,
    ),
    Sample("_contrib_arange_like", [(2, 3)], lambda x: np.arange(3), {"axis": -1}),
]
