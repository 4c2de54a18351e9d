"""Operators whose gradient is by convention, so the rows state it."""

import numpy as np

from samples.helpers.common import same
from samples.sample import At, Fixed, Sample

DATA = At([[1, 2], [0, -1]])
ACTIVATIONS = [At([[0.25, 0.5], [0.75, 1]]), Fixed([0.5, 0.25])]
SPARSENESS = {"sparseness_target": 0.25, "penalty": 3, "momentum": 0.5}


SAMPLES = [
    Sample("_contrib_gradientmultiplier", [DATA], same, {"scalar": -0.5}, gradients=[np.full((2, 2), -0.5)]),
    Sample("_shift_gradient", [DATA, Fixed([1, -3])], same, gradients=[[[2, -2], [2, -2]]]),
    Sample(
        "IdentityAttachKLSparseReg",
        ACTIVATIONS,
        same,
        SPARSENESS,
        gradients=[np.full((2, 2), 1 + 3 * (0.75 / 0.5 - 0.25 / 0.5))],
        updates=lambda x, average: {1: np.array([0.5, 0.5])},
    ),
    Sample("IdentityAttachKLSparseReg", ACTIVATIONS, same, SPARSENESS, gradients=[[[4, 1], [4, 1]]], training=False),
]
