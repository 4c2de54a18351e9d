"""Factorisations at sizes that span several blocks, and on matrices that are hard or unfit."""

import numpy as np
import pytest

import mxautograd as mx
from mxautograd import autograd
from sample_calls import TOLERANCE, array, as_list, assert_close, on_threads

linalg = mx.nd.linalg
sizes = pytest.mark.parametrize("n", [1, 2, 33, 70])
dtypes = pytest.mark.parametrize("dtype", ["float32", "float64"])


def run(name, *inputs, **params):
    return [y.asnumpy().astype("float64") for y in as_list(getattr(linalg, name)(*map(array, inputs), **params))]


def orthogonal(n, seed=0):
    return np.linalg.qr(np.random.RandomState(seed).randn(n, n))[0]


def with_eigenvalues(values):
    q = orthogonal(len(values))
    return q * values @ q.T


@sizes
@dtypes
def test_elimination_agrees_with_numpy(n, dtype):
    a = (orthogonal(n, 1) * np.geomspace(0.5, 2, n) @ orthogonal(n, 2)).astype(dtype)
    tolerance = 5 * TOLERANCE[dtype]
    assert_close(run("inverse", a)[0], np.linalg.inv(a), tolerance)
    assert_close(run("det", a)[0], np.linalg.det(a), tolerance)
    for got, want in zip(run("slogdet", a), np.linalg.slogdet(a), strict=True):
        assert_close(got, want, 10 * tolerance)
    x = array(a)
    x.attach_grad()
    with autograd.record():
        y = linalg.det(x)
    y.backward()
    assert_close(x.grad, np.linalg.det(a) * np.linalg.inv(a).T, tolerance)


@sizes
@dtypes
@pytest.mark.parametrize("lower", [False, True])
def test_cholesky_factors_solve_and_invert(n, dtype, lower):
    a = with_eigenvalues(np.linspace(1, 3, n)).astype(dtype)
    factor = np.linalg.cholesky(a) if lower else np.linalg.cholesky(a).T
    unread = np.where(np.tri(n, dtype=bool) if lower else np.tri(n, dtype=bool).T, 0, np.nan).astype(dtype)
    assert_close(run("potrf", a + unread, lower=lower)[0], factor, TOLERANCE[dtype])
    assert_close(run("potri", factor + unread, lower=lower)[0], np.linalg.inv(a), TOLERANCE[dtype])
    for transpose in (False, True):
        b = np.random.RandomState(n).randn(n, 70).astype(dtype)
        (x,) = run("trsm", factor + unread, b, lower=lower, transpose=transpose)
        assert_close((factor.T if transpose else factor) @ x, b, TOLERANCE[dtype])


