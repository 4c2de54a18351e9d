import ctypes

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values
from mxautograd import nd, sym

x, y = sym.var("x"), sym.var("y")
CPU = mx.cpu()


def dense(name="fc"):
    return sym.FullyConnected(x, num_hidden=2, name=name)


def monitored(executor, seen, inputs_too=False):
    """Sets a monitor, and returns what must be kept alive."""
    kind = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_void_p)
    callback = kind(lambda name, handle, _: seen.append((name.decode(), nd.NDArray(handle).asnumpy().sum())))
    library = ctypes.CDLL(mx.library_path())
    assert library.MXExecutorSetMonitorCallbackEX(executor.handle, callback, None, inputs_too) == 0
    return callback


@pytest.fixture(params=["planned", "replayed"])
def bind(request):
    callbacks = []

    def bound(symbol, *arguments, **keywords):
        executor = symbol.bind(CPU, *arguments, **keywords)
        if request.param == "replayed":
            callbacks.append(monitored(executor, []))
        return executor

    return bound


@pytest.mark.parametrize("is_train", [False, True])
def test_requests_and_repeated_backward(bind, is_train):
    gradients = [nd.ones(1) for _ in range(3)]
    arguments = [nd.array([value]) for value in (2, 3, 4)]
    executor = bind((x * y * sym.var("z")).square(), arguments, gradients, ["write", "add", "null"])
    (output,) = executor.outputs
    executor.forward(is_train)
    for _ in range(2):
        executor.backward(nd.array([0.5]))
    assert [array.item() for array in (output, *gradients)] == [24**2, 24 * 12, 1 + 2 * 24 * 8, 1]


def test_backward_reads_the_bound_arrays_as_they_are():
    executor = sym.elemwise_mul(x, y, name="product").simple_bind(CPU, x=1)
    executor.forward(True, x=nd.array([2]), y=np.array([3.0]))
    executor.arg_dict["y"][:] = 7
    executor.backward({"product_output": nd.ones(1)})
    assert executor.grad_dict["x"].item() == 7


def test_backward_runs_a_forward_pass_if_there_was_none(bind):
    gradient = nd.zeros(1)
    bind(sym.square(x * x), [nd.array([3])], [gradient]).backward(nd.ones(1))
    assert gradient.item() == 4 * 3**3


def test_only_a_loss_needs_no_head_gradient(bind):
    gradient = nd.zeros(1)
    executor = bind(sym.Group([sym.MakeLoss(x * x), sym.BlockGrad(x)]), [nd.array([3])], [gradient])
    executor.forward(True)
    executor.backward()
    assert gradient.item() == 6
    executor = bind(sym.sin(x, name="wave"), [nd.ones(1)], [gradient])
    executor.forward(True)
    with pytest.raises(mx.MXNetError, match="expected a gradient for wave_output"):
        executor.backward()
    with pytest.raises(mx.MXNetError, match=r"head_grads\[0\]: expected float32 \(1,\)"):
        executor.backward(nd.ones(2))
    assert gradient.item() == 6


def test_gradients_may_overlap_arguments_and_heads(bind):
    a, b = nd.array([2]), nd.array([3])
    executor = bind(x * y, [a, b], [a, b])
    executor.forward(True)
    executor.backward(b)
    assert (a.item(), b.item()) == (9, 6)


def test_auxiliary_states_move_only_in_a_training_forward():
    executor = sym.BatchNorm(x, momentum=0.5, name="bn").simple_bind(CPU, x=(2, 1))
    for is_train, expected in (False, 0), (True, 2):
        executor.forward(is_train, x=nd.array([[3], [5]]))
        executor.backward(nd.ones((2, 1)))
        assert executor.aux_dict["bn_moving_mean"].item() == expected


def test_simple_bind_infers_shapes_and_dtypes():
    executor = dense().simple_bind(CPU, {"fc_weight": "write"}, {"x": "float64"}, x=(4, 3))
    assert [(a.shape, a.dtype) for a in executor.arg_arrays] == [(s, np.float64) for s in [(4, 3), (2, 3), (2,)]]
    assert [gradient is None for gradient in executor.grad_arrays] == [True, False, True]
    executor.copy_params_from({"fc_bias": nd.array([1, 2])})
    assert_values(executor.forward()[0], [[1, 2]] * 4)
    with pytest.raises(mx.MXNetError, match="x: its shape does not follow"):
        dense().simple_bind(CPU)


