from samples.sample import Fixed, Sample

SAMPLES = [
    Sample(
        "_checked_indices",
        [Fixed([[0, 2], [7, 1]])],
        lambda x: x.astype("int64"),
        {"count": 3, "ignored": 7},
        output_dtype="int64",
        order=0,
    ),
]
