import numpy as np

from samples.sample import NUMBERS, Fixed, Sample


def recurrence(factor, term):
    y = np.full_like(factor, 2)
    for i in range(len(y) - 2, -1, -1):
        y[i] = y[i + 1] * factor[i + 1] + term[i + 1]
    return y


SAMPLES = [
    Sample("_running_product", [(2, 3, 2)], lambda x: x.cumprod(1), {"axis": 1}, dtypes=NUMBERS),
    Sample("cumsum", [(2, 3)], np.cumsum, dtypes=NUMBERS),
    Sample("cumsum", [(2, 3, 300)], lambda x: x.cumsum(1), {"axis": -2}, order=1),
    Sample("cumsum", [(2, 3)], lambda x: x.cumsum(0), {"axis": 0, "dtype": "float64"}, output_dtype="float64"),
    Sample("cumsum", [Fixed([1, 0, 1])], np.cumsum, dtypes=("bool",), output_dtype="int64"),
    Sample("_running_sum", [(3, 2)], lambda x: x[::-1].cumsum(0)[::-1], {"axis": 0, "reverse": True}),
    Sample("_recurrence", [(4, 2), (4, 2)], recurrence, {"axis": 0, "initial": 2, "reverse": True}),
]
