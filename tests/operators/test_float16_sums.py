"""float16 gradients are summed in float32. In float16 itself, 2048 + 1 is 2048."""

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import autograd, nd

USES = 3000
FIRST = nd.zeros(USES)

REPEATS = {
    "take": lambda w: nd.take(w, FIRST),
    "index": lambda w: w[FIRST.astype("int64")],
    "gather_nd": lambda w: nd.gather_nd(w, FIRST.reshape(1, -1)),
    "embedding": lambda w: nd.Embedding(FIRST, w, input_dim=1, output_dim=1, dtype="float16"),
    "sparse_embedding": lambda w: nd.Embedding(FIRST, w, input_dim=1, output_dim=1, dtype="float16", sparse_grad=True),
    "tile": lambda w: nd.tile(w, (USES, 1)),
    "repeat": lambda w: nd.repeat(w, USES, axis=0),
    "broadcast": lambda w: w * nd.ones((USES, 1), dtype="float16"),
    "pad": lambda w: nd.pad(w.reshape(1, 1, 1, 1), mode="edge", pad_width=(0, 0, 0, 0, 0, 0, 0, USES - 1)),
    "concat": lambda w: nd.concat(*[w] * USES, dim=0),
    "loop": lambda w: nd.stack(*[w * 1 for _ in range(USES)]),
    "lookups_in_a_loop": lambda w: nd.stack(*[nd.take(w, FIRST[:1]) for _ in range(USES)]),
}


def gradient(function, values, create_graph=False):
    w = nd.array(values, dtype="float16")
    w.attach_grad()
    with autograd.record():
        (result,) = autograd.grad(function(w), w, create_graph=create_graph)
    assert result.dtype is np.float16
    return result.asnumpy().astype("float64")


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("function", REPEATS.values(), ids=REPEATS)
def test_each_use_counts(function, create_graph):
    assert gradient(function, [[1]], create_graph).item() == USES


@pytest.mark.parametrize("name", ["take", "concat", "loop"])
def test_each_use_counts_under_jit(name):
    assert gradient(mx.jit(REPEATS[name]), [[1]]).item() == USES


@pytest.mark.parametrize("extreme", [nd.max, nd.min])
def test_more_ties_than_float16_can_count_share_the_gradient(extreme):
    assert gradient(extreme, np.ones(70000)).sum() == pytest.approx(1, rel=1e-2)


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-3, -2), (1000, 1001)])
def test_uniform_draws_stay_below_the_upper_bound(low, high):
    mx.random.seed(0)
    draws = nd.random.uniform(low, high, shape=50000, dtype="float16").asnumpy()
    assert low <= draws.min() and draws.max() < high
