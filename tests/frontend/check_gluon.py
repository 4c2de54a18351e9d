"""Gluon and Module through MXNet's frontend. test_compat.py runs these."""

import mxnet as mx
import numpy as np
import pytest
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn
from numpy.testing import assert_allclose, assert_array_equal

OPTIMIZERS = sorted(set(mx.optimizer.Optimizer.opt_registry) - {"test", "ccsgd"})


@pytest.fixture(autouse=True)
def seeded():
    np.random.seed(0)
    mx.random.seed(0)


def output_and_gradient(block, x):
    x.attach_grad()
    with autograd.record(train_mode=False):
        y = block(x)
    y.backward(y.detach())
    return y.asnumpy(), x.grad.asnumpy()


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: gluon.rnn.LSTM(4, 2, bidirectional=True), (5, 2, 3)),
        (lambda: gluon.rnn.GRU(4, layout="NTC"), (2, 5, 3)),
        (lambda: nn.BatchNormReLU(), (2, 3, 4)),
        (lambda: gluon.model_zoo.vision.get_model("mobilenetv2_0.25", classes=3), (1, 3, 32, 32)),
    ],
)
def test_a_block_is_the_same_eager_hybridized_and_exported(make, shape, tmp_path):
    block, x = nn.HybridSequential(), nd.random.normal(shape=shape)
    block.add(make())
    block.initialize(mx.init.Normal(0.5))
    eager = output_and_gradient(block, x)
    block.hybridize()
    hybridized = output_and_gradient(block, x)
    block.export(str(tmp_path / "net"))
    imported = nn.SymbolBlock.imports(str(tmp_path / "net-symbol.json"), "data", str(tmp_path / "net-0000.params"))
    for results in (hybridized, output_and_gradient(imported, x)):
        for actual, expected in zip(results, eager, strict=True):
            assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_every_optimizer_descends(name, dtype):
    weight = gluon.Parameter("weight", shape=(4, 8), dtype=dtype, init=mx.init.Constant(3))
    weight.initialize()
    trainer = gluon.Trainer([weight], name, {"learning_rate": 0.1, "multi_precision": dtype == "float16"})
    for _ in range(30):
        with autograd.record():
            loss = weight.data().square().sum()
        loss.backward()
        trainer.step(1)
    assert np.square(weight.data().asnumpy()).mean() < 8.96  # from 9; LARS takes the smallest steps


def test_worker_processes_load_data():
    rows = np.arange(24, dtype="float32").reshape(12, 2)
    loader = gluon.data.DataLoader(gluon.data.ArrayDataset(nd.array(rows), rows[:, 0]), 5, num_workers=2)
    images, labels = (np.concatenate([part.asnumpy() for part in parts]) for parts in zip(*loader, strict=True))
    assert_array_equal(images, rows)
    assert_array_equal(labels, rows[:, 0])


def test_images_are_augmented():
    transforms = gluon.data.vision.transforms
    steps = transforms.RandomResizedCrop(8), transforms.RandomColorJitter(0, 0.3, 0.3, 0.3), transforms.ToTensor()
    gray = nd.full((12, 10, 3), 51, dtype="uint8")
    assert_allclose(transforms.Compose(list(steps))(gray).asnumpy(), np.full((3, 8, 8), 0.2), atol=2.1 / 255)


def test_buckets_share_their_parameters():
    def mean_of_steps(length):
        steps = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, flatten=False, no_bias=True, name="fc")
        return mx.sym.LinearRegressionOutput(steps.sum(1) / length, mx.sym.var("label")), ["data"], ["label"]

    module = mx.mod.BucketingModule(mean_of_steps, default_bucket_key=4)
    module.bind([("data", (8, 4, 2))], [("label", (8, 1))])
    module.init_params()
    module.init_optimizer(optimizer_params={"learning_rate": 1})
    for length in (4, 2, 3) * 20:
        x = np.random.normal(size=(8, length, 2))
        shapes = {"provide_data": [("data", x.shape)], "provide_label": [("label", (8, 1))]}
        module.forward_backward(
            mx.io.DataBatch([nd.array(x)], [nd.array(x.mean(1) @ [[2], [-1]])], bucket_key=length, **shapes)
        )
        module.update()
    assert_allclose(module.get_params()[0]["fc_weight"].asnumpy(), [[2, -1]], atol=1e-3)


def test_simple_bind_labels_arrays_by_their_groups():
    with mx.AttrScope(ctx_group="far"):
        a = mx.sym.var("a")
    executor = (a + mx.sym.var("b")).simple_bind(mx.cpu(0), group2ctx={"far": mx.cpu(3)}, a=(2,))
    assert [x.context for x in executor.arg_arrays + executor.grad_arrays] == [mx.cpu(3), mx.cpu(0)] * 2


@pytest.mark.parametrize(
    "use",
    [
        lambda: nd.contrib.fft(nd.ones((2, 2)), 128),
        lambda: mx.sym.contrib.fft(data=mx.sym.var("x")),
        lambda: mx.np.linalg.eig(mx.np.ones((2, 2))),
    ],
)
def test_what_is_missing_says_so(use):
    with pytest.raises(mx.MXNetError, match="not supported"):
        use()


def test_no_placeholder_is_left():
    for front in (nd, mx.sym):
        for space in (front.op, front._internal, front.contrib, front.image, front.linalg, front.sparse):
            left = {name for name, item in vars(space).items() if ".gen_" in getattr(item, "__module__", "")}
            assert left <= {"gs_retain"}  # the frontend imports this one by name, on any library


def test_a_store_for_several_processes_says_how_to_start_them():
    with pytest.raises(mx.MXNetError, match=r"mpiexec -n 2 python -m mxautograd\.compat"):
        mx.kv.create("dist_sync")
    with pytest.raises(mx.MXNetError, match=r"not supported.*'dist_sync'"):
        mx.kv.create("dist_async")


def test_a_store_of_an_unknown_type_is_local():
    with pytest.warns(Warning, match="'dsit_sync'; the store is local"):
        assert mx.kv.create("dsit_sync").type == "local"
