import numpy as np

from samples.helpers.moving import BOX, assigned, indices, moves
from samples.sample import NUMBERS, Fixed, Sample

SAMPLES = [
    moves("take", [(4, 9), indices([[1, 1.7], [-3, 8]])], lambda x, i: x[[[1, 1], [0, 3]],]),
    moves("take", [BOX, indices([-1, 7, 0], "int8")], lambda x, i: x[:, [2, 1, 0]], axis=1, mode="wrap"),
    moves("take", [BOX, indices([3, 3], "int64")], lambda x, i: x[..., i], axis=-1, mode="raise"),
    moves("take", [(3,), indices([np.nan, np.inf, -np.inf])], lambda x, i: x[[0, 2, 0]]),
    moves("pick", [(2, 3), indices([5, 1])], lambda x, i: x[[0, 1], [2, 1]]),
    moves(
        "pick",
        [(2, 3), indices([[3, 0, -1]])],
        lambda x, i: x[[[1, 0, 1]], [0, 1, 2]],
        axis=0,
        keepdims=True,
        mode="wrap",
    ),
    moves("batch_take", [(2, 3), indices([2, 0], "int32")], lambda x, i: x[[0, 1], i]),
    moves("fill_element_0index", [(2, 3), (2,), indices([2, 0])], lambda x, y, i: assigned(x, ([0, 1], [2, 0]), y)),
    moves("_contrib_index_copy", [(4, 2), indices([3, 1], "int64"), (2, 2)], assigned),
    moves(
        "Embedding", [indices([[2, 2], [9, 0]]), (4, 9)], lambda i, w: w[[[2, 2], [3, 0]],], input_dim=4, output_dim=9
    ),
    Sample(
        "one_hot",
        [Fixed([[2, -1], [0, 3]])],
        lambda i: np.where(i[..., None] == np.arange(3), 5, -1),
        {"depth": 3, "on_value": 5, "off_value": -1, "dtype": "int32"},
        dtypes=NUMBERS[:-1],
        output_dtype="int32",
    ),
    moves("_onehot_encode", [indices([2, 0]), Fixed(np.ones((2, 3)))], lambda i, like: np.eye(3)[[2, 0]]),
    Sample(
        "_contrib_SparseEmbedding",
        [Fixed([[3, 0], [3, 1]]), (5, 2)],
        lambda rows, weight: weight[rows.astype(int)],
        {"input_dim": 5, "output_dim": 2},
    ),
]
