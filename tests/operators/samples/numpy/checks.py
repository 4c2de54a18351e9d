import numpy as np

from samples.helpers.twins import twins
from samples.sample import Fixed, Sample

SAMPLES = [
    Sample("_npx_constraint_check", [Fixed([1, 2])], np.all, output_dtype="bool"),
    *twins(
        "shares_memory",
        "_npi_share_memory",
        [Fixed([1]), Fixed([1])],
        np.shares_memory,
        output_dtype="bool",
        needs_values=True,
    ),
]
