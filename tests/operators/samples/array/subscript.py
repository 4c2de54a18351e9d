import numpy as np

from samples.sample import Fixed, Sample

SAMPLES = [
    Sample("_checked_index", [Fixed([[1, -3]])], lambda i: np.array([[1, 0]]), {"size": 3}, output_dtype="int64"),
]
