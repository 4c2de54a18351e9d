import collections
import os
import pickle
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, backward_through, derivative, status, variable
from mxautograd import autograd, nd, sym


def test_python_runs_once_for_each_shape_dtype_mode_and_other_argument():
    runs = []

    @mx.jit
    def scaled(x, factor=2):
        runs.append(factor)
        return x * factor

    for _ in range(2):
        assert [scaled(nd.full(1, value)).item() for value in (1, 5)] == [2, 10]
        assert scaled(nd.ones(1), factor=3).item() == 3
        assert scaled(nd.ones(2)).shape == (2,)
        assert scaled(nd.ones(1, dtype="int32")).dtype == np.int32
        with autograd.train_mode():
            scaled(nd.ones(1))
    assert len(runs) == 5
    with pytest.raises(TypeError, match="hashable"):
        scaled(nd.ones(1), {1})


def test_a_float_argument_is_told_apart_by_its_bits():
    runs = []
    divided = mx.jit(lambda x, by: runs.append(by) or x / by)
    results = [divided(nd.ones(1), float(by)).item() for by in ("0", "-0", "nan", "nan")]
    np.testing.assert_equal(results, [np.inf, -np.inf, np.nan, np.nan])
    assert len(runs) == 3


def test_a_defaultdict_is_a_container():
    assert mx.jit(lambda named: named["a"] * 2)(collections.defaultdict(list, a=nd.ones(1))).item() == 2


def test_nested_arguments_and_results():
    Pair = collections.namedtuple("Pair", "first second")
    function = mx.jit(lambda named, unused, pair: {"sum": [named["a"] + pair.second], "rest": Pair(pair.first, None)})
    result = function({"a": nd.array([1])}, nd.ones(3), Pair(nd.array([2]), nd.array([3])))
    assert (result["sum"][0].item(), result["rest"].first.item(), result["rest"].second) == (4, 2, None)


def test_outside_arrays_stay_live_even_if_marked_later():
    weight, x = nd.array([2]), variable([3])
    function = mx.jit(lambda x: x * weight * nd.array([10]))
    backward_through(function, x)
    weight[:] = 4
    backward_through(function, x)
    assert x.grad.item() == 40
    weight.attach_grad()
    backward_through(function, x)
    assert weight.grad.item() == 30


def test_it_may_differentiate_and_be_differentiated():
    slope = mx.jit(lambda x: autograd.grad(lambda x: x**4)(x)[0])
    assert slope(nd.array([2])).item() == 32

    @mx.jit
    def recorded_slope(x):
        return autograd.grad(x**4, x, create_graph=True)[0]

    assert [derivative(recorded_slope, [2], order).item() for order in (1, 2, 3)] == [48, 48, 24]


def test_pausing_and_detaching_stop_gradients():
    @mx.jit
    def function(x):
        with autograd.pause():
            constant = x * 2
        return x * constant + x * x.detach()

    assert derivative(function, [5]).item() == 15


def test_draws_stay_random_and_statistics_move():
    mean, variance = nd.zeros(1), nd.ones(1)

    @mx.jit
    def layer(x):
        return nd.BatchNorm(x, nd.ones(1), nd.zeros(1), mean, variance, momentum=0.5) + nd.random.uniform()

    with autograd.train_mode():
        first, second = (layer(nd.array([[3], [5]])) for _ in range(2))
    assert first[0].item() != second[0].item()
    assert mean.item() == 3


def test_other_captured_functions_and_cached_ops_are_inlined():
    inner, op = mx.jit(lambda x: x + 1), nd.CachedOp(sym.var("x").square())
    assert mx.jit(lambda x: op(inner(x)))(nd.array([2])).item() == 9


def test_arithmetic_in_place_on_its_own_results():
    @mx.jit
    def function(x):
        total = nd.zeros(2)
        for _ in range(3):
            total += x
            total *= 2
        return total

    assert_values(function(nd.array([1, 2])), [14, 28])


class Identity(autograd.Function):
    def forward(self, x):
        return x

    def backward(self, gradient):
        return gradient


def write_under_a_view(x, _):
    result = x * 2
    view = result.reshape(1, 1)
    result += 1
    return view


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, outside: x * x.item(), "cannot read"),
        (lambda x, outside: x if outside else -x, "cannot read"),
        (lambda x, outside: x.__iadd__(1), "cannot write to an argument or to an outside array"),
        (lambda x, outside: outside.__iadd__(x), "cannot write to an argument or to an outside array"),
        (lambda x, outside: outside.__setitem__(..., np.ones(1)), "a captured function"),
        (lambda x, outside: outside.attach_grad(), "cannot mark an outside array"),
        (lambda x, outside: nd.sgd_update(outside, x, lr=1, out=outside), "cannot write to an argument"),
        (lambda x, outside: Identity()(x), "cannot be captured"),
        (lambda x, outside: x.backward(), "expected a recorded array"),
        (lambda x, outside: None, "expected at least one array"),
        (lambda x, outside: nd.save(os.devnull, outside), "cannot read"),
        (lambda x, outside: pickle.dumps(outside), "cannot read"),
        (lambda x, outside: mx.random.seed(1), "cannot seed"),
        (write_under_a_view, "cannot write to a view"),
    ],
)
def test_what_would_be_frozen_is_refused(function, message):
    outside = nd.array([7])
    with pytest.raises(mx.MXNetError, match=message):
        mx.jit(lambda x: function(x, outside))(nd.ones(1))
    assert (outside + 1).item() == 8


