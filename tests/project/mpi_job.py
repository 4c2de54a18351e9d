"""Run by two ranks. After its checks, one raises while the other waits for it."""

import numpy as np
import pytest

from mxautograd import distributed, nd

distributed.BUFFER_BYTES = 64
LAYOUTS = [(3, "float32"), (2, "float64"), (5, "float32"), (100, "float32"), (1, "float16")]


def arrays_of(rank):
    return [nd.arange(size, dtype=dtype) + 2 * rank for size, dtype in LAYOUTS]


for collective, like in ((lambda arrays: distributed.broadcast_parameters(arrays, 1), 1), (distributed.average, 0.5)):
    arrays = arrays_of(distributed.rank())
    collective(arrays)
    for found, expected in zip(arrays, arrays_of(like), strict=True):
        np.testing.assert_array_equal(found, expected)
with pytest.raises(ValueError, match="as on rank 0"):
    distributed.average(nd.ones(1 + distributed.rank()))
distributed.average(nd.ones(1))
if distributed.rank() == 1:
    raise RuntimeError("all checks passed")
distributed.average(nd.ones(1))
