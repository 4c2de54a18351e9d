"""Plans for prediction put channels last and finish layers in place. They must agree with the plain graph."""

import numpy as np
import pytest
from plans import PASSES, Plan, only_passes, without

from mxautograd import nd, sym
from mxautograd._native import lib
from sample_calls import on_threads

data = sym.var("data")


def pair(rng, choices):
    first = int(rng.choice(choices))
    return (first, first) if rng.random() < 0.7 else (first, int(rng.choice(choices)))


def window(rng, shape, dilate=(1, 1)):
    kernel = pair(rng, [1, 2, 3, 3, 3, 5])
    reach = [(size - 1) * step + 1 for size, step in zip(kernel, dilate, strict=True)]
    pad = tuple(
        max(int(rng.integers(0, 3)), (span - size + 1) // 2) for span, size in zip(reach, shape[2:], strict=True)
    )
    return {"kernel": kernel, "pad": pad, "stride": pair(rng, [1, 1, 1, 2, 2, 3])}


def convolution(rng, x, shape):
    groups = int(rng.choice([1, 1, 1, shape[1], *(n for n in (2, 3) if shape[1] % n == 0)]))
    filters = groups * (1 if groups == shape[1] > 1 else int(rng.choice([2, 8, 11, 16, 24, 37, 70])))
    dilate = pair(rng, [1, 1, 1, 2])
    options = {"num_group": groups, "dilate": dilate, "no_bias": rng.random() < 0.5}
    return sym.Convolution(x, num_filter=filters, **options, **window(rng, shape, dilate))


def same_size(x, shape):
    return sym.Convolution(x, num_filter=shape[1], kernel=(3, 3), pad=(1, 1))


def pooling(rng, x, shape):
    options = {"pooling_convention": rng.choice(["valid", "full"]), "count_include_pad": rng.random() < 0.5}
    pooled = sym.Pooling(x, pool_type=rng.choice(["max", "max", "avg", "sum"]), **options, **window(rng, shape))
    # The maximum of an empty window is the lowest number, which would make later sums overflow.
    return pooled.clip(-50, 50) if pooled.attr("pool_type") == "max" else pooled


STEPS = [
    convolution,
    convolution,
    pooling,
    lambda rng, x, shape: sym.BatchNorm(x, fix_gamma=rng.random() < 0.3, axis=int(rng.choice([1, 1, 1, 3]))),
    lambda rng, x, shape: sym.relu(x),
    lambda rng, x, shape: sym.clip(x, -0.5, 0.75),
    lambda rng, x, shape: sym.LeakyReLU(x, act_type=rng.choice(["leaky", "prelu", "elu"])),
    lambda rng, x, shape: sym.relu(sym.BatchNorm(same_size(x, shape)) + x),
    lambda rng, x, shape: sym.concat(x, same_size(x, shape), dim=int(rng.choice([0, 1, 1, 2, -1]))),
    lambda rng, x, shape: sym.broadcast_mul(x, sym.Pooling(x, global_pool=True, pool_type="avg").sigmoid()),
    lambda rng, x, shape: sym.broadcast_add(x, sym.var(f"row{rng.integers(1 << 30)}", shape=shape[2:])),
    lambda rng, x, shape: x.reshape((shape[0], shape[2], shape[1], shape[3])),
]


def random_network(rng):
    shape = tuple(int(rng.choice(sizes)) for sizes in ([1, 2], [1, 3, 17, 24, 72], [1, 7, 12], [4, 9, 15]))
    layers = [convolution(rng, data, shape)]
    for _ in range(6):
        step = STEPS[rng.integers(len(STEPS))]
        layers.append(step(rng, layers[-1], layers[-1].infer_shape(data=shape)[1][0]))
    return sym.Group([layers[-1], layers[rng.integers(len(layers) - 1)]]), shape


def random_inputs(rng, net, shape, dtype="float32"):
    arguments, _, states = net.infer_shape(data=shape)
    shapes = dict(zip(net.list_arguments() + net.list_auxiliary_states(), arguments + states, strict=True))

    def draw(name, size):
        if name.endswith("var"):
            return rng.uniform(0.5, 2, size)
        return rng.normal(size=size) / np.sqrt(np.prod(size[1:]) if name.endswith("weight") else 1)

    return [nd.array(draw(name, shapes[name]), dtype=dtype) for name in net.list_inputs()]


def results(op, inputs):
    outputs = op(*inputs)
    return [output.asnumpy() for output in (outputs if isinstance(outputs, list) else [outputs])]


def assert_same_as_plain(net, inputs, tolerance=2e-5):
    op = nd.CachedOp(net)
    with only_passes(0):
        expected = results(op, inputs)
    first = results(op, inputs)
    with without("EPILOGUES"):
        unfinished = results(op, inputs)
    with on_threads(3):
        later = results(op, inputs)
    for plain, found, apart, again in zip(expected, first, unfinished, later, strict=True):
        largest = np.abs(plain[np.isfinite(plain)]).max(initial=1)
        np.testing.assert_allclose(found, plain, rtol=0, atol=tolerance * largest)
        np.testing.assert_allclose(apart, plain, rtol=0, atol=tolerance * largest)
        np.testing.assert_array_equal(again, found)


@pytest.mark.parametrize("seed", range(80))
def test_random_networks(seed):
    rng = np.random.default_rng(seed)
    net, shape = random_network(rng)
    dtype, tolerance = ("float64", 1e-12) if seed % 2 else ("float32", 2e-5)
    assert_same_as_plain(net, random_inputs(rng, net, shape, dtype), tolerance)


@pytest.mark.parametrize("shape", [(1, 130, 7, 7), (2, 19, 30, 33), (3, 16, 45, 41)])
@pytest.mark.parametrize("kernel", [1, 3])
def test_layers_that_are_cut_into_blocks(shape, kernel):
    net = sym.Convolution(data, num_filter=40000 // shape[2] ** 2, kernel=(kernel, kernel), pad=(1, 1)).relu()
    assert_same_as_plain(net, random_inputs(np.random.default_rng(0), net, shape))


@pytest.mark.parametrize("shape", [(8, 200), (3, 7, 131), (61, 700)])
def test_dense_layers(shape):
    hidden = sym.LeakyReLU(sym.FullyConnected(data, num_hidden=133, flatten=False), act_type="prelu")
    net = sym.relu(data + sym.FullyConnected(hidden, num_hidden=shape[-1], flatten=False, no_bias=True))
    assert Plan(net, "null", data=shape).forward.count("_layer") == 2
    assert_same_as_plain(net, random_inputs(np.random.default_rng(0), net, shape))


@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
def test_special_values_pass_through_activations_and_pooling(special):
    x = sym.Convolution(data, num_filter=9, kernel=(1, 1))
    y = sym.Convolution(data, num_filter=9, kernel=(2, 2))
    net = sym.Group([sym.Pooling(x.relu(), kernel=(3, 3), pad=(1, 1)), y.clip(0, 6)])
    inputs = random_inputs(np.random.default_rng(0), net, (1, 3, 6, 6))
    inputs[0][0, 1, 2, 3] = special
    assert_same_as_plain(net, inputs)


@pytest.mark.parametrize("seed", range(24))
def test_skipping_zeros_changes_no_bit(seed):
    rng = np.random.default_rng(seed)
    shape = (int(rng.choice([1, 2])), int(rng.choice([40, 64, 75, 200])), *map(int, rng.integers(9, 24, size=2)))
    options = [{"kernel": (1, 1)}, {"kernel": (3, 3), "stride": (2, 2)}, {"kernel": (2, 3), "dilate": (1, 2)}][seed % 3]
    wide = sym.Convolution(data, num_filter=int(rng.choice([64, 83, 96, 170])), pad=(seed % 2, 0), **options)
    net = [wide, sym.BatchNorm(wide).clip(0, 0.5), sym.LeakyReLU(wide + sym.var("addend"), act_type="prelu")][seed // 8]
    dtype, tolerance = ("float64", 1e-12) if seed % 4 == 0 else ("float32", 2e-5)
    x, *parameters = random_inputs(rng, net, shape, dtype)
    x *= nd.array(rng.random(shape) < 0.2, dtype=dtype)
    assert_same_as_plain(net, [x, *parameters], tolerance)
    # Inputs of 1e-30 are not skipped as zeros are, and they vanish in rounding. So both paths must give the same bits.
    almost = x + (x == 0) * 1e-30
    op = nd.CachedOp(net)
    np.testing.assert_array_equal(results(op, [x, *parameters]), results(op, [almost, *parameters]))


@pytest.mark.parametrize("special", [np.nan, np.inf])
@pytest.mark.parametrize("operand", ["data", "weight"])
def test_special_values_among_zeros(special, operand):
    net = sym.Convolution(data, num_filter=130, kernel=(1, 1), no_bias=True)
    x, weight = nd.zeros((1, 70, 6, 6)), nd.ones((130, 70, 1, 1))
    expected = np.zeros((1, 130, 6, 6), "float32")
    if operand == "data":
        x[0, 69, 2, 3] = expected[0, :, 2, 3] = special
    else:
        weight[77, 69], expected[0, 77] = special, np.nan
    np.testing.assert_array_equal(nd.CachedOp(net)(x, weight).asnumpy(), expected)


def test_a_residual_block_is_two_layers_between_conversions():
    shape = (1, 16, 8, 8)
    hidden = sym.BatchNorm(same_size(data, shape), fix_gamma=False).relu()
    net = sym.relu(sym.BatchNorm(same_size(hidden, shape), fix_gamma=False) + data)
    assert Plan(net, "null", data=shape).forward == ["_channels_last", "_layer", "_layer", "_channels_first"]
    assert "_layer" not in Plan(net, "write", data=shape).forward
    with only_passes(lib.MXAG_ALL_PASSES - PASSES["CHANNELS_LAST"]):
        assert "_layer" not in Plan(net, "null", data=shape).forward


@pytest.mark.parametrize(("filters", "no_bias"), [(1, False), (2, True), (4, False), (7, True)])
def test_a_few_filters_at_the_end_write_planes(filters, no_bias):
    shape = (2, 19, 41, 37)
    net = sym.Convolution(same_size(data, shape).relu(), num_filter=filters, kernel=(1, 1), no_bias=no_bias)
    assert Plan(net, "null", data=shape).forward == ["_channels_last", "_layer", "_mix_to_planes"]
    assert_same_as_plain(net, random_inputs(np.random.default_rng(0), net, shape))


def separable(x, width, stride=1, size=3):
    wide = sym.BatchNorm(sym.Convolution(x, num_filter=width, kernel=(1, 1)), fix_gamma=False).clip(0, 6)
    options = {"kernel": (size, size), "pad": (size // 2, size // 2), "stride": (stride, stride)}
    return sym.Convolution(
        sym.Convolution(wide, num_filter=width, num_group=width, **options), num_filter=11, kernel=(1, 1)
    )


@pytest.mark.parametrize("seed", range(20))
def test_random_layers_with_large_results(seed):
    rng = np.random.default_rng(seed)
    shape = (int(rng.choice([1, 1, 2])), int(rng.choice([2, 3, 5])), *map(int, rng.integers(55, 75, size=2)))
    net = sym.Convolution(data, num_filter=int(rng.choice([22, 24, 32])), **window(rng, shape) | {"stride": (1, 1)})
    for _ in range(4):
        step = STEPS[rng.integers(7)]
        net = step(rng, net, net.infer_shape(data=shape)[1][0])
    dtype, tolerance = ("float64", 1e-12) if seed % 4 == 0 else ("float32", 2e-5)
    assert_same_as_plain(net, random_inputs(rng, net, shape, dtype), tolerance)


@pytest.mark.parametrize(("stride", "size"), [(1, 3), (2, 3), (1, 5), (2, 1)])
def test_a_separable_block_runs_as_one_chain(stride, size):
    shape = (2, 3, 61, 47)
    net = separable(data, 88, stride, size)
    assert Plan(net, "null", data=shape).forward == ["_layer_chain", "_channels_first"]
    assert_same_as_plain(net, random_inputs(np.random.default_rng(0), net, shape))


def test_a_long_run_of_layers_is_cut_into_chains():
    shape = (1, 11, 90, 90)
    net = data
    for _ in range(5):
        net = separable(net, 40)
    net = net + data
    assert Plan(net, "null", data=shape).forward.count("_layer_chain") == 2
    assert_same_as_plain(net, random_inputs(np.random.default_rng(0), net, shape))


GROWTH = [
    lambda x: [sym.Convolution(sym.BatchNorm(x).relu(), num_filter=13, kernel=(1, 1))],
    lambda x: [sym.Convolution(x, num_filter=16, kernel=(3, 3), pad=(1, 1)).relu()],
    lambda x: [sym.Convolution(x, num_filter=n, kernel=(1, 3), pad=(0, 1)) for n in (8, 19)],
    lambda x: [sym.Pooling(x, kernel=(3, 3), pad=(1, 1)), separable(x, 24)],
    lambda x: [separable(x, 24), sym.Convolution(sym.BatchNorm(x), num_filter=8, kernel=(1, 1))],
    lambda x: [sym.tanh(x)],
    lambda x: [x],
]


@pytest.mark.parametrize("seed", range(30))
def test_blocks_that_keep_adding_channels(seed):
    rng = np.random.default_rng(seed)
    shape = (2, 5, 9, 7) if seed % 3 else (1, 5, 50, 60)
    stages = [sym.Convolution(data, num_filter=int(rng.choice([9, 24])), kernel=(1, 1))]
    for _ in range(3):
        stages.append(sym.concat(stages[-1], *GROWTH[rng.integers(len(GROWTH))](stages[-1])))
    late_reader = sym.BatchNorm(stages[rng.integers(len(stages))])
    net = sym.Group([stages[-1], late_reader]) if seed % 2 else stages[-1]
    assert_same_as_plain(net, random_inputs(rng, net, shape))


def test_a_dense_block_copies_nothing():
    net = sym.Convolution(data, num_filter=16, kernel=(1, 1))
    for _ in range(3):
        net = sym.concat(net, *GROWTH[1](net))
    first, *layers, last = Plan(net, "null", data=(1, 8, 12, 12)).forward
    assert (first, last) == ("_channels_last", "_channels_first")
    assert len(layers) <= 5
    assert all(layer.startswith("_layer") for layer in layers)


@pytest.mark.parametrize(("batch", "size"), [(1, 150), (5, 37)])
def test_an_lstm_sees_its_parameters_change(batch, size):
    state = sym.zeros((2, batch, size))
    net = sym.RNN(data, sym.var("parameters"), state, state, mode="lstm", state_size=size, num_layers=2)
    assert Plan(net, "null", data=(7, batch, 20)).forward.count("_lstm_prediction") == 2
    x, parameters = random_inputs(np.random.default_rng(0), net, (7, batch, 20))
    for _ in range(2):
        parameters *= -0.3
        assert_same_as_plain(net, [x, parameters])
