import numpy as np

from samples.sample import EVERY_DTYPE, Sample

SAMPLES = [
    Sample("_expand", [(2, 1)], lambda x: np.broadcast_to(x, (3, 2, 4)), {"shape": (3, 2, 4)}, dtypes=EVERY_DTYPE),
    Sample("_sum_to", [(3, 2, 4)], lambda x: x.sum((0, 2))[:, None], {"shape": (2, 1)}),
]
