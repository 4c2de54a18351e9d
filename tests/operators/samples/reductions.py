"""Reductions, scans, norms and positions of extremes."""

import numpy as np

from .sample import FLOATS, INTEGERS, At, Fixed, Sample

NAN, INF = np.nan, np.inf
NUMBERS = FLOATS + INTEGERS


def square_sum(x, **options):
    return np.sum(x * x, **options)


def over_axes(operator, function, dtypes):
    """One row for each way to name the axes, and NumPy's way to name the same ones."""
    choices = [
        ({}, {}),
        ({"axis": (), "keepdims": True}, {"keepdims": True}),
        ({"axis": -1}, {"axis": 2}),
        ({"axis": (2, 0), "keepdims": True}, {"axis": (0, 2), "keepdims": True}),
        ({"axis": 2, "exclude": True}, {"axis": (0, 1)}),
        ({"axis": (0, 1, 2), "exclude": True}, {"axis": ()}),
    ]
    return [
        Sample(operator, [(2, 3, 2)], lambda x, options=options: function(x, **options), params, dtypes=dtypes)
        for params, options in choices
    ]


def recurrence(factor, term):
    y = np.full_like(factor, 2)
    for i in range(len(y) - 2, -1, -1):
        y[i] = y[i + 1] * factor[i + 1] + term[i + 1]
    return y


WITH_NAN = [[1, NAN, 3], [NAN, NAN, NAN]]
WITH_ZEROS = [[2, 3, 4], [2, 0, 4], [0, 3, 0], [0, 0, 0]]

SAMPLES = [
    *over_axes("sum", np.sum, NUMBERS),
    *over_axes("mean", np.mean, (*FLOATS, "int32", "int8")),
    *over_axes("prod", np.prod, NUMBERS),
    *over_axes("max", np.max, NUMBERS),
    *over_axes("min", np.min, NUMBERS),
    *over_axes("_square_sum", square_sum, NUMBERS),
    Sample("sum", [Fixed([2**62, 1, 2], "int64")], np.sum, dtypes=("int64",)),
    Sample("nansum", [(2, 3)], lambda x: x.sum(0), {"axis": 0}, dtypes=NUMBERS),
    Sample("nansum", [At(WITH_NAN)], lambda x: [np.array([4, 0])], {"axis": 1}, gradients=[[[1, 0, 1], [0, 0, 0]]]),
    Sample("nanprod", [(2, 3)], np.prod, dtypes=NUMBERS),
    Sample("nanprod", [At(WITH_NAN)], lambda x: np.nanprod(x, 1), {"axis": 1}, gradients=[[[3, 0, 1], [0, 0, 0]]]),
    Sample("prod", [At(WITH_ZEROS)], lambda x: x.prod(1), {"axis": 1}),
    Sample(
        "prod", [At(WITH_ZEROS[:3])], lambda x: x.prod(1), {"axis": 1}, gradients=[[[12, 8, 6], [0, 8, 0], [0] * 3]]
    ),
    Sample("max", [At([3, 1, 3])], np.max, gradients=[[0.5, 0, 0.5]]),
    Sample("min", [At([[1, 1], [NAN, 2]])], lambda x: x.min(1), {"axis": 1}, gradients=[[[0.5, 0.5], [0, 0]]]),
    Sample("norm", [(2, 3)], np.linalg.norm),
    Sample("norm", [(2, 3, 2)], lambda x: np.linalg.norm(x, axis=(0, 2)), {"axis": (0, 2)}),
    Sample("norm", [(2, 3)], lambda x: np.abs(x).sum(0, keepdims=True), {"ord": 1, "axis": 0, "keepdims": True}),
    Sample("norm", [(2, 3)], np.linalg.norm, {"out_dtype": "float64"}, dtypes=NUMBERS, output_dtype="float64"),
    Sample("norm", [At([[0, 0], [3, 4]])], lambda x: np.array([0, 5]), {"axis": 1}, gradients=[[[0, 0], [0.6, 0.8]]]),
    Sample("_euclidean_norm", [(2, 3)], lambda x: np.linalg.norm(x, axis=1), {"axis": 1}),
    Sample("moments", [(2, 3, 2)], lambda x: [x.mean((0, 2)), x.var((0, 2))], {"axes": (0, 2)}),
    Sample("moments", [(2, 3)], lambda x: [x.mean(keepdims=True), x.var(keepdims=True)], {"keepdims": True}),
    Sample("cumsum", [(2, 3)], np.cumsum, dtypes=NUMBERS),
    Sample("cumsum", [(2, 3, 300)], lambda x: x.cumsum(1), {"axis": -2}, order=1),
    Sample("cumsum", [(2, 3)], lambda x: x.cumsum(0), {"axis": 0, "dtype": "float64"}, output_dtype="float64"),
    Sample("cumsum", [Fixed([1, 0, 1])], np.cumsum, dtypes=("bool",), output_dtype="int64"),
    Sample("_running_sum", [(3, 2)], lambda x: x[::-1].cumsum(0)[::-1], {"axis": 0, "reverse": True}),
    Sample("_recurrence", [(4, 2), (4, 2)], recurrence, {"axis": 0, "initial": 2, "reverse": True}),
    Sample("argmax_channel", [(2, 3, 4)], lambda x: x.argmax(1), order=0),
    Sample("all_finite", [(2, 3)], lambda x: 1, order=0, output_dtype="float32"),
    Sample("multi_all_finite", [(2,), (3, 2)], lambda *x: 1, {"num_arrays": 2}, order=0, output_dtype="float32"),
]

for name, search in [("argmax", np.argmax), ("argmin", np.argmin)]:
    edges = [[1, 5, 5, 1], [2, NAN, INF, NAN], [-INF] * 4, [1, 5, 5, 1]]
    SAMPLES += [
        Sample(name, [(2, 3)], search, gradients=[np.zeros((2, 3))], dtypes=NUMBERS),
        Sample(name, [(2, 3, 4)], lambda x, f=search: f(x, 1, keepdims=True), {"axis": -2, "keepdims": True}, order=0),
        Sample(name, [Fixed(edges)], lambda x, f=search: f(x, 0), {"axis": 0}),
        Sample(name, [Fixed(edges)], lambda x, f=search: f(x, 1), {"axis": 1}),
    ]

for bad in (NAN, INF, -INF):
    SAMPLES += [
        Sample("all_finite", [Fixed([1, bad, 2])], lambda x: 0, output_dtype="float32"),
        Sample("multi_all_finite", [Fixed([bad]), Fixed([1])], lambda *x: 0, {"num_arrays": 2}, output_dtype="float32"),
    ]
