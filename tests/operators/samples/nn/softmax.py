import numpy as np

from samples.sample import At, Fixed, Positive, Sample


def log_softmax(x, axis=-1):
    return x - np.logaddexp.reduce(x, axis, keepdims=True)


def softmax(x, axis=-1):
    return np.exp(log_softmax(x, axis))


def softmax_within(x, length):
    """Along axis 1."""
    weights = np.exp(x) * (np.indices(x.shape)[1] < length[:, None])
    return weights / np.maximum(weights.sum(1, keepdims=True), 1e-300)


SAMPLES = [
    Sample("softmax", [(2, 3)], softmax),
    Sample("softmax", [(2, 3, 2)], lambda x: softmax(x / 0.5, 1), {"axis": 1, "temperature": 0.5}),
    Sample("softmax", [(2, 3)], softmax, {"dtype": "float64"}, output_dtype="float64"),
    Sample("softmax", [At([1000, 1000, -np.inf])], lambda x: np.array([0.5, 0.5, 0]), gradients=[[0, 0, 0]]),
    Sample("softmax", [(3, 4), Fixed([2, 0, 9], "int32")], softmax_within, {"use_length": True}),
    Sample("softmax", [(2, 3, 2), Fixed([[1, 3], [2, -1]])], softmax_within, {"use_length": True, "axis": 1}),
    Sample("log_softmax", [(2, 19)], log_softmax),
    Sample("log_softmax", [(3, 2)], lambda x: log_softmax(x / -2, 0), {"axis": 0, "temperature": -2}),
    Sample("log_softmax", [At([0, -2000])], lambda x: x, gradients=[[-1, 1]]),
    Sample("softmin", [(2, 3)], lambda x: softmax(-x)),
    Sample("softmin", [(3, 2)], lambda x: softmax(-x / 3, 0), {"axis": 0, "temperature": 3}),
    Sample("_softmax_grad", [(2, 3), Positive(2, 3)], lambda g, y: y * (g - (g * y).sum(1, keepdims=True))),
    Sample(
        "_softmax_grad",
        [(3, 2), (3, 2)],
        lambda g, y: 2 * (g - np.exp(y) * g.sum(0)),
        {"axis": 0, "scale": 2, "logarithm": True},
    ),
    Sample("SoftmaxActivation", [(2, 3, 2)], lambda x: softmax(x, (1, 2))),
    Sample("SoftmaxActivation", [(2, 3, 2)], lambda x: softmax(x, 1), {"mode": "channel"}),
]
