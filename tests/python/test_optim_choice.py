"""Which weights an optimizer's step moves, and what a copied optimizer knows."""

import copy
import pickle

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, backward_through
from mxautograd import nd, optim

KINDS = [
    pytest.param(lambda weights: optim.SGD(weights, 0.1, momentum=0.9, weight_decay=0.1), id="SGD"),
    pytest.param(lambda weights: optim.Adam(weights, 0.1, clip_norm=0.5), id="Adam"),
    pytest.param(lambda weights: optim.AdamW(weights, 0.1), id="AdamW"),
]
CLONES = [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]


def train(optimizer, weights, steps=1):
    for _ in range(steps):
        backward_through(lambda: sum((w * w).sum() for w in weights))
        optimizer.step()


def variable(request="write", stype=None):
    w = nd.array([[1, 2], [3, 4]])
    w.attach_grad(request, stype)
    return w


def assert_same(found, expected):
    np.testing.assert_array_equal(found.asnumpy(), expected.asnumpy())


@pytest.mark.parametrize("make", KINDS)
@pytest.mark.parametrize("buffer", [{}, {"stype": "row_sparse"}, {"request": "add"}], ids=str)
def test_each_weight_trains_as_if_the_steps_that_miss_it_had_not_been(make, buffer):
    a, b, unused, frozen = variable(**buffer), variable(**buffer), variable(**buffer), variable("null")
    lone_a, lone_b = variable(**buffer), variable(**buffer)
    joint, of_a, of_b = make([a, b, unused, frozen]), make([lone_a]), make([lone_b])
    for turn in "aabaabbba":
        w, lone, own = (a, lone_a, of_a) if turn == "a" else (b, lone_b, of_b)
        train(joint, [w, frozen])
        train(own, [lone])
        if "request" in buffer:
            joint.zero_grad()
            own.zero_grad()
    for found, expected in ((a, lone_a), (b, lone_b), (unused, variable()), (frozen, variable())):
        assert_same(found, expected)
    assert joint.steps == 9


@pytest.mark.parametrize("make", KINDS)
def test_a_backward_that_reaches_none_of_the_weights_moves_none(make):
    w = variable()
    optimizer = make([w])
    train(optimizer, [w])
    before = w.copy()
    train(optimizer, [variable()])
    assert_same(w, before)


def test_several_backward_passes_and_several_steps():
    a, b = nd.ones(1), nd.ones(1)
    sgd, other = optim.SGD([a, b], 1), optim.SGD([b], 10)
    backward_through(lambda: a * 2)
    backward_through(lambda: b * 3)
    sgd.step()
    other.step()
    sgd.step()
    assert (a.item(), b.item()) == (1 - 2 - 2, 1 - 3 - 30 - 3)


def test_zero_grad_discards_a_gradient():
    a, b = nd.ones(1), nd.ones(1)
    sgd = optim.SGD([a, b], 0.5, weight_decay=1)
    backward_through(lambda: a + b)
    sgd.zero_grad()
    backward_through(lambda: a * 1)
    sgd.step()
    assert (a.item(), b.item()) == (0, 1)


@pytest.mark.parametrize(("stype", "gradient", "result"), [("default", 0, 0.25), ("row_sparse", 1, -0.5)])
def test_a_gradient_written_by_hand_counts_even_if_it_is_zero_or_the_same(stype, gradient, result):
    a, b = nd.ones((1, 1)), nd.ones((1, 1))
    a.attach_grad(stype=stype)
    sgd = optim.SGD([a, b], 0.5, weight_decay=1)
    backward_through(lambda: b * 0)
    sgd.step()
    for _ in range(2):
        a.grad[:] = gradient
        sgd.step()
    assert (a.item(), b.item()) == (result, 0.5)


def test_a_buffer_that_came_with_values_counts():
    w = nd.ones(1)
    mx.autograd.mark_variables(w, nd.array([3]))
    optim.SGD(w, 1).step()
    assert w.item() == -2


def test_numpy_may_read_or_write_a_buffer():
    a, b = nd.ones(3), nd.ones(3)
    sgd = optim.SGD([a, b], 1)
    backward_through(lambda: a + b)
    sgd.step()
    shared = np.asarray(b.grad)
    train(sgd, [a], steps=2)
    assert_values(b, [0, 0, 0])
    shared[2] = 5
    train(sgd, [a], steps=2)
    assert_values(b, [-1, -1, -5])


@pytest.mark.parametrize(("written", "expected"), [(1, 0), (5, -5)])
def test_a_write_counts_after_numpy_has_let_go(written, expected):
    a, b = nd.ones(1), nd.ones(1)
    sgd = optim.SGD([a, b], 1)
    backward_through(lambda: a + b)
    sgd.step()
    np.asarray(b.grad)[0] = written
    train(sgd, [a], steps=2)
    np.asarray(b.grad)
    train(sgd, [a], steps=2)
    assert_values(b, [expected])