@pytest.mark.parametrize(
    "read", [pickle.dumps, nd.NDArray.asnumpy, lambda array: array.indices, lambda array: array.data]
)
def test_an_outside_sparse_array_cannot_be_read(read):
    outside = nd.array([[0, 7]]).tostype("csr")
    with pytest.raises(mx.MXNetError, match="cannot read"):
        mx.jit(lambda x: (read(outside), x)[1])(nd.ones(1))


def test_an_array_that_it_made_is_its_own_until_the_graph_has_it():
    kept = []

    def function(x):
        kept.append(nd.array([2]))
        total = nd.array([kept[0].item()])
        total += x.as_in_context(mx.cpu(1)) * kept[0]
        return total

    captured = mx.jit(function)
    assert [captured(nd.array([value])).item() for value in (3, 4)] == [8, 10]
    with pytest.raises(mx.MXNetError, match="cannot read"):
        captured(nd.ones(1, dtype="int8"))
    with pytest.raises(mx.MXNetError, match="cannot read"):
        mx.jit(lambda x: (made := nd.array([1])) * x * made.item())(nd.ones(1))


def test_a_traced_array_is_of_no_use_afterwards():
    leaked = []
    mx.jit(lambda x: leaked.append(x + 1) or x)(nd.ones(1))
    assert repr(leaked[0]) == "<NDArray 1 @cpu(0), no values to read>"
    with pytest.raises(mx.MXNetError, match="a traced array"):
        leaked[0] + 1
    with pytest.raises(mx.MXNetError, match="another capture"):
        mx.jit(lambda x: x + leaked[0])(nd.ones(1))


def test_other_threads_compute_meanwhile():
    found = []

    def function(x):
        (thread := threading.Thread(target=lambda: found.append((nd.ones(1) + 1).item()))).start()
        thread.join()
        return x

    mx.jit(function)(nd.ones(1))
    assert found == [2]


def test_a_method_keeps_neither_its_object_nor_its_arrays_alive():
    class Model:
        def __init__(self):
            self.weight = nd.ones(1 << 20)

        @mx.jit
        def __call__(self, x):
            return (x * self.weight).sum()

    before, model = status().bytes_in_use, Model()
    assert model(nd.ones(1)).item() == 1 << 20
    alive = weakref.ref(model)
    del model
    assert alive() is None
    assert status().bytes_in_use < before + (1 << 20)


def test_independent_arguments_with_long_histories_stay_compiled():
    runs, q, p = [], variable([1]), variable([1])
    force = mx.jit(lambda q, p: runs.append(1) or autograd.grad(q * q * p, q, create_graph=True)[0])
    with autograd.record():
        for _ in range(5):
            p = p - 0.1 * force(q, p)
            q = q + 0.1 * p
    assert len(runs) == 1


def test_a_closed_over_buffer_that_is_rewritten_in_each_step_stays_compiled():
    runs, w, buffer = [], variable([1]), nd.zeros(1)
    function = mx.jit(lambda x: runs.append(1) or x * buffer)
    for step in range(4):
        with autograd.record():
            buffer[:] = w * step
            y = function(nd.ones(1))
        y.backward()
        assert w.grad.item() == step
    assert len(runs) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f, n, model: f(nd.ones(1), rate=n), "argument rate keeps changing"),
        (
            lambda f, n, model: f(nd.ones(n), 1),
            r"argument x keeps changing, last from float32 \(9,\) to float32 \(10,\)",
        ),
        (lambda f, n, model: model.update(w=nd.ones(1)) or f(nd.ones(1), 1), "closes over keeps changing"),
    ],
)
def test_a_function_that_keeps_being_captured_warns_once(call, message):
    model = {"w": nd.ones(1)}
    function = mx.jit(lambda x, rate: x * rate * model["w"])
    with pytest.warns(mx.error.MXNetWarning, match=message) as caught:
        [call(function, n, model) for n in range(1, 150)]
    assert len(caught) == 1


@pytest.mark.filterwarnings("ignore:.*a jitted function has been captured")
def test_threads_share_a_function_while_its_captures_come_and_go():
    weight = nd.array([2])
    function = mx.jit(lambda x, power: {"size": x.size, "sum": (x * weight).sum() ** power})

    def work(first):
        for size in range(first, first + 80):
            found = function(variable([1] * size), 1 + size % 2)
            assert (found["size"], found["sum"].item()) == (size, (2 * size) ** (1 + size % 2))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [1, 1, 30, 60]))


def test_a_capture_made_while_a_checkpoint_repeats_still_updates_statistics():
    mean, layers = nd.zeros(1), []

    def block(x):
        layers.append(mx.jit(lambda x: nd.BatchNorm(x, nd.ones(1), nd.zeros(1), mean, nd.ones(1), momentum=0.5)))
        return layers[-1](x)

    x = variable([[3], [5]])
    backward_through(autograd.checkpoint(block), x)
    assert mean.item() == 2
    backward_through(layers[1], x)
    assert mean.item() == 3
