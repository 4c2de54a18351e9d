"""Saving and loading modules, exporting them, and checkpoints as modules."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxautograd as mx
from mxautograd import autograd, nd, nn, sym
from mxautograd._native import encode_all, ffi, lib
from mxautograd.error import check

rng = np.random.default_rng(0)
IMAGES = rng.normal(size=(5, 2, 6, 6)).astype("float32")


def network():
    return nn.Sequential(
        nn.Conv2d(3, 3), nn.BatchNorm(), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Dropout(), nn.Dense(4)
    )


def used_network():
    model = network()
    with autograd.train_mode():
        model(IMAGES)
    return model


@pytest.mark.parametrize("name", ["model.params", "model.safetensors"])
def test_a_new_module_takes_its_sizes_from_a_file(tmp_path, name):
    model, fresh = used_network(), network()
    optimizer = mx.optim.Adam(fresh.parameters())
    model.save(tmp_path / name)
    assert fresh.load(tmp_path / name) == ""
    assert_array_equal(fresh(IMAGES).asnumpy(), model(IMAGES).asnumpy())
    assert optimizer.state_dict()["mean:6.weight"].shape == (4, 12)
    assert fresh[6].weight.grad.shape == (4, 12)


def test_nothing_is_saved_before_the_first_call(tmp_path):
    with pytest.raises(mx.MXNetError, match=r"0\.weight does not exist yet"):
        network().save(tmp_path / "model.params")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("make", [network, used_network])
def test_a_load_that_does_not_fit_lists_why_and_changes_nothing(make):
    model = make()
    state = {name: array + 1 for name, array in used_network().state_dict().items() if not name.endswith("bias")}
    state |= {"head": nd.ones(1), "6.weight": nd.ones((5, 12)), "1.num_batches_tracked": nd.ones(1)}
    before = model.summary(), model[0].weight.asnumpy().tolist() if make is used_network else None
    report = r"3 missing: 0.bias, 1.bias, 6.bias; 1 extra: head; 1 misshapen: 6.weight \(expected float32 \(4, .*got"
    for strict in True, False:
        with pytest.raises(ValueError, match=report):
            model.load_state_dict(state, strict)
    assert before == (model.summary(), model[0].weight.asnumpy().tolist() if make is used_network else None)
    del state["6.weight"], state["head"]
    with pytest.raises(ValueError, match="4 missing"):
        model.load_state_dict(state)
    assert model.load_state_dict(state, strict=False) == "4 missing: 0.bias, 1.bias, 6.weight, 6.bias"
    assert_array_equal(model[0].weight.asnumpy(), state["0.weight"].asnumpy())


def test_each_kind_of_misfit_is_shown_however_many_there_are():
    model = nn.Sequential(*(nn.Dense(1, 1) for _ in range(200)))
    with pytest.raises(ValueError, match=r"399 missing: 0.bias, .*\.\.\.; 300 extra: x0, .*\.\.\.; 1 misshapen"):
        model.load_state_dict({f"x{i}": np.ones(1) for i in range(300)} | {"0.weight": np.ones(2)})


def test_loading_may_swap_a_modules_own_arrays():
    layer = nn.LayerNorm(2)
    layer.load_state_dict({"weight": layer.bias, "bias": layer.weight})
    assert (layer.weight.asnumpy().tolist(), layer.bias.asnumpy().tolist()) == ([0, 0], [1, 1])


def test_the_predict_api_serves_an_export_at_any_batch_size(tmp_path):
    model = used_network().train()
    model.export(tmp_path / "model", IMAGES[:2])
    graph, stored = (tmp_path / "model-symbol.json").read_bytes(), (tmp_path / "model-0000.params").read_bytes()
    predictor, result = ffi.new("PredictorHandle *"), np.empty((5, 4), "float32")
    check(lib.MXPredCreate(graph, stored, len(stored), 1, 0, 1, encode_all(["data"]), [0, 4], IMAGES.shape, predictor))
    check(lib.MXPredSetInput(predictor[0], b"data", ffi.from_buffer("float[]", IMAGES), IMAGES.size))
    check(lib.MXPredForward(predictor[0]))
    check(lib.MXPredGetOutput(predictor[0], 0, ffi.from_buffer("float[]", result), result.size))
    check(lib.MXPredFree(predictor[0]))
    assert_allclose(result, model.eval()(IMAGES).asnumpy(), atol=1e-5)
    loaded = nn.load_checkpoint(tmp_path / "model")
    assert loaded.state_dict().keys() == model.state_dict().keys()
    assert loaded.parameters().keys() == model.parameters().keys()


class Tagger(nn.Module):
    def __init__(self):
        self.embedding = nn.Embedding(7, 4, padding_idx=0)
        self.block = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
        self.lstm = nn.LSTM(3, batch_first=True, bidirectional=True)
        self.norm = nn.GroupNorm(1)

    def forward(self, tokens, padding):
        output, (last, _) = self.lstm(self.block(self.embedding(tokens), src_key_padding_mask=padding))
        return self.norm(output) * nd.array([2]), last


def test_an_export_with_several_inputs_keeps_their_order_and_trains_on(tmp_path):
    model, tokens = Tagger(), nd.array(rng.integers(1, 7, (3, 5)), dtype="int32")
    padding = nd.array(np.arange(5) >= np.array([[5], [3], [4]]), dtype="bool")
    model.export(tmp_path / "tagger", tokens=tokens[:2], padding=padding[:2], epoch=3)
    loaded = nn.load_checkpoint(tmp_path / "tagger", 3)
    assert loaded.input_names == ["tokens", "padding"]
    results = []
    for module in model, loaded:
        with autograd.record(train_mode=False):
            outputs = module(tokens, padding=padding)
            loss = outputs[0].max() + outputs[1].sum()
        loss.backward()
        results.append([*outputs, *(array.grad for _, array in sorted(module.parameters().items()))])
    for own, exported in zip(*results, strict=True):
        assert_allclose(exported.asnumpy(), own.asnumpy(), atol=1e-4)


WEIGHT, X = rng.normal(size=(3, 4)).astype("float32"), rng.normal(size=(6, 4)).astype("float32")


def classic_checkpoint(folder, head=sym.SoftmaxOutput, arrays=("fc_weight",)):
    graph = head(sym.FullyConnected(sym.var("data"), num_hidden=3, no_bias=True, name="fc"), name="head")
    mx.model.save_checkpoint(folder / "model", 0, graph, {name: nd.array(WEIGHT) for name in arrays}, {})
    return folder / "model"


@pytest.mark.parametrize(
    ("head", "function"),
    [
        (sym.SoftmaxOutput, lambda y: np.exp(y) / np.exp(y).sum(1, keepdims=True)),
        (sym.LogisticRegressionOutput, lambda y: 1 / (1 + np.exp(-y))),
        (sym.LinearRegressionOutput, lambda y: y),
    ],
)
def test_a_checkpoint_predicts_without_a_label_from_many_threads(tmp_path, head, function):
    model = nn.load_checkpoint(classic_checkpoint(tmp_path, head))
    assert model.input_names == ["data"]
    with ThreadPoolExecutor(4) as pool:
        for count, result in enumerate(pool.map(lambda count: model(X[:count]).asnumpy(), range(1, 7)), 1):
            assert_allclose(result, function(X[:count] @ WEIGHT.T), rtol=1e-4)


@pytest.mark.parametrize("outputs", [(), "fc", ["fc_output"]])
def test_a_checkpoint_is_fine_tuned_by_the_users_own_loss(tmp_path, outputs):
    model, labels = nn.load_checkpoint(classic_checkpoint(tmp_path), outputs=outputs), np.arange(6) % 3
    optimizer = mx.optim.SGD(model.parameters(), 1)
    with autograd.record():
        loss = nn.CrossEntropyLoss()(model(X) if outputs else mx.np.log(model(X)), labels)
    loss.backward()
    optimizer.step()
    scores = np.exp(X @ WEIGHT.T)
    gradient = (scores / scores.sum(1, keepdims=True) - np.eye(3)[labels]).T @ X / 6
    assert_allclose(model.fc_weight.asnumpy(), WEIGHT - gradient, atol=1e-5)


def test_a_checkpoint_without_a_parameter_is_refused(tmp_path):
    with pytest.raises(ValueError, match="1 missing: fc_weight"):
        nn.load_checkpoint(classic_checkpoint(tmp_path, arrays=["other"]))


def test_inputs_without_an_order_go_by_name(tmp_path):
    mx.model.save_checkpoint(tmp_path / "model", 0, sym.var("b") - sym.var("a"), {}, {})
    model, one, three = nn.load_checkpoint(tmp_path / "model"), nd.array([1]), nd.array([3])
    with pytest.raises(mx.MXNetError, match="expected the inputs b, a by name"):
        model(one, three)
    assert model(a=one, b=three).asscalar() == 2
    assert nn.load_checkpoint(tmp_path / "model", inputs=["a", "b"])(one, three).asscalar() == 2


def by_grad(function, x):
    with autograd.record(train_mode=False):
        return autograd.grad(function(x), [x])[0]


@pytest.mark.parametrize(
    "slope",
    [
        by_grad,
        lambda f, x: autograd.grad(lambda x: f(x).sum(), argnums=0)(x),
        lambda f, x: autograd.jvp(f, [x], [x.ones_like()])[1],
    ],
)
def test_an_export_may_take_derivatives(tmp_path, slope):
    inner = nn.Sequential(nn.Flatten(), nn.Dropout(), nn.ELU())
    nn.Sequential(lambda x: slope(inner, x)).export(tmp_path / "slope", nd.array(X))
    assert_allclose(nn.load_checkpoint(tmp_path / "slope")(X).asnumpy(), np.exp(np.minimum(X, 0)), rtol=1e-5)


def test_one_example_may_stand_for_two_inputs(tmp_path):
    x = nd.array(X)
    nn.L1Loss("none").export(tmp_path / "loss", x, x)
    assert_allclose(nn.load_checkpoint(tmp_path / "loss")(x, 3 * x).asnumpy(), 2 * abs(X), rtol=1e-6)


def test_a_checkpoint_lists_what_is_missing_extra_or_misshapen(tmp_path):
    graph = sym.FullyConnected(
        sym.BatchNorm(sym.FullyConnected(sym.var("x"), num_hidden=3, name="a"), name="n"), num_hidden=2, name="b"
    )
    shapes = {"a_weight": (4, 3), "a_bias": 3, "n_gamma": 3, "n_beta": 3, "b_weight": (5, 3), "spare": 1}
    states = {"n_moving_mean": nd.ones(3), "n_moving_var": nd.ones(3)}
    mx.model.save_checkpoint(tmp_path / "model", 0, graph, {k: nd.ones(v) for k, v in shapes.items()}, states)
    with pytest.raises(ValueError, match=r"1 missing: b_bias; 1 extra: spare; 2 misshapen: a_weight \(.*b_weight \("):
        nn.load_checkpoint(tmp_path / "model")


def test_a_part_of_a_checkpoint_ignores_extra_arrays(tmp_path):
    model = nn.load_checkpoint(classic_checkpoint(tmp_path, arrays=["fc_weight", "spare"]), outputs="fc")
    assert_allclose(model(X).asnumpy(), X @ WEIGHT.T, atol=1e-5)


def test_an_export_knows_its_arrays_whatever_their_names(tmp_path):
    nn.GRU(4, 2).export(tmp_path / "model", X)
    stored = nd.load(tmp_path / "model-0000.params")
    del stored["arg:weight_hh_l0"]
    nd.save(tmp_path / "model-0000.params", stored | {"arg:weight_ih_l0": nd.ones((4, 6))})
    with pytest.raises(ValueError, match=r"missing: weight_hh_l0; 1 misshapen: weight_ih_l0 \(expected \(6, 4\), got"):
        nn.load_checkpoint(tmp_path / "model")


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: nn.AdaptiveAvgPool1d(2), (1, 2, 4)),
        (lambda: nn.MaxPool1d(2, 2, 1, ceil_mode=True), (1, 2, 5)),
        (lambda: nn.TransformerEncoderLayer(4, 2, 4, batch_first=True, is_causal=True), (1, 1, 4)),
    ],
)
def test_an_export_refuses_sizes_that_a_layer_has_fixed(tmp_path, make, shape):
    layer, batch = make(), nd.random.normal(shape=(3, *shape[1:]))
    layer.export(tmp_path / "model", nd.ones(shape))
    loaded, slopes = nn.load_checkpoint(tmp_path / "model"), []
    batch.attach_grad()
    for module in layer, loaded:
        with autograd.record(train_mode=False):
            slopes += autograd.grad((module(batch) * module(batch).exp()).sum(), [batch])
    assert_allclose(slopes[1].asnumpy(), slopes[0].asnumpy(), atol=1e-3)
    with pytest.raises(mx.MXNetError, match="which the model was made for"):
        loaded(nd.ones((1, 3, 4) if shape[1] == 1 else (1, 2, shape[2] + 1)))
