import numpy as np
from scipy import stats

from samples.helpers.distributions import DRAWS, assert_follows, follows
from samples.sample import Fixed, Sample

# Name: (MXNet's name, the law, its parameters).
LAWS = {
    "uniform": ("uniform", stats.uniform(-2, 7), {"low": -2, "high": 5}),
    "normal": ("normal", stats.norm(1, 3), {"loc": 1, "scale": 3}),
    "gumbel": ("gumbel", stats.gumbel_r(1, 3), {"loc": 1, "scale": 3}),
    "logistic": ("logistic", stats.logistic(1, 3), {"loc": 1, "scale": 3}),
    "gamma": ("gamma", stats.gamma(2, 0, 3), {"shape": 2, "scale": 3}),
    "exponential": ("exponential", stats.expon(0, 3), {"scale": 3}),
    "rayleigh": ("rayleigh", stats.rayleigh(0, 3), {"scale": 3}),
    "weibull": ("weibull", stats.weibull_min(3), {"a": 3}),
    "pareto": ("pareto", stats.lomax(3), {"a": 3}),
    "power": ("powerd", stats.powerlaw(3), {"a": 3}),
    "lognormal": (None, stats.lognorm(0.5, 0, np.e), {"mean": 1, "sigma": 0.5}),
    "laplace": (None, stats.laplace(1, 3), {"loc": 1, "scale": 3}),
    "beta": (None, stats.beta(0.5, 3), {"a": 0.5, "b": 3}),
}


def sampler(name, check, dtype, inputs=(), **params):
    arrays = [Fixed(x) for x in inputs]
    return Sample(name, arrays, None, {"size": DRAWS} | params, check=check, dtypes=("float32",), output_dtype=dtype)


def are_shares(outputs, inputs):
    np.testing.assert_allclose(outputs[0].sum(1), np.ones(DRAWS))
    assert_follows(outputs[0][:, 1], stats.beta(2, 3.5))


SAMPLES = [
    *(sampler(f"_numpy_random_{name}", follows(law), "float64", p.values()) for name, (_, law, p) in LAWS.items()),
    *(sampler(f"_npi_{name}", follows(law), "float32", **p) for name, law, p in LAWS.values() if name),
    sampler("_npi_uniform_n", follows(stats.uniform(1, 2), shape=(DRAWS, 1)), "float32", [[3]], low=1),
    sampler("_npi_normal_n", follows(stats.norm(3, 2), shape=(DRAWS, 1)), "float32", [[3]], scale=2),
    sampler("_npi_bernoulli", follows(stats.bernoulli(0.25)), "float32", prob=0.25),
    sampler("_npi_bernoulli", follows(stats.bernoulli(0.75)), "float32", [np.log(3)], is_logit=True),
    sampler("_numpy_random_dirichlet", are_shares, "float64", [[0.5, 2, 3]]),
    *(sampler("_numpy_random_binomial", follows(stats.binom(n, 0.25)), "int64", [n, 0.25]) for n in (5, 40, 2**30)),
    sampler("_numpy_random_poisson", follows(stats.poisson(3)), "int64", [3]),
    sampler("_numpy_random_randint", follows(stats.randint(-2, 5)), "int64", [-2, 5]),
]
