import numpy as np

from samples.helpers.moving import BOX, moves
from samples.sample import Fixed


def reshapes(operator, result, inputs=(BOX,), **params):
    return moves(operator, list(inputs), lambda x, *others: x.reshape(result), **params)


SAMPLES = [
    reshapes("Reshape", (4, 3, 2), shape=(4, 0, -1)),
    reshapes("Reshape", (6, 4), shape=(-3, -2)),
    reshapes("Reshape", (2, 1, 3, 4), shape=(-4, -1, 1, -2)),
    reshapes("Reshape", (6, 4), shape=(-1, 0), reverse=True),
    reshapes("Reshape", (2, 12), target_shape=(7, 0), keep_highest=True),
    reshapes("Flatten", (2, 12)),
    reshapes("Flatten", (3, 1), [(3,)]),
    reshapes("reshape_like", (6, 4), [BOX, (6, 4)]),
    reshapes("reshape_like", (2, 6, 2), [BOX, Fixed(np.zeros((5, 6, 2)), "int32")], lhs_begin=-2, rhs_begin=1),
    reshapes("_identity_with_attr_like_rhs", BOX, [BOX, BOX]),
    reshapes("expand_dims", (2, 3, 4, 1), axis=-1),
    reshapes("squeeze", (3,), [(1, 3, 1)]),
    reshapes("squeeze", (1, 3), [(1, 3, 1)], axis=-1),
    reshapes("squeeze", (1,), [(1, 1)]),
]
