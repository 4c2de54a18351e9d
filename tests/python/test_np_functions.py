"""Each function of mx.np against NumPy's: called by name, and through NumPy's own function while recording."""

import numpy as np
import pytest
import scipy.special

import mxautograd as mx
from mxautograd import autograd

pytestmark = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="the reference is NumPy 2")

X = np.random.RandomState(0).permutation(np.linspace(0.1, 0.9, 12)).reshape(3, 4)

# Expressions of `x`, in the namespace `np`.
DIFFERENTIABLE = """
    np.acos(x) | np.exp2(x) | np.rad2deg(x) | np.sinc(x - x[0, 0]) | np.atan2(x, -x[0]) | np.hypot(2, x)
    np.logaddexp2(x, 1) | np.fmax(x, 0.45) | np.float_power(x, x) | np.divmod(x, 0.33)[1] | np.copysign(x, -0.0)
    np.clip(x, 0.3, x[0] + 0.01) | np.clip(x, max=0.45) | np.nan_to_num(x) | np.conj(x) + np.real(x) + np.imag(x)
    np.where(x > 0.45, x, 2) | np.select([x < 0.3, x < 0.6], [x, -x], 7) | x * np.angle(x - 0.45)
    np.add(x, 1, dtype=float) | np.multiply(x, x, out=np.ones_like(x), where=x > 0.45)
    np.sum(x, where=x > 0.45, initial=2) | np.prod(x, 1, keepdims=True) | np.max(x, 0, where=x < 0.7, initial=0)
    np.std(x, ddof=1) | np.var(x, 0, correction=1) | np.average(x, 1, x[0]) | np.ptp(x, 1) | np.cumprod(x, 1)
    np.cumulative_sum(x, axis=1, include_initial=True) | np.nanmean(np.where(x > 0.3, x, np.nan), 1) | np.nanprod(x)
    np.nanmax(np.where(x > 0.7, np.nan, x), 0) | np.nanmin(x) | x.max() + x.mean() * x.prod() | x.min(0) * x.argmax()
    np.median(x, 0) | np.quantile(x, [0.2, 0.5], 1) | np.percentile(x, 30, method='lower') | np.sort(x, 0)
    np.partition(x[0], 2)[2] | np.unique(x) | np.bincount([0, 2, 2], x[:, 0]) | np.trace(x, 1) | np.diag(x[0], -1)
    np.reshape(x, (2, -1), order='F') | np.ravel(x.T) | np.squeeze(x[None, :1]) | np.expand_dims(x, (0, -1))
    np.atleast_3d(x[0]) | np.atleast_2d(x[0, 0]) | np.moveaxis(x[None], 0, -1) | np.rollaxis(x[None], 2, 1) | x.mT
    np.flip(x) | np.fliplr(x) | np.rot90(x, 3) | np.roll(x, (1, 2), (0, 1)) | np.broadcast_to(x[0], (2, 4))
    np.broadcast_arrays(x[0], x[:, :1])[1] | np.tile(x, (2, 1, 1)) | np.repeat(x, [2, 0, 1], 0) | np.repeat(x, 2)
    np.pad(x, (1, 2)) | np.pad(x, [(0, 5), (1, 0)], 'reflect') | np.pad(x, 1, constant_values=[(1, 2), (3, 4)])
    np.concatenate([x, [1, 2]], None) | np.stack(x, 1) | np.vstack([x, x[0]]) | np.hstack([x[0, 0], x[1]])
    np.dstack([x, x]) | np.column_stack([x[0], x.T]) | np.append(x, 1) | np.block([[x, x[:, :1]], [x[0], 5]])
    np.split(x, 2, 1)[1] | np.array_split(x, 3, 1)[1] | np.hsplit(x, [3, 1])[2] | np.unstack(x, axis=1)[2]
    np.insert(x, [0, 2], x[0, 0], 1) | np.delete(x, slice(0, None, 2), 1) | np.apply_along_axis(np.diag, 0, x)
    np.take(x, [[5, -1]]) | np.take_along_axis(x, np.argsort(x, 0), 0) | np.compress([1, 0, 1], x, 0) | np.triu(x, 1)
    np.extract(x > 0.45, x) | np.diagonal(x, 1) | np.diagflat(x[0]) | x[np.tril_indices(3)] | x[np.nonzero(x > 0.45)]
    np.diff(x, 2, prepend=x[0, 0]) | np.ediff1d(x, [1], 2) | np.gradient(x, 0.5)[0] | np.gradient(x[0], x[1].cumsum())
    np.trapezoid(x, x[:, 0], axis=0) | np.trapezoid(x, dx=2) | np.polyval(x[0], x) | np.meshgrid(x[0], x[:, 0])[1]
    np.interp(x + 0.01, [0.2, 0.45, 0.8], x[:, 0], left=-1) | np.linspace(x[0], 2, 3, axis=1)
    np.logspace(0, 1, 4, base=x[0]) | np.logspace(x[:, :1], 1, 2, base=x[0] + 1)
    np.full_like(x, x[0, 0]) | np.astype(x, float) | x.flatten() | x.transpose(1, 0) | x.reshape(2, 6) | x.clip(0.3)
""".replace("\n", "|").split("|")
CONSTANT = """
    np.argmax(x, 1) | np.argmin(x) | np.argsort(x) | np.argwhere(x > 0.45) | np.flatnonzero(x > 0.45) | np.isfinite(x)
    np.count_nonzero(x > 0.45, 0) | np.searchsorted(np.sort(x[0]), x) | np.isclose(x, x[0]) | np.any(x > 0.8, 0)
    np.zeros_like(x, int) | np.ones_like(x, shape=2) | np.round(x, 1) | np.signbit(-x) | (x * 10).astype('int8') << 1
    np.unique(x > 0.45, return_counts=True)[1] | np.unique_all(x.round()).inverse_indices | np.gcd(np.argmax(x), 12)
    np.arange(1, 2, 0.25) | np.arange(2**60, 2**60 + 2) | np.eye(2, 3, 1) | np.tri(3, k=-1) | np.full((2,), True)
    np.logspace(0, 1, 3) | np.linspace(0, 5, 3, dtype=int) | np.indices((2, 3)) | np.hanning(4) | np.array([1, 2.5])
    np.array([[x[0, 0] > 0, 2], (3, 4)], ndmin=3) | np.zeros((3, 0)) | np.asarray(2) | np.add(1, 2.0) | np.sqrt(4)
""".replace("\n", "|").split("|")


