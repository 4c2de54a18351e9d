import numpy as np

from samples.helpers.normalizations import moments, standardize
from samples.sample import Sample

STATISTICS = {"output_mean_var": True}


def layer_norm(x, gamma, beta, axis=-1, eps=1e-5):
    mean, var = moments(x, axis)
    return [standardize(x, gamma, beta, mean, var, axis, eps), mean, np.sqrt(var + eps)]


def group_norm(x, gamma, beta, eps=1e-5):
    groups = x.reshape(len(x), len(gamma), -1)
    mean, var = moments(groups, 2)
    y = standardize(groups, gamma, beta, mean, var, 1, eps)
    return [y.reshape(x.shape), mean[..., 0], np.sqrt(var + eps)[..., 0]]


def unit_length(axes):
    return lambda x: x / np.sqrt((x * x).sum(axes, keepdims=True) + 1e-10)


SAMPLES = [
    Sample("LayerNorm", [(2, 5), (5,), (5,)], lambda *a: layer_norm(*a)[0]),
    Sample(
        "LayerNorm", [(2, 4, 3), (4,), (4,)], lambda *a: layer_norm(*a, 1, 0.1), {"axis": 1, "eps": 0.1, **STATISTICS}
    ),
    Sample("GroupNorm", [(2, 4, 3), (2,), (2,)], group_norm, {"num_groups": 2, **STATISTICS}),
    Sample("GroupNorm", [(2, 3, 2, 2), (1,), (1,)], lambda *a: group_norm(*a)[0]),
    Sample("InstanceNorm", [(2, 3, 2, 3), (3,), (3,)], lambda *a: group_norm(*a, 1e-3)[0]),
    Sample("L2Normalization", [(2, 3, 2)], unit_length((1, 2))),
    Sample("L2Normalization", [(2, 3, 2)], unit_length(1), {"mode": "channel"}),
    Sample("L2Normalization", [(2, 3, 2, 2)], unit_length((2, 3)), {"mode": "spatial"}),
]
