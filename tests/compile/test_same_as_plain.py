"""Wrapping a function in `jit` or `checkpoint` changes none of its results, or is refused."""

import dataclasses
import types

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, backward_through, derivative, variable
from mxautograd import autograd, nd, sym
from mxautograd.autograd import checkpoint

WRAPPERS = {
    "plain": lambda function: function,
    "jit": mx.jit,
    "checkpoint": checkpoint,
    "jit in checkpoint": lambda function: checkpoint(mx.jit(function)),
    "checkpoint in checkpoint": lambda function: checkpoint(checkpoint(function)),
}
every_wrapper = pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS.keys())
real_wrappers = pytest.mark.parametrize("wrap", list(WRAPPERS.values())[1:], ids=list(WRAPPERS)[1:])
plain_and_jit = pytest.mark.parametrize("wrap", [WRAPPERS["plain"], mx.jit], ids=["plain", "jit"])


@dataclasses.dataclass(frozen=True)
class Output:
    hidden: nd.NDArray
    name: str = "layer"


@every_wrapper
def test_a_dataclass_as_the_result(wrap):
    early, late = variable([2]), variable([3])
    with autograd.record():
        result = wrap(lambda h: Output(h * late))(early * 1)
    result.hidden.backward()
    assert (early.grad.item(), late.grad.item(), result.name) == (3, 2, "layer")


@every_wrapper
@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("second", [nd.NDArray.detach, nd.BlockGrad, lambda b: b > 0.5])
def test_an_input_that_gets_no_gradient_is_not_sent_zeros(wrap, second, order):
    """The second input is sqrt(0), whose slope is infinite. Sending it a gradient of zeros would give NaN."""
    found = derivative(lambda x: wrap(lambda a, b: a * a * second(b))(x, x.sqrt()), [0, 1], order)
    assert_values(found, [0, 2])


def test_a_cached_op_and_an_executor_send_no_zeros_either():
    a, b = sym.var("a"), sym.var("b")
    op = nd.CachedOp(a * sym.BlockGrad(b))
    assert_values(derivative(lambda x: op(x, x.sqrt()), [0, 1]), [0, 1])
    gradients = [nd.full(1, 7), nd.full(1, 7)]
    executor = (a * sym.BlockGrad(b.sqrt())).bind(mx.cpu(), [nd.ones(1), nd.zeros(1)], gradients)
    executor.forward(is_train=True)
    executor.backward(nd.ones(1))
    assert [gradient.item() for gradient in gradients] == [0, 0]


@every_wrapper
def test_backward_from_one_result_leaves_alone_what_only_another_depends_on(wrap):
    x, u, unused = variable([1]), variable([1]), variable([1])
    unused.grad[:] = 7
    with autograd.record():
        behind = u.square()
        a, b = wrap(lambda x, u, _: (x * 2, u * 3))(x, behind, unused)
    a.backward(retain_graph=True)
    b.backward()
    assert (x.grad.item(), u.grad.item(), unused.grad.item()) == (2, 6, 7)


@every_wrapper
def test_backward_does_not_free_what_only_another_result_depends_on(wrap):
    x, u = variable([1]), variable([3])
    with autograd.record():
        behind = u.square()
        a, _ = wrap(lambda x, u: (x * 2, u * 3))(x, behind)
    a.backward()
    behind.backward()
    assert u.grad.item() == 6


@real_wrappers
def test_a_result_that_backward_freed_in_passing_is_not_taken_for_a_constant(wrap):
    x, u = variable([1]), variable([1])
    with autograd.record():
        a, b = wrap(lambda x, u: (x * 2, u * 3))(x, u)
    a.backward()
    with pytest.raises(mx.MXNetError, match="retain_graph"):
        backward_through(lambda: b * x)


@every_wrapper
def test_a_state_that_the_loss_depends_on_is_a_constant_in_the_next_step(wrap):
    w, state = variable([2]), nd.ones(1)
    step = wrap(lambda h: ((new := h * w), new.square()))
    for expected in (4, 16):
        with autograd.record():
            state, loss = step(state)
        loss.backward()
        assert w.grad.item() == expected


@real_wrappers
def test_the_gradient_of_one_result_by_another_is_refused(wrap):
    with autograd.record():
        h, y = wrap(lambda x: ((h := x * 2), h * h))(variable([1]))
        total = y + h
    assert autograd.grad(total, y, retain_graph=True)[0].item() == 1
    with pytest.raises(mx.MXNetError, match="inside a call of jit or checkpoint"):
        autograd.grad(total, h)


# ---- Gradients that the function takes itself ----


@plain_and_jit
def test_tied_parameters(wrap):
    @wrap
    def slopes(parameters):
        with autograd.record():
            loss = parameters[0] * parameters[1]
        return autograd.grad(loss, parameters)

    w, v = variable([3]), variable([5])
    for parameters, expected in [([w, v], [5, 3]), ([w, w], [6, 6]), ([w, v], [5, 3]), ([v, v], [10, 10])]:
        assert [slope.item() for slope in slopes(parameters)] == expected


@plain_and_jit
def test_an_argument_that_is_closed_over_too(wrap):
    w, v = variable([3]), variable([5])
    slope = wrap(lambda x: autograd.grad(x * w, x, create_graph=True)[0])
    with autograd.record():
        assert [slope(x).item() for x in (v, w, v, w)] == [3, 6, 3, 6]


