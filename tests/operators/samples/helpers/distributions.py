"""Checks of samplers against SciPy's distributions."""

import numpy as np
from scipy import stats

DRAWS = 4001

# Dvoretzky, Kiefer and Wolfowitz: the empirical distribution strays further than this once in 10,000 seeds.
STRAY = np.sqrt(np.log(2e4) / 2)


def assert_follows(draws, law):
    values, counts = np.unique(draws, return_counts=True)
    assert np.abs(np.cumsum(counts) / draws.size - law.cdf(values)).max() < STRAY / np.sqrt(draws.size)
    assert law.support()[0] <= values[0]
    assert values[-1] <= law.support()[1]


def follows(*laws, shape=(DRAWS,)):
    def check(outputs, inputs):
        assert outputs[0].shape == shape
        for draws, law in zip(outputs[0].reshape(len(laws), -1), laws, strict=True):
            assert_follows(draws, law)

    return check


def dispersed(mean, dispersion):
    return stats.nbinom(1 / dispersion, 1 / (1 + mean * dispersion))


# Name: (law, parameter names, sets of parameters that between them take every branch of the sampler).
LAWS = {
    "uniform": (lambda low, high: stats.uniform(low, high - low), ["low", "high"], [(-2, 5), (0, 0.125)]),
    "normal": (stats.norm, ["loc", "scale"], [(0, 1), (-3, 0.25)]),
    "exponential": (lambda rate: stats.expon(0, 1 / rate), ["lam"], [(0.5,), (4,)]),
    "gamma": (lambda shape, scale: stats.gamma(shape, 0, scale), ["alpha", "beta"], [(0.25, 2), (1, 1), (9, 0.5)]),
    "poisson": (stats.poisson, ["lam"], [(0.5,), (9.5,), (10,), (1e4,)]),
    "negative_binomial": (stats.nbinom, ["k", "p"], [(1, 0.75), (20, 0.25)]),
    "generalized_negative_binomial": (dispersed, ["mu", "alpha"], [(2, 0.25), (30, 2)]),
}
