"""The optimizers against their published formulas."""

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, backward_through
from mxautograd import nd, optim

START, RATE, DECAY = np.array([1.0, -2.0, 3.0]), 0.1, 0.05
KINDS = [(optim.SGD, {}), (optim.SGD, {"momentum": 0.9}), (optim.Adam, {}), (optim.AdamW, {})]


def run(optimizer, steps):
    for _ in range(steps):
        backward_through(lambda: sum((w**4).sum() for w in optimizer.parameters.values()))
        optimizer.step()
    return np.concatenate([w.asnumpy() for w in optimizer.parameters.values()])


@pytest.mark.parametrize(("kind", "options"), KINDS)
def test_steps_follow_the_formula(kind, options):
    w, mean, variance = START, 0, 0
    for t in range(1, 6):
        g = 4 * w**3
        g = g * min(1, 5 / np.linalg.norm(g)) + (0 if kind is optim.AdamW else DECAY * w)
        if kind is optim.SGD:
            step = mean = options.get("momentum", 0) * mean + g
        else:
            mean, variance = 0.9 * mean + 0.1 * g, 0.999 * variance + 0.001 * g * g
            step = mean / (1 - 0.9**t) / (np.sqrt(variance / (1 - 0.999**t)) + 1e-8)
        w = w - RATE * (step + (DECAY * w if kind is optim.AdamW else 0))
    weights = [nd.array(part, dtype="float64") for part in (START[:1], START[1:])]
    np.testing.assert_allclose(run(kind(weights, RATE, weight_decay=DECAY, clip_norm=5, **options), 5), w, rtol=1e-11)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_clip_norm_where_squares_are_out_of_range(scale):
    weights = [nd.zeros(1, dtype="float64") for _ in range(4)]
    optimizer = optim.SGD(weights, 1, clip_norm=scale)
    for weight, gradient in zip(weights, (3, 0, 12, 4), strict=True):
        weight.grad[:] = nd.array([gradient * scale], dtype="float64")
    optimizer.step()
    np.testing.assert_allclose([w.item() / scale for w in weights], [-3 / 13, 0, -12 / 13, -4 / 13], rtol=1e-14)


def test_clip_value_and_zero_grad():
    w = nd.array(START)
    optimizer = optim.SGD(w, RATE, clip_value=10)
    np.testing.assert_allclose(run(optimizer, 1), [0.6, -1, 2], rtol=1e-6)
    optimizer.zero_grad()
    assert_values(w.grad, [0, 0, 0])


@pytest.mark.parametrize(("kind", "options"), KINDS)
def test_state_resumes_exactly(tmp_path, kind, options):
    first = kind({"w": nd.array(START)}, 0.002, **options)
    second = kind({"w": nd.array(run(first, 3))}, **options)
    first.save(tmp_path / "state.params")
    second.load(tmp_path / "state.params")
    np.testing.assert_array_equal(run(second, 3), run(first, 3))


def test_the_layout_of_the_state_and_what_does_not_fit():
    adam = optim.Adam([nd.ones(2)])
    assert adam.state_dict().keys() == {"step", "learning_rate", "mean:0", "variance:0"}
    with pytest.raises(mx.MXNetError, match=r"mean:0: expected float32 \(2,\), got float32 \(3,\)"):
        adam.load_state_dict(optim.Adam([nd.ones(3)], 0.5).state_dict())
    assert adam.learning_rate == 0.001
    with pytest.raises(ValueError, match="beta1"):
        optim.Adam([nd.ones(2)], beta1=1)


def test_a_refused_step_changes_nothing_and_does_not_count():
    w, counts = nd.ones(2), nd.ones(2, dtype="int32")
    sgd = optim.SGD({"w": w, "counts": counts}, RATE)
    w.grad[:] = counts.grad[:] = 1
    with pytest.raises(mx.MXNetError, match="parameter counts: expected floats, got int32"):
        sgd.step()
    assert sgd.steps == 0
    assert_values(w, [1, 1])


def test_attributes_may_change_between_steps():
    a, b = nd.ones(1), nd.ones(1)
    sgd = optim.SGD({"a": a, "b": b}, 0.5, momentum=0.5)

    def step():
        a.grad[:] = b.grad[:] = 1
        sgd.step()

    step()
    sgd.learning_rate, sgd.momentum, sgd.clip_value, sgd.steps = 1, 0.25, 0.5, 10
    del sgd.parameters["b"]
    step()
    sgd.parameters["b"] = b
    a.attach_grad()
    step()
    assert (a.item(), b.item(), sgd.steps) == (0.5 - 0.625 - 0.65625, 0.5 - 0.625, 12)
    with pytest.raises(ValueError, match="learning_rate"):
        sgd.learning_rate = np.nan
    assert sgd.learning_rate == 1


class Adagrad(optim.Optimizer):
    slots = ("history",)

    def _update(self, weight, gradient, history, *, out, rescale_grad, **_):
        if self.steps == 3:
            raise KeyError
        history += (gradient * rescale_grad) ** 2
        out -= self.learning_rate * rescale_grad * gradient / history.sqrt()


def test_a_subclass_with_a_rule_of_its_own():
    w = nd.zeros(1)
    adagrad = Adagrad([w], 1, clip_norm=4)
    for gradient in (3, 8):
        w.grad[:] = gradient
        adagrad.step()
    with pytest.raises(KeyError):
        adagrad.step()
    assert_values(w, [-3 / 3 - 4 / 5])
    assert (adagrad.steps, adagrad.state_dict()["history:0"].item()) == (2, 25)


def test_a_subclass_that_adjusts_the_rule():
    class WithoutDecay(optim.AdamW):
        def _update(self, *arrays, **settings):
            super()._update(*arrays, **settings | {"wd": 0})

    adjusted, plain = WithoutDecay([nd.array(START)], RATE), optim.AdamW([nd.array(START)], RATE, weight_decay=0)
    np.testing.assert_array_equal(run(adjusted, 3), run(plain, 3))
