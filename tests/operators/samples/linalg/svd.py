import numpy as np

from samples.linalg.products import regular, transposed
from samples.sample import At, Fixed, Sample


def graded(*shape):
    """Matrices whose singular values lie well apart."""
    side = max(shape[-2:])
    return At((regular(*shape[:-2], side, side) * np.arange(1, side + 1) / side)[..., : shape[-2], : shape[-1]])


def svd(a):
    """With the library's signs: the largest entry of each vector of the shorter side is positive."""
    if a.shape[-2] > a.shape[-1]:
        v, s, uh = svd(transposed(a))
        return [transposed(uh), s, transposed(v)]
    u, s, vh = np.linalg.svd(a, full_matrices=False)
    signs = np.sign(np.take_along_axis(u, np.abs(u).argmax(-2)[..., None, :], -2))
    return [u * signs, s, vh * transposed(signs)]


def svd_by_rows(a):
    u, s, vh = svd(a)
    return [transposed(u), s, vh]


SAMPLES = [
    Sample("_svd", [graded(2, 2, 3)], svd_by_rows),
    Sample("_svd", [graded(3, 3)], svd_by_rows),
    Sample("_pseudo_inverse", [graded(2, 3, 2), Fixed(1e-3)], lambda a, _: np.linalg.pinv(a)),
    Sample("_pseudo_inverse", [At(np.eye(2, 3)), Fixed(1e-3)], lambda a, _: np.linalg.pinv(a)),
]
