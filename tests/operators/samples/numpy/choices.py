import numpy as np
from scipy import stats

from samples.helpers.distributions import DRAWS, assert_follows, follows
from samples.numpy.samplers import sampler

P = (0.125, 0, 0.5, 0.25, 0.125)


def are_counts(outputs, inputs):
    assert outputs[0].sum(1).tolist() == [50] * DRAWS
    assert not outputs[0][:, 1].any()
    for category in (0, 2, 3, 4):
        assert_follows(outputs[0][:, category], stats.binom(50, P[category]))


def are_the_possible_ones(outputs, inputs):
    assert sorted(outputs[0]) == np.flatnonzero(P).tolist()


SAMPLES = [
    sampler("_numpy_random_choice", follows(stats.rv_discrete(values=(range(5), P))), "int64", [P], a=5, weighted=True),
    sampler("_numpy_random_choice", are_the_possible_ones, "int64", [P], a=5, weighted=True, replace=False, size=4),
    sampler("_npi_choice", follows(stats.randint(0, 5)), "int64", [P]),
    sampler("_numpy_random_multinomial", are_counts, "int64", [P], n=50),
    sampler("_npi_multinomial", are_counts, "int64", n=50, pvals=P),
]
