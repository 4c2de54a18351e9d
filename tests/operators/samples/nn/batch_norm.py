import numpy as np

from samples.helpers.normalizations import MOVING, along, moments, other_axes, standardize
from samples.sample import Sample

STATISTICS = {"output_mean_var": True}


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
]