def test_buckets_share_parameters_buffers_and_saved_values():
    def bucket(rows, shared):
        graph = sym.Dropout(dense().exp(), p=0.5)
        names = ["fc_weight", "fc_bias"]
        return graph.simple_bind(CPU, shared_arg_names=names, shared_exec=shared, shared_buffer=buffers, x=(rows, 3))

    buffers = {}
    long = bucket(50, None)
    short = bucket(20, long)
    assert sorted(buffers) == ["grad of x", "x"]
    long.arg_dict["fc_bias"][:], long.arg_dict["x"][:] = 1, 5
    assert_values(short.arg_dict["fc_bias"], [1, 1])
    assert_values(short.arg_dict["x"], np.full((20, 3), 5))
    (output,) = long.forward(True)
    short.forward(True)
    long.backward(nd.ones((50, 2)))
    assert_values(short.grad_dict["fc_bias"], output.asnumpy().sum(axis=0))


def test_reshape_keeps_the_memory():
    executor = dense().simple_bind(CPU, x=(4, 3))
    smaller = executor.reshape(x=(2, 3))
    executor.arg_dict["fc_bias"][:] = 1
    smaller.forward()
    assert_values(executor.outputs[0], [[1, 1]] * 2 + [[0, 0]] * 2)
    with pytest.raises(mx.MXNetError, match="allow_up_sizing"):
        executor.reshape(x=(5, 3))
    with pytest.raises(mx.MXNetError, match=r"fc_weight.*partial_shaping"):
        executor.reshape(x=(4, 2))
    assert executor.reshape(True, True, x=(9, 2)).forward()[0].shape == (9, 2)


def test_binding_checks_its_arrays():
    with pytest.raises(ValueError, match="args: expected an array for 'y'"):
        (x + y).bind(CPU, {"x": nd.ones(2)})
    with pytest.raises(mx.MXNetError, match=r"\(3,\)"):
        (x + y).bind(CPU, [nd.ones(2), nd.ones(3)])
    with pytest.raises(mx.MXNetError, match=r"the gradient of x: expected float32 \(2,\)"):
        x.bind(CPU, [nd.ones(2)], [nd.ones(3)])
    with pytest.raises(mx.MXNetError, match="grad_req"):
        x.simple_bind(CPU, "overwrite", x=2)


def test_a_monitor_sees_each_operator():
    executor, seen = sym.square(sym.negative(x, name="n"), name="s").bind(CPU, [nd.array([3])]), []
    _callback = monitored(executor, seen, inputs_too=True)
    executor.forward()
    assert seen == [("n_input0", 3), ("n_output", -3), ("s_input0", -3), ("s_output", 9)]


def test_the_listing_ends_as_mxnet_modules_expect():
    listing = x.softmax().transpose().simple_bind(CPU, "null", x=(1024, 1024)).debug_str()
    assert listing.split("\n")[-3] == "Total 4 MB allocated"


def test_a_head_gradient_of_another_dtype_is_converted():
    gradient = nd.zeros(1)
    executor = sym.square(x).bind(CPU, [nd.array([3])], [gradient])
    executor.forward(True)
    executor.backward([nd.array([2], dtype="int32")])
    assert gradient.asscalar() == 12


@pytest.mark.parametrize("count", [3, 30])
def test_many_heads_may_lie_across_the_gradients(bind, count):
    memory = nd.arange(2 * count + 1)
    net = sym.Group([sym.var(f"v{k}") * 2 for k in range(count)])
    executor = bind(net, [nd.ones(2) for _ in range(count)], [memory[2 * k : 2 * k + 2] for k in range(count)])
    executor.forward(True)
    executor.backward([memory[2 * k + 1 : 2 * k + 3] for k in range(count)])
    assert_values(memory[:-1], 2 * np.arange(1, 2 * count + 1))


def test_the_head_gradient_of_an_output_without_a_gradient_is_not_looked_at():
    executor = mx.sym.shape_array(mx.sym.var("x")).simple_bind(mx.cpu(), x=(2, 3))
    executor.forward(is_train=True)
    executor.backward(mx.nd.ones((6,)))
    assert not executor.grad_dict["x"].asnumpy().any()
