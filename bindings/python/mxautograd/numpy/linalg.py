"""NumPy's `linalg`, less the general eigenproblem. A matrix is the last two axes of an array."""

from __future__ import annotations

import functools
import itertools
import operator as builtin
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.linalg import LinAlgError

from .._native import lib
from ..error import MXNetLinAlgError, MXNetNotImplementedError, MXNetValueError
from . import _products, _selecting
from ._array import ndarray
from ._operands import ArrayLike, Axes, DTypeLike, integers, into, operator, to_array, to_floats
from ._products import matmul, tensordot, vecdot
from ._shapes import matrix_transpose

__all__ = [
    "LinAlgError", "cholesky", "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh", "inv", "lstsq",
    "matmul", "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose", "multi_dot", "norm", "outer", "pinv",
    "qr", "slogdet", "solve", "svd", "svdvals", "tensordot", "tensorinv", "tensorsolve", "trace", "vecdot",
    "vector_norm",
]  # fmt: skip

Order = float | str | None


class EighResult(NamedTuple):
    """Ascending eigenvalues, and their eigenvectors as columns."""

    eigenvalues: ndarray
    eigenvectors: ndarray


class QRResult(NamedTuple):
    """Orthonormal columns, and an upper triangular matrix."""

    Q: ndarray
    R: ndarray


class SlogdetResult(NamedTuple):
    """A determinant's sign, and the logarithm of its magnitude."""

    sign: ndarray
    logabsdet: ndarray


class SVDResult(NamedTuple):
    """Left singular vectors as columns, descending singular values, and right singular vectors as rows."""

    U: ndarray
    S: ndarray
    Vh: ndarray


# ---- Factorisations ----


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> ndarray:
    """The lower triangular L with `a = L @ L.T`; or, if `upper`, its transpose."""
    return operator("cholesky")(to_array(a), upper)


def det(a: ArrayLike) -> ndarray:
    """The determinant."""
    return operator("det")(to_array(a))


def slogdet(a: ArrayLike) -> SlogdetResult:
    """The determinant's sign and the logarithm of its magnitude, which does not overflow."""
    return SlogdetResult(*operator("slogdet")(to_array(a)))


def eigh(a: ArrayLike, UPLO: str = "L") -> EighResult:
    """The eigenvalues and eigenvectors of a symmetric matrix, from its lower ("L") or upper ("U") triangle."""
    return EighResult(*operator("eigh")(to_array(a), UPLO.upper()))


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> ndarray:
    """The ascending eigenvalues of a symmetric matrix."""
    return operator("eigvalsh")(to_array(a), UPLO.upper())


def eig(a: ArrayLike) -> NoReturn:
    """Refused: the eigenvalues of a general matrix are complex."""
    raise MXNetNotImplementedError(
        "eig and eigvals need complex numbers, which mx.np lacks; for a symmetric matrix, use eigh or eigvalsh"
    )


eigvals = eig


def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    """Q and R with `a = Q @ R`. Q is square if the mode is "complete", and "r" gives R alone."""
    if mode not in ("reduced", "complete", "r"):
        kind = MXNetNotImplementedError if mode == "raw" else MXNetValueError
        raise kind(f"mode: expected 'reduced', 'complete' or 'r', got {mode!r}")
    result = QRResult(*operator("qr")(to_array(a), mode == "complete"))
    return result.R if mode == "r" else result


def svd(a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    """U, S and Vh with `a = (U * S) @ Vh`, but that `full_matrices` extends U and Vh to square matrices."""
    return SVDResult(*operator("svd")(to_array(a), full_matrices)) if compute_uv else svdvals(a)


def svdvals(x: ArrayLike, /) -> ndarray:
    """The descending singular values."""
    return operator("svdvals")(to_array(x))


# ---- Inverses and linear systems ----


def inv(a: ArrayLike) -> ndarray:
    """The inverse."""
    return operator("inv")(to_array(a))


def solve(a: ArrayLike, b: ArrayLike) -> ndarray:
    """The solution of `a @ x = b`."""
    return operator("solve")(to_array(a), to_array(b))


def tensorinv(a: ArrayLike, ind: int = 2) -> ndarray:
    """The inverse under `tensordot(_, a, ind)`."""
    return operator("tensorinv")(to_array(a), ind)


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None) -> ndarray:
    """The solution of `tensordot(a, x, x.ndim) = b`, once `axes` have moved to the end of `a`."""
    return operator("tensorsolve")(to_array(a), to_array(b), () if axes is None else integers(axes))


def matrix_power(a: ArrayLike, n: int) -> ndarray:
    """A square matrix to a whole power, which may be negative."""
    return operator("matrix_power")(to_array(a), builtin.index(n))


def _rounding_level(a: ndarray) -> float:
    """Singular values below this times the largest may be rounding error alone."""
    return float(max(a.shape[-2:], default=1) * np.finfo(a.dtype).eps)


def pinv(a: ArrayLike, rcond: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = ...) -> ndarray:
    """The pseudo-inverse. Singular values up to `rcond` or `rtol` times the largest count as 0.

    The default is 1e-15. With `rtol=None` it is the level of rounding error in the matrix's dtype.
    """
    a = to_floats(a)
    if rcond is None:
        rcond = 1e-15 if rtol is ... else _rounding_level(a) if rtol is None else rtol
    elif rtol is not ...:
        raise MXNetValueError("pinv: expected rcond or rtol, got both")
    return operator("pinv")(a, to_array(rcond))


