import numpy as np

from samples.helpers.common import made
from samples.sample import EVERY_DTYPE, Sample

SAMPLES = [
    *(made("_zeros", np.zeros((2, 3)), dtype, shape=(2, 3)) for dtype in EVERY_DTYPE),
    made("_ones", np.ones(3), "int8", shape=3),
    made("_full", np.full((2, 1), -2.5), "float16", shape=(2, 1), value=-2.5),
    Sample("_zeros_without_dtype", [], lambda: np.zeros(2), {"shape": (2,)}, dtypes=("float32",)),
    Sample("_set_value", [], lambda: np.array([2.5]), {"src": 2.5}, dtypes=("float32",)),
    made("_eye", np.eye(3), "uint8", N=3),
    *(made("_eye", np.eye(2, 4, k), N=2, M=4, k=k) for k in (-2, -1, 3)),
    Sample("zeros_like", [(2, 3)], np.zeros_like, dtypes=EVERY_DTYPE),
    Sample("ones_like", [(2, 3)], np.ones_like, dtypes=EVERY_DTYPE),
    Sample("shape_array", [(2, 3)], lambda x: np.array([2, 3]), output_dtype="int64", order=0),
    Sample("size_array", [(2, 3)], lambda x: np.array([6]), output_dtype="int64", order=0),
]