def cases(expressions):
    return pytest.mark.parametrize("expression", [text.strip() for text in expressions if text.strip()])


def evaluated(expression, namespace):
    return lambda x: eval(expression, {"np": namespace, "x": x})


def assert_same(found, expected):
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-14)


def assert_gradient(function, reference, x):
    """Along a random direction, against central differences of NumPy's own values."""
    value, pull_back = autograd.vjp(function, x)
    assert_same(value, reference(x))
    rng = np.random.RandomState(1)
    weights, step = rng.normal(size=np.shape(value)), 1e-6 * rng.normal(size=x.shape)
    change = np.sum(weights * (reference(x + step) - reference(x - step))) / 2
    assert np.sum(pull_back(weights)[0] * step) == pytest.approx(change, rel=1e-6, abs=1e-13)


@cases(DIFFERENTIABLE + CONSTANT)
def test_values(expression):
    found = evaluated(expression, mx.np)(mx.np.array(X))
    assert type(found) is mx.np.ndarray
    assert_same(found, evaluated(expression, np)(X))


@cases(DIFFERENTIABLE)
def test_numpys_own_function_differentiates(expression):
    assert_gradient(evaluated(expression, np), evaluated(expression, np), X)


@pytest.mark.parametrize(
    "function",
    [np.add.reduce, np.multiply.accumulate, lambda x: np.maximum.reduce(x, 1), lambda x: np.subtract.outer(x, x[0])],
)
def test_methods_of_ufuncs_differentiate(function):
    assert_gradient(function, function, X)


@pytest.mark.parametrize(
    "name", ["erf", "erfc", "erfinv", "ndtr", "expit", "log_expit", "logit", "gamma", "gammaln", "digamma", "exp2"]
)
def test_scipys_ufuncs_differentiate(name):
    assert_gradient(getattr(scipy.special, name), getattr(scipy.special, name), X)


@pytest.mark.parametrize(
    "expression", ["np.beta(x, 2)", "np.betaln(x[0], x)", "np.xlogy(x, x)", "np.logsumexp(x, 1)", "np.polygamma(2, x)"]
)
def test_the_special_functions(expression):
    assert_gradient(evaluated(expression, mx.np.special), evaluated(expression, scipy.special), X)


