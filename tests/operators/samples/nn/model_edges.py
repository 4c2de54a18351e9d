from samples.sample import EVERY_DTYPE, Fixed, Sample

SAMPLES = [
    Sample(
        "_model_input",
        [Fixed([1, 2], "int32"), (2, 3)],
        lambda _, x: x,
        {"index": 1, "shape": (-1, 3), "dtype": "float64"},
        output_dtype="float64",
    ),
    Sample("_model_constant", [Fixed([[1, 0, 1]])], lambda x: x, dtypes=EVERY_DTYPE, order=0),
]
