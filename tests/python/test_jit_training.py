"""A whole training step under jit, against the same function called plainly."""

import warnings

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import autograd, nd, optim

pytestmark = pytest.mark.filterwarnings("error")

KINDS = {
    "SGD": lambda weights: optim.SGD(weights, 0.05, momentum=0.9, weight_decay=0.1, clip_value=0.3),
    "Adam": lambda weights: optim.Adam(weights, 0.05, clip_norm=0.5),
    "AdamW": lambda weights: optim.AdamW(weights, 0.05),
}


class Model:
    """Two heads on one trunk."""

    def __init__(self, make=KINDS["Adam"], request="write", dtype="float64", stype=None):
        rng = np.random.default_rng(0)
        shapes = {"trunk": (3, 4), "left": (4, 1), "right": (4, 1), "frozen": (1, 4)}
        self.weights = {name: nd.array(rng.normal(size=shape), dtype=dtype) for name, shape in shapes.items()}
        for name, weight in self.weights.items():
            weight.attach_grad("null" if name == "frozen" else request, stype)
        self.optimizer, self.dtype, self.runs = make(self.weights), dtype, 0

    def loss(self, x, head="left", weights=None):
        w = weights or self.weights
        with autograd.record():
            return ((((x @ w["trunk"] + w["frozen"]).tanh() @ w[head]) - 1) ** 2).mean()

    def arrays(self):
        gradients = {f"grad:{name}": weight.grad for name, weight in self.weights.items()}
        return self.weights | gradients | self.optimizer.state_dict()


def usual_step(model, x, head="left"):
    loss = model.loss(x, head)
    loss.backward()
    model.optimizer.step()
    return loss


def compare(step, between=lambda model, t: (), calls=12, tolerance=1e-10, **options):
    """Returns how often the jitted function's Python code ran. `between` gives each call's further arguments."""
    plain, compiled = Model(**options), Model(**options)

    @mx.jit
    def jitted(*args):
        compiled.runs += 1
        return step(compiled, *args)

    for t in range(calls):
        x = nd.array(np.random.default_rng(t).normal(size=(6, 3)), dtype=plain.dtype)
        wanted, got = step(plain, x, *between(plain, t) or ()), jitted(x, *between(compiled, t) or ())
        expected, found = plain.arrays() | {"result": wanted}, compiled.arrays() | {"result": got}
        assert found.keys() == expected.keys()
        for name, array in expected.items():
            assert (found[name] is None) == (array is None)
            if array is not None:
                np.testing.assert_allclose(found[name].asnumpy(), array.asnumpy(), tolerance, tolerance, err_msg=name)
    return compiled.runs


@pytest.mark.parametrize("kind", KINDS)
def test_a_changed_setting_does_not_recompile(kind):
    def schedule(model, t):
        model.optimizer.learning_rate *= 0.9
        model.optimizer.weight_decay = t / 100

    assert compare(usual_step, schedule, calls=50, make=KINDS[kind]) == 1


def test_float16():
    assert compare(usual_step, calls=4, tolerance=1e-2, dtype="float16") == 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_head_that_is_not_reached_stays(kind):
    assert compare(usual_step, lambda model, t: ["right" if t % 3 else "left"], make=KINDS[kind]) == 2


@pytest.mark.parametrize("request_", ["write", "add"])
@pytest.mark.parametrize("clears_first", [True, False])
def test_zero_grad_and_several_backward_passes(request_, clears_first):
    def step(model, x):
        if clears_first:
            model.optimizer.zero_grad()
        model.loss(x[:3]).backward()
        model.loss(x[3:], "right").backward(nd.full(1, 0.5, dtype="float64"))
        model.optimizer.step()
        if not clears_first:
            model.optimizer.zero_grad()

    assert compare(step, request=request_) == 1


def test_backward_alone_and_a_step_alone():
    def step_outside(model, t):
        model.optimizer.step()

    def backward_outside(model, t):
        model.loss(nd.ones((1, 3), dtype="float64"), "right" if t % 2 else "left").backward()

    assert compare(lambda model, x: model.loss(x).backward(), step_outside, request="add") == 1
    assert compare(lambda model, x: model.optimizer.step(), backward_outside) == 1


@pytest.mark.parametrize("as_arguments", [False, True])
def test_gradients_may_be_read_after_backward(as_arguments):
    def step(model, x, weights=None):
        weights = weights or model.weights
        loss = model.loss(x, weights=weights)
        loss.backward()
        model.optimizer.step()
        return loss + weights["trunk"].grad.norm()

    assert compare(step, lambda model, t: [model.weights] * as_arguments) == 1


def test_freezing_marking_loading_and_delisting_between_calls():
    def meddle(model, t):
        if t in (2, 4):
            model.weights["trunk"].attach_grad("null" if t == 2 else "write")
        if t == 5:
            model.optimizer.load_state_dict(Model().optimizer.state_dict())
        if t == 7:
            del model.optimizer.parameters["left"]
        if t == 9:
            model.optimizer = KINDS["SGD"](model.weights)

    assert compare(usual_step, meddle) <= 4


