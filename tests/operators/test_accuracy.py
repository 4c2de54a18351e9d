"""The vectorised maths functions keep the errors that kernels/vmath.h and special_loops.h state."""

from functools import partial

import numpy as np
import pytest
from scipy import special

import mxautograd as mx
from sample_calls import array, operator_function

COUNT = 2000  # of each kind of argument
LONG = np.longdouble
SQRT_PI = np.sqrt(4 * np.arctan(LONG(1)))

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(params=["float32", "float64"])
def dtype(request):
    if np.finfo(LONG).nmant <= np.finfo(request.param).nmant:
        pytest.skip("NumPy has no wider type to compute the reference in")
    return request.param


def edge_points(dtype):
    info = np.finfo(dtype)
    overflow = np.log(info.max)
    magnitudes = [0, info.smallest_subnormal, info.tiny, info.eps, 0.5, 1, 2, 3, overflow - 0.1, overflow + 0.5]
    points = np.array([*magnitudes, info.max, np.inf, np.nan], dtype)
    return np.concatenate([points, -points])


def arguments(dtype, seed=0):
    rng, info = np.random.RandomState(seed), np.finfo(dtype)

    def spread(low, high):
        return rng.choice([-1, 1], COUNT) * np.exp2(rng.uniform(low, high, COUNT))

    kinds = [
        *(rng.uniform(-reach, reach, COUNT) for reach in (1, 2, 10, 1.2 * np.log(float(info.max)))),
        spread(-25, 5),
        spread(0, 0) + spread(-20, 0),
        np.pi / 2 * np.round(spread(0, 19)),
        spread(info.minexp - info.nmant, info.maxexp),
    ]
    return np.concatenate([*kinds, edge_points(dtype)]).astype(dtype)


def pairs(dtype):
    edges = edge_points(dtype)
    a, b = arguments(dtype), np.random.RandomState(2).permutation(arguments(dtype, seed=1))
    return np.concatenate([a, np.repeat(edges, edges.size)]), np.concatenate([b, np.tile(edges, edges.size)])


def run(name, *values, **params):
    return operator_function(mx.nd, name)(*map(array, values), **params).asnumpy()


def assert_within(ulp, got, exact):
    nearest, info = exact.astype(got.dtype), np.finfo(got.dtype)
    finite = np.isfinite(nearest)
    np.testing.assert_array_equal(got[~finite], nearest[~finite])
    np.testing.assert_array_equal(np.signbit(got[finite]), np.signbit(nearest[finite]))
    exponent = np.frexp(np.maximum(np.abs(exact[finite]), info.tiny))[1] - 1
    errors = np.abs(got[finite] - exact[finite]) / np.ldexp(LONG(1), exponent - info.nmant)
    assert errors.max() <= ulp, f"at the exact value {exact[finite][errors.argmax()]}"


def erf(x):
    """By a series whose terms all have one sign."""
    x = np.clip(x, -7, 7)
    term = total = x
    for n in range(1, 160):
        term = term * 2 * x * x / (2 * n + 1)
        total = total + term
    return 2 / SQRT_PI * np.exp(-x * x) * total


def erfc(x):
    """By Laplace's continued fraction, where 1 - erf(x) would cancel."""
    fraction = x
    for n in range(400, 0, -1):
        fraction = x + LONG(n) / 2 / fraction
    return np.where(x > 1, np.exp(-x * x) / SQRT_PI / fraction, 1 - erf(x))


def normal_cdf(x, dtype):
    """The stated error is erfc's, so its argument is rounded as the library rounds it."""
    return erfc((x.astype(dtype) * np.array(-np.sqrt(0.5), dtype)).astype(LONG)) / 2


ULP = [
    (0, ["floor", "ceil", "trunc"]),
    (1, ["cbrt"]),
    (1.5, ["exp", "log"]),
    (2, ["log1p", "sinh", "cosh", "arccos"]),
    (3, ["expm1", "log2", "log10", "tanh", "sigmoid", "_softplus", "erf"]),
    (3, ["sin", "cos", "arcsin", "arctan", "arcsinh", "arccosh", "arctanh"]),
    (5, ["tan"]),
]
REFERENCES = {"erf": erf, "sigmoid": lambda x: 1 / (1 + np.exp(-x)), "_softplus": partial(np.logaddexp, 0)}


