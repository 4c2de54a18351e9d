import itertools

import numpy as np

from samples.sample import FLOATS, Sample


def dot(lhs, rhs, transpose_a=False, transpose_b=False):
    axes = (0 if transpose_a else -1, -1 if transpose_b else 0)
    params = {"transpose_a": transpose_a, "transpose_b": transpose_b}
    return Sample("dot", [lhs, rhs], lambda a, b: np.tensordot(a, b, axes), params, dtypes=(*FLOATS, "int32"))


def batch_dot(batch, transpose_a, transpose_b):
    def reference(a, b):
        return (a.swapaxes(-1, -2) if transpose_a else a) @ (b.swapaxes(-1, -2) if transpose_b else b)

    lhs, rhs = (3, 2) if transpose_a else (2, 3), (4, 3) if transpose_b else (3, 4)
    params = {"transpose_a": transpose_a, "transpose_b": transpose_b}
    return Sample("batch_dot", [batch + lhs, batch + rhs], reference, params)


def dense(x, weight, bias=0):
    return x @ weight.T + bias


def flat_dense(x, *parameters):
    return dense(x.reshape(len(x), -1), *parameters)


TRANSPOSES = list(itertools.product([False, True], repeat=2))

SAMPLES = [
    *(dot((3, 2) if a else (2, 3), (4, 3) if b else (3, 4), a, b) for a, b in TRANSPOSES),
    dot((3,), (3,)),
    dot((2, 3), (3,)),
    dot((3,), (3, 2)),
    dot((3,), (2, 3), True, True),
    dot((2, 4, 3), (3, 2, 5)),
    dot((3, 2, 4), (2, 5, 3), True, True),
    *(batch_dot((2,), a, b) for a, b in TRANSPOSES),
    batch_dot((2, 3), False, True),
    Sample("FullyConnected", [(2, 3), (4, 3), (4,)], dense, {"num_hidden": 4}),
    Sample("FullyConnected", [(1, 3), (1, 3), (1,)], dense, {"num_hidden": 1}),
    Sample("FullyConnected", [(2, 3, 2), (4, 6)], flat_dense, {"num_hidden": 4, "no_bias": True}),
    Sample("FullyConnected", [(3,), (4, 1), (4,)], flat_dense, {"num_hidden": 4}),
    Sample("FullyConnected", [(2, 5, 3), (4, 3), (4,)], dense, {"num_hidden": 4, "flatten": False}),
    Sample("FullyConnected", [(3,), (4, 3), (4,)], dense, {"num_hidden": 4, "flatten": False}),
]
