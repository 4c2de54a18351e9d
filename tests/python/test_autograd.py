"""`mx.autograd`: scopes, variables, backward and grad."""

import threading
import warnings

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, backward_through, derivative, variable
from mxautograd import autograd, nd

X = np.array([0.5, -1, 2])


def mode():
    return autograd.is_recording(), autograd.is_training()


@pytest.mark.parametrize(
    ("scope", "from_outside", "from_record"),
    [
        (autograd.record, (True, True), (True, True)),
        (lambda: autograd.record(train_mode=False), (True, False), (True, False)),
        (autograd.pause, (False, False), (False, False)),
        (lambda: autograd.pause(train_mode=True), (False, True), (False, True)),
        (autograd.train_mode, (False, True), (True, True)),
        (autograd.predict_mode, (False, False), (True, False)),
        (autograd.train_section, (True, True), (True, True)),
        (autograd.test_section, (False, False), (False, False)),
        (lambda: autograd.TrainingStateScope(True), (True, True), (True, True)),
    ],
)
def test_scopes_nest_and_restore_on_an_exception(scope, from_outside, from_record):
    reused = scope()
    with reused:
        assert mode() == from_outside
        with autograd.record():
            with pytest.raises(KeyError), reused:
                assert mode() == from_record
                raise KeyError
            assert mode() == (True, True)
    assert mode() == (False, False)


def test_setters_return_the_previous_state():
    assert (autograd.set_is_training(True), mode()) == (False, (True, True))
    assert (autograd.set_training(False), mode()) == (True, (True, False))
    assert (autograd.set_is_training(False), mode()) == (True, (False, False))
    assert (autograd.set_recording(True), autograd.set_recording(False)) == (False, True)


def test_modes_belong_to_a_thread():
    seen = []
    with autograd.record():
        thread = threading.Thread(target=lambda: seen.append(mode()))
        thread.start()
        thread.join()
    assert seen == [(False, False)]


def test_training_mode_steers_dropout():
    x = nd.ones(200)
    with autograd.train_section():
        assert set(nd.Dropout(x, p=0.5).asnumpy().tolist()) == {0, 2}
        with autograd.test_section():
            assert_values(nd.Dropout(x, p=0.5), np.ones(200))


def test_each_variable_has_its_own_request():
    variables, buffers = [nd.array(X) for _ in range(3)], [nd.ones(3) for _ in range(3)]
    autograd.mark_variables(variables, buffers, ["write", "add", "null"])
    for _ in range(2):
        with autograd.train_section():
            y = variables[0] * 2 + variables[1] * 3 + variables[2]
        autograd.compute_gradient([y])
    assert [buffer[0].item() for buffer in buffers] == [2, 7, 1]
    assert y.grad is None


def test_head_gradients_weigh_the_heads_and_may_be_none():
    x, buffer = nd.array(X), nd.zeros(3)
    autograd.mark_variables(x, buffer)
    with autograd.record():
        heads = [x * x, x * 10]
    autograd.backward(heads, [nd.array([1, 2, 3]), None], retain_graph=True)
    assert_values(buffer, 2 * X * [1, 2, 3] + 10)
    autograd.backward(heads)
    assert_values(x.grad, 2 * X + 10)


def test_grad_returns_a_list_for_any_recorded_array_and_leaves_buffers_alone():
    x = variable(X)
    with autograd.record():
        middle = x * 3
        y = middle * middle
    (of_middle,) = autograd.grad(y, middle, retain_graph=True)
    (of_x,) = autograd.grad([y], [x], head_grads=nd.full(3, 2))
    assert_values(of_middle, 6 * X)
    assert_values(of_x, 36 * X)
    assert_values(x.grad, np.zeros(3))


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: nd.elemwise_mul(x, x), 2 + 0 * X),
        (nd.sin, -np.sin(X)),
        (nd.cos, -np.cos(X)),
        (nd.negative, 0 * X),
        (nd.relu, 0 * X),
        (lambda x: x**3, 6 * X),
    ],
)
@pytest.mark.filterwarnings("error")
def test_second_derivatives(function, expected):
    assert_values(derivative(function, X, order=2), expected)


def test_higher_derivatives():
    assert_values(derivative(nd.sin, X, order=3), -np.cos(X))
    assert_values(derivative(nd.sin, X, order=5), np.cos(X))


def test_backward_can_record_into_the_buffers():
    x = variable(X)
    with autograd.record():
        y = x**3
    y.backward(create_graph=True)
    assert_values(autograd.grad(x.grad, x)[0], 6 * X)


