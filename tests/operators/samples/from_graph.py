"""The operator that saved recordings use for an assignment (symbol/from_graph.c)."""

from samples.sample import Sample

SAMPLES = [
    Sample("_assigning", [(2,), (2, 3), (2, 3)], lambda x, a, b: x, updates=lambda x, a, b: {1: b}, order=0),
]
