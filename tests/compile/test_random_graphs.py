"""Eager calls, CachedOp, Executor and jit agree on random graphs, whichever passes are on."""

import os
import random

import numpy as np
import pytest
from plans import PASSES, only_passes

import mxautograd as mx
from array_checks import variable
from mxautograd import autograd, nd, sym
from sample_calls import as_list

ALL = sum(PASSES.values())
CHOICES_OF_PASSES = [ALL, 0, *PASSES.values(), *(ALL - one for one in PASSES.values())]
SEEDS = int(os.environ.get("RANDOM_GRAPHS", "30"))

# Each takes the module and two earlier values, and may refuse their shapes.
ELEMENTWISE = [
    lambda m, a, b: m.tanh(a),
    lambda m, a, b: m.sigmoid(a),
    lambda m, a, b: m.sin(a),
    lambda m, a, b: m.relu(a - 0.123),
    lambda m, a, b: 1 - a,
    lambda m, a, b: a * 1.0,
    lambda m, a, b: a * 0.5,
    lambda m, a, b: m.elemwise_add(a, b),
    lambda m, a, b: m.broadcast_add(a, b),
    lambda m, a, b: m.broadcast_mul(a, b),
    lambda m, a, b: m.broadcast_sub(a, b),
    lambda m, a, b: m.broadcast_div(a, m.square(b) + 1),
    lambda m, a, b: m.where(a > 0.321, a, b),
]
OTHERS = [
    lambda m, a, b: m.identity(a),
    lambda m, a, b: m.BlockGrad(a),
    lambda m, a, b: m.ones_like(a),
    lambda m, a, b: m.cumsum(m.ones((3,), dtype="float64")),
    lambda m, a, b: m.broadcast_like(a, b),
    lambda m, a, b: m.reshape_like(a, m.transpose(a)),
    lambda m, a, b: m.transpose(a),
    lambda m, a, b: m.slice_axis(a, axis=0, begin=1, end=2),
    lambda m, a, b: m.slice_axis(a, axis=0, begin=1, end=None),
    lambda m, a, b: m.split(a, num_outputs=2, axis=-1)[1],
    lambda m, a, b: m.concat(a, b, dim=0),
    lambda m, a, b: m.tanh(m.sum(a)),
    lambda m, a, b: m.mean(a),
    lambda m, a, b: m.mean(a, axis=0, keepdims=True),
    lambda m, a, b: m.tanh(m.sum(a, axis=-1, keepdims=True)),
    lambda m, a, b: m.softmax(a),
    lambda m, a, b: m.sin(m.dot(a, b, transpose_b=True)),
    lambda m, a, b: m.sin(m.dot(a, b) + m.dot(m.cos(a), b)),
    lambda m, a, b: m.cast(m.cast(a > 0.321, "int32") * 2, "float64"),
]