def test_buffers_in_one_array_are_not_taken_for_each_other():
    a, b, flat = nd.ones(1), nd.ones(1), nd.zeros(2)
    mx.autograd.mark_variables([a, b], [flat[0:1], flat[1:2]])
    backward_through(lambda: a + b)
    optim.SGD(a, 1).zero_grad()
    optim.SGD(b, 1).step()
    assert b.item() == 0


def test_a_tied_weight_counts_once_in_the_norm_and_in_the_step():
    w = nd.zeros(2)
    sgd = optim.SGD({"embedding": w, "head": w}, 1, momentum=0.5, clip_norm=1)
    backward_through(lambda: w * nd.array([3, 4]))
    sgd.step()
    assert_values(w, [-0.6, -0.8])
    state = sgd.state_dict()
    assert_same(state["velocity:embedding"], w)
    assert_same(state["velocity:head"], w)


@pytest.mark.parametrize("make", KINDS)
def test_two_variables_over_the_same_elements_move_by_the_sum_of_their_gradients(make):
    w, plain = variable(), variable()
    flat = w.detach().reshape(4)
    tied, single = make([w, flat]), make([plain])
    train(tied, [w, flat], steps=2)
    tied.load_state_dict(tied.state_dict())
    train(tied, [flat])
    train(single, [plain, plain], steps=2)
    train(single, [plain])
    assert_same(w, plain)


def test_a_subclass_is_not_asked_about_weights_that_stay():
    asked = []

    class Watched(optim.Adam):
        def _update(self, *arrays, **settings):
            asked.append(id(arrays[0]))
            super()._update(*arrays, **settings)

    a, b, lone = variable(), variable(), variable()
    watched = Watched([a, b, b, variable("null")])
    train(watched, [a])
    train(watched, [b])
    train(optim.Adam([lone]), [lone])
    assert asked == [id(a), id(b)]
    assert_same(b, lone)


def test_missed_steps_are_saved():
    a, b = variable(), variable()
    first = optim.Adam({"a": a, "b": b}, 0.1)
    train(first, [a], steps=3)
    train(first, [a, b])
    state = first.state_dict()
    assert {key: array.item() for key, array in state.items() if "step" in key} == {"step": 4, "step:b": 1}
    second = optim.Adam({"a": a.copy(), "b": b.copy()})
    with pytest.raises(ValueError, match="step:b: expected 0 to 4, got 5"):
        second.load_state_dict(state | {"step:b": nd.array([5], dtype="int64")})
    second.load_state_dict(state)
    for optimizer in (first, second):
        train(optimizer, optimizer.parameters.values())
    assert_same(second.parameters["b"], b)


@pytest.mark.parametrize("make", KINDS)
@pytest.mark.parametrize("clone", CLONES)
def test_a_copy_trains_on_like_the_original(make, clone):
    weights = [variable(), variable("add"), variable("null"), variable(stype="row_sparse"), variable()]
    original = make([*weights, weights[0]])
    train(original, weights)
    train(original, weights[:2])
    backward_through(lambda: weights[3] * 2)
    pairs = [(weights, original), clone((weights, original))]
    for arrays, optimizer in pairs:
        train(optimizer, arrays[:3], steps=2)
    for found, expected in zip(pairs[1][0], weights, strict=True):
        assert_same(found, expected)
        assert found.grad.stype == expected.grad.stype
    assert pairs[1][1].steps == 4


@pytest.mark.parametrize("kind", [optim.Adam, optim.AdamW])
@pytest.mark.parametrize("stype", ["default", "row_sparse"])
def test_float16_weights_have_float32_state(kind, stype):
    w = nd.zeros((2, 1), dtype="float16")
    w.attach_grad(stype=stype)
    adam = kind([w], 2**-6, weight_decay=0, epsilon=1e-12)
    for _ in range(8):
        backward_through(lambda: w[1] * 1e-4)
        adam.step()
    assert_values(w, [[0], [-(2**-3)]])
    state = adam.state_dict()
    assert state["variance:0"].dtype is np.float32
    adam.load_state_dict(state | {"mean:0": nd.ones((2, 1), dtype="float16")})
    assert_values(adam.state_dict()["mean:0"], [[1], [1]])


@pytest.mark.parametrize("kind", [optim.SGD, optim.AdamW])
def test_a_float16_gradient_is_clipped_by_a_norm_that_float16_cannot_hold(kind):
    w = nd.zeros(10_000, dtype="float16")
    optimizer = kind([w], 1, clip_norm=0.01)
    w.grad[:] = 60_000
    optimizer.step()
    np.testing.assert_allclose(w.asnumpy(), -1e-4 if kind is optim.SGD else -1, rtol=2e-3)
