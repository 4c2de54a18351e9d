import numpy as np

from samples.helpers.moving import moves
from samples.sample import Sample

OVERLAPPING = {"whole": (5,), "extent": (2, 3), "stride": (2, -1), "offset": 2}

SAMPLES = [
    moves("_window", [(5,)], lambda x: x[[[2, 1, 0], [4, 3, 2]],], **OVERLAPPING),
    Sample("_embed", [(2, 3)], lambda x: np.bincount([2, 1, 0, 4, 3, 2], x.ravel()), OVERLAPPING),
]
