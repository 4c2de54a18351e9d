"""BatchNorm and its kin."""

import numpy as np

from .sample import Fixed, Positive, Sample

MOVING = [Fixed([0.5, -0.25, 0]), Fixed([1, 2, 0.5])]
STATISTICS = {"output_mean_var": True}


def other_axes(x, axis):
    return tuple(k for k in range(x.ndim) if k != axis % x.ndim)


def along(vector, x, axis):
    return np.expand_dims(vector, other_axes(x, axis))


def moments(x, axes):
    return [x.mean(axes, keepdims=True), x.var(axes, keepdims=True)]


def standardize(x, gamma, beta, mean, var, axis, eps):
    return (x - mean) / np.sqrt(var + eps) * along(gamma, x, axis) + along(beta, x, axis)


def batch_norm(operator, shape, training=True, **params):
    axis, eps, momentum = params.get("axis", 1), params.get("eps", 1e-3), params.get("momentum", 0.9)
    uses_batch = training and not params.get("use_global_stats")

    def statistics(x, moving):
        return [m.ravel() for m in moments(x, other_axes(x, axis))] if uses_batch else moving

    def reference(x, gamma, beta, *moving):
        mean, var = statistics(x, moving)
        gamma = np.ones(3) if params.get("fix_gamma", True) else gamma
        y = standardize(x, gamma, beta, along(mean, x, axis), along(var, x, axis), axis, eps)
        y = np.maximum(y, 0) if operator.endswith("ReLU") else y
        spread = 1 / np.sqrt(var + eps) if operator == "BatchNorm" else var
        return [y, mean, spread] if params.get("output_mean_var") else y

    def updates(x, gamma, beta, *moving):
        pairs = zip(moving, statistics(x, moving), strict=True)
        return {3 + i: momentum * old + (1 - momentum) * new for i, (old, new) in enumerate(pairs)}

    return Sample(
        operator,
        [shape, (3,), (3,), *MOVING],
        reference,
        params,
        updates=updates if uses_batch else None,
        training=training,
        dtypes=("float64", "float32") if params.get("output_mean_var") else Sample.dtypes,
    )


def layer_norm(x, gamma, beta, axis=-1, eps=1e-5):
    mean, var = moments(x, axis)
    return [standardize(x, gamma, beta, mean, var, axis, eps), mean, np.sqrt(var + eps)]


def group_norm(x, gamma, beta, eps=1e-5):
    groups = x.reshape(len(x), len(gamma), -1)
    mean, var = moments(groups, 2)
    y = standardize(groups, gamma, beta, mean, var, 1, eps)
    return [y.reshape(x.shape), mean[..., 0], np.sqrt(var + eps)[..., 0]]


def channel_norm(x, gamma, beta):
    mean, var = moments(x, 0)
    return [standardize(x, gamma, beta, mean, var, 1, 0.1), mean, var]


def layer_gradients(x, gamma, g, mean, var):
    """Along axis 1 of a matrix, with an eps of 0.1."""
    unit, scaled = (x - mean) / np.sqrt(var + 0.1), g * gamma
    fit = scaled.mean(1, keepdims=True) + unit * (scaled * unit).mean(1, keepdims=True)
    return [(scaled - fit) / np.sqrt(var + 0.1), (g * unit).sum(0), g.sum(0)]


def unit_length(axes):
    return lambda x: x / np.sqrt((x * x).sum(axes, keepdims=True) + 1e-10)


def response_norm(x, nsize, alpha=1e-4, beta=0.75, knorm=2):
    channels = np.arange(x.shape[1])
    window = np.abs(channels[:, None] - channels) <= nsize // 2
    return x / (knorm + alpha / nsize * np.einsum("ij,njhw->nihw", window, x * x)) ** beta


SAMPLES = [
    batch_norm("BatchNorm", (2, 3, 2, 2)),
    batch_norm("BatchNorm", (2, 3, 2, 2), fix_gamma=False, momentum=0.5, eps=0.1, **STATISTICS),
    batch_norm("BatchNorm", (2, 4, 3), fix_gamma=False, axis=-1),
    batch_norm("BatchNorm", (3, 5), fix_gamma=False, axis=0),
    batch_norm("BatchNorm", (2, 3, 2), fix_gamma=False, use_global_stats=True, **STATISTICS),
    batch_norm("BatchNorm", (4, 3), training=False, fix_gamma=False),
    batch_norm("BatchNorm", (9, 3, 2), training=False, fix_gamma=False),
    batch_norm("_contrib_BatchNormWithReLU", (4, 3), fix_gamma=False),
    batch_norm("BatchNorm_v1", (2, 3, 2, 2), fix_gamma=False, **STATISTICS),
    batch_norm("_contrib_SyncBatchNorm", (4, 3), key="layer", **STATISTICS),
    batch_norm("_contrib_SyncBatchNorm", (4, 3), training=False, key="layer", ndev=8),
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
SAMPLES += [
    Sample("LRN", [(2, 4, 1, 2)], lambda x, params=params: response_norm(x, **params), params)
    for params in [
        {"nsize": 1},
        {"nsize": 3, "alpha": 2, "beta": 0.6, "knorm": 1},
        {"nsize": 2**40 + 1, "alpha": 2**40},
    ]
]
