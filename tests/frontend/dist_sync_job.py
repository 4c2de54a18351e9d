"""Run by two ranks. Each also trains alone on the whole batch, and compares."""

import mxnet as mx
import numpy as np
import pytest
from mxnet import autograd, gluon, nd
from numpy.testing import assert_allclose

store = mx.kv.create("dist_sync")
RANK = store.rank
DATA, LABELS = np.random.RandomState(0).rand(8, 6), np.arange(8) % 3
WHOLE, SHARE = slice(None), slice(4 * RANK, 4 * RANK + 4)
SETTINGS = {"learning_rate": 0.5, "momentum": 0.9}


def check_the_store():
    assert (store.num_workers, store.type) == (2, "dist_sync")
    first, second, pushed = nd.zeros(2), nd.zeros(1, dtype="int32"), nd.full(2, 1 + RANK)
    store.broadcast(["a", "b"], [nd.full(2, 5 + RANK), second + 7 + RANK], out=[first, second])
    assert (first.asnumpy().tolist(), second.asscalar()) == ([5, 5], 7)
    store.pushpull(["a", "b"], [[pushed, pushed], second], out=[first, second])
    assert (first.asnumpy().tolist(), second.asscalar(), pushed[0].asscalar()) == ([6, 6], 14, 1 + RANK)
    with pytest.raises(ValueError, match="as on rank 0"):
        store.push("ab"[RANK], pushed)
    with pytest.raises(mx.MXNetError, match="one array for each key"):
        store.init("c", [pushed, pushed])
    with mx.np_shape():
        scalar = mx.np.array(1.0 + RANK)
        store.init("scalar", scalar)
        store.pushpull("scalar", scalar)
        assert (scalar.shape, scalar.item()) == ((), 3)
    store._barrier()


def with_gluon(kvstore, rows, *, sparse=False, **options):
    mx.random.seed(0)
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Embedding(40, 2, sparse_grad=True) if sparse else gluon.nn.Dense(5, "tanh"), gluon.nn.Dense(3))
    net.initialize(mx.init.Xavier())
    trainer = gluon.Trainer(net.collect_params(), "sgd", SETTINGS, kvstore=kvstore, **options)
    data = nd.array(np.floor(40 * DATA[rows]) if sparse else DATA[rows])
    for _ in range(4):
        with autograd.record():
            loss = gluon.loss.SoftmaxCrossEntropyLoss()(net(data), nd.array(LABELS[rows]))
        loss.backward()
        trainer.step(len(DATA))
    return [parameter.data() for parameter in net.collect_params().values()]


def with_module(kvstore, rows, *, contexts=1):
    mx.random.seed(RANK if kvstore else 0)  # rank 0's initial weights count
    graph = mx.sym.SoftmaxOutput(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=3, name="fc"), name="softmax")
    module = mx.mod.Module(graph, context=[mx.cpu(i) for i in range(contexts)])
    batches = mx.io.NDArrayIter(DATA[rows], LABELS[rows], batch_size=len(DATA[rows]))
    module.fit(batches, kvstore=kvstore, optimizer_params=SETTINGS, num_epoch=4)
    return [array for _, array in sorted(module.get_params()[0].items())]


def compare(together, alone):
    for shared, expected in zip(together, alone, strict=True):
        assert_allclose(shared.asnumpy(), expected.asnumpy(), rtol=0, atol=1e-5)


check_the_store()
compare(with_gluon("dist_sync", SHARE), with_gluon(None, WHOLE))
compare(with_gluon("dist_device_sync", SHARE, update_on_kvstore=False), with_gluon(None, WHOLE))
compare(with_gluon("dist_sync", SHARE, sparse=True), with_gluon(None, WHOLE, sparse=True))
compare(with_module("dist_sync", SHARE), with_module(None, WHOLE))
compare(with_module("dist_sync", SHARE, contexts=2), with_module(None, WHOLE))
print(f"rank {RANK} agrees")
