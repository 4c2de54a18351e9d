import numpy as np

from samples.sample import NUMBERS, At, Fixed, Sample

NAN, INF = np.nan, np.inf

SAMPLES = [
    Sample("norm", [(2, 3)], np.linalg.norm),
    Sample("norm", [(2, 3, 2)], lambda x: np.linalg.norm(x, axis=(0, 2)), {"axis": (0, 2)}),
    Sample("norm", [(2, 3)], lambda x: np.abs(x).sum(0, keepdims=True), {"ord": 1, "axis": 0, "keepdims": True}),
    Sample("norm", [(2, 3)], np.linalg.norm, {"out_dtype": "float64"}, dtypes=NUMBERS, output_dtype="float64"),
    Sample("norm", [At([[0, 0], [3, 4]])], lambda x: np.array([0, 5]), {"axis": 1}, gradients=[[[0, 0], [0.6, 0.8]]]),
    Sample("_euclidean_norm", [(2, 3)], lambda x: np.linalg.norm(x, axis=1), {"axis": 1}),
    Sample("moments", [(2, 3, 2)], lambda x: [x.mean((0, 2)), x.var((0, 2))], {"axes": (0, 2)}),
    Sample("moments", [(2, 3)], lambda x: [x.mean(keepdims=True), x.var(keepdims=True)], {"keepdims": True}),
    Sample("all_finite", [(2, 3)], lambda x: 1, order=0, output_dtype="float32"),
    Sample("multi_all_finite", [(2,), (3, 2)], lambda *x: 1, {"num_arrays": 2}, order=0, output_dtype="float32"),
]
for bad in (NAN, INF, -INF):
    SAMPLES += [
        Sample("all_finite", [Fixed([1, bad, 2])], lambda x: 0, output_dtype="float32"),
        Sample("multi_all_finite", [Fixed([bad]), Fixed([1])], lambda *x: 0, {"num_arrays": 2}, output_dtype="float32"),
    ]
