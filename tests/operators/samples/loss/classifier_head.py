"""Losses on class labels. The scores are logarithms of probabilities, so that the gradients can be written down."""

import numpy as np

from samples.helpers.common import same
from samples.nn.softmax import log_softmax
from samples.sample import At, Fixed, Sample

P = np.array([[0.2, 0.3, 0.5], [0.1, 0.8, 0.1]])
ERRORS = np.array([[0.2, 0.3, -0.5], [-0.9, 0.8, 0.1]])
FIRST_ROW = np.array([[1], [0]])
IGNORING = {"use_ignore": True, "ignore_label": 0}


def softmax_output(gradient, labels=(2, 0), arrange=np.asarray, **params):
    inputs = [At(arrange(np.log(P))), Fixed(labels)]
    return Sample("SoftmaxOutput", inputs, lambda x, label: arrange(P), params, gradients=[arrange(gradient)])


def as_positions(rows):
    return rows.T[None]


SCORES = [At([[-0.75, -2, 0], [-0.25, 1, 2]]), Fixed([0, 2])]
HINGE = {"margin": 1.5, "regularization_coefficient": 3}

SAMPLES = [
    softmax_output(ERRORS),
    softmax_output(ERRORS, out_grad=True),
    softmax_output(ERRORS, arrange=lambda rows: rows[..., None]),
    softmax_output(3 * ERRORS / 2, grad_scale=3, normalization="batch"),
    softmax_output(ERRORS * FIRST_ROW, **IGNORING),
    softmax_output(ERRORS * FIRST_ROW, normalization="valid", **IGNORING),
    softmax_output(ERRORS / 2, normalization="valid"),
    softmax_output(0 * P, (-1, -1), use_ignore=True, normalization="valid"),
    softmax_output(P, (7, -3)),
    softmax_output(P - [[0.1, 0.1, 0.8], [0.8, 0.1, 0.1]], smooth_alpha=0.2),
    softmax_output(2 * (P - P[::-1]), P[::-1], grad_scale=2),
    softmax_output(ERRORS / 2, [[2, 0]], lambda rows: rows[None], preserve_shape=True, normalization="batch"),
    softmax_output(ERRORS / 2, [[2, 0]], as_positions, multi_output=True),
    softmax_output(ERRORS * FIRST_ROW, [[2, 0]], as_positions, multi_output=True, normalization="valid", **IGNORING),
    Sample("SVMOutput", SCORES, same, HINGE, gradients=[[[-13.5, 0, 9], [7.5, 15, 0]]]),
    Sample("SVMOutput", SCORES, same, {"use_linear": True, **HINGE}, gradients=[[[-3, 0, 3], [3, 3, 0]]]),
    Sample("softmax_cross_entropy", [(2, 3), Fixed([2, 0])], lambda x, _: -log_softmax(x)[[0, 1], [2, 0]].sum()),
]