class Graph:
    """Steps that eager calls accept, on inputs of related shapes."""

    def __init__(self, seed, rows, columns):
        choose, self.numbers = random.Random(seed), np.random.default_rng(seed)
        shapes = [(rows, columns)] * 2 + choose.sample([(columns, rows), (rows, 1), (columns,), (1,)], 2)
        self.inputs = [self.random(shape) for shape in shapes]
        self.steps, values = [], list(self.inputs)
        for _ in range(choose.randint(1, 40)):
            operands = [choose.randrange(choose.choice([0, len(values) - 3]), len(values)) for _ in range(2)]
            step = (choose.choice(choose.choice([ELEMENTWISE, OTHERS])), *operands)
            step = choose.choice(self.steps) if self.steps and choose.random() < 0.1 else step
            try:
                result = step[0](nd, values[step[1]], values[step[2]])
            except mx.MXNetError:
                continue
            if 0 < result.size <= 2 * rows * columns:
                self.steps.append(step)
                values.append(result)
        self.outputs = [len(values) - 1, *choose.choices(range(len(values)), k=choose.randint(0, 3))]
        self.wanted = sorted(choose.sample(range(len(shapes)), choose.randint(1, len(shapes))))
        self.heads = [self.random(values[k].shape) for k in self.outputs]
        self.used_heads = sorted(choose.sample(range(len(self.heads)), choose.randint(1, len(self.heads))))
        self.symbol = sym.Group(self.build(sym, [sym.var(str(k)) for k in range(len(shapes))]))
        self.order = [int(name) for name in self.symbol.list_inputs()]

    def random(self, shape):
        return nd.array(self.numbers.uniform(-1, 1, shape), dtype="float64")

    def build(self, module, inputs):
        values = list(inputs)
        for function, a, b in self.steps:
            values.append(function(module, values[a], values[b]))
        return [values[k] for k in self.outputs]

    def results(self, function, used_heads, order):
        """The outputs, and derivatives up to `order` of a number that depends on some of them."""
        inputs = [x.copy() for x in self.inputs]
        variables = [inputs[k] for k in self.wanted]
        for x in variables:
            x.attach_grad()
        with autograd.record():
            results = list(function(inputs))
            terms = [results[k] * self.heads[k] for k in used_heads]
            for left in reversed(range(order)):
                total = sum(term.sum() for term in terms) + sum((x * 0).sum() for x in variables)
                if left:
                    results += (gradients := autograd.grad(total, variables, create_graph=True))
                    terms = [nd.sin(gradient) for gradient in gradients]
        total.backward()
        return results + [x.grad for x in variables]

    def eager(self, inputs):
        return self.build(nd, inputs)

    def cached(self):
        op = nd.CachedOp(self.symbol)
        return lambda inputs: as_list(op(*(inputs[k] for k in self.order)))

    def from_executor(self):
        gradients = {str(k): nd.zeros_like(self.inputs[k]) + (k in self.order) for k in self.wanted}
        executor = self.symbol.bind(mx.cpu(), {str(k): self.inputs[k] for k in self.order}, gradients)
        executor.forward(is_train=True)
        executor.backward(self.heads)
        return executor.outputs + list(gradients.values())


def assert_agree(found, expected):
    for got, want in zip(found, expected, strict=True):
        assert got.shape == want.shape
        np.testing.assert_allclose(
            got.asnumpy(), want.asnumpy(), rtol=1e-7, atol=1e-9 * max(1, want.abs().max().item())
        )


def check(graph, choices_of_passes):
    every_head = range(len(graph.heads))
    first, second = (graph.results(graph.eager, graph.used_heads, order) for order in (1, 2))
    whole = graph.results(graph.eager, every_head, 1)
    for passes in choices_of_passes:
        with only_passes(passes):
            cached = graph.cached()
            assert_agree(cached(graph.inputs), first[: len(graph.heads)])
            for _ in range(2):
                assert_agree(graph.results(cached, graph.used_heads, 1), first)
            assert_agree(graph.results(cached, graph.used_heads, 2), second)
            assert_agree(graph.from_executor(), whole)
    assert_agree(graph.results(mx.jit(graph.eager), graph.used_heads, 2), second)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_small_graphs(seed):
    check(Graph(seed, rows=4, columns=6 if seed % 2 else 4), CHOICES_OF_PASSES)


