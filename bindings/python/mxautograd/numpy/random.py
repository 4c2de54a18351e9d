"""NumPy's `random`, on the library's own stream of random numbers, which `mx.random.seed` restarts.

Under `jit` each call draws afresh. A parameter that only shifts, scales or raises the noise gets a gradient.
"""

from __future__ import annotations

import operator as builtin
import secrets
from collections.abc import MutableSequence, Sequence
from typing import Any, TypeAlias

import numpy as np

# Generators have streams of their own, which the library lacks, so these are NumPy's and give its arrays.
from numpy.random import Generator, RandomState, default_rng

from .. import random as _classic
from ..error import MXNetTypeError, MXNetValueError
from ..ndarray import NDArray
from . import linalg
from ._array import ndarray
from ._operands import ArrayLike, DTypeLike, as_dtype, integers, operator, to_array, to_floats

__all__ = [
    "Generator", "RandomState", "beta", "binomial", "chisquare", "choice", "default_rng", "dirichlet", "exponential",
    "gamma", "gumbel", "laplace", "logistic", "lognormal", "multinomial", "multivariate_normal", "normal", "pareto",
    "permutation", "poisson", "power", "rand", "randint", "randn", "random", "random_sample", "rayleigh", "seed",
    "shuffle", "standard_exponential", "standard_gamma", "standard_normal", "uniform", "weibull",
]  # fmt: skip

Size: TypeAlias = int | Sequence[int] | None


def seed(seed: int | None = None) -> None:
    """Restarts the library's random numbers, from an unpredictable point if there is no seed."""
    _classic.seed(secrets.randbits(32) if seed is None else seed)


def _shape(size: Size) -> tuple[int, ...] | None:
    return None if size is None else integers(size)


def _draw(name: str, size: Size, *parameters: ArrayLike, **options: Any) -> ndarray:
    return operator(f"random_{name}")(*map(to_array, parameters), size=_shape(size), **options)


# ---- Real numbers ----


def uniform(low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None, dtype: DTypeLike = None) -> ndarray:
    """Uniform draws from [low, high)."""
    return _draw("uniform", size, low, high, dtype=as_dtype(dtype))


def random(size: Size = None, dtype: DTypeLike = None) -> ndarray:
    """Uniform draws from [0, 1)."""
    return uniform(size=size, dtype=dtype)


random_sample = random


def rand(*sizes: int) -> ndarray:
    """Uniform draws from [0, 1), in the shape that the arguments spell."""
    return uniform(size=sizes)


def normal(loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None, dtype: DTypeLike = None) -> ndarray:
    """Normal draws with mean `loc` and standard deviation `scale`."""
    return _draw("normal", size, loc, scale, dtype=as_dtype(dtype))


def standard_normal(size: Size = None, dtype: DTypeLike = None) -> ndarray:
    """Normal draws with mean 0 and standard deviation 1."""
    return normal(size=size, dtype=dtype)


def randn(*sizes: int) -> ndarray:
    """Standard normal draws, in the shape that the arguments spell."""
    return normal(size=sizes)


def multivariate_normal(mean: ArrayLike, cov: ArrayLike, size: Size = None) -> ndarray:
    """Normal vectors, along a last axis. The covariance must be positive definite."""
    mean, factor = to_floats(mean), linalg.cholesky(cov)
    if mean.ndim != 1 or factor.shape != mean.shape * 2:
        raise MXNetValueError(
            f"expected a vector and its square covariance, got shapes {mean.shape} and {factor.shape}"
        )
    draws: ndarray = mean + normal(size=(_shape(size) or ()) + mean.shape) @ factor.T
    return draws


def lognormal(mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: Size = None) -> ndarray:
    """The exponentials of normal draws."""
    return _draw("lognormal", size, mean, sigma)


