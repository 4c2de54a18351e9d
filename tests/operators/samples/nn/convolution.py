"""Convolution and its two adjoints."""

import numpy as np

from samples.sample import Sample


class Windows:
    """The definition, one tap at a time, on arrays whose channels come second."""

    def __init__(self, kernel, stride=None, dilate=None, pad=None, num_group=1, **others):
        ones = (1,) * len(kernel)
        self.kernel, self.stride, self.dilate = kernel, stride or ones, dilate or ones
        self.pad, self.groups = pad or (0,) * len(kernel), num_group

    def output_size(self, size):
        axes = zip(size, self.kernel, self.stride, self.dilate, self.pad, strict=True)
        return tuple((n + 2 * p - (k - 1) * d - 1) // s + 1 for n, k, s, d, p in axes)

    def padded(self, x):
        return np.pad(x, [(0, 0), (0, 0), *((p, p) for p in self.pad)])

    def taps(self, output_size):
        """Each tap's index into the weight, and into the padded input."""
        for tap in np.ndindex(*self.kernel):
            axes = zip(tap, self.dilate, self.stride, output_size, strict=True)
            yield (..., *tap), (..., *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, s, n in axes))

    def grouped(self, images):
        """(batch, group, channel, position)"""
        return images.reshape(len(images), self.groups, images.shape[1] // self.groups, -1)

    def matrices(self, weight):
        return weight.reshape(self.groups, -1, weight.shape[1])

    def to_output(self, x, weight):
        size, padded = self.output_size(x.shape[2:]), self.padded(x)
        y = sum(self.matrices(weight[tap]) @ self.grouped(padded[window]) for tap, window in self.taps(size))
        return y.reshape(len(x), len(weight), *size)

    def to_input(self, y, weight, size):
        x = self.padded(np.zeros((len(y), self.groups * weight.shape[1], *size)))
        for tap, window in self.taps(y.shape[2:]):
            x[window] += (self.matrices(weight[tap]).swapaxes(1, 2) @ self.grouped(y)).reshape(x[window].shape)
        return x[(..., *(slice(p, p + n) for p, n in zip(self.pad, size, strict=True)))]

    def to_weight(self, x, y):
        weight, padded = np.zeros((y.shape[1], x.shape[1] // self.groups, *self.kernel)), self.padded(x)
        for tap, window in self.taps(y.shape[2:]):
            products = self.grouped(y) @ self.grouped(padded[window]).swapaxes(2, 3)
            weight[tap] = products.sum(0).reshape(weight.shape[:2])
        return weight


def row(operator, shapes, function, params):
    """`shapes` and `function` have the channels second, whatever the layout. A third input is the bias."""
    axis = -1 if params.get("layout", "").endswith("C") else 1

    def reference(first, second, bias=0):
        result = function(np.moveaxis(first, axis, 1), np.moveaxis(second, axis, 1))
        return np.moveaxis(np.moveaxis(result, 1, -1) + bias, -1, axis)

    inputs = [np.moveaxis(np.empty(shape), 1, axis).shape for shape in shapes[:2]] + shapes[2:]
    return Sample(operator, inputs, reference, params)


def convolution(data, weight, bias=True, **params):
    params |= {"kernel": weight[2:], "num_filter": weight[0], "no_bias": not bias}
    return row("Convolution", [data, weight] + [weight[:1]] * bias, Windows(**params).to_output, params)


def deconvolution(data, weight, size, bias=False, true_pad=None, **params):
    filters = weight[1] * params.get("num_group", 1)
    params |= {"kernel": weight[2:], "num_filter": filters} | ({"no_bias": False} if bias else {})
    windows = Windows(**params | ({"pad": true_pad} if true_pad else {}))
    shapes = [data, weight] + [(filters,)] * bias
    return row("Deconvolution", shapes, lambda y, w: windows.to_input(y, w, size), params)


def weight_gradient(data, output, **params):
    params["num_filter"] = output[1]
    return row("_convolution_weight", [data, output], Windows(**params).to_weight, params)


SAMPLES = [
    convolution((2, 2, 7), (3, 2, 3), stride=(2,), pad=(2,)),
    convolution((2, 2, 4, 5), (3, 2, 2, 3)),
    convolution((1, 4, 7, 6), (2, 2, 2, 3), False, stride=(3, 2), dilate=(2, 1), pad=(1, 0), num_group=2),
    convolution((2, 3, 4, 4), (3, 1, 3, 3), stride=(2, 1), pad=(1, 1), num_group=3),
    convolution((1, 3, 2, 2), (2, 3, 1, 1)),
    convolution((1, 2, 3, 4, 3), (2, 2, 2, 2, 3), stride=(1, 2, 1), pad=(0, 1, 1), layout="NCDHW"),
    convolution((2, 4, 3, 5), (2, 2, 2, 3), stride=(1, 2), num_group=2, layout="NHWC"),
    convolution((1, 2, 3, 2, 4), (3, 2, 2, 1, 2), layout="NDHWC"),
    deconvolution((2, 2, 3), (2, 3, 3), (8,), stride=(3,), pad=(1,), adj=(1,)),
    deconvolution((2, 4, 2, 3), (4, 3, 2, 2), (4, 5), True, stride=(2, 1), dilate=(1, 2), num_group=2),
    deconvolution((1, 2, 3, 3), (2, 1, 3, 3), (4, 7), true_pad=(2, 0), stride=(2, 2), target_shape=(4, 7), pad=(9, 9)),
    deconvolution((1, 2, 2, 2), (2, 1, 4, 4), (4, 4), True, stride=(2, 2), pad=(1, 1), num_group=2),
    deconvolution((1, 2, 2, 1, 2), (2, 2, 2, 2, 2), (3, 2, 4), stride=(1, 1, 2)),
    deconvolution((2, 3, 2, 2), (3, 2, 2, 3), (3, 4), True, layout="NHWC"),
    weight_gradient((2, 4, 6), (2, 6, 3), kernel=(3,), stride=(2,), pad=(1,), num_group=2),
    weight_gradient((2, 2, 3, 4), (2, 3, 2, 2), kernel=(2, 3), layout="NHWC"),
]