def test_elements_that_where_leaves_out_get_no_gradient():
    def quotients(a, b):
        return np.divide(a, b, out=mx.np.zeros(2), where=b != 0).sum()

    a, b = np.array([1.0, 3]), np.array([0.0, 2])
    for transform in (lambda f: f, mx.jit):
        assert_same(transform(autograd.grad(quotients, argnums=(0, 1)))(a, b), [[0, 1 / 2], [0, -3 / 4]])
    assert_same(autograd.hessian(quotients, 1)(a, b), [[0, 0], [0, 6 / 8]])


@pytest.mark.filterwarnings("ignore:All-NaN slice", "ignore:Mean of empty slice")
@pytest.mark.parametrize("name, weights", [("nanmax", [0, 0, 1]), ("nanmin", [1, 0, 0]), ("nanmean", [0.5, 0, 0.5])])
def test_nan_is_skipped_and_gets_no_gradient(name, weights):
    x, function = np.array([[1, np.nan, 3], [np.nan] * 3, [-np.inf, np.nan, -np.inf]]), getattr(mx.np, name)
    for run in function, mx.jit(function):
        assert_same(run(mx.np.array(x), 1, keepdims=True), getattr(np, name)(x, 1, keepdims=True))
    assert_same(function(mx.np.array([2, 5])), getattr(np, name)(np.array([2, 5])))
    gradient = mx.autograd.grad(lambda x: function(x, 1)[0])(mx.np.array(x))
    assert gradient.tolist() == [weights, [0] * 3, [0] * 3]


def test_nanmean_counts_past_the_largest_float16():
    assert_same(mx.np.nanmean(mx.np.full(70_000, 2, "float16")), np.float16(2))


def test_tails_keep_their_digits():
    far = np.array([5.0, 20.0])
    np.testing.assert_allclose(mx.np.special.erfc(far), scipy.special.erfc(far), rtol=1e-11)
    np.testing.assert_allclose(mx.np.special.logit(0.5 + 1e-12), scipy.special.logit(0.5 + 1e-12), rtol=1e-12)


@cases(
    """
    np.zeros(2, 'float17') | np.sum(x, 2) | np.sum(x, (0, 0)) | np.concatenate([x, x], 3) | np.concatenate([x, x[0]])
    np.concatenate([]) | np.split(x, 3, 1) | np.swapaxes(x, 0, 5) | x.reshape(5) | x + x[:, 0] | x[3] | x[0, 0, 0]
    x[x] | x[0, 0][0] | bool(x) | len(x[0, 0]) | x & x | -(x > 0) | (x > 0) - (x > 0) | x.astype('int8') + 300
    np.max(x[:0]) | np.take(x, [12]) | np.take(x, [0.5] * x[0]) | np.array([x[0], x[:, 0]]) | np.where(x, x) | x + 'a'
    np.partition(x, 9) | range(x[0, 0]) | x.astype(int).__iadd__(x) | x[0].copy().__iadd__(x) | np.zeros(-1)
    """.replace("\n", "|").split("|")
)
def test_a_mistake_raises_numpys_class_of_error(expression):
    kinds = (np.exceptions.AxisError, IndexError, OverflowError, TypeError, ValueError)
    with pytest.raises(kinds) as theirs:
        evaluated(expression, np)(X)
    with pytest.raises(next(kind for kind in kinds if isinstance(theirs.value, kind))):
        evaluated(expression, mx.np)(mx.np.array(X))


@cases(
    """
    np.max(x, initial=np.nan) | np.min(x[:0], initial=np.nan) | np.sum(x, initial=np.nan) | np.prod(x, initial=np.nan)
    np.nan_to_num(np.array([np.inf, 1, -np.inf]), posinf=np.nan, neginf=np.nan)
    np.interp(np.arange(-1, 4, 0.5), np.arange(3.0), np.array([1, np.nan, 3]))
    np.interp(np.arange(-1, 6, 0.5), np.arange(5.0), np.array([np.inf, 1, -np.inf, -np.inf, np.inf]))
    np.interp(np.array([np.nan, np.inf]), np.arange(2.0), np.array([1, np.inf]))
    """.replace("\n", "|").split("|")
)
def test_nan_and_infinity_among_the_arguments(expression):
    assert_same(evaluated(expression, mx.np)(mx.np.array(X)), evaluated(expression, np)(X))


def test_nan_as_a_parameter_is_not_none():
    with pytest.raises(ValueError, match="nan"):
        mx.np.arange(3, np.nan)
    saved = mx.sym.softmax(mx.sym.var("x"), temperature=np.nan).tojson()
    assert np.isnan(mx.sym.load_json(saved).eval(x=mx.nd.ones(2))[0].asnumpy()).all()
