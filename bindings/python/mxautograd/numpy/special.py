"""Functions of scipy.special that differentiate. SciPy's ufuncs of these names come here by themselves.

`logsumexp` and `polygamma` are no ufuncs in SciPy, so they must be imported from here.
"""

from __future__ import annotations

from .._signature import signature_of
from ..error import MXNetTypeError
from ..ndarray._wrappers import wrapper
from ._array import ndarray
from ._elementwise import cbrt as cbrt
from ._elementwise import exp2 as exp2
from ._elementwise import expm1 as expm1
from ._elementwise import log1p as log1p
from ._operands import ArrayLike, Axes, operator, to_array, to_floats, to_operands
from ._ufuncs import Ufunc


def _function(name: str, operator_name: str = "") -> Ufunc:
    """A classic operator of one input serves as it is: on floats it keeps the shape, the dtype and the class."""
    operator_name = operator_name or f"_numpy_{name}"

    def function(*operands: ArrayLike) -> ndarray:
        if len(operands) != len(signature.inputs):
            raise MXNetTypeError(f"{name}: expected {len(signature.inputs)} arrays or numbers, got {len(operands)}")
        return wrapper(operator_name)(*map(to_floats, to_operands(*operands)))  # type: ignore[no-any-return]

    signature = signature_of(operator_name)
    function.__name__ = function.__qualname__ = name
    function.__doc__ = signature.summary
    return function


erf, erfinv, gamma, gammaln = (_function(name, name) for name in ("erf", "erfinv", "gamma", "gammaln"))
expit, ndtr = _function("expit", "sigmoid"), _function("ndtr", "_normal_cdf")
erfc, gammasgn, rgamma, beta, betaln = map(_function, ("erfc", "gammasgn", "rgamma", "beta", "betaln"))
log_expit, logit, xlogy = map(_function, ("log_expit", "logit", "xlogy"))


def polygamma(n: ArrayLike, x: ArrayLike) -> ndarray:
    """The derivative of `gammaln` of order `n + 1`."""
    at = to_floats(x)
    return wrapper("_polygamma")(at, to_array(n, at.dtype).detach())  # type: ignore[no-any-return]


def digamma(x: ArrayLike) -> ndarray:
    """The derivative of `gammaln`."""
    return polygamma(0, x)


psi = digamma


def logsumexp(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> ndarray:
    """`log(sum(exp(a)))` over the given axes, without overflow."""
    return operator("logsumexp")(to_floats(a), axis, keepdims)
