"""`mx.autograd.Function`."""

import copy
import weakref

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values, backward_through, derivative, output_of, variable
from mxautograd import autograd, nd

X = np.array([0.5, -1, 2])


class Sigmoid(autograd.Function):
    def forward(self, x):
        y = 1 / (1 + nd.exp(-x))
        self.save_for_backward(y)
        return y

    def backward(self, dy):
        (y,) = self.saved_tensors
        return dy * y * (1 - y)


class Product(autograd.Function):
    def forward(self, a, b):
        self.save_for_backward(a, None, b)
        return a * b

    def backward(self, dy):
        a, nothing, b = self.saved_tensors
        assert nothing is None
        return dy * b, dy * a


class Given(autograd.Function):
    def __init__(self, forward, backward):
        self.functions = forward, backward

    def forward(self, *inputs):
        return self.functions[0](*inputs)

    def backward(self, *gradients):
        return self.functions[1](*gradients)


def test_forward_and_backward_are_abstract():
    with pytest.raises(TypeError, match="abstract"):
        autograd.Function()


def test_a_saved_output_is_right_at_higher_orders():
    s = 1 / (1 + np.exp(-X))
    for order, factor in enumerate([1, 1 - 2 * s, 1 - 6 * s + 6 * s * s], start=1):
        assert_values(derivative(lambda x: Sigmoid()(x), X, order), s * (1 - s) * factor)


def test_so_are_saved_inputs():
    assert_values(derivative(lambda x: Product()(x, x) * x, X, order=2), 6 * X)


@pytest.mark.parametrize("ending", ["dropped", "backward", "create_graph", "unrecorded"])
def test_a_function_that_saves_its_output_is_freed_without_the_collector(ending):
    function, x = Sigmoid(), variable(X)
    alive = weakref.ref(function)
    with autograd.pause() if ending == "unrecorded" else autograd.record():
        y = function(x)
    del function
    assert (alive() is None) == (ending == "unrecorded")
    if ending == "backward":
        y.backward()
    if ending == "create_graph":
        autograd.grad(y, x, create_graph=True)
    del y
    assert alive() is None


def test_a_function_freed_while_an_exception_unwinds_leaves_it_alone():
    x = variable(X)
    with pytest.raises(ZeroDivisionError), autograd.record():
        max(Sigmoid()(x), 1 / 0)


def test_a_graph_that_is_alive_at_exit_goes_quietly():
    code = """
import numpy, mxautograd as mx
from test_function import Sigmoid, variable
with mx.autograd.record():
    y = Sigmoid()(variable([1]))
    numpy.kept = mx.kept = [Sigmoid()(y)]
    mx.kept.append(mx.kept)
"""
    assert output_of(code) == ""


def test_add_accumulates():
    a, b = variable([1, 2], "add"), variable([3, 4], "add")
    for _ in range(2):
        backward_through(Product(), a, b)
    assert_values(a.grad, [6, 8])
    assert_values(b.grad, [2, 4])


def test_backward_sees_the_values_that_forward_saved():
    a, b = variable([1, 2]), variable([3, 4])
    with autograd.record():
        y = Product()(a, b)
    b[:] = 100
    y.backward()
    assert_values(a.grad, [3, 4])


def test_a_saved_parameter_can_be_trained():
    weight = variable([2, 3])
    for _ in range(3):
        backward_through(Product(), weight, nd.ones(2))
        weight -= weight.grad
    assert_values(weight, [-1, 0])


@pytest.mark.parametrize("stop", [None, 0])
def test_an_unused_output_gets_none_and_a_gradient_can_be_stopped(stop):
    def backward(of_sum, of_difference):
        assert of_sum is None
        return of_difference * 5, stop

    a, b = variable(X), variable(X)
    b.grad[:] = 9
    backward_through(lambda a, b: Given(lambda a, b: [a + b, a - b], backward)(a, b)[1], a, b)
    assert_values(a.grad, [5, 5, 5])
    assert_values(b.grad, [0, 0, 0])


def test_forward_may_return_its_input():
    assert_values(derivative(lambda x: Given(lambda x: x, nd.negative)(x) * 2 + x, X), [-1, -1, -1])


def test_forward_keeps_the_training_mode_and_backward_gets_the_callers():
    seen = []

    def note(x):
        seen.append((autograd.is_recording(), autograd.is_training()))
        return x

    x = variable(X)
    with autograd.record():
        y = Given(note, note)(x)
    y.backward(train_mode=False, retain_graph=True)
    autograd.grad(y, x, create_graph=True)
    assert seen == [(False, True), (False, False), (True, True)]


def test_backward_may_run_a_backward_of_its_own():
    def recompute(dy):
        return dy * derivative(lambda x: Product()(x, x), X)

    assert_values(derivative(Given(nd.square, recompute), X), 2 * X)


@pytest.mark.parametrize(
    ("backward", "message"),
    [
        (lambda dy: (dy, dy), "each of the 1 inputs, got 2"),
        (lambda dy: nd.ones(2), r"shape \(3,\), got \(2,\)"),
        (lambda dy: dy.astype("float64"), "float32, got float64"),
        (lambda dy: 1, "an NDArray, None or 0"),
    ],
)
def test_wrong_gradients_are_refused(backward, message):
    with pytest.raises(mx.MXNetError, match=message):
        derivative(Given(nd.square, backward), X)


