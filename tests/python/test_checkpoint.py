"""Functions that are run again for their gradient."""

import gc
import weakref

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, backward_through, live_handles, status, variable
from mxautograd import autograd, nd
from mxautograd._native import lib
from mxautograd.autograd import checkpoint

X = np.linspace(-1, 1, 12).reshape(4, 3)


def train_once(wrap):
    mx.random.seed(7)
    x, gamma, mean, variance = variable(X), variable([1, 2, 3]), nd.zeros(3), nd.ones(3)

    def block(h):
        return nd.Dropout(nd.BatchNorm(h, gamma, gamma * 2, mean, variance, fix_gamma=False), p=0.3).tanh()

    backward_through(lambda: wrap(block)(wrap(block)(x)) * x)
    return [x.grad, gamma.grad, mean, variance, nd.random.uniform(shape=2)]


@pytest.mark.parametrize(
    "wrap", [checkpoint, lambda block: checkpoint(checkpoint(block)), lambda block: checkpoint(mx.jit(block))]
)
def test_draws_statistics_and_closed_over_gradients_are_as_without(wrap):
    for found, expected in zip(train_once(wrap), train_once(lambda block: block), strict=True):
        np.testing.assert_allclose(found.asnumpy(), expected.asnumpy(), rtol=1e-4, atol=1e-5)


def test_higher_orders_with_arguments_that_are_closed_over_too():
    def function(x, w):
        scale = (w * x).sin()
        parts = checkpoint(lambda a, pair: {"y": (a * scale * x).tanh() * pair[0], "w": w, "n": 2})(x, (scale, None))
        return parts["y"] * parts["w"] * parts["n"]

    assert autograd.gradcheck(function, (X, X + 2), order=3)


def peak_bytes(wrap):
    def block(h):
        for _ in range(8):
            h = h.tanh()
        return h

    h = variable(np.ones(1 << 14))
    gc.collect()
    assert lib.MXStorageEmptyCache(lib.MXAG_CPU, 0) == 0
    before = status().bytes_in_use
    with autograd.record():
        for _ in range(8):
            h = wrap(block)(h)
    h.backward()
    return status().peak_bytes_in_use - before


def test_it_saves_memory():
    assert peak_bytes(checkpoint) < peak_bytes(lambda block: block) / 3


def test_an_overwritten_argument_keeps_its_value_and_a_closed_over_one_is_refused():
    x, constant = variable([1, 2]), nd.array([3, 4])
    with autograd.record():
        as_argument, closed_over = checkpoint(nd.multiply)(x, constant), checkpoint(lambda x: x * constant)(x)
    constant += 1
    as_argument.backward()
    assert_values(x.grad, [3, 4])
    with pytest.raises(mx.MXNetError, match="computed something else"):
        closed_over.backward()


def test_exceptions_pass_and_nothing_is_kept():
    def square(x):
        return x * x

    x = variable([1, 2])
    gc.collect()
    before, alive = live_handles(), weakref.ref(square)
    backward_through(checkpoint(square), x)
    with pytest.raises(ZeroDivisionError):
        backward_through(checkpoint(lambda _: 1 / 0), x)
    del square
    gc.collect()
    assert (alive(), live_handles()) == (None, before)


@pytest.mark.parametrize("wrap", [checkpoint, lambda block: checkpoint(lambda h: mx.jit(block)(h))])
@pytest.mark.parametrize("make", [variable, nd.array, lambda values: values[0]], ids=["variable", "array", "number"])
def test_a_changed_closure_is_refused_even_if_the_result_is_the_same(wrap, make):
    up, down = variable([0]), make([1.0])
    with autograd.record():
        y = wrap(lambda h: h + h * down * up)(nd.ones(1))
    down = make([1.0000002])
    with pytest.raises(mx.MXNetError, match="computed something else"):
        y.backward()


def test_another_variable_with_the_same_values_is_refused():
    w = variable([1])
    with autograd.record():
        y = checkpoint(lambda h: h * w)(nd.ones(1))
    w = variable([1])
    with pytest.raises(mx.MXNetError, match="computed something else"):
        y.backward()


def test_an_array_that_escapes_keeps_its_gradients():
    x, w, escaped = variable([2]), variable([3]), []

    def block(h):
        escaped.append(h * w)
        return escaped[-1].square()

    with autograd.record():
        loss = checkpoint(block)(x * 1) + escaped[0]
    with pytest.raises(mx.MXNetError, match="inside a call of jit or checkpoint"):
        autograd.grad(loss, escaped[0])
    loss.backward()
    assert (x.grad.item(), w.grad.item()) == (39, 26)


def test_a_recorded_write_to_an_argument_reaches_the_caller():
    w, buffer = variable([3]), nd.zeros(1)

    def block(out):
        out[:] = w * w

    backward_through(lambda: checkpoint(block)(buffer) or buffer)
    assert w.grad.item() == 6


def test_an_argument_that_it_updates_is_updated_once():
    def block(x, count):
        count += 1
        return x * count

    x, count = variable([1]), nd.ones(1)
    with autograd.record():
        y = checkpoint(block)(x, count)
    for _ in range(2):
        y.backward(retain_graph=True)
        assert (x.grad.item(), count.item()) == (2, 2)


def test_a_parameter_that_the_first_run_makes_gets_its_gradient():
    made = []

    def block(h):
        if not made:
            made.append(variable([3]))
        return h * made[0]

    backward_through(checkpoint(block), nd.array([2]))
    assert made[0].grad.item() == 2


def test_anomaly_mode_may_cover_only_one_of_the_passes():
    x, block = variable([2]), checkpoint(mx.jit(lambda x: x * x * x))
    with autograd.record():
        first = block(x)
        with autograd.detect_anomaly():
            second = block(x)
    with autograd.detect_anomaly():
        assert autograd.grad(first, x)[0].item() == 12
    assert autograd.grad(second, x)[0].item() == 12


def test_a_variable_whose_gradient_is_recorded_through_it_is_freed():
    gc.collect()
    before, x = status().bytes_in_use, variable(np.ones(1 << 14))
    with autograd.record():
        y = checkpoint(nd.sin)(x).square()
    y.backward(create_graph=True)
    del x, y
    assert status().bytes_in_use == before
