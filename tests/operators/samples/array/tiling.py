import numpy as np

from samples.helpers.moving import BOX, moves

SAMPLES = [
    moves("broadcast_to", [(2, 1)], lambda x: x.repeat(3, 1), shape=(0, 3)),
    moves("broadcast_axis", [(1, 2, 1)], lambda x: np.broadcast_to(x, (2, 2, 3)), axis=(0, 2), size=(2, 3)),
    moves("broadcast_like", [(2, 1), (2, 3)], lambda x, like: x.repeat(3, 1)),
    moves("broadcast_like", [(2, 1), BOX], lambda x, like: x.repeat(4, 1), lhs_axes=(1,), rhs_axes=(-1,)),
    moves("tile", [(2, 3)], lambda x: np.tile(x, (2, 1, 3)), reps=(2, 1, 3)),
    moves("tile", [BOX], lambda x: np.tile(x, 2), reps=(2,)),
    moves("repeat", [(2, 3)], lambda x: x.repeat(2), repeats=2),
    moves("repeat", [BOX], lambda x: x.repeat(3, 1), repeats=3, axis=-2),
]
