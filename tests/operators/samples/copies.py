"""Operators that pass values on, and those that the machinery itself is made of."""

import numpy as np

from .sample import EVERY_DTYPE, At, Fixed, Sample


def same(x, *others):
    return x


SAMPLES = [
    Sample("_copy", [(2, 3)], same, dtypes=EVERY_DTYPE),
    Sample("_copyto", [(2, 3)], same, dtypes=EVERY_DTYPE),
    Sample("BlockGrad", [At([1, 2])], same, gradients=[[0, 0]]),
    Sample("Cast", [(2, 3)], same, {"dtype": "float64"}, output_dtype="float64"),
    Sample("_literal", [], lambda: np.full((2, 1), 1.5), {"value": 1.5, "shape": (2, 1)}, output_dtype="float32"),
    Sample("_view", [(2, 3)], lambda x: x.reshape(3, 1, 2), {"shape": (3, 1, 2)}),
    Sample("_detach", [At([1, 2])], same, gradients=[[0, 0]]),
    Sample("_overwritten", [(2,), (2,)], lambda value, _: value, gradients=[[0, 0], [1, 1]]),
    Sample("_tie", [(2, 3), (4,)], same),
    Sample("_assign", [(2, 3), (2, 3)], lambda a, b: [], updates=lambda a, b: {0: b}, order=0),
    Sample("_assigning", [(2,), (2, 3), (2, 3)], lambda x, a, b: x, updates=lambda x, a, b: {1: b}, order=0),
    Sample("_expand", [(2, 1)], lambda x: np.broadcast_to(x, (3, 2, 4)), {"shape": (3, 2, 4)}, dtypes=EVERY_DTYPE),
    Sample("_sum_to", [(3, 2, 4)], lambda x: x.sum((0, 2))[:, None], {"shape": (2, 1)}),
]
SAMPLES += [
    Sample(
        "Cast",
        [Fixed([0, 1, 2.75, 100.5])],
        lambda x, dtype=dtype: x.astype(dtype),
        {"dtype": dtype},
        dtypes=EVERY_DTYPE,
        output_dtype=dtype,
    )
    for dtype in EVERY_DTYPE
]
