"""Rows for operators that only move elements."""

import numpy as np

from samples.sample import EVERY_DTYPE, Fixed, Sample

BOX = (2, 3, 4)


def moves(operator, inputs, reference, **params):
    return Sample(operator, inputs, reference, params, dtypes=EVERY_DTYPE)


def assigned(x, where, value):
    x = x.copy()
    x[where] = value
    return x


def indices(values, dtype="float32"):
    return Fixed(values, dtype)


def summed(shape, where, values):
    total = np.zeros(shape)
    np.add.at(total, where, values)
    return total


def counts(operator, inputs, reference, output_dtype, **params):
    return Sample(operator, inputs, reference, params, dtypes=("float64",), output_dtype=output_dtype, order=0)
