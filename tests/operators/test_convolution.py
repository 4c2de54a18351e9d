"""Convolution and its adjoints at sizes that reach each method and each of its cuts."""

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import autograd
from sample_calls import array, assert_close, on_threads
from samples.nn.convolution import Windows

TOLERANCE = {"float32": 1e-5, "float64": 1e-13}

# data, weight, other parameters
METHODS = {
    "patches: panels that span images": ((9, 3, 7, 9), (5, 3, 3, 2), {"pad": (1, 0)}),
    "patches: blocks of channels and filters": ((2, 50, 9, 9), (270, 50, 3, 3), {"stride": (2, 2), "pad": (1, 1)}),
    "patches: more taps than a panel has rows": ((2, 2, 700), (3, 2, 300), {"stride": (3,)}),
    "patches: a batch staged in slices": ((5, 4, 190, 190), (3, 4, 2, 2), {"stride": (2, 2)}),
    "patches: chunks of the batch": ((20, 1, 28, 28), (20, 1, 5, 5), {}),
    "patches: groups": ((3, 12, 11, 37), (9, 4, 3, 3), {"num_group": 3, "dilate": (2, 3), "stride": (1, 2)}),
    "patches: three axes": ((2, 3, 6, 7, 20), (4, 3, 2, 3, 4), {"stride": (2, 1, 3), "pad": (1, 2, 5)}),
    "patches: small pointwise images": ((7, 40, 3, 3), (33, 40, 1, 1), {}),
    "pointwise": ((3, 40, 13, 15), (33, 40, 1, 1), {}),
    "depthwise": ((3, 20, 33, 35), (20, 1, 3, 3), {"num_group": 20, "pad": (1, 1)}),
    "depthwise: stride": ((2, 5, 90, 200), (5, 1, 5, 5), {"num_group": 5, "pad": (2, 2), "stride": (2, 2)}),
    "depthwise: three axes": ((2, 33, 5, 6, 7), (33, 1, 2, 3, 2), {"num_group": 33, "stride": (2, 3, 1)}),
    "winograd: ragged blocks": ((2, 37, 14, 19), (70, 37, 3, 3), {"pad": (1, 1)}),
    "winograd: slices and chunks": ((5, 16, 45, 47), (17, 16, 3, 3), {}),
    "winograd: wide padding": ((2, 16, 4, 6), (16, 16, 3, 3), {"pad": (3, 2)}),
    "winograd: weights that serve several blocks": ((1, 16, 38, 37), (70, 16, 3, 3), {}),
}
EACH_METHOD = pytest.mark.parametrize("case", METHODS.values(), ids=METHODS.keys())


class Problem:
    def __init__(self, data, weight, params, dtype):
        rng = np.random.RandomState(0)
        self.params = params | {"kernel": weight[2:], "num_filter": weight[0]}
        self.windows, self.dtype = Windows(**self.params), dtype
        output = (data[0], weight[0], *self.windows.output_size(data[2:]))
        drawn = (rng.uniform(-1, 1, shape).astype(dtype) for shape in [data, weight, weight[:1], output])
        self.x, self.weight, self.bias, self.head = (values.astype("float64") for values in drawn)

    def arrays(self, *values):
        return [array(x.astype(self.dtype)) for x in values]

    def run(self, request="write", passes=1):
        """The output, and the gradients of the data and the weight."""
        x, weight, bias, head = self.arrays(self.x, self.weight, self.bias, self.head)
        for variable in (x, weight):
            variable.attach_grad(grad_req=request)
        for _ in range(passes):
            with autograd.record():
                y = mx.nd.Convolution(x, weight, bias, **self.params)
            y.backward(head)
        return [y.asnumpy(), x.grad.asnumpy() / passes, weight.grad.asnumpy() / passes]

    def expected(self):
        return [
            with_bias(self.windows.to_output(self.x, self.weight), self.bias),
            self.windows.to_input(self.head, self.weight, self.x.shape[2:]),
            self.windows.to_weight(self.x, self.head),
        ]

    def check(self, *runs):
        for want, *results in zip(self.expected(), *runs, strict=True):
            for got in results:
                assert_close(got, want, TOLERANCE[self.dtype])


def with_bias(images, bias):
    return images + bias.reshape(-1, *[1] * (images.ndim - 2))


@EACH_METHOD
@pytest.mark.parametrize("dtype", TOLERANCE)
def test_values_and_gradients(case, dtype):
    problem = Problem(*case, dtype)
    problem.check(problem.run(), problem.run("add", passes=2))


@EACH_METHOD
def test_deconvolution_with_a_bias(case):
    problem = Problem(*case, "float32")
    windows, (channels, *size) = problem.windows, problem.x.shape[1:]
    axes = zip(size, windows.pad, windows.kernel, windows.dilate, windows.stride, strict=True)
    adj = tuple((n + 2 * p - (k - 1) * d - 1) % s for n, p, k, d, s in axes)
    bias = np.arange(channels) / channels
    params = problem.params | {"num_filter": channels, "adj": adj, "no_bias": False}
    got = mx.nd.Deconvolution(*problem.arrays(problem.head, problem.weight, bias), **params)
    assert_close(got, with_bias(windows.to_input(problem.head, problem.weight, size), bias), TOLERANCE["float32"])


