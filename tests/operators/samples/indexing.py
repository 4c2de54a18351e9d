"""Operators that take or give indices: lookups, coordinates, sorting, sequences and counts."""

import numpy as np

from .rearranging import BOX, assigned, moves
from .sample import FLOATS, INTEGERS, Fixed, Sample

NUMBERS = FLOATS + INTEGERS


def indices(values, dtype="float32"):
    return Fixed(values, dtype)


def summed(shape, where, values):
    total = np.zeros(shape)
    np.add.at(total, where, values)
    return total


def by_sequence(function, axis):
    """Applies function(steps, length) to each sequence of a batch whose time axis is `axis`."""

    def reference(x, lengths):
        results = [function(steps, int(n)) for steps, n in zip(np.moveaxis(x, 1 - axis, 0), lengths, strict=True)]
        return np.stack(results, 1 - axis if results[0].ndim == x.ndim - 1 else 0)

    return reference


def sequences(operator, function, **params):
    return [
        moves(
            operator,
            [BOX, indices(lengths)],
            by_sequence(function, axis),
            use_sequence_length=True,
            axis=axis,
            **params,
        )
        for axis, lengths in enumerate([[2, 1, 2], [1, 3]])
    ]


def descending(x, axis):
    return np.argsort(-x.astype("float64"), axis, kind="stable")


def orders(operator, reference, inputs=(BOX,), output_dtype=None, **params):
    return Sample(operator, list(inputs), reference, params, dtypes=NUMBERS, output_dtype=output_dtype)


def counts(operator, inputs, reference, output_dtype, **params):
    return Sample(operator, inputs, reference, params, dtypes=("float64",), output_dtype=output_dtype, order=0)


LINES = {"table_shape": BOX, "values_shape": (2, 2, 4), "outer": 2, "length": 3, "picks": 2, "lanes": 2, "run": 2}
LINE_INDICES = np.array([[[0, 2], [0, 1]], [[1, 1], [2, 1]]])
LINE_ELEMENTS = (np.arange(2)[:, None, None], LINE_INDICES.repeat(2, 2), np.arange(4))
ALONG_LINES = indices(LINE_INDICES, "int64")
COORDINATES = [[1, 0, 1], [2, 0, 2]]
POINTS = tuple(COORDINATES)

LOOKUPS = [
    moves("_gather", [BOX, ALONG_LINES], lambda x, i: x[LINE_ELEMENTS], **LINES),
    Sample("_scatter_add", [(2, 2, 4), ALONG_LINES], lambda x, i: summed(BOX, LINE_ELEMENTS, x), LINES, dtypes=NUMBERS),
    moves(
        "_scatter_set", [(2, 2, 4), ALONG_LINES, BOX], lambda x, i, table: assigned(table, LINE_ELEMENTS, x), **LINES
    ),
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
]

COORDINATE_OPERATORS = [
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

ORDERING = [
    Sample("_order", [BOX], lambda x: np.argsort(x, 1)[:, :2], {"axis": 1, "k": 2}, output_dtype="int64", order=0),
    orders("sort", np.sort),
    orders("sort", lambda x: np.sort(x, None)[::-1], axis=None, is_ascend=False),
    orders("argsort", lambda x: descending(x, 1), output_dtype="float32", axis=1, is_ascend=False),
    orders("topk", lambda x: descending(x, -1)[..., :1], output_dtype="float32"),
    orders("topk", lambda x: np.sort(x, 1)[:, :2], axis=1, k=2, ret_typ="value", is_ascend=True),
    orders("topk", lambda x: descending(x, None).argsort().reshape(BOX) < 5, axis=None, k=5, ret_typ="mask"),
    Sample(
        "topk",
        [BOX],
        lambda x: [np.sort(x)[..., ::-1], descending(x, -1)],
        {"k": 0, "ret_typ": "both", "dtype": "int32"},
        dtypes=("float64",),
        output_dtype=["float64", "int32"],
    ),
]

SEQUENCES = [
    *sequences("SequenceMask", lambda steps, n: assigned(steps, np.s_[n:], 7), value=7),
    *sequences("SequenceLast", lambda steps, n: steps[n - 1]),
    *sequences("SequenceReverse", lambda steps, n: assigned(steps, np.s_[:n], steps[:n][::-1])),
    moves("SequenceMask", [BOX], lambda x: x),
    moves("SequenceLast", [BOX], lambda x: x[-1]),
    moves("SequenceReverse", [BOX], lambda x: x[::-1]),
]

TALLIED = Fixed([0, 0.3, 0.5, 0.7, 0.1 * 3, 1, 1.5, -1, np.nan])
SPECIAL = Fixed([1, np.inf, np.nan])

COUNTING = [
    counts(
        "_histogram", [TALLIED], lambda x: np.histogram(x, 10, (0, 1)), ["int64", "float64"], bin_cnt=10, range=(0, 1)
    ),
    counts(
        "_histogram", [TALLIED], lambda x: np.histogram(x, 2, (1, 1)), ["int64", "float64"], bin_cnt=2, range=(1, 1)
    ),
    counts("_histogram", [TALLIED, Fixed([-1, 0.3, 0.5, 0.5, 1])], np.histogram, ["int64", "float64"]),
    counts("_contrib_allclose", [SPECIAL, Fixed([1.000001, np.inf, np.nan])], lambda a, b: 1, "uint8"),
    counts("_contrib_allclose", [SPECIAL, Fixed([1, -np.inf, np.nan])], lambda a, b: 0, "uint8"),
    counts("_contrib_allclose", [SPECIAL, SPECIAL], lambda a, b: 0, "uint8", equal_nan=False),
]

SAMPLES = LOOKUPS + COORDINATE_OPERATORS + ORDERING + SEQUENCES + COUNTING