@pytest.mark.parametrize("seed", range(SEEDS // 15))
def test_graphs_large_enough_for_recomputation_and_epilogues(seed):
    check(Graph(seed, rows=368, columns=368), [ALL])


@pytest.mark.parametrize("seed", range(SEEDS // 3))
def test_a_captured_second_derivative(seed):
    graph = Graph(seed, rows=4, columns=4)

    def curvature(*inputs):
        for x in inputs:
            x.attach_grad()
        with autograd.record():
            total = sum(y.sum() for y in graph.eager(inputs)) + sum(x.sin().sum() for x in inputs)
            slopes = autograd.grad(total, inputs, create_graph=True)
            return autograd.grad([slope.square() for slope in slopes], inputs)

    assert_agree(mx.jit(curvature)(*graph.inputs), curvature(*(x.copy() for x in graph.inputs)))


@pytest.mark.parametrize("seed", range(SEEDS // 3))
def test_an_executor_differentiates_a_recorded_gradient(seed):
    """An Executor has one backward pass, so its second derivatives are those of a gradient's Symbol."""
    graph = Graph(seed, rows=4, columns=4)
    packed = nd.concat(*(x.reshape(-1) for x in graph.inputs), dim=0)
    ends = np.cumsum([x.size for x in graph.inputs]).tolist()
    packed.attach_grad()
    with autograd.record():
        inputs = [packed[end - x.size : end].reshape(x.shape) for x, end in zip(graph.inputs, ends, strict=True)]
        total = sum(y.sum() for y in graph.eager(inputs)) + packed.sin().sum()
        (slope,) = autograd.grad(total, packed, create_graph=True)
    symbol, direction = autograd.get_symbol(slope), graph.random(packed.shape)
    if len(symbol.list_arguments()) > 1:
        pytest.skip("the graph computes a constant, which a recording lists as one more argument")
    slope.backward(direction)
    for passes in CHOICES_OF_PASSES:
        with only_passes(passes):
            executor = symbol.bind(mx.cpu(), [packed], [packed.zeros_like()])
            executor.forward(is_train=True)
            executor.backward(direction)
            assert_agree(executor.outputs + executor.grad_arrays, [slope, packed.grad])


class Program:
    """Calls a graph again and again, on arrays that are repeated, derived from each other, closed over and replaced."""

    def __init__(self, graph, seed, wrap, lets_escape):
        self.graph, self.choose, self.lets_escape = graph, random.Random(seed), lets_escape
        self.closed_over = self.choose.sample(range(len(graph.inputs)), self.choose.randint(0, 2))
        self.differentiated = self.choose.choice([None, 0, 1])
        self.variables = [variable(x, dtype="float64") for x in graph.inputs]
        self.outside, self.escaped = {k: self.variables[k] for k in self.closed_over}, []
        self.function = wrap(self.body)

    def body(self, arguments):
        inputs = [self.outside.get(k, argument) for k, argument in enumerate(arguments)]
        outputs = self.graph.eager(inputs)
        if self.differentiated is not None:
            total = outputs[0].sum() + (inputs[0] * inputs[1]).sin().sum()
            outputs += autograd.grad(total, inputs[self.differentiated], create_graph=True)
        if self.lets_escape:
            self.escaped.append(outputs[0].cos())
        return outputs

    def change_the_closure(self):
        for k in self.closed_over:
            change = self.choose.choice(["nothing", "values", "mark", "replace"])
            if change == "values":
                self.variables[k] *= 0.5
            elif change == "mark":
                self.variables[k].attach_grad()
            elif change == "replace":
                self.outside[k] = self.variables[k] = variable(self.variables[k].cos(), dtype="float64")

    def arguments(self):
        """The first two inputs have one shape, so either may stand for the other."""
        a, b, *rest = self.variables
        pairs = [(a, b), (a, a), (b, a), (a, a.sin()), (a * b, b), (a.sin(), a.cos()), (a.tanh(),) * 2]
        return [*self.choose.choice(pairs), *(self.choose.choice([x, x.detach(), x * x]) for x in rest)]

    def step(self):
        """The outputs, and what is in the gradient buffers after a backward pass from some of them."""
        self.change_the_closure()
        self.escaped.clear()
        for x in self.variables:
            x.grad[:] = 7
        with autograd.record():
            outputs = self.function(self.arguments())
            heads = self.choose.sample(outputs, self.choose.randint(1, len(outputs))) + self.escaped
            total = sum(head.sin().sum() for head in heads) + self.variables[-1].sum()
        total.backward()
        return outputs + [x.grad for x in self.variables]


@pytest.mark.filterwarnings("ignore:.*a jitted function has been captured")
@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize(
    ("wrap", "lets_escape"),
    [(mx.jit, False), (autograd.checkpoint, True), (lambda body: autograd.checkpoint(mx.jit(body)), False)],
    ids=["jit", "checkpoint", "both"],
)
def test_related_inputs_changing_closures_and_escaping_arrays(seed, wrap, lets_escape):
    graph = Graph(seed, rows=4, columns=4)
    wrapped, plain = (Program(graph, seed, one, lets_escape) for one in (wrap, lambda body: body))
    for _ in range(8):
        assert_agree(wrapped.step(), plain.step())
