"""`mx.nd.random`. The operators' rows in tests/operators/samples compare each distribution with SciPy's."""

import numpy as np
import pytest

import mxautograd as mx
from array_checks import assert_values
from mxautograd import nd


def test_a_seed_restarts_the_numbers():
    draws = []
    for seed, ctx in ((2**32 - 1, "all"), (-1, mx.cpu()), (7, "all")):
        mx.random.seed(seed, ctx)
        draws.append(mx.random.uniform(shape=4).asnumpy().tolist())
    assert draws[0] == draws[1] != draws[2]


@pytest.mark.parametrize(
    ("name", "parameters", "mean"),
    [
        ("uniform", (1, 3), 2),
        ("normal", (-2, 0.5), -2),
        ("poisson", (3,), 3),
        ("exponential", (4,), 4),
        ("gamma", (2, 3), 6),
        ("negative_binomial", (3, 0.25), 9),
        ("generalized_negative_binomial", (2, 0.5), 2),
    ],
)
def test_samplers_take_numbers_or_arrays(name, parameters, mean):
    mx.random.seed(1)
    sample, count = getattr(nd.random, name), 10_000
    from_numbers = sample(*parameters, shape=count, dtype="float64")
    from_arrays = sample(*(nd.full(2, value) for value in parameters), shape=count)
    assert (from_numbers.shape, from_numbers.dtype, from_arrays.shape) == ((count,), np.float64, (2, count))
    assert [from_numbers.mean().item(), from_arrays.mean().item()] == pytest.approx([mean, mean], rel=0.05)


def test_the_other_samplers():
    mx.random.seed(1)
    assert (nd.random.randn(2, 3).shape, nd.random.normal().shape) == ((2, 3), (1,))
    assert nd.random.uniform(5, 6, out=nd.zeros(9, dtype="float64")).min().item() >= 5
    assert set(nd.random.randint(2, 5, 100).asnumpy().tolist()) == {2, 3, 4}
    assert_values(nd.random.multinomial(nd.array([[0, 1], [1, 0]])), [1, 0])
    assert sorted(nd.random.shuffle(nd.arange(9)).asnumpy()) == list(range(9))
    with pytest.raises(ValueError, match="all numbers or all NDArrays"):
        nd.random.normal(nd.zeros(1), 1)
