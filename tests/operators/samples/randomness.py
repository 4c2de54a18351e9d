"""Samplers, checked against SciPy's distributions, and densities."""

import numpy as np
from scipy import stats

from .sample import Fixed, Positive, Sample, Uniform

DRAWS = 4001
# Dvoretzky, Kiefer and Wolfowitz: the empirical distribution strays further than this once in 10,000 seeds.
STRAY = np.sqrt(np.log(2e4) / 2)
WIDE = ("float64", "float32")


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


def samplers(name):
    law, names, sets = LAWS[name]
    numbers = dict(zip(names, sets[0], strict=True))
    arrays = [Fixed(column) for column in np.transpose(sets)]
    first, every = follows(law(*sets[0])), follows(*(law(*each) for each in sets), shape=(len(sets), DRAWS))
    return [
        Sample(f"_random_{name}", [], None, numbers | {"shape": DRAWS}, check=first, dtypes=("float32",)),
        Sample(f"_random_{name}_like", [Fixed(np.zeros(DRAWS))], None, numbers, check=first, dtypes=WIDE),
        *(
            Sample(f"_sample_{name}", arrays, None, {"shape": DRAWS, "dtype": dtype}, check=every, dtypes=(dtype,))
            for dtype in WIDE
        ),
    ]


def randint(low, high, dtype):
    params = {"low": low, "high": high, "shape": DRAWS, "dtype": dtype}
    return Sample("_random_randint", [], None, params, check=follows(stats.randint(low, high)), dtypes=(dtype,))


def dropout(shape, p, axes=(), training=True, **params):
    def check(outputs, inputs):
        kept = outputs[0] != 0
        np.testing.assert_allclose(outputs[0], kept * inputs[0] / (1 - p), rtol=2e-3)
        assert (kept == kept.all(axes, keepdims=True)).all()
        assert_follows(kept.all(axes).astype(int), stats.bernoulli(1 - p))

    return Sample("Dropout", [shape], None, {"p": p, "axes": axes, **params}, check=check, training=training)


CHANCES = np.array([[0, 1, 2, 0, 5, 0], [4, 1, 1, 1, 0, 1]]) / 8
CATEGORIES = follows(*(stats.rv_discrete(values=(range(6), row)) for row in CHANCES), shape=(2, DRAWS))


def check_log_probabilities(outputs, inputs):
    np.testing.assert_allclose(outputs[1], np.log(np.take_along_axis(inputs[0], outputs[0], -1)))


def check_shuffled(outputs, inputs):
    assert sorted(outputs[0].tolist()) == sorted(inputs[0].tolist())
    assert (outputs[0] != inputs[0]).any()


def check_permutation(outputs, inputs):
    check_shuffled(outputs, [np.arange(20)])


def check_zipfian(outputs, inputs):
    classes, trials = outputs
    assert_follows(classes[:, 0], stats.rv_discrete(values=(range(5), np.diff(np.log(np.arange(1, 7))) / np.log(6))))
    assert (np.sort(classes) == np.arange(5)).all()
    assert trials.min() == 5 < trials.max()


def density(name, sample, *parameters, law=None):
    def logarithm(x, *values):
        frozen = (law or LAWS[name][0])(*(value[:, None] for value in values))
        return frozen.logpmf(x) if hasattr(frozen, "pmf") else frozen.logpdf(x)

    return [
        Sample(
            f"_random_pdf_{name}",
            [sample, *parameters],
            logarithm,
            {"is_log": True},
            order=0 if name == "uniform" else 2,
        ),
        Sample(f"_random_pdf_{name}", [sample, *parameters], lambda *values: np.exp(logarithm(*values))),
    ]


def dirichlet(x, alpha):
    return np.array([stats.dirichlet(row).pdf(points.T) for points, row in zip(x, alpha, strict=True)])


COUNTS = Fixed([[0, 1, 4], [2, 0, 7]])
SIMPLEX = Fixed([[[0.25, 0.25, 0.5], [0.125, 0.75, 0.125]]] * 2)

SAMPLES = [
    *(sample for name in LAWS for sample in samplers(name)),
    Sample(
        "_random_generalized_negative_binomial",
        [],
        None,
        {"mu": 3, "alpha": 0, "shape": DRAWS},
        check=follows(stats.poisson(3)),
        dtypes=("float32",),
    ),
    Sample("_sample_normal", [(2, 3), Fixed(np.zeros((2, 3)))], lambda mean, _: mean, output_dtype="float32", order=0),
    Sample(
        "_draw",
        [Fixed([1]), Fixed([2])],
        None,
        {"distribution": "normal", "shape": (1, DRAWS), "dtype": "float64"},
        check=follows(stats.norm(1, 2), shape=(1, DRAWS)),
        dtypes=("float64",),
    ),
    randint(-3, 4, "int32"),
    randint(-(2**40), 2**41, "int64"),
    dropout((40, 30), 0.3),
    dropout((2, 300, 3), 0.6, (0, -1), training=False, mode="always"),
    Sample("Dropout", [(2, 3)], lambda x: x, training=False),
    Sample("Dropout", [(2, 3)], lambda x: x, {"p": 0}),
    Sample("Dropout", [(2, 3)], np.zeros_like, {"p": 1}),
    Sample("_categories", [Fixed(3 * CHANCES)], None, {"shape": DRAWS}, check=CATEGORIES, output_dtype="int64"),
    Sample("_sample_multinomial", [Fixed(CHANCES)], None, {"shape": DRAWS}, check=CATEGORIES, output_dtype="int32"),
    Sample(
        "_sample_multinomial", [Fixed([0, 0, 1])], lambda _: np.array([2]), {"dtype": "uint8"}, output_dtype="uint8"
    ),
    Sample(
        "_sample_multinomial",
        [Positive(2, 4)],
        None,
        {"shape": 6, "get_prob": True},
        check=check_log_probabilities,
        dtypes=("float64",),
        output_dtype=["int32", "float64"],
    ),
    Sample("_shuffle", [(20, 2)], None, check=check_shuffled, dtypes=(*WIDE, "int32")),
    Sample("_permutation", [], None, {"shape": 20}, check=check_permutation, dtypes=("int64",)),
    Sample(
        "_sample_unique_zipfian",
        [],
        None,
        {"range_max": 5, "shape": (DRAWS, 5)},
        check=check_zipfian,
        dtypes=("int64",),
    ),
    *density("uniform", Uniform((2, 4), -2, 2), Uniform((2,), -1, -0.5), Positive(2)),
    *density("normal", (2, 3), (2,), Positive(2)),
    *density("exponential", Positive(2, 3), Positive(2)),
    *density(
        "gamma", Positive(2, 3), Positive(2), Positive(2), law=lambda shape, rate: stats.gamma(shape, 0, 1 / rate)
    ),
    *density("poisson", COUNTS, Positive(2)),
    *density("negative_binomial", COUNTS, Positive(2), Uniform((2,), 0.2, 0.8)),
    *density("generalized_negative_binomial", COUNTS, Positive(2), Positive(2)),
    Sample("_random_pdf_poisson", [Fixed([[-1, 0, 1]]), Fixed([0])], lambda *_: np.array([[0, 1, 0]])),
    Sample("_random_pdf_dirichlet", [SIMPLEX, Positive(2, 3)], dirichlet),
]
