"""What the transforms cost, counted in operators and in the library's measure of work. Nothing is timed."""

import json

import pytest

import mxautograd as mx
from array_checks import work_of
from mxautograd import autograd, nd


def operators_run(action):
    mx.profiler.dumps(reset=True)
    with mx.profiler.profile():
        action()
    table = json.loads(mx.profiler.dumps(reset=True, format="json"))
    return sum(row["Count"] for row in table["Time"]["operator"].values())


def image(x):
    return x.reshape((1, 1, 4, 4))


# Each is a function of two 4 x 4 matrices.
HAVE_BATCH_RULES = {
    "elementwise": lambda a, b: nd.where(a > b, a.exp(), b[0] * a).astype("float64"),
    "products": lambda a, b: nd.FullyConnected(a @ b, b, a[0], num_hidden=4) + nd.batch_dot(a[None], b[None]),
    "convolution": lambda a, b: nd.Convolution(
        image(a), image(b), kernel=(4, 4), pad=(1, 1), num_filter=1, no_bias=True
    ),
    "pooling": lambda a, b: nd.Pooling(image(a), kernel=(2, 2)) * nd.Pooling(image(b), kernel=(2, 2), pool_type="avg"),
    "reductions": lambda a, b: a.max(axis=0) + b.prod(axis=1) + nd.cumsum(a * b).sum() + b.norm(),
    "windows": lambda a, b: nd.concat(*nd.split(a.T, num_outputs=2, axis=0), b[::-2], nd.diag(b)[None], dim=0),
    "indexing": lambda a, b: nd.take(a, b.argmax(axis=0)) + nd.sort(a * b) + nd.pick(a, b[0].argsort()),
    "normalisation": lambda a, b: nd.log_softmax(nd.LayerNorm(a, b[0], b[1])),
    "factorisations": lambda a, b: (
        nd.linalg.trsm(nd.linalg.potrf(a @ a.T + nd.eye(4)), b) + nd.linalg.syevd(b + b.T)[1]
    ),
    "draws": lambda a, b: nd.Dropout(a, mode="always") + b * nd.random.normal(shape=4),
}


@pytest.mark.parametrize("in_axes", [0, (0, None), (None, 0)], ids=str)
@pytest.mark.parametrize("function", HAVE_BATCH_RULES.values(), ids=HAVE_BATCH_RULES.keys())
def test_mapped_gradients_run_as_many_operators_for_any_number_of_items(function, in_axes):
    mapped = mx.vmap(autograd.value_and_grad(lambda a, b: function(a, b).sin().sum(), (0, 1)), in_axes)

    def count(items):
        axes = in_axes or (0, 0)
        arguments = [nd.random.normal(shape=(4, 4) if axis is None else (items, 4, 4)) for axis in axes]
        return operators_run(lambda: mapped(*arguments))

    assert 0 < count(2) == count(9)


@pytest.mark.parametrize("inner", [lambda function: function, mx.jit], ids=["plain", "jit"])
def test_a_jacobians_rows_run_together(inner):
    function = inner(lambda x: nd.softmax(x) * x.sum())
    for transform in (autograd.jacfwd, autograd.jacrev, lambda f: autograd.hessian(lambda x: f(x).norm())):
        few, many = (operators_run(lambda size=size, t=transform: t(function)(nd.ones(size))) for size in (3, 30))
        assert 0 < few == many


@pytest.mark.parametrize(("inputs", "outputs"), [(3, 3000), (3000, 3)])
def test_jacobian_takes_the_cheaper_mode(inputs, outputs):
    x, weight = nd.ones(inputs), nd.ones((outputs, inputs))
    forward, reverse, chosen = (
        work_of(lambda transform=transform: transform(lambda x: nd.tanh(weight @ x.sin()))(x))
        for transform in (autograd.jacfwd, autograd.jacrev, autograd.jacobian)
    )
    assert chosen < 2 * min(forward, reverse) < max(forward, reverse) / 10


@pytest.mark.parametrize("recording", [False, True])
def test_jvp_costs_a_small_multiple_of_the_function_however_long_that_is(recording):
    x, weight = nd.ones((64, 64)), nd.ones((64, 64))

    def chain(x):
        for _ in range(200):
            x = nd.softmax(nd.tanh(x @ weight) * x)
        return x

    with autograd.record() if recording else autograd.pause():
        assert work_of(lambda: autograd.jvp(chain, (x,), (x,))) < (8 if recording else 4) * work_of(lambda: chain(x))
