"""mx.np's products and linear algebra, against NumPy's."""

import numpy as np
import pytest

import mxautograd as mx

la = mx.np.linalg


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def assert_same(ours, expected, tolerance=1e-11):
    if isinstance(expected, tuple):
        for pair in zip(ours, expected, strict=True):
            assert_same(*pair, tolerance)
        return
    expected = np.asarray(expected)
    assert isinstance(ours, mx.np.ndarray)
    assert (ours.shape, ours.dtype.kind) == (expected.shape, expected.dtype.kind)
    np.testing.assert_allclose(ours.asnumpy(), expected, rtol=tolerance, atol=tolerance)


def gradient(function, x):
    return np.asarray(mx.autograd.grad(function)(mx.np.array(x)))


def assert_gradient(function, x):
    """Along one direction, against NumPy's finite differences."""
    direction = np.cos(np.arange(x.size) ** 2).reshape(x.shape)
    slope = (function(x + 1e-6 * direction) - function(x - 1e-6 * direction)) / 2e-6
    np.testing.assert_allclose((gradient(function, x) * direction).sum(), slope, rtol=1e-6, atol=1e-8)


SQUARE, TALL, WIDE, BATCH = normal(3, 3), normal(5, 3), normal(2, 4), normal(2, 3, 3)
CALLS = {
    "dot": (np.dot, BATCH, normal(4, 3, 2)),
    "dot of a number": (np.dot, normal(), TALL),
    "empty matmul": (np.matmul, normal(2, 3, 0), normal(1, 0, 2)),
    "vector matmul": (np.matmul, normal(3), BATCH),
    "inner": (np.inner, TALL, BATCH),
    "outer": (np.outer, WIDE, normal(3)),
    "vdot": (np.vdot, WIDE, WIDE.T),
    "kron": (np.kron, normal(3), BATCH),
    "cross": (lambda a, b: np.cross(a, b, axis=0), TALL.T, normal(3, 1)),
    "einsum by lists": (lambda a, b: np.einsum(a, [..., 0, 1], b, [1, 30], [30, ..., 0]), BATCH, SQUARE),
    "multi_dot": (lambda *chain: np.linalg.multi_dot(chain), normal(5), TALL, SQUARE, normal(3, 2)),
    "det": (np.linalg.det, SQUARE),
    "det of integers": (np.linalg.det, np.array([[1, 2], [3, 4]])),
    "det of no rows": (np.linalg.det, normal(2, 0, 0)),
    "slogdet": (np.linalg.slogdet, BATCH),
    "solve": (np.linalg.solve, BATCH, normal(3)),
    "solve broadcasts": (np.linalg.solve, BATCH, normal(4, 1, 3, 2)),
    "lstsq": (np.linalg.lstsq, TALL, normal(5)),
    "deficient lstsq": (np.linalg.lstsq, np.ones((4, 2)), normal(4, 3)),
    "pinv": (lambda a: np.linalg.pinv(a, [1e-9, 0.5]), BATCH),
    "empty pinv": (np.linalg.pinv, normal(2, 0, 3)),
    "wide qr": (np.linalg.qr, WIDE),
    "complete qr": (lambda a: np.linalg.qr(a, "complete"), TALL),
    "empty qr": (lambda a: np.linalg.qr(a, "complete"), normal(3, 0)),
    "eigvalsh": (lambda a: np.linalg.eigvalsh(a, "U"), BATCH),
    "matrix_rank": (np.linalg.matrix_rank, np.stack([SQUARE, np.ones((3, 3)), np.zeros((3, 3))])),
    "tensorinv": (np.linalg.tensorinv, normal(2, 3, 6)),
    "tensorsolve": (lambda a, b: np.linalg.tensorsolve(a, b, (1, 0)), normal(2, 3, 6), normal(6)),
    "singular cond": (lambda a: np.linalg.cond(a, 1), np.ones((2, 2))),
}


@pytest.mark.parametrize("name", CALLS)
def test_numpys_functions_give_numpys_values(name):
    function, *arrays = CALLS[name]
    assert_same(function(*map(mx.np.array, arrays)), function(*arrays))


@pytest.mark.parametrize("order", [None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf])
def test_matrix_norms(order):
    x = normal(2, 3, 4)
    assert_same(la.norm(x, order, (2, 0), True), np.linalg.norm(x, order, (2, 0), True))
    assert_same(la.cond(BATCH, order), np.linalg.cond(BATCH, order))


@pytest.mark.parametrize("order", [None, 0, 1, 2, 3, 0.5, -1.5, np.inf, -np.inf])
def test_vector_norms(order):
    x = np.array([[0, 3, -4], [0, 0, 0], [1, 2, -2.5]])
    with np.errstate(divide="ignore"):
        assert_same(la.norm(x, order, 1), np.linalg.norm(x, order, 1))
    assert np.isfinite(gradient(lambda x: la.norm(x, order, 1).sum() + x.sum(), x)).all()


def test_random_einsums():
    rng = np.random.default_rng(0)
    for _ in range(200):
        sizes = dict(zip("abcdEF", rng.choice([0, 1, 2, 3, 4], 6, p=[0.02, 0.18, 0.3, 0.3, 0.2]), strict=True))
        terms = ["".join(rng.choice(list(sizes), rng.integers(4))) for _ in range(rng.choice([1, 2, 2, 3, 4, 10]))]
        dtype = rng.choice(["float64", "int64", "int8", "bool"])
        batches = [[(), (2,), (3, 1), (1, 2)][rng.integers(4)] for _ in terms]
        shapes = [batch + tuple(map(sizes.get, term)) for batch, term in zip(batches, terms, strict=True)]
        arrays = [rng.integers(-2, 4, shape).astype(dtype) for shape in shapes]
        kept = "".join(letter for letter in rng.permutation(sorted(set("".join(terms)))) if rng.random() < 0.5)
        subscripts = ",".join(f"...{term}" for term in terms) + rng.choice(["", f"->{kept}..."])
        ours = mx.np.einsum(subscripts, *arrays)
        assert ours.dtype == dtype
        assert_same(ours, np.einsum(subscripts, *arrays))


