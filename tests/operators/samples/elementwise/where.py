import numpy as np

from samples.helpers.common import BROADCASTS
from samples.sample import NUMBERS, At, Fixed, Sample

CONDITION = [[1, 0, 2], [0, 0, 1]]


def where_rows(condition, x, y):
    return np.where(condition[:, None, None], x, y)


SAMPLES = [
    Sample("clip", [Fixed([0, 9, 100])], lambda x: np.maximum(x, 2), {"a_min": 2, "a_max": np.inf}, dtypes=NUMBERS),
    Sample("clip", [Fixed([0, 9, 100])], lambda x: x, {"a_min": -300, "a_max": 300}, dtypes=NUMBERS),
    Sample("where", [Fixed(CONDITION), (2, 3), (2, 3)], np.where, dtypes=NUMBERS),
    Sample("where", [Fixed(CONDITION, "bool"), (2, 3), (2, 3)], np.where),
    Sample("where", [Fixed([0, 256], "int32"), (2, 3, 2), (2, 3, 2)], where_rows, dtypes=NUMBERS),
    Sample("where", [Fixed([1e-300, 0, np.nan], "float64"), (3,), (3,)], np.where, dtypes=NUMBERS),
    Sample("where", [At([1, 0]), At([2, np.nan]), At([np.inf, 3])], np.where, gradients=[[0, 0], [1, 0], [0, 1]]),
    Sample("_select", [Fixed([1, 0, 1]), (2, 1), (4, 1, 3)], np.where),
    Sample("clip", [(3, 4)], lambda x: np.clip(x, -0.5, 0.5), {"a_min": -0.5, "a_max": 0.5}),
    Sample("clip", [(3, 4)], lambda x: np.clip(x, 3, 6), {"a_min": 3, "a_max": 6}, dtypes=NUMBERS, order=0),
    Sample(
        "clip",
        [At([-np.inf, -1, 0, 1, 2, np.nan])],
        lambda x: np.clip(x, -1, 1),
        {"a_min": -1, "a_max": 1},
        gradients=[[0, 1, 1, 1, 0, 1]],
    ),
    Sample("_maximum", [At([1, 2, 3]), At([2, 2, 2])], np.maximum, gradients=[[0, 1, 1], [1, 0, 0]]),
    Sample("_minimum", [At([1, 2, 3]), At([2, 2, 2])], np.minimum, gradients=[[1, 1, 0], [0, 0, 1]]),
]
for name, pick in {"maximum": np.maximum, "minimum": np.minimum}.items():
    SAMPLES += [
        Sample(f"_{name}", [(2, 3), (2, 3)], pick, dtypes=NUMBERS),
        Sample(f"_{name}", [Fixed([np.nan, 1]), Fixed([1, np.nan])], pick),
        Sample(f"_{name}_scalar", [(2, 3)], lambda x, pick=pick: pick(x, 0.125), {"scalar": 0.125}),
        *(Sample(f"broadcast_{name}", shapes, pick) for shapes in BROADCASTS[:-1]),
    ]
