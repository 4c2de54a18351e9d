import itertools

import numpy as np

from samples.sample import At, Sample

RNG = np.random.RandomState(0)
FLAGS = [False, True]


def transposed(a, wanted=True):
    return a.swapaxes(-1, -2) if wanted else a


def triangle(a, lower):
    return np.tril(a) if lower else np.triu(a)


def regular(*shape):
    """Well conditioned, and so are its triangles."""
    return RNG.uniform(-0.5, 0.5, shape) + 1.5 * np.eye(*shape[-2:])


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


SAMPLES = [
    gemm([(2, 3), (3, 4), (2, 4)]),
    gemm([(2, 3, 2), (2, 4, 3), (2, 2, 4)], transpose_a=True, transpose_b=True, alpha=2, beta=-0.5),
    gemm([(2, 2, 3), (2, 4, 3)], transpose_b=True, alpha=0.5),
    gemm([(2, 5, 2, 3), (3, 5, 2, 4)], axis=0),
    Sample("_linalg_syrk", [(2, 3, 4)], lambda a: a @ transposed(a)),
    Sample("_linalg_syrk", [(3, 4)], lambda a: 2 * a.T @ a, {"transpose": True, "alpha": 2}),
    *(triangular(*case) for case in itertools.product(["trmm", "trsm"], FLAGS, FLAGS, FLAGS)),
    Sample("khatri_rao", [(2, 3), (3, 3), (2, 3)], lambda *m: np.einsum("in,jn,kn->ijkn", *m).reshape(12, 3)),
]
