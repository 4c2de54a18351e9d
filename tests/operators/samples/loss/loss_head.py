"""Operators whose gradient is by convention, so the rows state it."""

import numpy as np

from samples.helpers.common import same
from samples.sample import At, Fixed, Sample


def sigmoid(x, *others):
    return 1 / (1 + np.exp(-x))


LOSSES = At([[0.5, 0, 2], [-1, 3, 0.25]])
DATA, TARGETS = At([[1, 2], [0, -1]]), Fixed([[0, 2], [1, 1]])


def everywhere(value):
    return [np.full((2, 3), value)]


SAMPLES = [
    Sample("make_loss", [LOSSES], same, gradients=everywhere(1)),
    Sample("MakeLoss", [LOSSES], same, {"grad_scale": 3}, gradients=everywhere(3)),
    Sample("MakeLoss", [LOSSES], same, {"grad_scale": 3, "normalization": "batch"}, gradients=everywhere(1.5)),
    Sample("MakeLoss", [LOSSES], same, {"normalization": "valid"}, gradients=everywhere(1 / 4)),
    Sample("MakeLoss", [LOSSES], same, {"normalization": "valid", "valid_thresh": 9}, gradients=everywhere(1)),
    Sample("LinearRegressionOutput", [DATA, TARGETS], same, {"grad_scale": 4}, gradients=[[[2, 0], [-2, -4]]]),
    Sample("LinearRegressionOutput", [At([[1], [2]]), Fixed([0, 4])], same, gradients=[[[1], [-2]]]),
    Sample("MAERegressionOutput", [DATA, TARGETS], same, gradients=[[[0.5, -0.5], [-0.5, -0.5]]]),
    Sample("LogisticRegressionOutput", [DATA, TARGETS], sigmoid, gradients=lambda x, t: [(sigmoid(x) - t) / 2]),
]
