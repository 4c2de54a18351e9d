import numpy as np

from samples.sample import Sample


def response_norm(x, nsize, alpha=1e-4, beta=0.75, knorm=2):
    channels = np.arange(x.shape[1])
    window = np.abs(channels[:, None] - channels) <= nsize // 2
    return x / (knorm + alpha / nsize * np.einsum("ij,njhw->nihw", window, x * x)) ** beta


SAMPLES = [
    *(
        Sample("LRN", [(2, 4, 1, 2)], lambda x, params=params: response_norm(x, **params), params)
        for params in [
            {"nsize": 1},
            {"nsize": 3, "alpha": 2, "beta": 0.6, "knorm": 1},
            {"nsize": 2**40 + 1, "alpha": 2**40},
        ]
    ),
]