@EACH_METHOD
def test_rounding_does_not_depend_on_the_threads(case):
    problem, runs = Problem(*case, "float32"), []
    for threads in (1, 2, 5):
        with on_threads(threads):
            runs.append(problem.run())
    for first, *others in zip(*runs, strict=True):
        assert all(np.array_equal(first, other) for other in others)


def test_random_geometries():
    rng = np.random.RandomState(1)

    def draw(low, high, count):
        return tuple(int(n) for n in rng.randint(low, high + 1, count))

    for trial in range(150):
        axes = trial % 3 + 1
        kernel, stride, dilate, pad = draw(1, 3, axes), draw(1, 4, axes), draw(1, 3, axes), draw(0, 4, axes)
        spans = [(k - 1) * d + 1 - 2 * p for k, d, p in zip(kernel, dilate, pad, strict=True)]
        size = [max(pair) for pair in zip(draw(1, 40 // axes**2, axes), spans, strict=True)]
        (batch, groups), (channels, filters) = draw(1, 5, 2), draw(1, 2, 2)
        params = {"stride": stride, "dilate": dilate, "pad": pad, "num_group": groups}
        data, weight = (batch, groups * channels, *size), (groups * filters, channels, *kernel)
        problem = Problem(data, weight, params, rng.choice(list(TOLERANCE)))
        problem.check(problem.run())


def test_a_huge_stride_and_pad_cost_no_memory():
    x, weight = array(np.full((1, 2, 1, 1), 3.0)), array(np.ones((1, 2, 1, 1)))
    y = mx.nd.Convolution(x, weight, kernel=(1, 1), num_filter=1, no_bias=True, stride=(2**30,) * 2, pad=(2**30,) * 2)
    assert_close(y, [[[[0, 0, 0], [0, 6, 0], [0, 0, 0]]]])


@pytest.mark.parametrize(("data", "filters"), [((0, 2, 4), 3), ((2, 0, 4), 3), ((2, 2, 0), 3), ((2, 2, 4), 0)])
def test_empty_operands(data, filters):
    bias = np.arange(filters, dtype="float64")
    inputs = [array(np.ones(data)), array(np.ones((filters, data[1], 2))), array(bias)]
    for variable in inputs:
        variable.attach_grad()
    with autograd.record():
        y = mx.nd.Convolution(*inputs, kernel=(2,), pad=(1,), num_filter=filters)
    y.backward()
    assert_close(y, with_bias(np.zeros((data[0], filters, data[2] + 1)), bias))
    assert not inputs[0].grad.asnumpy().any() and not inputs[1].grad.asnumpy().any()
    assert_close(inputs[2].grad, np.full(filters, data[0] * (data[2] + 1)))


@pytest.mark.parametrize(
    ("operator", "params", "message"),
    [
        ("Convolution", {"kernel": ()}, "kernel: expected 1 to 3 sizes"),
        ("Convolution", {"kernel": (3,)}, "data: expected 3 dimensions"),
        ("Convolution", {"kernel": (0, 3)}, "kernel: expected 2 values from 1"),
        ("Convolution", {"kernel": (2, 3)}, r"weight: expected shape \(4, 4, 2, 3\)"),
        ("Convolution", {"stride": (0, 1)}, "stride: expected 2 values from 1"),
        ("Convolution", {"stride": (1,)}, "stride: expected 2 values"),
        ("Convolution", {"pad": (-1, 0)}, "pad: expected 2 values from 0"),
        ("Convolution", {"dilate": (2**40, 1)}, "dilate: expected 2 values"),
        ("Convolution", {"dilate": (3, 1)}, "at least 7 along axis 2"),
        ("Convolution", {"dilate": (2**30,) * 2, "pad": (2**30,) * 2}, "too large"),
        ("Convolution", {"num_group": 0}, "num_group: expected 1 or more"),
        ("Convolution", {"num_group": 3}, "num_filter: expected .* a multiple of num_group"),
        ("Convolution", {"num_group": 3, "num_filter": 3}, "data: expected a multiple of num_group"),
        ("Convolution", {"layout": "NCW"}, "layout: expected one with 2 spatial axes"),
        ("Deconvolution", {"adj": (1, 0)}, "adj: expected less than the stride"),
        ("Deconvolution", {"pad": (4, 0)}, "pad: expected at most 3"),
        ("Deconvolution", {"target_shape": (8, 7)}, "target_shape: expected 7 along axis 2"),
        ("Deconvolution", {"target_shape": (7, 6)}, "less an even padding"),
    ],
)
def test_bad_arguments(operator, params, message):
    x, weight = array(np.ones((1, 4, 5, 5))), array(np.ones((4, 4, 3, 3)))
    with pytest.raises(mx.MXNetError, match=message):
        getattr(mx.nd, operator)(x, weight, **{"kernel": (3, 3), "num_filter": 4, "no_bias": True} | params)
