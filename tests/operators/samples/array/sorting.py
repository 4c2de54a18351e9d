import numpy as np

from samples.helpers.moving import BOX
from samples.sample import NUMBERS, Fixed, Sample


def descending(x, axis):
    return np.argsort(-x.astype("float64"), axis, kind="stable")


def orders(operator, reference, inputs=(BOX,), output_dtype=None, **params):
    return Sample(operator, list(inputs), reference, params, dtypes=NUMBERS, output_dtype=output_dtype)


SAMPLES = [
    Sample(
        "_search_sorted",
        [Fixed([1, 2, 2]), Fixed([2, 0])],
        lambda a, v: np.array([3, 0]),
        {"or_equal": True},
        dtypes=("float32", "int64"),
        output_dtype="int64",
    ),
    Sample("_order", [BOX], lambda x: np.argsort(x, 1)[:, :2], {"axis": 1, "k": 2}, output_dtype="int64", order=0),
    orders("sort", np.sort),
    orders("sort", lambda x: np.sort(x, None)[::-1], axis=None, is_ascend=False),
    orders("argsort", lambda x: descending(x, 1), output_dtype="float32", axis=1, is_ascend=False),
    orders("topk", lambda x: descending(x, -1)[..., :1], output_dtype="float32"),
    orders("topk", lambda x: np.sort(x, 1)[:, :2], axis=1, k=2, ret_typ="value", is_ascend=True),
    orders("topk", lambda x: descending(x, None).argsort().reshape(BOX) < 5, axis=None, k=5, ret_typ="mask"),
    Sample(
        "topk",
        [BOX],
        lambda x: [np.sort(x)[..., ::-1], descending(x, -1)],
        {"k": 0, "ret_typ": "both", "dtype": "int32"},
        dtypes=("float64",),
        output_dtype=["float64", "int32"],
    ),
]
