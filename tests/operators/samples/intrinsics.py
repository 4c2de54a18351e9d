"""The operators that the machinery itself is made of (dispatch/intrinsics.c)."""

import numpy as np

from samples.helpers.common import same
from samples.sample import At, Sample

SAMPLES = [
    Sample("_literal", [], lambda: np.full((2, 1), 1.5), {"value": 1.5, "shape": (2, 1)}, output_dtype="float32"),
    Sample("_view", [(2, 3)], lambda x: x.reshape(3, 1, 2), {"shape": (3, 1, 2)}),
    Sample("_detach", [At([1, 2])], same, gradients=[[0, 0]]),
    Sample("_overwritten", [(2,), (2,)], lambda value, _: value, gradients=[[0, 0], [1, 1]]),
    Sample("_tie", [(2, 3), (4,)], same),
    Sample("_assign", [(2, 3), (2, 3)], lambda a, b: [], updates=lambda a, b: {0: b}, order=0),
]
