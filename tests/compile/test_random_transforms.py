"""Random compositions of transforms give what the plainest way to write each of them does."""

import os
import random
from types import SimpleNamespace

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import autograd, nd

SEEDS = int(os.environ.get("RANDOM_GRAPHS", "120"))
SIDE, ITEMS = 3, 2

# Every function here takes two square matrices and gives one, so that any may stand inside any other.
STEPS = [
    lambda a, b: nd.tanh(a) * b,
    lambda a, b: nd.sin(a + b.T),
    lambda a, b: a / (b * b + 1),
    lambda a, b: nd.where(a > 0.123, a, b),
    lambda a, b: nd.BlockGrad(a) + b.detach() * 0.5,
    lambda a, b: nd.ones_like(a) - b[1],
    lambda a, b: nd.sin(a @ b),
    lambda a, b: nd.tanh(nd.FullyConnected(a, b, b[0], num_hidden=SIDE)),
    lambda a, b: nd.softmax(a, axis=0) + b.max(axis=1),
    lambda a, b: a * b.mean(),
    lambda a, b: nd.concat(a[1:], b[:1], dim=0),
    lambda a, b: nd.take(a, nd.argsort(b[0])),
    lambda a, b: nd.LayerNorm(a, b[0], b[1], eps=0.1),
    lambda a, b: nd.linalg.trsm(nd.linalg.potrf(nd.linalg.syrk(a) + nd.eye(SIDE, dtype="float64")), b),
    lambda a, b: nd.Convolution(
        a.reshape((1, SIDE, SIDE)), nd.stack(b, b.T, b) / 4, kernel=(3,), pad=(1,), num_filter=SIDE, no_bias=True
    )[0],
]


def looped_vmap(function, in_axes, out_axes):
    def item(x, axis, k):
        return x if axis is None else x.slice_axis(axis, k, k + 1).reshape((SIDE, SIDE))

    return lambda *args: nd.stack(
        *(function(*(item(x, axis, k) for x, axis in zip(args, in_axes, strict=True))) for k in range(ITEMS)),
        axis=out_axes,
    )


def jvp_by_two_backward_passes(function, primals, tangents):
    result, pull_back = autograd.vjp(function, *primals)
    return result, autograd.vjp(pull_back, nd.zeros_like(result))[1](tangents)[0]


def jacobian_row_by_row(function):
    def matrix(x):
        result, pull_back = autograd.vjp(function, x)
        return nd.stack(*(pull_back(row)[0] for row in nd.eye(result.size, dtype="float64")))

    return matrix


def looped_scan(function, carry, xs):
    ys = []
    for x in xs:
        carry, y = function(carry, x)
        ys.append(y)
    return carry, nd.stack(*ys)


LIBRARY = SimpleNamespace(
    vmap=mx.vmap,
    jvp=autograd.jvp,
    jacfwd=autograd.jacfwd,
    jacrev=autograd.jacrev,
    scan=mx.scan,
    jit=mx.jit,
    checkpoint=autograd.checkpoint,
)
PLAIN = SimpleNamespace(
    vmap=looped_vmap,
    jvp=jvp_by_two_backward_passes,
    jacfwd=jacobian_row_by_row,
    jacrev=jacobian_row_by_row,
    scan=looped_scan,
    jit=lambda function: function,
    checkpoint=lambda function: function,
)


def with_vmap(t, choose, f):
    axis, other_axis, out_axis = choose.randrange(3), choose.choice([None, 0, 2, "closed over"]), choose.randrange(3)

    def function(a, b):
        stack = nd.stack(a, nd.cos(a), axis=axis)
        if other_axis == "closed over":
            return t.vmap(lambda a: f(a, b), (axis,), out_axis)(stack).max(axis=out_axis)
        other = b if other_axis is None else nd.stack(b, a * b, axis=other_axis)
        return nd.sin(t.vmap(f, (axis, other_axis), out_axis)(stack, other)).sum(axis=out_axis)

    return function


def with_grad(t, choose, f):
    argnum = choose.randrange(2)
    return lambda a, b: a + nd.sin(autograd.value_and_grad(lambda a, b: nd.sin(f(a, b)).sum(), argnum)(a, b)[1])


def with_jvp(t, choose, f):
    if choose.random() < 0.5:
        return lambda a, b: nd.sin(sum(t.jvp(f, (a, b), (nd.cos(b), a))))
    return lambda a, b: nd.sin(t.jvp(lambda a: f(a, b), (a,), (b,))[1])


def with_jacobian(t, choose, f):
    transform = choose.choice([t.jacfwd, t.jacrev])
    return lambda a, b: nd.sin(transform(lambda row: f(a * row, b).sum(axis=1))(b[0]))


def with_scan(t, choose, f):
    def function(a, b):
        carry, ys = t.scan(lambda carry, x: (f(carry, x * b), nd.sin(carry)), a, nd.stack(a, b))
        return carry + ys.sum(axis=0)

    return function


def with_jit(t, choose, f):
    return t.jit(f) if choose.random() < 0.5 else lambda a, b: t.jit(lambda a: f(a, b))(a)


def with_checkpoint(t, choose, f):
    return t.checkpoint(f) if choose.random() < 0.5 else lambda a, b: t.checkpoint(lambda a: f(a, b))(a)


WRAPPERS = [with_vmap, with_vmap, with_grad, with_jvp, with_jacobian, with_scan, with_jit, with_checkpoint]


def composition(t, choose, depth):
    before, after = choose.choice(STEPS), choose.choice(STEPS)
    inner = choose.choice(WRAPPERS)(t, choose, composition(t, choose, depth - 1)) if depth else choose.choice(STEPS)
    return lambda a, b: after(inner(before(a, b), b), a)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_compositions(seed):
    values = np.random.default_rng(seed).uniform(-1, 1, (2, SIDE, SIDE))

    def results(t):
        function = composition(t, random.Random(seed), depth=2 + seed % 2)
        a, b = (nd.array(x, dtype="float64") for x in values)
        value, gradients = autograd.value_and_grad(lambda a, b: nd.sin(function(a, b)).sum(), (0, 1))(a, b)
        return [x.asnumpy() for x in (function(a, b), value, *gradients)]

    for found, expected in zip(results(LIBRARY), results(PLAIN), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-9 * max(1, np.abs(expected).max()))
