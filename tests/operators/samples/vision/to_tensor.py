import numpy as np

from samples.helpers.moving import BOX
from samples.sample import Sample

SAMPLES = [
    Sample(
        "_image_to_tensor",
        [BOX],
        lambda x: x.transpose(2, 0, 1) / 255,
        dtypes=("uint8", "float32"),
        output_dtype="float32",
    ),
    Sample(
        "_image_normalize",
        [(2, 3, 4, 5)],
        lambda x: (x - 0.5) / np.array([2, 4, 5])[:, None, None],
        {"mean": 0.5, "std": (2, 4, 5)},
    ),
]