def test_batch_norm_and_dropout():
    def train(wrap):
        mx.random.seed(1)
        gamma, beta, mean, variance = nd.ones(3), nd.zeros(3), nd.zeros(3), nd.ones(3)
        sgd = optim.SGD([gamma, beta], 0.1)

        @wrap
        def step(x):
            with autograd.record():
                loss = nd.Dropout(nd.BatchNorm(x, gamma, beta, mean, variance, fix_gamma=False), p=0.3).exp().mean()
            loss.backward()
            sgd.step()

        for t in range(5):
            step(nd.arange(12).reshape(4, 3).sin() + t)
        return nd.concat(gamma, beta, mean, variance, dim=0).asnumpy()

    np.testing.assert_allclose(train(mx.jit), train(lambda function: function), rtol=1e-5)


class Scheduled(optim.SGD):
    learning_rate = property(lambda self: 0.1 / (1 + self.steps), lambda self, value: None)


class Halved(optim.SGD):
    def _update(self, weight, gradient, **settings):
        super()._update(weight, gradient / 2, **settings)


def two_steps(model, x):
    return usual_step(model, x) + usual_step(model, x, "right")


def read_the_sum(model, x):
    return usual_step(model, x) + model.weights["left"].grad.sum()


def through_a_freed_graph(model, x):
    loss = model.loss(x)
    loss.backward()
    with autograd.record():
        later = loss * model.weights["right"].sum()
    later.backward()
    model.optimizer.step()


@pytest.mark.parametrize(
    ("step", "options", "reason"),
    [
        (two_steps, {}, "after a step has moved it"),
        (lambda model, x: (usual_step(model, x), model.weights["left"].detach())[1], {}, "after a step has moved it"),
        (read_the_sum, {"request": "add"}, "adding backward"),
        (through_a_freed_graph, {}, "has freed"),
        (lambda model, x: (model.loss(x, "right"), model.loss(x).backward())[0], {}, "returns a recorded array"),
        (usual_step, {"stype": "row_sparse"}, "sparse gradient"),
        (usual_step, {"make": Scheduled}, "count of steps"),
        (usual_step, {"make": Halved}, "update of its own"),
    ],
)
def test_what_cannot_be_compiled_runs_plainly_and_warns_once(step, options, reason):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        compare(step, calls=4, tolerance=0, **options)
    (warning,) = caught
    assert reason in str(warning.message)


def test_backward_goes_on_into_a_graph_recorded_outside():
    w = nd.array([3])
    w.attach_grad()

    @mx.jit
    def finish(h):
        with autograd.record():
            loss = h * 2
        loss.backward()

    with autograd.record():
        h = w * w
    with pytest.warns(mx.MXNetWarning, match="recorded outside"):
        finish(h)
    assert w.grad.item() == 12


def scale_a_gradient(model, x):
    model.loss(x).backward()
    model.weights["left"].grad[:] *= 2


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda model, x: setattr(model.optimizer, "learning_rate", 0.05), "between calls"),
        (lambda model, x: optim.SGD(model.weights).step(), "make it beforehand"),
        (lambda model, x: model.optimizer.state_dict(), "state"),
        (scale_a_gradient, "cannot write"),
    ],
)
def test_what_is_refused_changes_nothing(step, message):
    model = Model()
    with pytest.raises(mx.MXNetError, match=message):
        mx.jit(lambda x: step(model, x))(nd.ones((2, 3), dtype="float64"))
    for found, expected in zip(model.arrays().values(), Model().arrays().values(), strict=True):
        np.testing.assert_array_equal(found.asnumpy(), expected.asnumpy())


def test_a_number_that_keeps_changing_is_named_in_the_one_warning():
    model = Model()
    step = mx.jit(lambda x, rate: usual_step(model, x * rate))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for t in range(25):
            step(nd.ones((2, 3), dtype="float64"), 1 / (1 + t))
    assert ["argument rate" in str(warning.message) for warning in caught] == [True]
    assert model.optimizer.steps == 25


@pytest.mark.parametrize("wrap", [mx.jit, autograd.checkpoint])
def test_a_part_of_the_model_may_be_jitted_or_checkpointed(wrap):
    block = wrap(lambda x, w: (x @ w).tanh())

    def step(model, x):
        with autograd.record():
            loss = (block(x, model.weights["trunk"]) @ model.weights["left"]).square().sum()
        loss.backward()
        model.optimizer.step()

    assert compare(step) == 1


def test_a_name_may_be_bound_to_another_optimizer():
    w = nd.zeros(1)
    first = optimizer = optim.SGD(w, 1)

    @mx.jit
    def step():
        with autograd.record():
            loss = w * 1
        loss.backward()
        optimizer.step()

    step()
    optimizer = optim.SGD(w, 10)
    step()
    assert (w.item(), first.steps, optimizer.steps) == (-11, 1, 1)
