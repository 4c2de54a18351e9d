"""Loops and branches give what the Python loops that define them give, to any order and in every mode."""

import json
import threading

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, variable
from mxautograd import autograd, nd
from mxautograd._native import ffi, lib


def normal(*shape, seed=0):
    return nd.array(0.5 * np.random.RandomState(seed).standard_normal(shape), dtype="float64")


class Plain:
    """Each loop and branch as the Python code that defines it, under the name that it has in `mx`."""

    @staticmethod
    def scan(f, init, xs, length=None, reverse=False):
        rows = range(len(xs) if length is None else length)
        carry, ys = init, {}
        for t in reversed(rows) if reverse else rows:
            carry, ys[t] = f(carry, None if xs is None else xs[t])
        return carry, nd.stack(*(ys[t] for t in rows))

    @staticmethod
    def fori_loop(lower, upper, f, value):
        for i in range(lower, upper):
            value = f(nd.array([i], dtype="int64"), value)
        return value

    @staticmethod
    def while_loop(condition, f, value):
        while condition(value):
            value = f(value)
        return value

    @staticmethod
    def cond(condition, first, second, *operands):
        return (first if condition else second)(*operands)


def recurrent(flow, x, w, reverse=False):
    def step(h, row):
        h = nd.tanh(nd.dot(w, h) + row)
        return h, h * row

    last, ys = flow.scan(step, x[0], x, reverse=reverse)
    return (ys * x).sum() + nd.sin(last).sum()


def reversed_recurrent(flow, x, w):
    return recurrent(flow, x, w, reverse=True)


def counted(flow, x, w):
    return flow.fori_loop(1, 4, lambda i, h: nd.sin(nd.dot(h, w)) * i.astype("float64"), x).sum()


def until_small(flow, x, w):
    return nd.cos(flow.while_loop(lambda h: (h * h).sum() > 0.01, lambda h: 0.7 * nd.sin(nd.dot(h, w)), x)).sum()


def branching(flow, x, w):
    return flow.cond(x.sum() > 0, lambda a: nd.exp(nd.dot(a, w)), lambda a: a**3 * w[0], x).sum()


def nested(flow, x, w):
    def step(h, row):
        h = flow.cond(row.sum() > 0, lambda: counted(flow, h, w) * row, lambda: h * h)
        return h, until_small(flow, h + row, w)

    last, ys = flow.scan(step, w[1], x)
    return (ys * ys).sum() + last.sum()


def gradient_inside(flow, x, w):
    def step(h, _):
        slope = autograd.value_and_grad(lambda v: nd.cos(nd.dot(v, w)).sum())(h)[1]
        return h - 0.5 * slope, h.sum()

    last, ys = flow.scan(step, x, None, length=3)
    return (last * last).sum() + ys.sum()


PROGRAMS = [recurrent, reversed_recurrent, counted, until_small, branching, nested, gradient_inside]


def derivative(function, order):
    """Each order is the gradient of a weighted sum of the one before."""
    if order == 0:
        return lambda x, w: [function(x, w)]
    lower = derivative(function, order - 1)
    return lambda x, w: autograd.value_and_grad(lambda p: sum(nd.sin(g).sum() for g in lower(*p)))([x, w])[1]


