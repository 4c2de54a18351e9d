import numpy as np

from samples.linalg.products import regular, transposed
from samples.sample import At, Sample


def pivoted(*shape):
    return At(np.roll(regular(*shape), 1, axis=-2))


def definite(*shape):
    a = regular(*shape) / 2
    return At(a @ transposed(a) + np.diag(np.arange(shape[-1])))


def lq(a):
    q, r = np.linalg.qr(transposed(a))
    return [transposed(q), transposed(r)]


def eigen(a):
    values, vectors = np.linalg.eigh(a)
    largest = np.take_along_axis(vectors, np.abs(vectors).argmax(-2)[..., None, :], -2)
    return [transposed(vectors * np.sign(largest)), values]


def cholesky_gradient(factor, g):
    factor, half = np.tril(factor), np.tril(np.ones(g.shape[-2:])) - np.eye(g.shape[-1]) / 2
    inverse = np.linalg.inv(factor)
    product = transposed(inverse) @ (half * (transposed(factor) @ g)) @ inverse
    return (product + transposed(product)) / 2


def cofactors(a):
    result = np.empty_like(a)
    for i, j in np.ndindex(a.shape[-2:]):
        result[..., i, j] = (-1) ** (i + j) * np.linalg.det(np.delete(np.delete(a, i, -2), j, -1))
    return result


def cofactors_grad(a, g):
    """A cofactor is linear in each row, so changing one row at a time gives exact differences."""
    rows = np.eye(a.shape[-1])[:, :, None]
    return sum(cofactors(a + row * g) - cofactors(a) for row in rows)


SINGULAR = [
    [[1, 2, 3], [2, 4, 6], [1, 0, 1]],
    [[0, 1, 0], [0, 0, 1], [0, 0, 0]],
    [[0, 1, 2], [0, 3, 1], [0, 1, 1]],
    np.ones((3, 3)),
    np.zeros((3, 3)),
]

SAMPLES = [
    Sample("_linalg_potrf", [definite(2, 3, 3)], np.linalg.cholesky, symmetric=True),
    Sample("_linalg_potrf", [definite(3, 3)], lambda a: np.linalg.cholesky(a).T, {"lower": False}, symmetric=True),
    Sample("_potrf_grad", [At(regular(2, 3, 3)), (2, 3, 3)], cholesky_gradient),
    Sample(
        "_potrf_grad",
        [At(regular(70, 70)), (70, 70)],
        lambda a, g: cholesky_gradient(a.T, g.T),
        {"lower": False},
        order=1,
    ),
    Sample("_linalg_potri", [At(regular(2, 3, 3))], lambda a: np.linalg.inv(np.tril(a) @ transposed(np.tril(a)))),
    Sample("_linalg_potri", [At(regular(3, 3))], lambda a: np.linalg.inv(np.triu(a).T @ np.triu(a)), {"lower": False}),
    Sample("_linalg_inverse", [pivoted(2, 3, 3)], np.linalg.inv),
    Sample("_inverse_or_nan", [pivoted(4, 4)], np.linalg.inv),
    Sample("_cofactors", [pivoted(2, 4, 4)], cofactors),
    Sample("_cofactors_grad", [pivoted(2, 4, 4), (2, 4, 4)], cofactors_grad),
    Sample("_cofactors_grad", [At(SINGULAR), (5, 3, 3)], cofactors_grad),
    Sample("_linalg_det", [pivoted(2, 3, 3)], np.linalg.det),
    Sample("_linalg_det", [(1, 1)], np.linalg.det),
    Sample("_linalg_det", [At(SINGULAR)], np.linalg.det),
    Sample("_linalg_slogdet", [pivoted(2, 4, 4)], lambda a: list(np.linalg.slogdet(a))),
    Sample("_linalg_gelqf", [At(regular(2, 3, 4))], lq),
    Sample("_linalg_gelqf", [At(regular(3, 3))], lq),
    Sample("_linalg_syevd", [definite(2, 4, 4)], eigen, symmetric=True),
]
