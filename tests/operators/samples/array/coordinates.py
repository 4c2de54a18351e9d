import numpy as np

from samples.helpers.moving import BOX, assigned, counts, indices, moves, summed
from samples.sample import NUMBERS, Fixed, Sample

COORDINATES = [[1, 0, 1], [2, 0, 2]]
POINTS = tuple(COORDINATES)

SAMPLES = [
    moves("gather_nd", [BOX, indices([[1, 0, -1], [2, -3, 2]])], lambda x, i: x[POINTS]),
    moves("scatter_nd", [(3, 4), indices(COORDINATES)], lambda x, i: assigned(np.zeros(BOX), POINTS, x), shape=BOX),
    moves("_scatter_set_nd", [BOX, (3, 4), indices(COORDINATES)], lambda x, y, i: assigned(x, POINTS, y), shape=BOX),
    Sample("_backward_gather_nd", [(3, 4), indices(COORDINATES)], lambda x, i: summed(BOX, POINTS, x), {"shape": BOX}),
    Sample(
        "_flat_index", [Fixed([[1, -2], [-1, 1]])], lambda i: np.array([5, 1]), {"shape": (2, 3)}, output_dtype="int64"
    ),
    Sample(
        "_ravel_multi_index", [Fixed(COORDINATES)], lambda i: np.array([5, 0, 5]), {"shape": (2, 3)}, dtypes=NUMBERS
    ),
    Sample(
        "_unravel_index",
        [Fixed([23, 0, 7])],
        lambda i: np.array(np.unravel_index([23, 0, 7], BOX)),
        {"shape": (-1, 3, 4)},
        dtypes=NUMBERS,
    ),
    counts("_contrib_index_array", [BOX], lambda x: np.moveaxis(np.indices(BOX), 0, -1), "int64"),
    counts("_contrib_index_array", [BOX], lambda x: np.moveaxis(np.indices(BOX)[[2, 0]], 0, -1), "int64", axes=(-1, 0)),
]