@plain_and_jit
def test_marking_one_of_two_names_for_an_argument(wrap):
    def slope(x, y):
        x.attach_grad()
        with autograd.record():
            return autograd.grad(x * y, x)[0]

    x = nd.array([3])
    assert wrap(slope)(x, x).item() == 6


@every_wrapper
def test_an_argument_that_was_computed_from_another(wrap):
    x, v = variable([2]), variable([3])
    slope = wrap(lambda x, y: autograd.grad(x * y, x, create_graph=True)[0])
    with autograd.record():
        assert slope(x, v * v).item() == 9
        found = slope(x, x * x)
    found.backward()
    assert (found.item(), x.grad.item()) == (12, 12)


@every_wrapper
def test_an_argument_that_was_computed_from_a_closed_over_variable(wrap):
    w = variable([2])
    with autograd.record():
        assert wrap(lambda y: autograd.grad(w * y, w, create_graph=True)[0])(w * w).item() == 12


@plain_and_jit
def test_a_function_that_records_of_its_own_accord(wrap):
    @wrap
    def square(x):
        with autograd.record():
            return x * x

    x = variable([3])
    square(x).backward()
    assert x.grad.item() == 6


# ---- Outside arrays and state ----


@every_wrapper
def test_a_closed_over_buffer_that_gets_a_history(wrap):
    x, buffer = variable([1, 1]), nd.zeros(2)
    function = wrap(lambda x: x * buffer)
    for factor in (3, 4):
        w = variable([1, 2])
        backward_through(function, x)
        with autograd.record():
            buffer[:] = w * factor
            y = function(x)
        y.backward()
        assert_values(w.grad, [factor, factor])


@plain_and_jit
def test_names_and_attributes_that_are_bound_to_other_arrays(wrap):
    model, kept = types.SimpleNamespace(w=nd.array([1])), [nd.array([10]), nd.array([20])]
    function = wrap(lambda x: x * model.w + bias)
    for bias in kept:
        model.w = model.w + 1
        assert function(nd.ones(1)).item() == model.w.item() + bias.item()
    bias = kept[0]
    assert function(nd.ones(1)).item() == 13


@plain_and_jit
def test_the_gradient_buffer_of_a_variable_that_is_marked_again(wrap):
    w = variable([3])
    function = wrap(lambda x: x * w + w.grad)
    for value in (1, 2):
        w.attach_grad()
        w.grad[:] = value
        assert function(nd.ones(1)).item() == 3 + value


def momentum_step(state):
    return nd.sgd_mom_update(nd.ones(1), nd.ones(1), state, lr=0.5, momentum=1)


@plain_and_jit
def test_state_that_is_made_in_every_call_starts_afresh(wrap):
    kept = []
    dropped = wrap(lambda: momentum_step(nd.array([0])))
    stored = wrap(lambda: kept.append(nd.array([0])) or momentum_step(kept[-1]))
    assert [function().item() for function in (dropped, stored) * 3] == [0.5] * 6


@plain_and_jit
def test_state_that_is_made_in_the_first_call_lasts(wrap):
    states = []

    @wrap
    def step():
        if not states:
            states.append(nd.array([0]))
        return momentum_step(states[0])

    assert [step().item() for _ in range(4)] == [0.5, 0, -0.5, -1]


def test_jit_refuses_state_that_is_kept_by_assignment():
    model = types.SimpleNamespace(total=nd.zeros(1))

    @mx.jit
    def add(x):
        model.total = model.total + x
        return model.total

    assert add(nd.ones(1)).item() == 1
    with pytest.raises(mx.MXNetError, match="another capture"):
        add(nd.ones(1))


@plain_and_jit
def test_a_state_that_is_read_through_a_view(wrap):
    function = wrap(lambda state, view: momentum_step(state) + view)
    state = nd.zeros(1)
    assert [function(state, view).item() for view in (nd.zeros(1), state.reshape(1))] == [0.5, -1]


def test_a_cached_op_and_an_executor_see_a_state_through_another_name():
    x, state, other = sym.var("x"), sym.var("state"), sym.var("other")
    symbol = sym.sgd_mom_update(x, x, state, lr=0.5, momentum=1) + other
    assert nd.CachedOp(symbol)(nd.ones(1), shared := nd.zeros(1), shared).item() == 0
    shared = nd.zeros(1)
    assert symbol.bind(mx.cpu(), [nd.ones(1), shared], aux_states=[shared]).forward()[0].item() == 0


# ---- float16 ----


@every_wrapper
@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize(
    ("function", "slope"),
    [(lambda x: (x * 1e4).sum() / 100000, lambda x: 0.1), (lambda x: x.reciprocal() * 1e-3, lambda x: -1e-3 / x**2)],
)
def test_float16_rules_are_computed_in_float32(wrap, function, slope, create_graph):
    x = variable([1e-3, 2e-3], dtype="float16")
    with autograd.record():
        (found,) = autograd.grad(wrap(function)(x), x, create_graph=create_graph)
    np.testing.assert_allclose(found.asnumpy(), slope(x.asnumpy().astype("float64")), rtol=1e-2)
