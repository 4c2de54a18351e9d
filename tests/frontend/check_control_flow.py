"""MXNet's symbolic loops and branches, against its imperative frontend's Python loops. test_compat.py runs these."""

import mxnet as mx
import numpy as np
import pytest
from mxnet import autograd, gluon, nd, sym


def recurrent(F, x, w):
    doubled = w * 2

    def step(row, states):
        h = F.tanh(F.dot(states[0], doubled) + row)
        return h * row, [h]

    ys, (last,) = F.contrib.foreach(step, x, [F.sum(x, axis=0)])
    return F.broadcast_add(F.sum(ys, axis=0), last)


def until_small(F, x, w):
    """The imperative loop leaves the rows of steps that did not run unset, so this reads only the first."""
    ys, (last,) = F.contrib.while_loop(
        lambda h: F.sum(h * h) > 0.05, lambda h: ([h * h], [0.6 * F.sin(F.dot(h, w))]), [x], max_iterations=30
    )
    return F.slice_axis(ys[0], axis=0, begin=0, end=1).sum(axis=0) + last


def branching(F, x, w):
    return F.contrib.cond(F.sum(x) > 0, lambda: F.exp(F.dot(x, w)), lambda: x * x * F.dot(x, w))


def over_a_vector(F, x, w):
    ys, _ = F.contrib.foreach(lambda v, s: (v * s[0], [s[0] + v]), x.reshape((-1,)), [F.sum(w)])
    return ys


def nested(F, x, w):
    def step(row, states):
        h = F.sin(branching(F, row + states[0], w))
        return until_small(F, h, w), [h]

    return F.contrib.foreach(step, x, [F.mean(x, axis=0)])[0]


def masked(F, x, w):
    rows = F.tanh(F.dot(x.reshape((-1, 3)), w)) * 2
    return F.exp(F.contrib.boolean_mask(rows, F.sum(rows, axis=1) > 0)) + 1


class Program(gluon.HybridBlock):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def hybrid_forward(self, F, x, w):
        return self.function(F, x, w)


def inputs(seed):
    rng = np.random.RandomState(seed)
    return [nd.array(0.5 * rng.standard_normal(shape), dtype="float64") for shape in [(4, 2, 3), (3, 3)]]


def value_and_derivatives(function, arrays):
    for x in arrays:
        x.attach_grad()
    with autograd.record():
        y = function(*arrays)
        slopes = autograd.grad(y * y, arrays, create_graph=True, retain_graph=True)
        size = sum((slope * slope).sum() for slope in slopes)
    size.backward()
    return [a.asnumpy() for a in [y, *slopes, *(x.grad for x in arrays)]]


@pytest.mark.parametrize("program", [recurrent, until_small, branching, over_a_vector, nested, masked])
def test_a_hybridized_block_and_its_saved_symbol_match_the_python_loop(program):
    block = Program(program)
    block.hybridize()
    saved = program(sym, sym.var("x"), sym.var("w")).tojson()
    loaded = gluon.SymbolBlock(sym.load_json(saved), [sym.var("x"), sym.var("w")])
    assert sym.load_json(saved).tojson() == saved
    for seed in (0, 4):
        expected = value_and_derivatives(Program(program), inputs(seed))
        for route in (block, loaded):
            for got, want in zip(value_and_derivatives(route, inputs(seed)), expected):  # noqa: B905
                np.testing.assert_allclose(got, want, rtol=1e-9, atol=1e-12)


def normalizing_loop():
    def step(row, states):
        h = sym.BatchNorm(sym.FullyConnected(row, num_hidden=5, name="fc") + states[0], momentum=0.5, name="bn")
        return h, [h]

    return sym.contrib.foreach(step, sym.var("x"), [sym.zeros((0, 5))])[0]


def test_shapes_and_states_are_found_inside_a_body():
    loop = normalizing_loop()
    arguments, outputs, states = loop.infer_shape(x=(7, 2, 3))
    assert dict(zip(loop.list_arguments(), arguments))["fc_weight"] == (5, 3)  # noqa: B905
    assert (outputs, states) == ([(7, 2, 5)], [(5,), (5,)])
    executor = loop.simple_bind(mx.cpu(), x=(3, 2, 3))
    executor.arg_dict["fc_bias"][:] = 8
    executor.forward(is_train=True)
    np.testing.assert_allclose(executor.aux_dict["bn_moving_mean"].asnumpy(), 7)


def test_a_graph_given_as_text_is_one_node():
    a, b = sym.var("a"), sym.var("b")
    node = sym._internal._CachedOp(sym.exp(a), b, subgraph=(a * b).tojson())
    (y,) = sym.load_json(node.tojson()).eval(a=nd.zeros(2), b=nd.array([2, 3]))
    np.testing.assert_array_equal(y.asnumpy(), [2, 3])


def test_a_state_that_changes_shape_is_an_error():
    ys, _ = sym.contrib.foreach(lambda row, s: (row, [sym.concat(s[0], row, dim=0)]), sym.var("x"), [sym.var("s")])
    with pytest.raises(mx.MXNetError, match="carry: array 0"):
        ys.infer_shape(x=(3, 2), s=(2,))
