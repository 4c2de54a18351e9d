import numpy as np

from samples.helpers.twins import twins
from samples.sample import At, Fixed, Sample

MASK = Fixed([[True], [False]], "bool")
ODD = [np.nan, np.inf, -np.inf, 2]

SAMPLES = [
    Sample("_numpy_astype", [(3,)], lambda x: x, {"dtype": "float64"}, output_dtype="float64"),
    Sample("_numpy_astype", [Fixed([-1.5, 2.5])], np.trunc, {"dtype": "int8"}, output_dtype="int8"),
    *twins("copy", "_np_copy", [()], np.copy),
    *twins("where", "_npi_where", [MASK, (3,), (2, 1)], np.where),
    Sample("_npi_where_lscalar", [MASK, (3,)], lambda c, y: np.where(c, 4, y), {"scalar": 4}),
    Sample("_npi_where_rscalar", [MASK, (3,)], lambda c, x: np.where(c, x, 4), {"scalar": 4}),
    Sample(
        "_npi_where_scalar2", [Fixed([0, 3])], lambda c: np.where(c, 4, 5), {"x": 4, "y": 5}, output_dtype="float32"
    ),
    *twins("around", "_npi_around", [At([0.5, 1.5, -2.5])], np.around, gradients=[np.zeros(3)]),
    Sample("_numpy_around", [Fixed([0.125, 7.77])], lambda x: x.round(1), {"decimals": 1}),
    Sample(
        "_numpy_around", [Fixed([15, 25, 104])], lambda x: x.round(-1), {"decimals": -1}, dtypes=("float32", "int8")
    ),
    *twins(
        "nan_to_num",
        "_npi_nan_to_num",
        [At(ODD)],
        lambda x: np.nan_to_num(x, nan=1, posinf=5, neginf=-6),
        {"nan": 1, "posinf": 5, "neginf": -6},
        gradients=[[0, 0, 0, 1]],
    ),
    Sample("_numpy_nan_to_num", [Fixed(ODD)], lambda x: np.array([0, 65504, -65504, 2]), dtypes=("float16",)),
    Sample(
        "_numpy_isclose",
        [Fixed([*ODD, 2.1, 3]), Fixed(np.reshape(ODD, (4, 1)))],
        lambda a, b: np.isclose(a, b, rtol=0.1, equal_nan=True),
        {"rtol": 0.1, "equal_nan": True},
        output_dtype="bool",
    ),
]
