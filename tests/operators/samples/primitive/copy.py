from samples.helpers.common import same
from samples.sample import EVERY_DTYPE, At, Fixed, Sample

SAMPLES = [
    Sample("_copy", [(2, 3)], same, dtypes=EVERY_DTYPE),
    Sample("_copyto", [(2, 3)], same, dtypes=EVERY_DTYPE),
    Sample("BlockGrad", [At([1, 2])], same, gradients=[[0, 0]]),
    Sample("Cast", [(2, 3)], same, {"dtype": "float64"}, output_dtype="float64"),
    *(
        Sample(
            "Cast",
            [Fixed([0, 1, 2.75, 100.5])],
            lambda x, dtype=dtype: x.astype(dtype),
            {"dtype": dtype},
            dtypes=EVERY_DTYPE,
            output_dtype=dtype,
        )
        for dtype in EVERY_DTYPE
    ),
]
