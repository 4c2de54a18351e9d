import numpy as np

from samples.helpers.common import BROADCASTS, SMALLEST
from samples.sample import FLOATS, INTEGERS, NUMBERS, At, Fixed, Sample

SAMPLES = [
    Sample("negative", [(2, 3)], np.negative, dtypes=NUMBERS),
    Sample("add_n", [(2, 3)] * 3, lambda *terms: sum(terms), dtypes=NUMBERS),
    Sample("add_n", [(2, 3)], lambda x: x),
    Sample("_plus_scalar", [(2, 3)], lambda x: x + 2, {"scalar": 2}, dtypes=NUMBERS),
    Sample("_minus_scalar", [(2, 3)], lambda x: x - 2, {"scalar": 2}, dtypes=NUMBERS),
    Sample("_rminus_scalar", [(2, 3)], lambda x: 2 - x, {"scalar": 2}, dtypes=NUMBERS),
    Sample("_mul_scalar", [(5000,)], lambda x: x * 1.5, {"scalar": 1.5}),
    Sample("_div_scalar", [(2, 3)], lambda x: x / 3, {"scalar": 3}),
    Sample("_rdiv_scalar", [(2, 3)], lambda x: 3 / x, {"scalar": 3}),
    # The scalar is truncated to the array's type first.
    Sample("_mul_scalar", [(2, 3)], lambda x: x * 2, {"scalar": 2.75}, dtypes=INTEGERS, order=0),
    Sample("elemwise_mul", [At([0, 2]), At([3, 0])], np.multiply, gradients=[[3, 0], [0, 2]]),
    Sample(
        "elemwise_add",
        [Fixed([2**62 + 1], "int64"), Fixed([2], "int64")],
        lambda a, b: np.array([2**62 + 3]),
        dtypes=("int64",),
    ),
    Sample(
        "elemwise_div",
        [Fixed([7, -7, 5, SMALLEST], "int64"), Fixed([2, 2, 0, -1], "int64")],
        lambda a, b: np.array([3, -3, 0, SMALLEST]),
        dtypes=("int64",),
    ),
]
for name, function in {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}.items():
    dtypes = FLOATS if name == "div" else NUMBERS
    SAMPLES += [Sample(f"elemwise_{name}", [(2, 3), (2, 3)], function, dtypes=dtypes)]
    SAMPLES += [Sample(f"broadcast_{name}", shapes, function, dtypes=dtypes) for shapes in BROADCASTS]
