"""Each pass does its job, as the plan's listing shows. test_random_graphs.py shows that none changes a result."""

import numpy as np
import pytest
from plans import Plan, without

from array_checks import assert_values, backward_through, variable
from mxautograd import nd, sym
from mxautograd._native import ffi, lib

x, y, w = sym.var("x"), sym.var("y"), sym.var("w")
LARGE = 1 << 18


def dense(data, width=8):
    return sym.FullyConnected(data, w, no_bias=True, num_hidden=width)


def test_copies_views_and_products_with_one_cost_nothing():
    graph = sym.identity(sym.reshape(x * 1.0, (4, 2))).exp() * sym.ones((4, 2))
    assert Plan(graph, "null", x=8).forward == ["program[1]"]
    with without("SIMPLIFY"):
        assert Plan(graph, "null", x=8).forward != ["program[1]"]


def test_constants_are_computed_once():
    graph = x + sym.arange(8).softmax()
    assert Plan(graph, "null", x=8).forward == ["program[1]"]
    with without("FOLD_CONSTANTS"):
        assert "softmax" in Plan(graph, "null", x=8).forward


def test_repeats_are_merged_unless_they_are_random():
    assert Plan(x.softmax() + x.softmax(), "null", x=8).forward.count("softmax") == 1
    assert Plan(x.softmax() + x.softmax(temperature=2), "null", x=8).forward.count("softmax") == 2
    assert (sym.random.uniform(shape=8) - sym.random.uniform(shape=8)).eval()[0].abs().sum() > 0


def test_what_only_lends_its_shape_is_not_computed():
    graph = sym.zeros_like(x.softmax()) + y
    assert "softmax" not in Plan(graph, "null", x=8, y=8).forward
    with without("PRUNE"):
        assert "softmax" in Plan(graph, "null", x=8, y=8).forward


def test_an_elementwise_chain_and_its_sum_are_one_pass_each_way():
    chain = x
    for _ in range(50):
        chain = sym.tanh(chain * y) + chain
    plan = Plan(chain.sum(), {"x": "write"}, x=16, y=16)
    assert (plan.forward, len(plan.backward), plan.scratch_bytes) == (["program[150]"], 1, 0)


def test_large_cheap_values_are_recomputed_and_others_saved():
    graph = (sym.tanh(x * y) * sym.exp(x)).sum()
    assert Plan(graph, x=LARGE, y=LARGE).saved_bytes == 0
    assert Plan(graph, x=16, y=16).saved_bytes > 0
    assert Plan(sym.gammaln(x).square().sum(), x=LARGE).saved_bytes >= 4 * LARGE
    with without("RECOMPUTE"):
        assert Plan(graph, x=LARGE, y=LARGE).saved_bytes >= 8 * LARGE


def test_a_shared_weight_accumulates_its_gradient_in_place():
    plan = Plan(dense(dense(dense(x))), {"w": "write"}, x=(2, 8))
    assert sorted(plan.backward) == ["dot"] * 3 + ["dot[adds]"] * 2


@pytest.mark.parametrize(("rows", "columns"), [(1024, 10), (5, 2000), (130, 1001), (9000, 1)])
def test_a_product_runs_what_follows_as_its_epilogue(rows, columns):
    graph = sym.broadcast_mul(dense(x, columns), y).tanh()
    shapes = {"x": (rows, 40), "w": (columns, 40), "y": (rows, 1)}
    assert Plan(graph, "null", **shapes).forward == ["FullyConnected[epilogue]", "program[2]"]
    data, weight, scale = (np.random.default_rng(0).uniform(-0.2, 0.2, shape) for shape in shapes.values())
    assert_values(nd.CachedOp(graph)(*map(nd.array, (data, weight, scale))), np.tanh(data @ weight.T * scale))


def test_memory_is_reused_by_lifetime():
    deep = x
    for _ in range(20):
        deep = dense(deep, 64).relu()
    layer_bytes = 4 * 64 * 64
    assert Plan(deep, "null", x=(64, 64)).scratch_bytes < 3 * layer_bytes
    with without("REUSE_MEMORY"):
        assert Plan(deep, "null", x=(64, 64)).scratch_bytes > 20 * layer_bytes


@pytest.mark.memory_cache
def test_a_warm_call_asks_the_system_for_no_memory():
    op = nd.CachedOp(dense(dense(x, 64).tanh(), 64).log_softmax().mean())
    data, weight, status = nd.ones((256, 64)), variable(np.eye(64)), ffi.new("struct MXAGStatus *")
    requests = []
    for _ in range(6):
        backward_through(op, data, weight)
        assert lib.MXAGGetStatus(status) == 0
        requests.append(status.system_requests)
    assert requests[-1] == requests[2]


def test_unknown_passes_are_refused():
    assert lib.MXAGSetPasses(lib.MXAG_ALL_PASSES + 1, ffi.new("int *")) == -1


def test_a_graph_with_an_optimizer_step_has_a_plan():
    step = sym.sgd_mom_update(sym.var("weight"), sym.var("gradient"), sym.var("velocity"), lr=0.1, momentum=0.9)
    assert "_assign" in Plan(step, "null", weight=(3,)).forward