def test_gradients_of_functions():
    def scaled(a, b, *, scale=1):
        return (a * a * b).sum() * scale

    a, b = nd.array(X), variable([1, 2, 3])
    (of_a, of_b), loss = autograd.grad_and_loss(scaled)(a, b, scale=2)
    assert_values(of_a, 4 * X * [1, 2, 3])
    assert_values(of_b, 2 * X * X)
    assert_values(loss, [2 * (X * X) @ [1, 2, 3]])
    assert_values(autograd.grad(scaled, argnum=1)(a, b)[0], X * X)
    assert_values(autograd.grad(func=lambda a, n: a * n, argnum=[0])(a, 5)[0], [5, 5, 5])
    assert a.grad is None
    assert_values(b.grad, np.zeros(3))


@pytest.mark.filterwarnings("error")
def test_an_argument_that_a_function_ignores_gets_zeros():
    used, ignored = autograd.grad(lambda a, b: a * 2)(nd.array(X), nd.ones(2))
    assert_values(used, [2, 2, 2])
    assert_values(ignored, [0, 0])


def test_gradient_functions_nest_without_confusing_their_variables():
    cosine = autograd.grad(nd.sin)
    assert_values(autograd.grad(lambda x: cosine(x)[0])(nd.array(X))[0], -np.sin(X))

    def outer(x):
        return x * autograd.grad(lambda y: x + y)(x)[0]

    assert_values(autograd.grad(outer)(nd.array(X))[0], [1, 1, 1])


def test_heads_that_reach_no_variable_warn_at_the_callers_line():
    with pytest.warns(mx.MXNetWarning, match="no variable") as caught:
        backward_through(nd.exp, variable(X, "null"))
    assert caught[0].filename.endswith("array_checks.py")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(mx.MXNetWarning):
            backward_through(nd.exp, variable(X, "null"))
    assert_values(derivative(nd.exp, X), np.exp(X))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, y: (x * 2).backward(), "record"),
        (lambda x, y: y.backward(nd.ones(2)), "shape"),
        (lambda x, y: y.backward(nd.ones(3, dtype="float64")), "float64"),
        (lambda x, y: autograd.backward([y], [None, None]), "head_grads: expected one for each"),
        (lambda x, y: autograd.backward([y, 1.0]), "heads: expected an NDArray"),
        (lambda x, y: autograd.grad(y, []), "variables"),
        (lambda x, y: autograd.grad(y, variable(X)), "variable"),
        (lambda x, y: autograd.grad(nd.sin)("x"), "expected .* got str"),
        (lambda x, y: autograd.grad(nd.sin, argnum=1)(x), "argnum"),
        (lambda x, y: autograd.mark_variables([x], []), "gradients: expected one for each"),
        (lambda x, y: autograd.mark_variables(x, nd.zeros(2)), "shape"),
        (lambda x, y: x.attach_grad("sum"), "grad_req"),
    ],
)
def test_a_refused_call_leaves_the_graph_whole(call, message):
    x = variable(X)
    with autograd.record():
        y = x * x
    with pytest.raises(mx.MXNetError, match=message):
        call(x, y)
    y.backward()
    assert_values(x.grad, 2 * X)


@pytest.mark.parametrize("product", [nd.dot, mx.jit(nd.dot)], ids=["eager", "compiled"])
def test_a_gradient_buffer_may_be_the_head_gradient(product):
    x, bias = variable([[1, 2]]), variable([[0, 0]])
    for weighing in (x, bias):
        weighing.grad[:] = [[2, 3]]
        with autograd.record():
            y = product(x, nd.array([[1, 2], [1, 3]], dtype=x.dtype)) + bias * 5
        y.backward(weighing.grad)
        assert (x.grad.asnumpy().tolist(), bias.grad.asnumpy().tolist()) == ([[8, 11]], [[10, 15]])


@pytest.mark.parametrize(
    ("steps", "first", "second"),
    [("recorded zero recorded", 12, 12), ("recorded plain", 24, 12), ("recorded plain recorded", 36, 24)],
)
def test_an_accumulated_gradient_has_the_history_of_what_is_in_the_buffer(steps, first, second):
    x = nd.array([2])
    x.attach_grad("add")
    for step in steps.split():
        if step == "zero":
            x.grad[:] = 0
            continue
        with autograd.record():
            y = x**3
        y.backward(create_graph=step == "recorded")
    assert (x.grad.item(), autograd.grad(x.grad, x)[0].item()) == (first, second)
