import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, backward_through, derivative, variable
from mxautograd import autograd, nd, sym

x, y = sym.var("x"), sym.var("y")


@pytest.mark.parametrize(("order", "expected"), [(1, 32), (2, 48), (3, 48), (4, 24), (5, 0)])
def test_derivatives_of_any_order(order, expected):
    assert_values(derivative(nd.CachedOp(x * x * x * x), [2], order), [expected])


def test_shapes_and_dtypes_may_change_beyond_what_the_cache_holds():
    op = nd.CachedOp(x.square().sum())
    for size in [*range(1, 100), 1]:
        for dtype in "float32", "int32":
            result = op(nd.full(size, 2, dtype=dtype))
            assert (result.item(), result.dtype) == (4 * size, np.dtype(dtype))
    assert op(nd.array(np.zeros((0, 3)))).item() == 0


def test_each_call_keeps_its_own_values_whatever_is_overwritten():
    op, a, b = nd.CachedOp((x * y).exp()), variable([1]), nd.array([2])
    with autograd.record():
        first, second = op(a, b), op(a, b * 0.5)
    for array in a, b, first, second:
        array[:] = 9
    for _ in range(2):
        autograd.backward([first, second], retain_graph=True)
        assert_values(a.grad, [2 * np.exp(2) + np.exp(1)])


@pytest.mark.parametrize("order", [1, 2])
def test_inputs_that_depend_on_each_other(order):
    op = nd.CachedOp(x * y)
    assert_values(derivative(lambda a: op(a, a), [3], order), [(6, 2)[order - 1]])
    assert_values(derivative(lambda a: op(a, a * a), [3], order), [(27, 18)[order - 1]])


def test_an_unused_output_adds_nothing_not_even_nan():
    op, a = nd.CachedOp(sym.Group([x.sqrt(), x * 3])), variable([0])
    for used, expected in [(1, 3), (0, np.inf), (1, 3), (1, 3)]:
        backward_through(lambda a, used=used: op(a)[used], a)
        assert_values(a.grad, [expected])


def test_gradients_are_added_when_asked():
    a = variable([1, 2], "add")
    for _ in range(2):
        backward_through(nd.CachedOp(x * x), a)
    assert_values(a.grad, [4, 8])


def test_outputs_share_nothing():
    a, twice = nd.array([1]), x * 2
    outputs = nd.CachedOp(sym.Group([x, x.reshape((1, 1)), twice, twice]))(a)
    for step, output in enumerate(outputs):
        output += step + 1
    assert [array.item() for array in (a, *outputs)] == [1, 2, 3, 5, 6]


def test_out_may_be_an_input_and_is_checked():
    op, a, b = nd.CachedOp(sym.Group([x + y, x - y])), nd.array([3]), nd.array([1])
    with pytest.raises(mx.MXNetError, match=r"out: expected shape \(1,\), got \(2,\)"):
        op(a, b, out=[a, nd.zeros(2)])
    op(a, b, out=[a, b])
    assert (a.item(), b.item()) == (4, 2)


@pytest.mark.parametrize("create_graph", [False, True])
def test_random_draws_are_those_of_eager_calls_in_both_directions(create_graph):
    def noisy(m, a):
        return [m.Dropout(m.Dropout(a, p=0.5) + a, p=0.3), a]

    op, a, results = nd.CachedOp(sym.Group(noisy(sym, x))), variable(np.ones(100)), []
    for function in op, lambda a: noisy(nd, a):
        mx.random.seed(5)
        with autograd.record():
            result = function(a)[0]
        assert_values(autograd.grad(result, a, create_graph=create_graph)[0], result.asnumpy())
        results.append(nd.concat(result.detach(), nd.random.uniform(), dim=0).asnumpy())
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("create_graph", [False, True])
def test_statistics_move_once_for_each_use_in_a_training_pass(create_graph):
    inputs = [sym.var(name) for name in ("gamma", "beta", "mean", "variance")]
    op = nd.CachedOp(sym.Group([sym.BatchNorm(data, *inputs, momentum=0.5) for data in (x, x * 2)]))
    a, mean = variable([[3], [5]]), nd.zeros(1)
    arrays = (a, nd.ones(1), nd.zeros(1), mean, nd.ones(1))
    op(*arrays)
    assert mean.item() == 0
    with autograd.record():
        result = op(*arrays)[0]
    result.backward(create_graph=create_graph)
    assert mean.item() == (4 / 2 + 8) / 2


def test_an_operator_that_overwrites_its_input_runs_eagerly():
    op, velocity = nd.CachedOp(sym.sgd_mom_update(x, y, sym.var("v"), lr=1, momentum=0.5) * 2), nd.ones(1)
    assert op(nd.array([10]), nd.array([3]), velocity).item() == 15
    assert velocity.item() == -2.5


def test_a_shape_left_open_is_inferred():
    assert_values(nd.CachedOp(sym.ones((0, 2)) + x)(nd.ones((3, 2))), np.full((3, 2), 2))


@pytest.mark.parametrize(("start", "step", "repeat"), [(0, 1, 1), (0.3, 0.1, 1), (5, -2, 2)])
def test_a_range_left_open_takes_the_length_of_its_use(start, step, repeat):
    ramp = sym._internal._arange(start=start, step=step, repeat=repeat, infer_range=True)
    op = nd.CachedOp(sym.elemwise_add(ramp, x))
    for length in (2, 6, 14):
        np.testing.assert_allclose(op(nd.zeros(length)).asnumpy(), start + step * (np.arange(length) // repeat), 1e-6)


def test_a_recording_lists_its_operators():
    with autograd.record():
        result = nd.CachedOp(x.sin().exp())(variable([1])) * 2
    (argument,) = (recorded := autograd.get_symbol(result)).list_arguments()
    assert len(recorded.get_internals()) == 4
    assert_values(recorded.eval(**{argument: nd.zeros(1)})[0], [2])


def test_threads_share_one():
    op = nd.CachedOp((x * x).sum())

    def work(number):
        for size in range(1, 80):
            a = variable(np.full(size, number))
            backward_through(op, a)
            assert_values(a.grad, np.full(size, 2 * number))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_mistakes_are_named():
    op = nd.CachedOp(
        sym.dot(x, y, name="scores"), [("static_alloc", True), ("data_indices", [0]), ("param_indices", [])]
    )
    with pytest.raises(mx.MXNetError, match=r"inputs: expected 2.*got 1"):
        op(nd.ones(2))
    with pytest.raises(mx.MXNetError, match="scores: cannot multiply"):
        op(nd.ones(2), nd.ones(3))
    with pytest.raises(TypeError, match="args: expected an NDArray"):
        op(nd.ones(2), np.ones(2))
    with pytest.raises(mx.MXNetError, match="static_aloc"):
        nd.CachedOp(x, {"static_aloc": True})
    with pytest.raises(mx.MXNetError, match="take: indices"):
        nd.CachedOp(sym.take(x, y, mode="raise"))(nd.ones(2), nd.array([5]))
    assert op(nd.ones(2), nd.ones(2)).item() == 2


@pytest.mark.large
def test_a_very_deep_graph_needs_little_stack():
    depth, found = 100_000, []

    def work():
        chain = x
        for _ in range(depth):
            chain = chain + 1
        op = nd.CachedOp(chain * chain)
        found.extend([op(nd.zeros(1)).item(), *(derivative(op, [0], order).item() for order in (1, 2))])

    previous = threading.stack_size(256 << 10)
    try:
        (thread := threading.Thread(target=work)).start()
    finally:
        threading.stack_size(previous)
    thread.join()
    assert found == [depth**2, 2 * depth, 2]
