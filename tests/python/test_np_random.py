"""mx.np.random. The operators' rows in tests/operators/samples compare each distribution with SciPy's."""

import numpy as np
import pytest

import mxautograd as mx

random = mx.np.random

CALLS = [
    ("rand",), ("randn", 2, 3), ("random", 4), ("uniform", [0, 1], [[2], [3]]), ("normal", 0, [1, 2], (3, 2)),
    ("standard_normal", (0, 2)), ("standard_gamma", [1, 2]), ("standard_exponential", 2), ("chisquare", 3, 2),
    ("multivariate_normal", [0, 1], np.eye(2), 3), ("dirichlet", [1, 2]), ("randint", 5), ("randint", [1, 2], 9),
    ("randint", 0, 256, 3, "uint8"), ("binomial", [3, 40], 0.5), ("multinomial", 7, [0.5, 0.5], (2, 3)),
    ("multinomial", 7, [1.0]), ("choice", 5), ("choice", [1.5, 2.5], (2, 3)), ("choice", 4, 0), ("permutation", 4),
    ("permutation", np.eye(3)), ("permutation", 0),
]  # fmt: skip


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])
def test_shapes_and_dtypes_are_numpys(call):
    name, *arguments = call
    ours, theirs = getattr(random, name)(*arguments), np.asarray(getattr(np.random, name)(*arguments))
    assert isinstance(ours, mx.np.ndarray)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)


REFUSED = [
    ("normal", 0, -1), ("normal", [0, 1], 1, 3), ("gamma", -1), ("beta", 1, 0), ("pareto", 0), ("randint", 3, 3),
    ("randint", 0, 300, 2, "uint8"), ("binomial", 3, 1.5), ("poisson", -1), ("choice", 0), ("choice", 3, 4, False),
    ("choice", 2, 1, True, [0.5, 0.6]), ("choice", 2, 2, False, [1, 0]), ("multinomial", 3, [0.9, 0.9, 0]),
    ("rand", -1),
]  # fmt: skip


@pytest.mark.parametrize("call", REFUSED, ids=lambda call: call[0])
def test_bad_parameters_are_value_errors(call):
    name, *arguments = call
    with pytest.raises(ValueError, match="expected"):
        getattr(random, name)(*arguments)


@pytest.mark.parametrize(
    "name",
    [
        "uniform",
        "normal",
        "lognormal",
        "gumbel",
        "laplace",
        "logistic",
        "exponential",
        "rayleigh",
        "weibull",
        "pareto",
        "power",
    ],
)
def test_parameters_get_the_gradient_of_fixed_noise(name):
    def total(x):
        random.seed(3)
        parameters = [x[0]] if name in ("exponential", "rayleigh", "weibull", "pareto", "power") else [x[0], x[1]]
        return getattr(random, name)(*parameters, size=5).sum()

    x = mx.np.array([1.5, 2.0])
    slopes = [(total(x + step) - total(x - step)).item() / 2e-6 for step in 1e-6 * np.eye(2)]
    np.testing.assert_allclose(mx.autograd.grad(total)(x).asnumpy(), slopes, rtol=1e-6)


def test_a_compiled_function_draws_afresh_and_checks_its_parameters():
    draw = mx.jit(lambda scale: random.normal(0, scale) + random.choice(1000, 3))
    scale = mx.np.ones(3)
    assert len({draw(scale).asnumpy().tobytes() for _ in range(4)}) == 4
    with pytest.raises(ValueError, match="scale"):
        draw(-scale)


@pytest.mark.parametrize("kind", [mx.np.array, np.array, list])
def test_shuffle_works_in_place(kind):
    random.seed(0)
    items = kind(range(20))
    random.shuffle(items)
    assert list(map(int, items)) != sorted(map(int, items)) == list(range(20))
