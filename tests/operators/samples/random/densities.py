import numpy as np
from scipy import stats

from samples.helpers.distributions import LAWS
from samples.sample import Fixed, Positive, Sample, Uniform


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
