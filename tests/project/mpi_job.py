"""Run by two ranks. After its checks, one raises while the other waits for it."""

import numpy as np
import pytest

from mxautograd import autograd, distributed, nd, optim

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

# Both ranks reach both weights. Then rank 0 alone reaches the first, and neither the second.
weights, elsewhere = [nd.zeros(1), nd.zeros(1)], nd.zeros(1)
elsewhere.attach_grad()
sgd = optim.SGD(weights, 1)
for reached in (weights, [elsewhere] if distributed.rank() else weights[:1]):
    with autograd.record():
        loss = sum(reached)
    loss.backward()
    distributed.average_gradients(weights)
    sgd.step()
assert [w.item() for w in weights] == [-1.5, -1]

distributed.average(nd.ones(1))
if distributed.rank() == 1:
    raise RuntimeError("all checks passed")
distributed.average(nd.ones(1))