def test_wrong_calls_are_refused():
    function = Sigmoid()
    with pytest.raises(mx.MXNetError, match="inputs: expected an NDArray"):
        function(X)
    function(nd.array(X))
    with pytest.raises(mx.MXNetError, match="called already"):
        function(nd.array(X))
    with pytest.raises(mx.MXNetError, match="forward's result"):
        Given(nd.NDArray.asnumpy, None)(nd.array(X))


@pytest.mark.parametrize("error", [ValueError("no way back"), KeyboardInterrupt()])
def test_an_exception_reaches_the_caller_as_itself_even_from_a_nested_backward(error):
    def fail(dy):
        raise error

    with pytest.raises(type(error)) as caught:
        derivative(Given(nd.square, lambda dy: derivative(Given(nd.square, fail), X)), X)
    assert caught.value is error
    assert not autograd.is_recording()
    assert_values(derivative(nd.square, X), 2 * X)


def test_deepcopy_copies_the_state_and_shares_the_saved_arrays():
    function = Sigmoid()
    function.notes, function.weight = [1], nd.ones(1)
    function(nd.array(X))
    clone = copy.deepcopy(function)
    function.notes.append(2)
    function.weight += 1
    assert (clone.notes, clone.weight.item()) == ([1], 1)
    assert clone.saved_tensors[0] is function.saved_tensors[0]


def test_backward_may_return_a_workspace_that_it_reuses():
    workspace = nd.zeros(1)

    class Scaled(autograd.Function):
        def __init__(self, factor):
            self.factor = factor

        def forward(self, x):
            return x * self.factor

        def backward(self, gradient):
            workspace[:] = gradient * self.factor
            return workspace

    x = nd.ones(1)
    x.attach_grad()
    with autograd.record():
        y = Scaled(2)(x) + Scaled(5)(x)
    y.backward()
    assert x.grad.item() == 7


@pytest.mark.parametrize("count", [2, 30])
def test_results_share_elements_with_no_input_and_no_other_result(count):
    class Windows(autograd.Function):
        def forward(self, x):
            return tuple(whole[k : k + 2] for whole in (x, x + 100) for k in reversed(range(count)))

        def backward(self, *gradients):
            raise NotImplementedError

    x = variable(np.arange(count + 1.0))
    with autograd.record():
        results = Windows()(x)
    for result in results:
        result += 1000
    assert_values(x, np.arange(count + 1))
    starts = [first + k for first in (1000, 1100) for k in reversed(range(count))]
    assert [result.asnumpy().tolist() for result in results] == [[start, start + 1] for start in starts]


@pytest.mark.parametrize("keeps_attribute", [False, True])
def test_a_function_that_keeps_its_input_is_freed_after_create_graph(keeps_attribute):
    class Cube(mx.autograd.Function):
        def forward(self, x):
            if keeps_attribute:
                self.x = x
            else:
                self.save_for_backward(x)
            return x**3

        def backward(self, g):
            return 3 * g * (self.x if keeps_attribute else self.saved_tensors[0]) ** 2

    x, function = mx.nd.array([2]), Cube()
    x.attach_grad()
    with mx.autograd.record():
        y = function(x)
    y.backward(create_graph=True)
    assert (x.grad.item(), mx.autograd.grad(x.grad, x, retain_graph=True)[0].item()) == (12, 12)
    alive = weakref.ref(x), weakref.ref(function)
    del x, y, function
    assert [reference() for reference in alive] == [None, None]


@pytest.mark.parametrize("pack", [lambda x: [x], lambda x: (x,), lambda x: {0: x}, lambda x: [x, {"again": (x, 1)}]])
def test_a_function_that_keeps_its_input_in_a_container_is_freed_after_create_graph(pack):
    class Cube(autograd.Function):
        def forward(self, x):
            self.kept = pack(x)
            return x**3

        def backward(self, g):
            return 3 * g * self.kept[0] ** 2

    x, function = variable([2]), Cube()
    with autograd.record():
        y = function(x)
    y.backward(create_graph=True)
    assert (x.grad.item(), autograd.grad(x.grad, x, retain_graph=True)[0].item()) == (12, 12)
    alive = weakref.ref(x), weakref.ref(function)
    del x, y, function
    assert [reference() for reference in alive] == [None, None]


def test_a_functions_containers_keep_what_it_stores_in_them():
    class Spy(autograd.Function):
        def __init__(self, callers):
            self.callers = callers

        def forward(self, x):
            self.callers["x"], self.own = x, {"x": x}
            return x * 1

        def backward(self, g):
            self.callers["g"] = self.own["g"] = g
            return g

    x, callers = variable([2]), {}
    spy = Spy(callers)
    with autograd.record():
        y = spy(x) * 3
    y.backward()
    assert callers["x"] is x
    assert (callers["g"].item(), spy.own["g"].item(), spy.own["x"].item()) == (3, 3, 2)
