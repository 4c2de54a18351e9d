"""Models cross between real MXNet and this library, in both directions."""

import numpy as np
import pytest
from peer_side import predict, run_symbol

import mxautograd as mx

IMAGES = (2, 3, 224, 224)
MODELS = {"resnet18_v1": IMAGES, "mobilenetv2_0.25": IMAGES, "squeezenet1.1": IMAGES, "lstm": (7, 3, 16)}


def assert_same_output(got, want):
    assert got.shape == want.shape
    assert want.std() > 0
    gap = np.abs(got - want).max() / np.abs(want).max()
    print(f"off by {gap:.1e} of the largest value")
    assert gap < 1e-4


@pytest.mark.parametrize("name", MODELS)
def test_we_run_what_mxnet_exports(peer, tmp_path, name):
    prefix, data = str(tmp_path / "model"), np.random.RandomState(0).randn(*MODELS[name]).astype("float32")
    expected = peer("export_model", name, prefix, data)
    assert_same_output(predict(mx, prefix, data), expected)

    symbol, arguments, states = mx.model.load_checkpoint(prefix, 0)
    arrays = {**arguments, **states, "data": mx.nd.array(data)}
    output = mx.nd.CachedOp(symbol)(*[arrays[input_name] for input_name in symbol.list_inputs()])
    assert_same_output(output.asnumpy(), expected)


def test_loops_and_branches_cross_in_both_directions(peer, tmp_path):
    path, data = str(tmp_path / "loops.json"), np.random.RandomState(0).randn(6, 3).astype("float32")
    expected = peer("export_loops", path, data)
    assert_same_output(run_symbol(mx, path, data), expected)
    mx.sym.load(path).save(path)
    assert_same_output(peer("run_symbol", path, data), expected)


def small_network():
    x = mx.sym.Convolution(mx.sym.var("data"), kernel=(3, 3), num_filter=8, name="conv")
    x = mx.sym.Activation(mx.sym.BatchNorm(x, fix_gamma=False, name="norm"), act_type="relu")
    x = mx.sym.Dropout(mx.sym.Pooling(x, kernel=(2, 2), stride=(2, 2), pool_type="max"), p=0.1)
    return mx.sym.SoftmaxOutput(mx.sym.FullyConnected(x * 0.5, num_hidden=2, name="dense"), name="softmax")


def test_mxnet_runs_what_we_trained(peer, tmp_path):
    rng = np.random.RandomState(0)
    labels = rng.randint(0, 2, 64)
    data = (rng.randn(64, 1, 8, 8) + labels[:, None, None, None]).astype("float32")
    network = small_network()
    executor = network.simple_bind(mx.cpu(), data=data.shape)
    weights = {name: w for name, w in executor.arg_dict.items() if name not in ("data", "softmax_label")}
    for w in weights.values():
        w[:] = rng.uniform(-0.3, 0.3, w.shape)
    for _ in range(100):
        executor.forward(is_train=True, data=data, softmax_label=labels)
        executor.backward()
        for name, w in weights.items():
            mx.nd.sgd_update(w, executor.grad_dict[name], lr=0.1, rescale_grad=1 / 64, out=w)
    ours = executor.forward()[0].asnumpy()
    assert (ours.argmax(1) == labels).mean() > 0.95

    prefix = str(tmp_path / "trained")
    mx.model.save_checkpoint(prefix, 0, network, weights, executor.aux_dict)
    assert_same_output(peer("predict", prefix, data), ours)
