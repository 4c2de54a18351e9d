"""Each pass does its job, as the plan's listing shows. test_random_graphs.py shows that none changes a result."""

import numpy as np
import pytest
from plans import PASSES, Plan, assert_compiles_rightly, compiled_and_eager, only_passes, without

from array_checks import assert_values, backward_through, status, variable
from mxautograd import autograd, fori_loop, jit, nd, sym
from mxautograd._native import ffi, lib
from sample_calls import on_threads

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
    for passes, is_computed in (PASSES["SIMPLIFY"], True), (PASSES["SIMPLIFY"] | PASSES["PRUNE"], False):
        with only_passes(passes):
            assert ("softmax" in Plan(graph, "null", x=8, y=8).forward) == is_computed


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
    with without("PACK_DENSE"):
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
    data, weight = nd.ones((256, 64)), variable(np.eye(64))
    requests = []
    for _ in range(6):
        backward_through(op, data, weight)
        requests.append(status().system_requests)
    assert requests[-1] == requests[2]


def test_unknown_passes_are_refused():
    assert lib.MXAGSetPasses(lib.MXAG_ALL_PASSES + 1, ffi.new("int *")) == -1


def test_a_graph_with_an_optimizer_step_has_a_plan():
    step = sym.sgd_mom_update(sym.var("weight"), sym.var("gradient"), sym.var("velocity"), lr=0.1, momentum=0.9)
    assert "_assign" in Plan(step, "null", weight=(3,)).forward


@pytest.mark.parametrize("axis", [0, 1])
def test_a_program_sums_rows_or_columns(axis):
    assert Plan(sym.sum(sym.exp(x), axis=axis), "null", x=(300, 300)).forward == ["program[1]"]


@pytest.mark.parametrize("shape", [(65, 1, 1031), (70, 9, 67), (1100, 1, 64), (2, 300, 129)])
@pytest.mark.parametrize("axes", [0, 2, (0, 1), (1, 2), 1, (0, 2)])
def test_sums_in_programs_give_eager_results(shape, axes):
    def function(a, row, column):
        terms = nd.exp(a * row - column)
        return terms.sum(axes, keepdims=True) / 50 + (terms * a).sum(2, keepdims=True) / 50

    assert_compiles_rightly(function, shape, (shape[2],), (*shape[:2], 1))


def test_sums_in_programs_do_not_depend_on_the_threads():
    def sums(threads):
        with on_threads(threads):
            return compiled_and_eager(lambda a, b: nd.exp(a * b).sum(0), (900, 1), (1, 700), dtype="float32")[0]

    for got, want in zip(sums(3), sums(1), strict=True):
        np.testing.assert_array_equal(got, want)


def test_a_short_last_axis_is_never_stored():
    apart = sym.broadcast_sub(sym.expand_dims(x, 1), sym.expand_dims(x, 0))
    plan = Plan(sym.sum(sym.sqrt(sym.sum(apart * apart, axis=2))), "null", x=(500, 3))
    assert plan.scratch_bytes < 500 * 500


@pytest.mark.parametrize("length", [2, 3, 4])
@pytest.mark.parametrize(
    "use",
    [
        lambda apart, scale: nd.sqrt((apart * apart).sum(2) + 0.1),
        lambda apart, scale: (nd.tanh(apart) * scale).sum(0),
        lambda apart, scale: (apart / ((apart * apart).sum(2, keepdims=True) + 1)).sum(1) * scale,
        lambda apart, scale: (apart * scale).sum((0, 1)) / 100 + (apart > 0).sum() / 100,
        lambda apart, scale: apart * scale,
        lambda apart, scale: (apart * scale).max(2) + (apart * 2).reshape((-1, 100)).sum() / 100,
        lambda apart, scale: (apart.astype("float32").astype("float64") * 0 + apart * apart[:1]).sum(2),
    ],
)
def test_a_short_last_axis_gives_eager_results(length, use):
    assert_compiles_rightly(lambda a, b, scale: use(a - b, scale), (200, 1, length), (1, 170, length), (length,))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("size", [1, 7, 45, 1031])
def test_paired_arithmetic_gives_the_bits_of_eager_calls(dtype, size):
    def every_pair(a, b, c):
        firsts = [lambda: a + b, lambda: a - b, lambda: a * b, lambda: -a]
        seconds = [lambda r: r + c, lambda r: r - c, lambda r: c - r, lambda r: c * r, lambda r: r * r]
        return [second(first()) for first in firsts for second in seconds]

    arrays = [nd.array(row, dtype=dtype) for row in np.random.RandomState(0).randn(3, size)]
    for k, want in enumerate(every_pair(*arrays)):
        got = jit(lambda *arrays, k=k: every_pair(*arrays)[k])(*arrays)
        np.testing.assert_array_equal(got.asnumpy(), want.asnumpy())


def test_a_product_and_a_sum_are_one_step():
    assert Plan(x * y + w, "null", x=9, y=9, w=9).forward == ["program[1]"]


def normalized(m, data, scale, shift, *statistics, **settings):
    return m.BatchNorm(data, scale, shift, *statistics, fix_gamma=False, **settings)


@pytest.mark.parametrize("clamp", [sym.relu, lambda h: sym.clip(h, 0, 6)])
def test_nothing_is_kept_between_a_batch_norm_and_its_clamp(clamp):
    plan = Plan(clamp(normalized(sym, x, y, w)), x=(4, 8, 100))
    assert "_standardize_clamped" in plan.forward
    assert plan.backward == ["_standardize_clamped_grad"]
    assert plan.saved_bytes < 4 * 8 * 100


@pytest.mark.parametrize(("shape", "axis"), [((3, 5, 19), 1), ((5, 2, 7), 0), ((6, 5), 1)])
@pytest.mark.parametrize(
    "use",
    [
        nd.relu,
        lambda h: nd.clip(h, 0.5, 1.5),
        lambda h: nd.relu(h - 1) + nd.relu(h),
        lambda h: nd.clip(h, 0.5, 1.5).reshape((-1,)) * h.sum(),
        lambda h: nd.relu(h[1:]),
    ],
)
def test_clamped_batch_norms_give_eager_results(shape, axis, use):
    def layer(data, scale, shift):
        with autograd.train_mode():
            return use(normalized(nd, data, scale, shift, nd.zeros_like(scale), nd.ones_like(scale), axis=axis))

    assert_compiles_rightly(layer, shape, (5,), (5,))


@pytest.mark.parametrize("size", [5, 3001])
def test_a_loop_need_not_keep_a_carry_that_backward_never_reads(size):
    def step(_, carry):
        linear, curved = carry
        return 0.5 * linear + curved, nd.tanh(curved) * curved

    assert_compiles_rightly(lambda a, b: sum(fori_loop(0, 5, step, (a, b))), (size,), (size,))
    assert_compiles_rightly(lambda a: fori_loop(0, 4, lambda _, h: 0.5 * h + 1, a), (size,))
