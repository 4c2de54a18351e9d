import numpy as np

from samples.helpers.normalizations import MOVING, moments, standardize
from samples.sample import Positive, Sample


def channel_norm(x, gamma, beta):
    mean, var = moments(x, 0)
    return [standardize(x, gamma, beta, mean, var, 1, 0.1), mean, var]


def layer_gradients(x, gamma, g, mean, var):
    """Along axis 1 of a matrix, with an eps of 0.1."""
    unit, scaled = (x - mean) / np.sqrt(var + 0.1), g * gamma
    fit = scaled.mean(1, keepdims=True) + unit * (scaled * unit).mean(1, keepdims=True)
    return [(scaled - fit) / np.sqrt(var + 0.1), (g * unit).sum(0), g.sum(0)]


SAMPLES = [
    Sample("_standardize", [(4, 3), (3,), (3,)], channel_norm, {"axis": 1, "eps": 0.1, "statistics": "channel"}),
    Sample(
        "_standardize_grad",
        [(2, 3), (3,), (2, 3), (2, 1), Positive(2, 1)],
        layer_gradients,
        {"axis": 1, "eps": 0.1, "statistics": "layer"},
    ),
    Sample(
        "_standardize_with", [(2, 3), (3,), (3,), *MOVING], lambda *a: standardize(*a, 1, 0.1), {"axis": 1, "eps": 0.1}
    ),
]
