"""A small saved classifier, and what it computes according to NumPy."""

import numpy as np

from mxautograd import nd, sym

WEIGHT = np.array([[1, -2, 0.5], [0, 1, -1]])
BIAS, MEAN, VARIANCE = np.array([[0.5, -1], [1, 2], [4, 0.25]])


def hidden(x):
    return x @ WEIGHT.T + BIAS


def probabilities(x):
    scores = np.exp((hidden(x) - MEAN) / np.sqrt(VARIANCE + 1e-3))
    return scores / scores.sum(1, keepdims=True)


def save(folder):
    """Returns the paths of the symbol and of the parameters."""
    paths = folder / "model-symbol.json", folder / "model-0000.params"
    net = sym.BatchNorm(sym.FullyConnected(sym.var("data"), num_hidden=2, name="fc"), name="bn")
    sym.SoftmaxOutput(net, name="softmax").save(paths[0])
    arrays = {"arg:fc_weight": WEIGHT, "arg:fc_bias": BIAS, "arg:bn_gamma": [1, 1], "arg:bn_beta": [0, 0]}
    arrays |= {"aux:bn_moving_mean": MEAN, "aux:bn_moving_var": VARIANCE}
    nd.save(paths[1], {name: nd.array(values) for name, values in arrays.items()})
    return paths