def matrix_rank(A: ArrayLike, tol: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = None) -> ndarray:
    """How many singular values exceed `tol`, or else `rtol` times the largest."""
    if tol is not None and rtol is not None:
        raise MXNetValueError("matrix_rank: expected tol or rtol, got both")
    a = to_floats(A)
    if tol is None and rtol is None:
        rtol = _rounding_level(a)
    bounds = (to_array(0 if bound is None else bound) for bound in (rtol, tol))
    return operator("matrix_rank")(a if a.ndim > 1 else a.reshape(1, a.size), *bounds)


def lstsq(a: ArrayLike, b: ArrayLike, rcond: float | None = None) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """The least-squares solution of `a @ x = b`, the sums of squared residuals, the rank and the singular values.

    The residuals are empty unless `a` is tall and of full rank. Under `jit`, it need only be tall.
    """
    a = to_floats(a)
    x, residuals, rank, values = operator("lstsq")(a, to_floats(b), rcond)
    is_overdetermined = len(a) > len(x) and (lib.MXAGIsCapturing() or rank == len(x))
    return x, residuals if is_overdetermined else residuals[:0], rank, values


# ---- Norms ----


def _matrix_order(ord: Order) -> dict[str, Any]:
    return {} if ord in (None, "fro", "f") else {"nuclear": True} if ord == "nuc" else {"ord": ord}


def vector_norm(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: Order = 2) -> ndarray:
    """The norm of the elements along the given axes, taken as one vector."""
    if isinstance(ord, str):
        raise MXNetValueError(f"ord: expected a number for vectors, got {ord!r}")
    axes = None if axis is None else integers(axis)
    return operator("vector_norm")(to_array(x), 2 if ord is None else ord, axes, keepdims)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Order = "fro") -> ndarray:
    """The norm of each matrix: "fro", "nuc", or 1, 2 or inf with either sign."""
    return norm(x, ord, (-2, -1), keepdims)


def norm(x: ArrayLike, ord: Order = None, axis: Axes = None, keepdims: bool = False) -> ndarray:
    """A vector norm along one axis, or a matrix norm over two. By default, the root of the sum of all squares."""
    x = to_array(x)
    axes = tuple(range(x.ndim)) if axis is None else integers(axis)
    if len(axes) == 1 or (axis is None and ord is None):
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if isinstance(ord, str) and ord not in ("fro", "f", "nuc"):
        raise MXNetValueError(f"ord: expected a number, 'fro' or 'nuc', got {ord!r}")
    return operator("matrix_norm")(x, axis=axes, keepdims=keepdims, **_matrix_order(ord))


def cond(x: ArrayLike, p: Order = None) -> ndarray:
    """The condition number in a matrix norm, by default the 2-norm."""
    return operator("cond")(to_array(x), **_matrix_order(2 if p is None else p))


# ---- Products and parts ----

_MOST_TO_ORDER = 26


def multi_dot(arrays: Sequence[ArrayLike], *, out: ndarray | None = None) -> ndarray:
    """The product of a chain of matrices, in a cheap order. The first and the last may be vectors."""
    chain = [to_array(array) for array in arrays]
    if len(chain) < 2:
        raise MXNetValueError(f"arrays: expected at least two, got {len(chain)}")
    if len(chain) > 2 and ({x.ndim for x in chain[1:-1]} != {2} or not {chain[0].ndim, chain[-1].ndim} <= {1, 2}):
        raise MXNetLinAlgError(f"arrays: expected matrices, got shapes {[x.shape for x in chain]}")
    # einsum would broadcast a size of 1, where dot reports the mismatch.
    fits = len(chain) > 2 and all(x.shape[-1] == len(y) for x, y in itertools.pairwise(chain))
    if not fits or len(chain) > _MOST_TO_ORDER:
        return into(out, functools.reduce(_products.dot, chain))
    labels = [[i, i + 1] for i in range(len(chain))]
    labels[0], labels[-1] = labels[0][-chain[0].ndim :], labels[-1][: chain[-1].ndim]
    return _products.einsum(*(item for pair in zip(chain, labels, strict=True) for item in pair), out=out)


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """The cross products of vectors of 3 components."""
    x1, x2 = to_array(x1), to_array(x2)
    product = _products.cross(x1, x2, axis=axis)
    if not x1.shape[axis] == x2.shape[axis] == 3:
        raise MXNetValueError(f"expected 3 components along axis {axis}, got shapes {x1.shape} and {x2.shape}")
    return product


def outer(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """The matrix of the products of two vectors' elements."""
    x1, x2 = to_array(x1), to_array(x2)
    if not x1.ndim == x2.ndim == 1:
        raise MXNetValueError(f"expected two vectors, got shapes {x1.shape} and {x2.shape}")
    return _products.outer(x1, x2)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> ndarray:
    """A diagonal of each matrix."""
    return _selecting.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike = None) -> ndarray:
    """The sum of a diagonal of each matrix."""
    return _selecting.trace(x, offset, -2, -1, dtype)
