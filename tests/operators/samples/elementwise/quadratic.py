from samples.sample import Sample

SAMPLES = [
    Sample("_contrib_quadratic", [(2, 3)], lambda x: 2 * x**2 - 3 * x + 0.5, {"a": 2, "b": -3, "c": 0.5}),
]
