from samples.sample import FLOATS, Fixed, Sample

SAMPLES = [
    Sample("amp_cast", [(3,)], lambda x: x, {"dtype": "float64"}, dtypes=FLOATS, output_dtype="float64"),
    Sample("amp_cast", [(3,)], lambda x: x, {"dtype": "float16"}, dtypes=("int32",)),
    Sample("amp_multicast", [(3,), Fixed([1, 2], "float16")], lambda *arrays: list(arrays), {"num_outputs": 2}),
    Sample(
        "amp_multicast",
        [(3,), Fixed([1, 2], "float16"), Fixed([3], "int8")],
        lambda *arrays: list(arrays),
        {"num_outputs": 3, "cast_narrow": True},
        output_dtype=["float16", "float16", "int8"],
        order=0,
    ),
]
