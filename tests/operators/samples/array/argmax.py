import numpy as np

from samples.sample import NUMBERS, Fixed, Sample

NAN, INF = np.nan, np.inf

SAMPLES = [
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
