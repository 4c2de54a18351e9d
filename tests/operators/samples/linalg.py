"""Linear algebra."""

import itertools

import numpy as np

from .sample import At, Positive, Sample

RNG = np.random.RandomState(0)
FLAGS = [False, True]


def transposed(a, wanted=True):
    return a.swapaxes(-1, -2) if wanted else a


def triangle(a, lower):
    return np.tril(a) if lower else np.triu(a)


def regular(*shape):
    """Well conditioned, and so are its triangles."""
    return RNG.uniform(-0.5, 0.5, shape) + 1.5 * np.eye(*shape[-2:])


def pivoted(*shape):
    return At(np.roll(regular(*shape), 1, axis=-2))


def definite(*shape):
    a = regular(*shape) / 2
    return At(a @ transposed(a) + np.diag(np.arange(shape[-1])))


def gemm(shapes, **params):
    def reference(a, b, c=0):
        axis = params.get("axis", -2)
        a = transposed(np.moveaxis(a, axis, -2), params.get("transpose_a", False))
        b = transposed(np.moveaxis(b, axis, -2), params.get("transpose_b", False))
        return params.get("alpha", 1) * np.moveaxis(a @ b, -2, axis) + params.get("beta", 1) * c

    return Sample("_linalg_gemm" if len(shapes) == 3 else "_linalg_gemm2", shapes, reference, params)


def triangular(name, transpose, rightside, lower):
    def reference(a, b):
        a = transposed(triangle(a, lower), transpose)
        a = np.linalg.inv(a) if name == "trsm" else a
        return 0.5 * (b @ a if rightside else a @ b)

    params = {"transpose": transpose, "rightside": rightside, "lower": lower, "alpha": 0.5}
    return Sample(f"_linalg_{name}", [At(regular(2, 3, 3)), (2, 4, 3) if rightside else (2, 3, 4)], reference, params)


def lq(a):
    q, r = np.linalg.qr(transposed(a))
    return [transposed(q), transposed(r)]


def eigen(a):
    values, vectors = np.linalg.eigh(a)
    largest = np.take_along_axis(vectors, np.abs(vectors).argmax(-2)[..., None, :], -2)
    return [transposed(vectors * np.sign(largest)), values]


def cofactors(a):
    result = np.empty_like(a)
    for i, j in np.ndindex(a.shape[-2:]):
        result[..., i, j] = (-1) ** (i + j) * np.linalg.det(np.delete(np.delete(a, i, -2), j, -1))
    return result


def packed_triangles(offset, lower):
    below = offset < 0 or (offset == 0 and lower)
    rows, columns = np.tril_indices(4, offset) if below else np.tril_indices(4, -offset)[::-1]

    def unpack(x):
        result = np.zeros((2, 4, 4))
        result[:, rows, columns] = x
        return result

    params = {"offset": offset, "lower": lower}
    yield Sample("_linalg_extracttrian", [(2, 4, 4)], lambda a: a[:, rows, columns], params)
    yield Sample("_linalg_maketrian", [(2, len(rows))], unpack, params)


def diagonals(offset):
    params = {"offset": offset}
    yield Sample("_linalg_extractdiag", [(2, 4, 4)], lambda a: np.diagonal(a, offset, 1, 2), params)
    yield Sample("_linalg_makediag", [(2, 3)], lambda x: np.stack([np.diag(row, offset) for row in x]), params)


SINGULAR = [
    [[1, 2, 3], [2, 4, 6], [1, 0, 1]],
    [[0, 1, 0], [0, 0, 1], [0, 0, 0]],
    [[0, 1, 2], [0, 3, 1], [0, 1, 1]],
    np.ones((3, 3)),
    np.zeros((3, 3)),
]

SAMPLES = [
    gemm([(2, 3), (3, 4), (2, 4)]),
    gemm([(2, 3, 2), (2, 4, 3), (2, 2, 4)], transpose_a=True, transpose_b=True, alpha=2, beta=-0.5),
    gemm([(2, 2, 3), (2, 4, 3)], transpose_b=True, alpha=0.5),
    gemm([(2, 5, 2, 3), (3, 5, 2, 4)], axis=0),
    Sample("_linalg_syrk", [(2, 3, 4)], lambda a: a @ transposed(a)),
    Sample("_linalg_syrk", [(3, 4)], lambda a: 2 * a.T @ a, {"transpose": True, "alpha": 2}),
    *(triangular(*case) for case in itertools.product(["trmm", "trsm"], FLAGS, FLAGS, FLAGS)),
    Sample("_linalg_potrf", [definite(2, 3, 3)], np.linalg.cholesky, symmetric=True),
    Sample("_linalg_potrf", [definite(3, 3)], lambda a: np.linalg.cholesky(a).T, {"lower": False}, symmetric=True),
    Sample("_linalg_potri", [At(regular(2, 3, 3))], lambda a: np.linalg.inv(np.tril(a) @ transposed(np.tril(a)))),
    Sample("_linalg_potri", [At(regular(3, 3))], lambda a: np.linalg.inv(np.triu(a).T @ np.triu(a)), {"lower": False}),
    Sample("_linalg_inverse", [pivoted(2, 3, 3)], np.linalg.inv),
    Sample("_inverse_or_nan", [pivoted(4, 4)], np.linalg.inv),
    Sample("_cofactors", [pivoted(2, 4, 4)], cofactors),
    Sample("_linalg_det", [pivoted(2, 3, 3)], np.linalg.det),
    Sample("_linalg_det", [(1, 1)], np.linalg.det),
    Sample("_linalg_det", [At(SINGULAR)], np.linalg.det, gradients=lambda a: [cofactors(a)]),
    Sample("_linalg_slogdet", [pivoted(2, 4, 4)], lambda a: list(np.linalg.slogdet(a))),
    Sample("_linalg_gelqf", [At(regular(2, 3, 4))], lq),
    Sample("_linalg_gelqf", [At(regular(3, 3))], lq),
    Sample("_linalg_syevd", [definite(2, 4, 4)], eigen, symmetric=True),
    Sample("_linalg_sumlogdiag", [Positive(2, 3, 3)], lambda a: np.log(np.diagonal(a, 0, 1, 2)).sum(-1)),
    Sample("_linalg_sumlogdiag", [Positive(3, 3)], lambda a: np.log(np.diag(a)).sum()),
    *(sample for offset in (0, 1, -2) for sample in diagonals(offset)),
    *(sample for case in [(0, True), (0, False), (1, True), (-2, False)] for sample in packed_triangles(*case)),
]
