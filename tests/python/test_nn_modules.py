"""Modules as users hold them: names, modes, freezing, late sizes, and the transforms."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxautograd as mx
from mxautograd import autograd, nd, nn

X = np.random.default_rng(0).normal(size=(4, 3)).astype("float32")
LABELS = np.array([0, 1, 1, 0], "int32")


def values(module):
    return {name: array.asnumpy() for name, array in module.state_dict().items()}


def assert_same_state(a, b):
    assert list(values(a)) == list(values(b))
    for name, array in values(a).items():
        assert_allclose(array, values(b)[name], rtol=1e-4, atol=1e-6, err_msg=name)


def small_network():
    mx.random.seed(1)
    return nn.Sequential(nn.Dense(5, bias=False), nn.BatchNorm(), nn.Tanh(), nn.Dense(2))


class Residual(nn.Module):
    def __init__(self):
        self.blocks = [nn.Dense(3, 3), {"inner": nn.Dense(3, 3, bias=False)}]
        self.scale = nn.parameter(nd.ones(3))
        self.offset = nd.zeros(3)
        self._cache = nd.zeros(1)

    def forward(self, x):
        return x + self.blocks[1]["inner"](self.blocks[0](x)) * self.scale + self.offset


def test_attributes_give_the_names_and_marking_tells_parameters_from_states():
    model = Residual()
    assert list(model.parameters()) == ["scale", "blocks.0.weight", "blocks.0.bias", "blocks.1.inner.weight"]
    assert model.state_dict().keys() - model.parameters().keys() == {"offset"}
    w = values(model)
    expected = X + (X @ w["blocks.0.weight"].T + w["blocks.0.bias"]) @ w["blocks.1.inner.weight"].T
    assert_allclose(model(nd.array(X)).asnumpy(), expected, atol=1e-6)
    assert isinstance(model.blocks[0](X), mx.np.ndarray)


def test_summary():
    model = nn.Sequential(conv=nn.Conv2d(3, 64, 3, stride=(2, 1)), norm=nn.BatchNorm(affine=False)).freeze("*.bias")
    assert str(model).splitlines() == [
        "Sequential",
        "  conv: Conv2d(in_channels=3, out_channels=64, kernel_size=3, stride=(2, 1))",
        "    weight: float32 (64, 3, 3, 3)",
        "    bias: float32 (64,), frozen",
        "  norm: BatchNorm(affine=False)",
        "    running_mean: made by the first call, a state",
        "    running_var: made by the first call, a state",
        "1,792 parameters so far, of which 1,728 are trainable",
    ]


def test_positional_options_may_skip_the_inputs_size():
    assert nn.Dense(3, 2).weight.shape == nn.Dense(3, out_features=2).weight.shape == (2, 3)
    for layer in nn.Conv1d(2, 1), nn.Conv1d(None, 2, 1), nn.Conv1d(2, kernel_size=1):
        layer(nd.ones((1, 3, 4)))
        assert layer.weight.shape == (2, 3, 1)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: nn.Sequential(nn.ReLU(), **{"0": nn.Tanh()}), "layer 0: expected each name once"),
        (lambda: nn.Sequential(nn.ReLU()).__setitem__(0, nn.Tanh), "layer 0: expected a Module or a function"),
        (lambda: nn.Dense(0), "Dense: out_features: expected 1 to"),
        (lambda: nn.Dense(3, 2, in_features=3), "in_features: expected one value, got two"),
        (lambda: nn.Dense(2, dtype="int32"), "dtype: expected"),
        (lambda: nn.ReLU(True), "expected at most 0 options"),
        (lambda: nn.Conv2d(3, 4, 3, groups=2), "groups: expected a divisor"),
        (lambda: nn.Conv2d(4, (3, 3, 3)), "kernel_size: expected"),
        (lambda: nn.MultiheadAttention(6, 4), "num_heads: expected a divisor of 6"),
        (lambda: nn.Dense(5, 2)(X), "expected size 5 along axis -1, which is in_features, got 3"),
        (lambda: [(layer := nn.Dense(2))(X), layer(X.T)], r"needs a weight of shape \(2, 4\)"),
        (lambda: nn.Conv2d(4, 3)(X), "expected 4 axes"),
        (lambda: nn.MSELoss()(X[:, :1], X[:, 0]), r"target: expected shape \(4, 1\), got \(4,\)"),
        (lambda: nn.MSELoss()(X), "target: expected an array, got none"),
        (lambda: nn.BatchNorm().train()(X[:1]), "more than one value"),
        (lambda: nn.MultiheadAttention(3, 1)(nd.array(X), attn_mask=nd.ones((4, 4)) > 0), "convert them to bool"),
        (lambda: small_network().freeze("head.*"), "matches a parameter"),
        (lambda: mx.jit(lambda x: nn.Dense(2)(x))(nd.array(X)), "make it beforehand"),
    ],
)
def test_mistakes(attempt, message):
    with pytest.raises(mx.MXNetError, match=message):
        attempt()


def test_a_module_cannot_contain_itself():
    model = Residual()
    model.blocks.append(model)
    with pytest.raises(ValueError, match="contains itself"):
        model.parameters()


@pytest.mark.parametrize("wrap", [lambda f: f, mx.jit, mx.vmap], ids=["eager", "jit", "vmap"])
@pytest.mark.parametrize("bad", [3, -1, 0.5, np.nan])
def test_labels_and_indices_are_never_clipped(wrap, bad):
    scores, good, wrong = nd.array(X), nd.array([0, 1, 2, 0]), nd.array([0, 1, bad, 0])
    for function in wrap(nn.CrossEntropyLoss()), wrap(lambda _, indices, table=nn.Embedding(3, 2): table(indices)):  # noqa: B008
        function(scores, good)
        with pytest.raises(IndexError, match="expected whole numbers from 0 to 2"):
            function(scores, wrong)


def test_losses_against_numpy():
    logs = X - np.log(np.exp(X).sum(1, keepdims=True))
    loss = nn.CrossEntropyLoss(ignore_index=1)(nd.array(X), nd.array(LABELS))
    assert_allclose(loss.asnumpy(), [-logs[[0, 3], 0].mean()], rtol=1e-6)
    assert nn.CrossEntropyLoss()(X, LABELS).shape == ()
    assert_allclose(nn.HuberLoss("none")(X, 0 * X).asnumpy(), np.where(abs(X) < 1, X**2 / 2, abs(X) - 0.5), rtol=1e-6)
    certain = nn.BCELoss("none")(nd.array([0, 1, 0]), nd.array([0, 1, 1]))
    assert_array_equal(certain.asnumpy(), [0, 0, 100])
    too_long = nn.CTCLoss()(nd.zeros((2, 1, 3)), nd.array([[1, 1]]), nd.array([2]), nd.array([2]))
    assert too_long.asscalar() == np.inf


@pytest.mark.parametrize("compiled", [False, True])
def test_modes(compiled):
    model, x = nn.Sequential(nn.Dropout(1)), nd.ones(2)
    model = model.compile() if compiled else model

    def drops():
        with autograd.record():
            recorded = model(x)
        return [not y.asnumpy().any() for y in (recorded, model(x))]

    for mode, expected in [(None, [True, False]), (False, [False] * 2), (True, [True] * 2), (None, [True, False])] * 2:
        model.train(mode)
        assert drops() == expected
        assert model.training == expected[1]


def test_running_variance_is_unbiased():
    layer = nn.BatchNorm(momentum=0.25).train()
    assert_allclose(layer(X).asnumpy(), (X - X.mean(0)) / np.sqrt(X.var(0) + 1e-5), atol=1e-5)
    assert_allclose(layer.running_var.asnumpy(), 0.75 + X.var(0, ddof=1) / 4, rtol=1e-6)
    assert_allclose(layer.running_mean.asnumpy(), X.mean(0) / 4, rtol=1e-5)


def by_backward(model, optimizer, x, y, forward=lambda model, x: model(x)):
    with autograd.record():
        loss = nn.CrossEntropyLoss()(forward(model, x), y)
    loss.backward()
    optimizer.step()


def by_value_and_grad(model, optimizer, x, y):
    optimizer.step(nn.value_and_grad(model, lambda: nn.CrossEntropyLoss()(model(x), y))()[1])


STEPS = {
    "eager": lambda: by_backward,
    "jit": lambda: mx.jit(by_backward),
    "compile": lambda: lambda model, *rest: by_backward(model if model._compiled else model.compile(), *rest),
    "checkpoint": lambda: lambda *args: by_backward(*args, lambda model, x: autograd.checkpoint(model)(x)),
    "value_and_grad": lambda: by_value_and_grad,
    "jit of value_and_grad": lambda: mx.jit(by_value_and_grad),
}


@pytest.mark.parametrize("route", STEPS)
def test_an_optimizer_may_come_before_the_first_call_on_any_route(route):
    """The model learns its sizes at the first call. It must train like a reference that is told them."""
    mx.random.seed(1)
    reference = nn.Sequential(nn.Dense(3, 5, bias=False), nn.BatchNorm(5), nn.Tanh(), nn.Dense(5, 2))
    model, x, y = small_network(), nd.array(X), nd.array(LABELS)
    for network, step in (reference, by_backward), (model, STEPS[route]()):
        network.unused = nn.Dense(1)
        optimizer = mx.optim.Adam(network.freeze("3.bias").parameters(), 0.1, schedule=mx.optim.Schedule("cosine", 6))
        for number in range(4):
            step(network, optimizer, x, y)
            if number == 1:
                network.unfreeze().freeze("0.*")
        del network.unused
    assert_same_state(model, reference)


def test_frozen_parameters_stay():
    model = nn.Sequential(nn.Dense(3, 3), nn.Dense(3, 2)).freeze("0.*")
    before = values(model)
    by_backward(model, mx.optim.AdamW(model.parameters()), nd.array(X), nd.array(LABELS))
    assert [np.array_equal(before[name], now) for name, now in values(model).items()] == [True, True, False, False]


@pytest.mark.parametrize(
    "make", [lambda: nn.Dense(2), lambda: nn.LayerNorm(), lambda: nn.TransformerEncoderLayer(3, 1, 4, batch_first=True)]
)
def test_a_first_call_under_vmap(make):
    layer, x = make(), nd.array(X).reshape((2, 2, 3))
    assert_allclose(mx.vmap(layer)(x).asnumpy(), layer(x).asnumpy(), atol=1e-5)


def test_value_and_grad_of_a_frozen_module_leaves_other_buffers_alone():
    model, x = nn.Dense(3, 2).freeze(), nn.parameter(nd.array(X))
    assert nn.value_and_grad(model, lambda: model(x).sum())()[1] == {}
    assert not x.grad.asnumpy().any()


def test_value_and_grad_takes_no_array_for_a_pair():
    model = nn.Dense(3, 1)
    with pytest.raises(TypeError, match="has_aux: expected the function to return a pair"):
        nn.value_and_grad(model, lambda: model(nd.array(X[:2])), has_aux=True)()


def test_sizes_may_be_numpys_but_not_fractions():
    assert nn.Conv2d(1, 1, np.array([2, 3])).weight.shape == (1, 1, 2, 3)
    with pytest.raises(mx.MXNetError, match=r"kernel_size: expected .* integers"):
        nn.Conv2d(1, 1, (2.5, 2.5))


def test_gradients_for_each_example():
    model = nn.Dense(3, 2)
    each = mx.vmap(nn.value_and_grad(model, lambda x, y: nn.CrossEntropyLoss()(model(x), y)))
    scores = np.exp(model(X).asnumpy())
    errors = scores / scores.sum(1, keepdims=True) - np.eye(2)[LABELS]
    assert_allclose(
        each(nd.array(X), nd.array(LABELS))[1]["weight"].asnumpy(), errors[..., None] * X[:, None], atol=1e-6
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Sequential(nn.Conv1d(2, 2, dtype="float64"), nn.BatchNorm(dtype="float64"), nn.GELU()).train(),
        lambda: nn.Sequential(nn.LSTM(2, dtype="float64"), lambda result: result[0]),
        lambda: nn.TransformerEncoderLayer(3, 1, 2, 0, "gelu", is_causal=True, dtype="float64"),
    ],
)
def test_second_derivatives(make):
    mx.random.seed(2)
    autograd.gradcheck(make(), [nd.array(X.reshape(2, 2, 3), dtype="float64")], order=2)


def test_tied_weights():
    model = nn.Sequential(nn.Embedding(4, 3), nn.Dense(3, 4, bias=False))
    model[1].weight = model[0].weight
    table = model[0].weight.asnumpy()
    assert_allclose(model(nd.array([2])).asnumpy(), table[2:3] @ table.T, rtol=1e-5)
    assert list(model.parameters()) == ["0.weight"]
    assert "weight: the same as 0.weight" in model.summary()
    model.load_state_dict({"1.weight": np.ones((4, 3))})
    assert model[0].weight.asnumpy().all()


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("tie", [lambda weight: weight, nd.NDArray.detach], ids=["one array", "the same elements"])
def test_tied_weights_whose_stored_values_differ_are_refused(tie, strict, tmp_path):
    def model():
        return nn.Sequential(nn.Embedding(4, 3), nn.Dense(3, 4, bias=False))

    tied, path = model(), tmp_path / "untied.safetensors"
    tied[1].weight = tie(tied[0].weight)
    before = tied[0].weight.asnumpy()
    model().save(path)
    with pytest.raises(ValueError, match=r"1 conflicting: 1.weight \(tied to 0.weight, whose values differ\)"):
        tied.load(path, strict=strict)
    assert_allclose(tied[0].weight.asnumpy(), before, rtol=0)
    values = np.where(np.eye(4, 3), np.nan, 0.1)
    tied.load_state_dict({"0.weight": values, "1.weight": values.astype("float32")}, strict=strict)
    assert_allclose(tied[1].weight.asnumpy(), values, rtol=1e-6)


def test_a_weight_that_is_stored_twice_must_have_one_value():
    layer = nn.Dense(2, bias=False)
    for other in (np.zeros((2, 3)), np.ones((2, 4))):
        with pytest.raises(ValueError, match="1 conflicting: weight"):
            layer.load_state_dict({"arg:weight": np.ones((2, 3)), "weight": other})


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_copies_keep_markings_and_modes(duplicate):
    model = nn.Sequential(Residual(), nn.BatchNorm(3), nn.Dense(2)).freeze("0.scale").train().compile()
    model[1].eval()
    twin = duplicate(model)
    assert twin.summary() == model.summary()
    assert (twin.training, twin[1].training) == (True, False)
    by_backward(twin, mx.optim.SGD(twin.parameters(), 1), nd.array(X), nd.array(LABELS))
    assert model[1].bias.asnumpy().tolist() == [0] * 3 != twin[1].bias.asnumpy().tolist()


def test_threads_that_make_the_first_call_together_agree():
    model = small_network()
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(lambda _: model(X).asnumpy(), range(8)):
            assert_array_equal(result, model(X).asnumpy())


def test_compiled_code_notices_a_replaced_layer():
    model, x = nn.Sequential(nn.Sequential(nn.Dense(3, 3), nn.ReLU())).compile(), nd.array(X)
    assert model(x).min() == 0
    relu, model[0][1] = model[0][1], nn.Tanh()
    assert_allclose(model(x).asnumpy(), np.tanh(model[0][0](x).asnumpy()), atol=1e-6)
    model[0][0], model[0][1] = nn.Dense(3, 1), relu
    assert model(x).shape == (4, 1)


def test_a_gradient_through_a_step_of_a_twin():
    """For the loss w^2, a step of 1/4 halves w, so the loss after it has the slope w / 2."""
    model, one = nn.Dense(1, 1, bias=False), nd.ones((1, 1))

    def after_a_step():
        _, slopes = nn.value_and_grad(model, lambda: model(one) ** 2)()
        return model.with_arrays({"weight": model.weight - slopes["weight"] / 4})(one) ** 2, "aux"

    (_, aux), slopes = nn.value_and_grad(model, after_a_step, has_aux=True)()
    assert aux == "aux"
    assert_allclose(slopes["weight"].asnumpy(), model.weight.asnumpy() / 2, rtol=1e-6)
    assert not model.weight.grad.asnumpy().any()