def assert_same(found, expected):
    for got, want in zip(found, expected, strict=True):
        assert got.shape == want.shape
        np.testing.assert_allclose(got.asnumpy(), want.asnumpy(), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("order", [0, 1, 2, 3])
def test_derivatives_match_the_python_loop(program, order):
    compiled = mx.jit(derivative(lambda x, w: program(mx, x, w), order))
    for seed in (0, 4):
        x, w = normal(4, 3, seed=seed), normal(3, 3, seed=1)
        expected = derivative(lambda x, w: program(Plain, x, w), order)(x, w)
        assert_same(derivative(lambda x, w: program(mx, x, w), order)(x, w), expected)
        assert_same(compiled(x, w), expected)
        assert_same(derivative(mx.jit(lambda x, w: program(mx, x, w)), order)(x, w), expected)


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("order", [0, 1, 2])
@pytest.mark.parametrize("axes", [(0, None), (None, 0), (0, 0)])
def test_vmap_matches_a_loop_over_the_items(program, order, axes):
    stacks = normal(5, 4, 3), normal(5, 3, 3, seed=1)
    arguments = [stack[0] if axis is None else stack for stack, axis in zip(stacks, axes, strict=True)]
    plain = derivative(lambda x, w: program(Plain, x, w), order)
    items = [plain(*(a if axis is None else a[k] for a, axis in zip(arguments, axes, strict=True))) for k in range(5)]
    found = mx.vmap(derivative(lambda x, w: program(mx, x, w), order), axes)(*arguments)
    assert_same(found, [nd.stack(*parts) for parts in zip(*items, strict=True)])


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_gradient_of_a_vmap_and_forward_mode(program):
    x, w = normal(5, 4, 3), normal(3, 3, seed=1)
    plain = derivative(lambda x, w: sum(program(Plain, item, w) for item in x), 1)(x, w)
    assert_same(derivative(lambda x, w: mx.vmap(lambda item: program(mx, item, w))(x).sum(), 1)(x, w), plain)
    expected = autograd.value_and_grad(lambda v: program(Plain, x[0], v))(w)[1]
    assert_same([autograd.jacfwd(lambda v: program(mx, x[0], v))(w).reshape(w.shape)], [expected])


@pytest.mark.parametrize("steps", [1, 2, 3, 7])
def test_a_carry_gets_no_gradient_from_steps_that_do_not_reach_the_loss(steps):
    """The last step takes sqrt(0), whose slope is infinite. Sending it a gradient of zeros would give NaN."""

    def loss(flow, x, w):
        def step(carry, row):
            a, b, root = carry
            return (a * b + w, nd.sin(b) + root, nd.sqrt(row * a * a)), a

        return flow.scan(step, (w, w * w, w + 1), x)[0][0].sum()

    x, w = nd.concat(abs(normal(7, 2))[: steps - 1], normal(1, 2) * 0, dim=0), normal(2)
    expected = derivative(lambda x, w: loss(Plain, x, w), 1)(x, w)
    assert all(np.isfinite(g.asnumpy()).all() for g in expected)
    assert_same(derivative(lambda x, w: loss(mx, x, w), 1)(x, w), expected)
    assert_same(mx.jit(derivative(lambda x, w: loss(mx, x, w), 1))(x, w), expected)


def test_containers_keep_their_structure_whatever_the_order_of_their_keys():
    def step(carry, row):
        return {"b": carry["b"] * row[0], "a": carry["a"] + row[1]["k"]}, (None, [carry["a"]])

    zero_and_one = {"a": nd.zeros(1), "b": nd.ones(1)}
    last, (nothing, [sums]) = mx.scan(step, zero_and_one, (nd.array([2, 3]), {"k": nd.array([10, 20])}))
    assert nothing is None
    assert_values(last["a"], [30]), assert_values(last["b"], [6]), assert_values(sums, [[0], [10]])


def test_one_array_given_as_two_carries_becomes_two():
    one = nd.ones(1)
    older, newer = mx.fori_loop(0, 10, lambda _, pair: (pair[1], pair[0] + pair[1]), (one, one))
    assert (older.asscalar(), newer.asscalar(), one.asscalar()) == (89, 144, 1)


def test_numpy_arrays_and_numbers_follow_numpys_rules():
    total, running = mx.scan(lambda total, x: (total + x, total), 0.0, np.arange(4.0))
    assert (total.shape, float(total)) == ((), 6)
    np.testing.assert_array_equal(running, [0, 0, 1, 3])
    assert int(mx.fori_loop(0, 5, lambda i, total: total + i, 0)) == 10
    assert int(mx.while_loop(lambda n: n < 100, lambda n: n * 3, 1)) == 243
    assert float(mx.cond(True, lambda: 1.0, lambda: 2.0)) == 1


def test_mx_np_arrays_follow_numpys_rules():
    total, rows = mx.scan(lambda total, x: (total + x, x), 0.0, mx.np.arange(3.0))
    assert (type(total), total.shape, total.dtype, rows.shape) == (mx.np.ndarray, (), np.float64, (3,))
    assert mx.fori_loop(0, 3, lambda i, total: total + i, mx.np.zeros(())).item() == 3
    assert mx.cond(total > 5, lambda: total, lambda: 0.1).item() == 0.1
    assert mx.scan(lambda _, x: (_, x), nd.zeros(1), np.arange(3.0))[1].shape == (3, 1)


def test_a_number_too_small_for_float32_is_true():
    assert_values(mx.cond(1e-60, lambda x: x, lambda x: -x, nd.ones(1)), [1])


def test_a_copy_of_a_carry_can_be_filled_in():
    def fill(i, powers):
        powers = powers.copy()
        powers[i] = powers[i - 1] * powers[0]
        return powers

    value, slope = autograd.value_and_grad(lambda x: mx.fori_loop(1, 4, fill, x * mx.np.ones(4))[3])(2.0)
    assert (value, slope) == (16, 32)


CAPTURES = {
    "loop": lambda f, x: mx.fori_loop(0, 2, lambda _, h: f(h), x),
    "branch": lambda f, x: mx.cond(False, f, lambda h: h, x),
    "vmap": lambda f, x: mx.vmap(f)(x),
}


@pytest.mark.parametrize("capture", CAPTURES)
@pytest.mark.parametrize("target", ["result", "variable", "argument"])
@pytest.mark.parametrize("wrap", [lambda f: f, mx.jit])
def test_a_write_to_a_recorded_outside_array_is_refused_and_loses_nothing(capture, target, wrap):
    def loss(x):
        doubled = x * 2

        def write(h):
            {"result": doubled, "variable": x, "argument": h}[target][...] += 1
            return h

        with pytest.raises(mx.MXNetError, match="cannot write to an argument or to an outside array"):
            CAPTURES[capture](write, x * 3)
        return (doubled * x).sum()

    assert_values(wrap(autograd.grad(loss))(mx.np.arange(2.0)), [0, 4])


def test_no_steps_give_the_first_carry_and_empty_stacks():
    x = variable([1, 2])
    with autograd.record():
        last, ys = mx.scan(lambda h, row: (h * row, h), x, nd.array(np.zeros((0, 2))))
        y = mx.fori_loop(5, 2, lambda _, h: h * 3, last) * mx.while_loop(lambda h: h.sum() < 0, lambda h: h * 3, x)
    y.backward()
    assert ys.shape == (0, 2)
    assert_values(x.grad, [2, 4])
    last[:] = 0
    assert_values(x, [1, 2])


def test_bounds_may_be_arrays_that_change_between_compiled_calls():
    power = mx.jit(lambda x, n: autograd.value_and_grad(lambda v: mx.fori_loop(1, n, lambda _, y: y * v, v))(x))
    for n in (1, 3, 6):
        value, slope = power(nd.array([2]), nd.array([n], dtype="int32"))
        assert (value.asscalar(), slope.asscalar()) == (2**n, n * 2 ** (n - 1))


def test_only_the_chosen_branch_runs():
    table = nd.array([5, 6])

    def look_up(i):
        return mx.cond(i < 2, lambda: nd.take(table, i, mode="raise"), lambda: -i)

    assert_values(mx.jit(look_up)(nd.array([7])), [-7])
    assert_values(mx.vmap(look_up)(nd.array([[7], [1]])), [[-7], [6]])
    root = mx.vmap(autograd.value_and_grad(lambda x: mx.cond(x > 0, nd.sqrt, lambda x: x * 0, x)))
    assert_values(root(nd.array([[4], [-1], [0]]))[1], [[0.25], [0], [0]])


def test_what_only_the_condition_reads_gets_no_nan():
    x, limit = variable([8]), variable([0])
    with autograd.record():
        bound = nd.sqrt(limit) + 1
        y = mx.while_loop(lambda h: h > bound, lambda h: h / 2, x) + limit
    y.backward()
    assert_values(x.grad, [0.125]), assert_values(limit.grad, [1])


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("wrap", [lambda f: f, mx.jit])
def test_what_only_feeds_an_unused_result_gets_no_nan(order, wrap):
    def loss(flow, x, w):
        root = nd.sqrt(x * 0)

        def step(carry, row):
            value, late, unused = carry
            return (value * late + root.detach()[0], w * w, unused + value + root[0]), row * value

        value = flow.scan(step, (w, x[0], root[1]), root)[0][0]
        return flow.cond(x.sum() < 9, lambda: (value * w, root), lambda: (value, root * 2))[0].sum()

    x, w = normal(3, 2), normal(2, seed=1)
    expected = derivative(lambda x, w: loss(Plain, x, w), order)(x, w)
    assert all(np.isfinite(g.asnumpy()).all() for g in expected)
    assert_same(wrap(derivative(lambda x, w: loss(mx, x, w), order))(x, w), expected)


def captured_json(function, x):
    handles, symbol = ffi.new("NDArrayHandle **"), ffi.new("SymbolHandle *")
    assert lib.MXAGCaptureBegin(1, [x._handle], handles) == 0
    y = function(nd.NDArray._wrap(handles[0][0]))
    assert lib.MXAGCaptureEnd(1, [y._handle], symbol, ffi.new("int *"), ffi.new("const int **"), handles) == 0
    return mx.sym.Symbol(int(ffi.cast("uintptr_t", symbol[0]))).tojson()


def test_the_graph_of_a_loop_and_its_gradient_does_not_grow_with_the_count():
    def graph(steps):
        slope = autograd.value_and_grad(lambda x: mx.fori_loop(0, steps, lambda _, h: nd.sin(h), x))
        return captured_json(lambda x: slope(x)[1], nd.ones(1))

    assert graph(100_000).replace("100000", "100") == graph(100)


def test_the_body_runs_once_and_many_steps_differentiate():
    calls, x = [], variable(np.ones((150_000, 1)))
    with autograd.record():
        total, running = mx.scan(lambda total, row: (calls.append(0) or total + row, total), nd.zeros(1), x)
        y = total + running[2]
    y.backward()
    assert (len(calls), total.asscalar()) == (1, 150_000)
    assert_values(x.grad[:4], [[2], [2], [1], [1]])


def noisy(x):
    """Each step's result is linear in x, so the gradient shows the draws that backward saw."""
    return mx.scan(lambda _, row: (None, row * nd.random.uniform(shape=(3,)) * nd.Dropout(nd.ones(3))), None, x)[1]


@pytest.mark.parametrize("wrap", [lambda f: f, mx.jit, autograd.checkpoint, lambda f: lambda x: mx.vmap(f)(x[None])[0]])
@pytest.mark.parametrize("create_graph", [False, True])
def test_each_step_draws_anew_and_backward_sees_the_same_draws(wrap, create_graph):
    x, function = variable(np.ones((20, 3))), wrap(noisy)
    with autograd.record():
        y, again = function(x), function(x)
        (slope,) = autograd.grad(y, x, create_graph=create_graph)
    drawn = y.asnumpy()[y.asnumpy() != 0]
    assert len(set(drawn)) == len(drawn) > 10
    assert (y != again).sum() > 0
    assert_values(slope, y.asnumpy())


def test_draws_under_vmap_differ_by_item_and_a_jacobian_sees_forwards():
    with autograd.train_mode():
        values, slopes = mx.vmap(autograd.value_and_grad(lambda x: noisy(x).sum()))(nd.ones((4, 5, 3)))
        mx.random.seed(3)
        y = noisy(nd.ones((2, 3)))
        mx.random.seed(3)
        matrix = autograd.jacrev(noisy)(nd.ones((2, 3)))
    assert len(set(values.asnumpy().ravel())) == 4
    assert_values(values, slopes.asnumpy().sum((1, 2))[:, None])
    assert_values(matrix.reshape((6, 6)), np.diag(y.asnumpy().ravel()))


@pytest.mark.parametrize("wrap", [lambda f: f, mx.jit])
def test_batch_statistics_move_once_a_step(wrap):
    def run(flow, wrap):
        x, mean, variance = variable(np.arange(24).reshape(3, 4, 2) ** 2), nd.zeros(2), nd.ones(2)

        def step(h, row):
            h = nd.BatchNorm(h + row, nd.ones(2), nd.zeros(2), mean, variance, momentum=0.5)
            return h, h**3

        with autograd.record():
            y = wrap(lambda x: flow.scan(step, x[0], x)[1])(x)
        y.backward()
        return y, x.grad, mean, variance

    for got, want in zip(run(mx, wrap), run(Plain, lambda f: f), strict=True):
        np.testing.assert_allclose(got.asnumpy(), want.asnumpy(), rtol=1e-4, atol=1e-5)


def test_backward_uses_the_values_that_the_loop_saw():
    x, factor = variable([1]), nd.array([2])
    with autograd.record():
        y = mx.fori_loop(0, 3, lambda _, h: h * factor, x)
    factor[:] = 5
    y.backward()
    assert_values(x.grad, [8])


def test_threads_share_a_compiled_loop():
    compiled, w = mx.jit(derivative(lambda x, w: nested(mx, x, w), 1)), normal(3, 3)
    results = {}
    threads = [
        threading.Thread(target=lambda k=k: results.update({k: compiled(normal(4, 3, seed=k), w)})) for k in range(6)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for k in range(6):
        assert_same(results[k], derivative(lambda x, w: nested(Plain, x, w), 1)(normal(4, 3, seed=k), w))


def saved_gradient():
    return captured_json(lambda x: derivative(lambda x, w: nested(mx, x, w), 1)(x, x[:3])[0], normal(4, 3))


def test_a_captured_loop_is_saved_and_loaded():
    text, x = saved_gradient(), normal(4, 3, seed=2)
    loaded = mx.sym.load_json(text)
    assert loaded.tojson() == text
    assert loaded.infer_shape(**{loaded.list_inputs()[0]: (4, 3)})[1] == [(4, 3)]
    assert_same([nd.CachedOp(loaded)(x)], derivative(lambda x, w: nested(Plain, x, w), 1)(x, x[:3])[:1])


@pytest.mark.parametrize(
    "spoiled",
    [
        {"routes": "(99,)"},
        {"carries": "(-1,)"},
        {"sequences": "(0, 1)"},
        {"levels": "(1,)"},
        {"operands": "1000"},
        {"steps": "9"},
        {"steps": "None"},
        {"shapes": "(1, 1e300)"},
        {"shapes": "(0, 0, 0, 0)"},
        {"dtypes": "(77, 77)"},
    ],
    ids=str,
)
def test_a_damaged_file_is_an_error(spoiled):
    document = json.loads(saved_gradient())
    next(node for node in document["nodes"] if node["op"] == "_control_flow")["attrs"].update(spoiled)
    with pytest.raises(mx.MXNetError):
        nd.CachedOp(mx.sym.load_json(json.dumps(document)))(normal(4, 3))


def test_a_loop_keeps_its_body_when_an_attribute_is_set():
    x = nd.array([1, 2])
    x.attach_grad()
    with autograd.record():
        y = mx.fori_loop(0, 3, lambda _, carry: carry * 2, x)
    loop = autograd.get_symbol(y)
    loop._set_attr(lr_mult="2", name="loop")
    saved = mx.sym.load_json(loop.tojson())
    assert (saved.name, saved.attr("lr_mult")) == ("loop", "2")
    for symbol in (loop, saved):
        assert symbol.bind(mx.cpu(), [x]).forward()[0].asnumpy().tolist() == [8, 16]