def test_einsum_avoids_large_intermediate_results():
    """From the left, this would make a matrix of 2^40 elements."""
    v = mx.np.ones(2**20)
    assert (mx.np.einsum("i,j,j->i", v, v, v) == 2**20).all()


def test_the_missing_component_of_a_cross_product_is_not_multiplied():
    flat, infinite = [1.0, 2.0], [np.inf, 1.0, 2.0]
    assert mx.np.cross(flat, infinite).tolist() == [4, -2, -np.inf]
    assert mx.np.cross(infinite, flat).tolist() == [-4, 2, np.inf]


def test_products_of_integers_are_exact():
    a = np.array([[2**31 + 1, 3], [-5, 2**40 + 7]])
    assert (mx.np.array(a) @ a).tolist() == (a @ a).tolist()
    assert la.matrix_power([[1, 1], [1, 0]], 90)[0, 1].item() == 2880067194370816120


@pytest.mark.parametrize(
    "subscripts",
    [
        "ij",
        "ij,jk,k",
        "i,jk",
        "ii,jk",
        "ij,ik",
        "ij,jk->ii",
        "ij,jk->z",
        "i1,jk",
        "..ij,jk",
        "...j,jk->k",
        "ij,jk->i,k",
        "ij,jk->i->k",
    ],
)
def test_an_ill_formed_einsum_is_a_value_error(subscripts):
    for einsum in (np.einsum, mx.np.einsum):
        with pytest.raises(ValueError):
            einsum(subscripts, TALL, SQUARE)


@pytest.mark.parametrize(
    ("function", "matrix"),
    [
        (la.inv, np.ones((2, 2))),
        (la.cholesky, -np.eye(2)),
        (la.det, TALL),
        (la.svd, normal(3)),
        (mx.jit(la.inv), 0 * SQUARE),
    ],
)
def test_a_matrix_without_such_a_factor_is_a_linalg_error(function, matrix):
    with pytest.raises(np.linalg.LinAlgError, match="expected"):
        function(matrix)


def test_the_general_eigenproblem_is_refused_with_the_reason():
    with pytest.raises(NotImplementedError, match="complex"):
        la.eig(SQUARE)


def hard_matrices():
    rng = np.random.default_rng(1)
    for _ in range(40):
        rows, columns = rng.integers(1, 14, 2)
        a = rng.normal(size=(rows, columns))
        yield a * 10.0 ** rng.integers(-25, 25)
        yield a * 10.0 ** rng.uniform(-20, 0, (rows, 1)) * 10.0 ** rng.uniform(-20, 0, columns)
        yield np.tril(np.triu(a, -1)) * (rng.random(a.shape) < 0.7) * 10.0 ** rng.uniform(-12, 0, a.shape)
        yield rng.integers(2, size=(rows, 2)) @ rng.integers(2, size=(2, columns))
    yield from (
        np.zeros((3, 4)),
        np.eye(5),
        np.eye(6, k=1),
        normal(70, 45),
        1 / (1 + np.add.outer(range(12), range(12))),
    )


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_svd_is_backward_stable(dtype):
    for a in (a.astype(dtype) for a in hard_matrices()):
        u, s, vh = (np.asarray(part, "float64") for part in la.svd(a))
        unit = 8 * max(a.shape) * np.finfo(dtype).eps
        assert np.abs(s - np.linalg.svd(a.astype("float64"), compute_uv=False)).max() <= unit * s[0]
        assert np.abs(u[:, : len(s)] * s @ vh[: len(s)] - a).max() <= unit * s[0]
        assert max(np.abs(q @ q.T - np.eye(len(q))).max() for q in (u, vh)) <= unit


def test_nan_reaches_the_results():
    a = np.array([[1, 2], [3, np.nan]])
    assert all(np.isnan(np.asarray(part)).all() for part in (*la.svd(a), la.pinv(a), la.cond(a)))


def test_solve_leaves_a_small_residual_when_ill_conditioned():
    hilbert = 1 / (1 + np.add.outer(range(8), range(8)))
    b = hilbert.sum(1)
    assert np.abs(hilbert @ np.asarray(la.solve(hilbert, b)) - b).max() < 1e-13


@pytest.mark.parametrize("x", [np.eye(3), np.eye(3, 2), np.eye(2, 3)])
def test_gradients_hold_where_singular_values_are_equal(x):
    assert_gradient(lambda a: (np.linalg.pinv(a) * normal(*x.T.shape)).sum(), x)
    assert_gradient(lambda a: np.linalg.norm(a, "nuc"), x)


def test_the_null_space_has_a_gradient():
    def projected(a):
        null = np.linalg.svd(a)[2][2:]
        return ((null @ normal(4)) ** 2).sum()

    assert_gradient(projected, WIDE)


def test_jit_gives_the_same_values():
    def function(a, b):
        return np.linalg.lstsq(a, b)[0] @ np.linalg.matrix_power(np.einsum("ij,ik", a, a), -2) / np.linalg.cond(a)

    assert_same(mx.jit(function)(mx.np.array(TALL), normal(5)), function(TALL, normal(5)))


@pytest.mark.parametrize("function", [la.svdvals, la.pinv, la.det, la.cond, lambda a: la.solve(a, SQUARE)])
def test_vmap_is_a_leading_axis(function):
    assert_same(mx.vmap(function)(mx.np.array(BATCH)), function(BATCH))
