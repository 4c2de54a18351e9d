import numpy as np

from samples.sample import FLOATS, NUMBERS, At, Fixed, Sample

NAN = np.nan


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
]