def hard_symmetric(n):
    yield with_eigenvalues(np.random.RandomState(n).randn(n))
    yield with_eigenvalues(np.arange(n) % 2)
    yield with_eigenvalues(np.geomspace(1e-20, 1, n))
    yield np.diag(np.abs(np.arange(n) - n // 2)) + np.eye(n, k=1) + np.eye(n, k=-1)
    yield np.outer(np.geomspace(1e-15, 1, n), np.geomspace(1e-15, 1, n)) * with_eigenvalues(np.arange(n) + 1)
    yield np.eye(n, k=1) + np.eye(n, k=-1)
    yield np.ones((n, n))
    yield np.zeros((n, n))


@sizes
@dtypes
@pytest.mark.parametrize("power", [-0.7, 0, 0.7])
def test_orthogonal_factors_rebuild_hard_matrices_at_any_scale(n, dtype, power):
    scale = float(np.finfo(dtype).max) ** power
    for a in hard_symmetric(n):
        u, values = run("syevd", (a * scale).astype(dtype))
        assert_close(values / scale, np.linalg.eigvalsh(a), TOLERANCE[dtype])
        assert_close(u.T * (values / scale) @ u, a, TOLERANCE[dtype])
        assert_close(u @ u.T, np.eye(n), TOLERANCE[dtype])
        wide = a[: n // 2 + 1]
        q, low = run("gelqf", (wide * scale).astype(dtype))
        assert_close(np.tril(low / scale) @ q, wide, TOLERANCE[dtype])
        assert_close(q @ q.T, np.eye(len(wide)), TOLERANCE[dtype])


def test_determinants_survive_partial_products_that_overflow():
    assert_close(run("det", np.diag([1e200, 1e200, 1e-200, -1e-200]))[0], -1.0)
    assert [y.item() for y in run("slogdet", np.zeros((2, 2)))] == [0, -np.inf]


@pytest.mark.parametrize("name", ["inverse", "det", "slogdet", "gelqf", "syevd"])
def test_nan_reaches_the_result(name):
    a = np.eye(40)
    a[20, 3] = np.nan
    assert np.isnan(run(name, a)[-1]).any()


@pytest.mark.parametrize("name", ["potrf", "potri", "inverse"])
def test_an_unfit_matrix_is_named_and_out_is_kept(name):
    out = array(np.full((2, 2, 2), 7.0))
    with pytest.raises(mx.MXNetError, match="matrix 2 of 2"):
        getattr(linalg, name)(array([np.eye(2), np.diag([1.0, 0])]), out=out)
    assert_close(out, np.full((2, 2, 2), 7.0))


@pytest.mark.parametrize("name", ["potrf", "inverse", "gelqf", "syevd"])
def test_results_do_not_depend_on_threads(name):
    batch = np.stack([with_eigenvalues(np.linspace(1, k + 2, 40)) for k in range(32)])
    with on_threads(1):
        alone = run(name, batch)
    with on_threads(3):
        np.testing.assert_equal(run(name, batch), alone)


@pytest.mark.parametrize("values", [[[0]], [[1, 2], [2, 4]], [[1, 2, 3], [4, 5, 6], [7, 8, 9]], np.ones((2, 4, 4))])
def test_the_determinants_second_derivative_at_a_singular_matrix(values):
    a = np.array(values, "float64")
    direction = np.random.RandomState(0).randn(*a.shape)
    found = autograd.hvp(lambda x: linalg.det(x).sum())(array(a), array(direction)).asnumpy()
    # The determinant is linear in each entry, so a step of 1 in it is exact.
    step, expected = 1e-4, np.zeros_like(a)
    for index in np.ndindex(a.shape):
        unit = np.zeros_like(a)
        unit[index] = 1
        ahead, behind = (
            np.sum(np.linalg.det(m + unit) - np.linalg.det(m)) for m in (a + step * direction, a - step * direction)
        )
        expected[index] = (ahead - behind) / (2 * step)
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("last", [1, 0])
def test_the_determinants_second_derivative_at_a_large_matrix_under_create_graph(last):
    """At a diagonal matrix, entries (i, i) and (j, j) meet with the product of the other diagonal entries."""
    diagonal, direction = np.r_[np.ones(19), last], np.random.RandomState(0).randn(20, 20)
    others = np.array([[np.delete(diagonal, [i, j]).prod() * (i != j) for j in range(20)] for i in range(20)])
    x = array(np.diag(diagonal))
    x.attach_grad()
    with autograd.record():
        (first,) = autograd.grad(linalg.det(x), [x], create_graph=True)
        (second,) = autograd.grad(first, [x], [array(direction)], create_graph=True)
    assert_close(second, np.diag(others @ np.diag(direction)) - others * direction.T)


@pytest.mark.parametrize(("size", "rank"), [(2, 1), (20, 20), (20, 19), (20, 18), (20, 17)])
def test_the_hessian_of_a_determinant_whatever_the_rank(size, rank):
    rng = np.random.default_rng(size + rank)
    left, right = (np.linalg.qr(rng.normal(size=(size, size)))[0][:, :rank] for _ in range(2))
    a, u, v = left @ right.T, *rng.normal(size=(2, size, size))
    x = mx.nd.array(a, dtype="float64")
    x.attach_grad()
    with mx.autograd.record():
        gradient = mx.autograd.grad(mx.nd.linalg.det(x), [x], create_graph=True)[0]
    gradient.backward(mx.nd.array(u, dtype="float64"))
    step = 1e-4
    corners = sum(i * j * np.linalg.det(a + step * (i * u + j * v)) for i in (1, -1) for j in (1, -1))
    assert (x.grad.asnumpy() * v).sum() == pytest.approx(corners / (2 * step) ** 2, rel=1e-3, abs=1e-3)
