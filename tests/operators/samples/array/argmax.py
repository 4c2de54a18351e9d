import numpy as np

from samples.sample import NUMBERS, Fixed, Sample

NAN, INF = np.nan, np.inf

SAMPLES = [
    Sample("_position_of_max", [Fixed([1, 3, 3])], np.argmax, output_dtype="int64"),
    Sample("_position_of_min", [Fixed([3, 1, 1])], np.argmin, output_dtype="int64"),
    Sample("argmax_channel", [(2, 3, 4)], lambda x: x.argmax(1), order=0),
]
for name, search in [("argmax", np.argmax), ("argmin", np.argmin)]:
    edges = [[1, 5, 5, 1], [2, NAN, INF, NAN], [-INF] * 4, [1, 5, 5, 1]]
    SAMPLES += [
        Sample(name, [(2, 3)], search, gradients=[np.zeros((2, 3))], dtypes=NUMBERS),
        Sample(name, [(2, 3, 4)], lambda x, f=search: f(x, 1, keepdims=True), {"axis": -2, "keepdims": True}, order=0),
        Sample(name, [Fixed(edges)], lambda x, f=search: f(x, 0), {"axis": 0}),
        Sample(name, [Fixed(edges)], lambda x, f=search: f(x, 1), {"axis": 1}),
    ]
