from samples.helpers.interpolation import linear_weights
from samples.sample import Sample

IMAGES = (2, 2, 4, 5)
ROWS, COLUMNS = linear_weights(4, 6, False), linear_weights(5, 2, False)

SAMPLES = [
    Sample("_resample", [IMAGES], lambda x: ROWS @ x @ COLUMNS.T, {"rule": "linear", "size": (6, 2)}),
    Sample(
        "_resample_adjoint",
        [(2, 2, 6, 2)],
        lambda g: ROWS.T @ g @ COLUMNS,
        {"rule": "linear", "size": (6, 2), "source": IMAGES},
    ),
]