@pytest.mark.parametrize(("name", "ulp"), [(name, ulp) for ulp, names in ULP for name in names])
def test_functions_of_one_argument(name, ulp, dtype):
    x = arguments(dtype)
    reference = REFERENCES.get(name) or getattr(np, name)
    assert_within(ulp, run(name, x), reference(x.astype(LONG)))


def test_the_normal_distribution_keeps_its_lower_tail(dtype):
    x = np.concatenate([arguments(dtype), np.linspace(-40, 0, COUNT, dtype=dtype)])
    assert_within(5, run("_normal_cdf", x), normal_cdf(x, dtype))


def test_hypot(dtype):
    a, b = pairs(dtype)
    assert_within(1.5, run("_hypot", a, b), np.hypot(a.astype(LONG), b.astype(LONG)))


def test_mod_is_exact(dtype):
    a, b = pairs(dtype)
    for chosen in (b != 0, np.abs(a) < 1e6 * np.abs(b)):  # with and without quotients that need libm
        np.testing.assert_array_equal(run("_mod", a[chosen], b[chosen]), np.mod(a[chosen], b[chosen]))


def test_power(dtype):
    a, b = pairs(dtype)
    reach = np.log(np.finfo(dtype).max) * np.linspace(-1, 1, a.size)
    for exponent in (b, np.round(b), (reach / np.log(np.abs(a))).astype(dtype)):
        assert_within(2, run("_power", a, exponent), np.power(a.astype(LONG), exponent.astype(LONG)))


@pytest.mark.parametrize("exponent", [-2, -1, -0.5, 0, 0.5, 1, 2, 3, 4])
def test_common_exponents(exponent, dtype):
    x = arguments(dtype)
    assert_within(
        2, run("_power_scalar", x, scalar=exponent), np.power(x.astype(LONG), np.full(x.size, exponent, LONG))
    )


def test_whole_results_are_exact(dtype):
    limit = 2 ** (np.finfo(dtype).nmant + 1)
    powers = np.array([(b, e, b**e) for b in range(-99, 100) for e in range(54) if abs(b**e) < limit], dtype)
    np.testing.assert_array_equal(run("_power", powers[:, 0], powers[:, 1]), powers[:, 2])
    whole = np.arange(11, dtype=dtype)
    np.testing.assert_array_equal(run("cbrt", whole**3), whole)
    np.testing.assert_array_equal(run("log2", np.array([2**n for n in range(11)], dtype)), whole)
    np.testing.assert_array_equal(run("log10", np.array([10**n for n in range(11)], dtype)), whole)


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_huge_angles_in_place(name):
    values = np.array([1e22, 0.5, np.pi / 2, -3e7] * 9)
    x = array(values)
    getattr(mx.nd, name)(x, out=x)
    np.testing.assert_allclose(x.asnumpy(), getattr(np, name)(values), rtol=1e-15)


def positive_arguments(dtype, limit):
    rng = np.random.RandomState(0)
    near_zeros = [zero + rng.uniform(-1, 1, 300) * np.logspace(-15, -1, 300) for zero in (1, 1.4616321449683623, 2)]
    spread = np.exp2(rng.uniform(-100, np.log2(limit), COUNT))
    return np.concatenate([rng.uniform(0, 3, COUNT), rng.uniform(0, 30, COUNT), spread, *near_zeros]).astype(dtype)


def log_gamma_change(start, step):
    """gammaln(start + step) - gammaln(start), with no cancellation for a small step: both are moved up to where
    Stirling's series holds, and each difference is a log1p."""
    far, shift = start + 40, sum(np.log1p(step / (start + j)) for j in range(40))
    growth, terms = np.log1p(step / far), {1: 12, 3: -360, 5: 1260, 7: -1680, 9: 1188}
    series = sum(np.expm1(-power * growth) / (divisor * far**power) for power, divisor in terms.items())
    return (far - 0.5) * growth + step * (np.log(far + step) - 1) + series - shift


