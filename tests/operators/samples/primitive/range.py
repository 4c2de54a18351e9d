import numpy as np

from samples.helpers.common import made
from samples.sample import FLOATS, INTEGERS, Sample

SAMPLES = [
    made("_arange", np.arange(600), "int64", start=600),
    made("_arange", np.arange(5, -1, -1.25).repeat(3), "float64", start=5, stop=-1, step=-1.25, repeat=3),
    made("_arange", np.zeros(0), start=2, stop=2),
    made("_linspace", np.linspace(0.1, 7, 9), "float64", start=0.1, stop=7, num=9),
    made("_linspace", np.linspace(3, -1, 5, endpoint=False), start=3, stop=-1, num=5, endpoint=False),
    made("_linspace", np.array([3]), start=3, stop=9, num=1),
    Sample(
        "_contrib_arange_like",
        [(2, 3)],
        lambda x: np.array([[1, 1, 3], [3, 5, 5]]),
        {"start": 1, "step": 2, "repeat": 2},
        dtypes=FLOATS + INTEGERS,
    ),
    Sample("_contrib_arange_like", [(2, 3)], lambda x: np.arange(3), {"axis": -1}),
]
