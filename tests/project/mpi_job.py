"""Run by two ranks. After its checks, one raises while the other waits for it."""

import numpy as np
import pytest

from mxautograd import autograd, distributed, nd, optim

distributed.BUFFER_BYTES = 64
LAYOUTS = [(3, "float32"), (2, "float64"), (5, "float32"), (100, "float32"), (1, "float16")]


def arrays_of(rank):
    return [nd.arange(size, dtype=dtype) + 2 * rank for size, dtype in LAYOUTS]


counts = nd.array([1, 2**24 + distributed.rank()], dtype="int32")
distributed.add_up(counts)
assert counts.asnumpy().tolist() == [2, 2**25 + 1]
with pytest.raises(ValueError, match="got bool"):
    distributed.add_up(nd.ones(1, dtype="bool"))

for collective, like in ((lambda arrays: distributed.broadcast_parameters(arrays, 1), 1), (distributed.average, 0.5)):
    arrays = arrays_of(distributed.rank())
    collective(arrays)
    for found, expected in zip(arrays, arrays_of(like), strict=True):
        np.testing.assert_array_equal(found, expected)

table = nd.zeros((5, 2))
table.attach_grad(stype="row_sparse")
with autograd.record():
    picked = nd.Embedding(nd.array([1, 3 + distributed.rank()]), table, input_dim=5, output_dim=2, sparse_grad=True)
picked.backward()
distributed.average_gradients([table])
assert table.grad.indices.asnumpy().tolist() == [1, 3, 4]
assert table.grad.asnumpy()[:, 0].tolist() == [0, 1, 0, 0.5, 0.5]
table_sgd = optim.SGD([table], 1)
table_sgd.step()

# Rank 1 reaches the table no more, and must still step with rank 0's row.
other = nd.zeros(1)
other.attach_grad()
with autograd.record():
    picked = nd.Embedding(nd.array([2]), table, input_dim=5, output_dim=2, sparse_grad=True)
    loss = other * 2 if distributed.rank() else picked
loss.backward()
distributed.average_gradients([table])
table_sgd.step()
assert table.asnumpy()[:, 0].tolist() == [0, -1, -0.5, -0.5, -0.5]
for stype in ("row_sparse", "csr"):
    nothing, own = nd.sparse.zeros(stype, (2, 2)), nd.array(np.diag([1 - distributed.rank(), distributed.rank()]))
    own = own.tostype(stype)
    distributed.broadcast_parameters([nothing, own], 1)
    assert (own.stype, own.asnumpy().tolist(), nothing.asnumpy().any()) == (stype, [[0, 0], [0, 1]], False)

lengths = []
distributed._exchange([nd.ones(100)], lambda values: lengths.append(len(values)))
assert lengths == [16] * 6 + [4], "no message is longer than the buffer, so no count can pass 2^31"

with pytest.raises(ValueError, match="as on rank 0"):
    distributed.average(nd.ones((1, 1)).tostype("csr" if distributed.rank() else "default"))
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
