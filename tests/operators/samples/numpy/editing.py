import numpy as np

from samples.helpers.twins import twins
from samples.sample import Fixed, Sample

PLACES, WIDTHS = Fixed([3, -3, 0], "int64"), ((0, 3), (4, 1))

SAMPLES = [
    *twins("insert", "_npi_insert_tensor", [(2, 3), (3,), PLACES], lambda a, v, i: np.insert(a, i, v, 1), {"axis": 1}),
    Sample("_npi_insert_scalar", [(2, 3), (2,)], lambda a, v: np.insert(a, -1, v, 1), {"int_ind": -1, "axis": 1}),
    Sample("_npi_insert_slice", [(2, 2)], lambda a: np.insert(a, slice(None, None, -2), 5), {"val": 5, "step": -2}),
    *twins("delete", "_npi_delete", [(2, 3)], lambda a: a[:, 1:2], {"step": 2, "axis": 1}),
    Sample("_numpy_delete", [(5,), PLACES], np.delete),
    Sample("_npi_delete", [(3,), PLACES], lambda a, places: a[1:]),
    *twins(
        "pad", "_npi_pad", [(2, 3)], lambda x: np.pad(x, 1, constant_values=2), {"pad_width": 1, "constant_value": 2}
    ),
]
for mode in ["edge", "reflect", "symmetric", "wrap", "maximum", "minimum", "mean"]:
    params = {"pad_width": WIDTHS, "mode": mode}
    SAMPLES += [Sample("_numpy_pad", [(2, 3)], lambda x, params=params: np.pad(x, **params), params, order=1)]
for sample in SAMPLES:
    sample.needs_values = sample.operator.endswith("_delete")
