"""Small things that rows of many families use."""

import numpy as np

from samples.sample import Sample

BROADCASTS = [[(2, 3), (1, 3)], [(2, 1, 3), (4, 1)], [(1,), (2, 3)], [(2, 3), ()], [(0, 3), (1, 3)], [(70, 1), (1, 33)]]
SMALLEST = np.iinfo("int64").min


def same(x, *others):
    return x


def made(operator, expected, dtype="float32", **params):
    return Sample(operator, [], lambda: expected, {**params, "dtype": dtype}, dtypes=(dtype,))