def log_gamma(x):
    low = x < 0.5
    start = np.where(x < 1.5, LONG(1), LONG(2))
    return log_gamma_change(start, np.where(low, x, x - start)) - np.where(low, np.log(x), 0)


def digamma(x):
    far, terms = x + 40, {2: 12, 4: -120, 6: 252, 8: -240, 10: 132}
    series = sum(1 / (divisor * far**power) for power, divisor in terms.items())
    return np.log(far) - 1 / (2 * far) - series - sum(1 / (x + j) for j in range(40))


def test_the_gamma_functions(dtype):
    ulp = 0.501 if dtype == "float32" else 7
    x = positive_arguments(dtype, 1e30)
    x = x[(x != 1) & (x != 2)]
    assert_within(ulp, run("gammaln", x), log_gamma(x.astype(LONG)))
    assert_within(ulp, run("gamma", x[x < 30]), np.exp(log_gamma(x[x < 30].astype(LONG))))
    x = x[np.abs(x - 1.46) > 0.02]  # where the reference cancels
    assert_within(ulp, run("_polygamma", x, np.zeros(1, dtype)), digamma(x.astype(LONG)))


def test_the_gamma_functions_at_whole_numbers_and_edges(dtype):
    np.testing.assert_array_equal(
        run("gamma", np.arange(2, 24, dtype=dtype)), np.cumprod(np.arange(1.0, 23)).astype(dtype)
    )
    np.testing.assert_array_equal(run("gammaln", np.array([1, 2], dtype)), 0)
    edges = np.array([0.0, -0.0, -2.5, 35.5, 171.5, 172, np.inf, np.nan, 1e-40, 4.5] * 7, dtype)
    for name in ("gamma", "gammaln"):
        x = array(edges)
        getattr(mx.nd, name)(x, out=x)
        expected = getattr(special, name)(edges.astype("float64")).astype(dtype)
        np.testing.assert_allclose(x.asnumpy(), expected, rtol=8 * np.finfo(dtype).eps)


def test_erfinv_keeps_its_stated_error(dtype):
    rng = np.random.RandomState(0)
    y = np.concatenate([rng.uniform(-1, 1, COUNT), 1 - np.logspace(-6, -1, 300), np.logspace(-40, 0, 300)[:-1]])
    y = y.astype(dtype)
    x, a = np.abs(special.erfinv(y.astype("float64"))).astype(LONG), np.abs(y).astype(LONG)
    miss = np.where(x > 1, (1 - a) - erfc(x), erf(x) - a)
    exact = np.copysign(x - miss * SQRT_PI / 2 * np.exp(x * x), y)  # one step of Newton's method
    assert_within(0.501 if dtype == "float32" else 5, run("erfinv", y), exact)


def test_erfinv():
    near_one = 1 - np.logspace(-16, 0, 200)
    y = np.concatenate([np.linspace(-1, 1, 201), near_one, np.logspace(-300, 0, 200), [2, np.nan]])
    np.testing.assert_allclose(run("erfinv", y), special.erfinv(y), rtol=2e-15)


@pytest.mark.parametrize("order", [0, 1, 2, 3, 6])
def test_polygamma(order):
    x = np.concatenate([np.logspace(-10, 10, 101), np.arange(-20, 0) + 0.25, [-1e-9, np.inf]])
    # SciPy's zeta function, on which its polygamma rests, takes negative arguments too.
    expected = special.polygamma(order, x) if order else special.digamma(x)
    np.testing.assert_allclose(run("_polygamma", x, np.array([float(order)])), expected, rtol=1e-13)
    at_poles = run("_polygamma", np.array([0.0, -3.0]), np.array([float(order)]))
    np.testing.assert_array_equal(at_poles, np.inf if order % 2 else np.nan)