def gumbel(loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> ndarray:
    """Gumbel draws with mode `loc`."""
    return _draw("gumbel", size, loc, scale)


def laplace(loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> ndarray:
    """Laplace draws with mean `loc`."""
    return _draw("laplace", size, loc, scale)


def logistic(loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> ndarray:
    """Logistic draws with mean `loc`."""
    return _draw("logistic", size, loc, scale)


def exponential(scale: ArrayLike = 1.0, size: Size = None) -> ndarray:
    """Exponential draws with mean `scale`."""
    return _draw("exponential", size, scale)


def standard_exponential(size: Size = None) -> ndarray:
    """Exponential draws with mean 1."""
    return exponential(size=size)


def rayleigh(scale: ArrayLike = 1.0, size: Size = None) -> ndarray:
    """Rayleigh draws with mode `scale`."""
    return _draw("rayleigh", size, scale)


def weibull(a: ArrayLike, size: Size = None) -> ndarray:
    """Weibull draws of shape `a`."""
    return _draw("weibull", size, a)


def pareto(a: ArrayLike, size: Size = None) -> ndarray:
    """Pareto II (Lomax) draws of shape `a`."""
    return _draw("pareto", size, a)


def power(a: ArrayLike, size: Size = None) -> ndarray:
    """Draws from [0, 1] with density `a * x**(a - 1)`."""
    return _draw("power", size, a)


def gamma(shape: ArrayLike, scale: ArrayLike = 1.0, size: Size = None) -> ndarray:
    """Gamma draws. Only the scale gets a gradient."""
    return _draw("gamma", size, shape, scale)


def standard_gamma(shape: ArrayLike, size: Size = None) -> ndarray:
    """Gamma draws of scale 1, without a gradient."""
    return gamma(shape, size=size)


def chisquare(df: ArrayLike, size: Size = None) -> ndarray:
    """Chi-square draws with `df` degrees of freedom, without a gradient."""
    return gamma(to_array(df) / 2, 2.0, size)


def beta(a: ArrayLike, b: ArrayLike, size: Size = None) -> ndarray:
    """Beta draws, without a gradient."""
    return _draw("beta", size, a, b)


def dirichlet(alpha: ArrayLike, size: Size = None) -> ndarray:
    """Dirichlet draws along a last axis, without a gradient."""
    return _draw("dirichlet", size, alpha)


# ---- Counts and choices ----


def randint(low: ArrayLike, high: ArrayLike = None, size: Size = None, dtype: DTypeLike = int) -> ndarray:
    """Integers from [low, high), or from [0, low)."""
    low, high = (0, low) if high is None else (low, high)
    dtype = as_dtype(dtype)
    if dtype.kind == "f":
        raise MXNetTypeError(f"dtype: expected integers or bool, got {dtype}")
    if dtype != np.int64:
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if np.any(np.less(low, least)) or np.any(np.greater(high, most + 1)):
            raise MXNetValueError(f"low, high: expected a range that {dtype} holds, got [{low}, {high})")
    return _draw("randint", size, low, high, dtype=dtype)


def binomial(n: ArrayLike, p: ArrayLike, size: Size = None) -> ndarray:
    """How many of `n` trials succeed, each with probability `p`."""
    return _draw("binomial", size, n, p)


def poisson(lam: ArrayLike = 1.0, size: Size = None) -> ndarray:
    """Poisson draws with mean `lam`."""
    return _draw("poisson", size, lam)


def multinomial(n: int, pvals: ArrayLike, size: Size = None) -> ndarray:
    """How many of `n` trials fall in each category, along a last axis."""
    return _draw("multinomial", size, pvals, n=builtin.index(n))


def choice(a: ArrayLike, size: Size = None, replace: bool = True, p: ArrayLike = None) -> ndarray:
    """Draws from the slices along the first axis of `a`, or from `range(a)`."""
    items = None if np.ndim(a) == 0 else to_array(a)
    count = builtin.index(a) if items is None else len(items)
    weights = () if p is None else (p,)
    places = to_array(_draw("choice", size, *weights, a=count, replace=replace, weighted=p is not None))
    return places if items is None else items.take(places, 0)


def permutation(x: ArrayLike) -> ndarray:
    """The slices along the first axis of `x`, or `range(x)`, in a random order."""
    return choice(x, x if np.ndim(x) == 0 else len(x), replace=False)


def shuffle(x: NDArray | np.ndarray[Any, Any] | MutableSequence[Any]) -> None:
    """Puts the slices along the first axis in a random order, in place."""
    if isinstance(x, NDArray):
        x[...] = permutation(x)
    else:
        order = permutation(len(x)).tolist()
        x[:] = x[order] if isinstance(x, np.ndarray) else [x[i] for i in order]
