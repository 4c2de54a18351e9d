"""Schedules, groups of parameters, and steps from returned gradients."""

import pickle

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import nd
from mxautograd.optim import SGD, Group, Schedule


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        (Schedule("constant", warmup_steps=4), [0.25, 0.5, 0.75, 1, 1, 1]),
        (Schedule("linear", 4, 2, 0.5), [0.5, 1, 1, 0.75, 0.5, 0.5]),
        (Schedule("cosine", 3), [1, 0.75, 0.25, 0, 0, 0]),
        (Schedule("step", gamma=0.5, step_size=3, milestones=[1]), [1, 0.5, 0.5, 0.25, 0.25, 0.25]),
        (Schedule("exponential", gamma=0.5), 0.5 ** np.arange(6)),
        (Schedule("inverse_sqrt", warmup_steps=2), [0.5, *np.sqrt(2 / np.arange(2, 7))]),
    ],
)
def test_schedules_under_jit_and_after_a_pickle(schedule, factors):
    optimizer = SGD([nd.zeros(1)], 2, schedule=schedule)
    step = mx.jit(lambda optimizer, gradient: (optimizer.step([gradient]), gradient)[1])
    for number, factor in enumerate(factors):
        assert optimizer.scheduled_rate == pytest.approx(2 * factor)
        step(optimizer, nd.ones(1))
        assert optimizer.parameters["0"].item() == pytest.approx(-2 * sum(factors[: number + 1]))
        if number == 2:
            optimizer = pickle.loads(pickle.dumps(optimizer))


def test_groups_and_partial_gradients():
    weights = {name: nd.ones(1) for name in ("body.weight", "body.bias", "head.weight", "head.bias")}
    optimizer = SGD(weights, 1, weight_decay=1, groups=[Group("body.*", 0.5, 3), Group("*.bias", weight_decay=0)])
    optimizer.step({name: nd.ones(1) for name in list(weights)[:3]})
    assert [weight.item() for weight in weights.values()] == [-1, 0.5, -1, 1]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda sgd: sgd.set_schedule(Schedule("cosine")), "total_steps: expected more than warmup_steps"),
        (lambda sgd: sgd.set_schedule(Schedule("step")), "takes step_size or milestones"),
        (lambda sgd: sgd.set_schedule(Schedule("constant", 10)), "only for the decays linear and cosine"),
        (lambda sgd: sgd.set_groups([Group("b*", 2)]), "matches a parameter"),
        (lambda sgd: sgd.set_groups([Group("w", -1)]), "at least 0"),
        (lambda sgd: sgd.step({"v": nd.ones(1)}), "expected the names of parameters, got v"),
        (lambda sgd: sgd.step([]), "expected one for each of the 1 parameters"),
    ],
)
def test_mistakes_change_nothing(attempt, message):
    sgd = SGD({"w": nd.zeros(1)}, 1)
    with pytest.raises(mx.MXNetError, match=message):
        attempt(sgd)
    sgd.step(nd.ones(1))
    assert sgd.parameters["w"].item() == -1
